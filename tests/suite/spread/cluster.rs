//! A Spark standalone master with two workers, each a process of its own.

use std::process::Command;

use crate::support::*;

pub struct Cluster {
    _processes: Vec<Daemon>,
    pub home: Project,
    pub master: String,
}

/// What Spark needs of an environment, with every address on loopback.
pub fn spark_variables() -> Vec<(&'static str, String)> {
    let python = python_tool("python").display().to_string();
    let inherited =
        ["PATH", "JAVA_HOME"].into_iter().filter_map(|name| Some((name, std::env::var(name).ok()?)));
    let local = ["SPARK_LOCAL_IP", "SPARK_LOCAL_HOSTNAME"].map(|name| (name, "127.0.0.1".to_owned()));
    inherited
        .chain(local)
        .chain([("PYSPARK_PYTHON", python.clone()), ("PYSPARK_DRIVER_PYTHON", python)])
        .collect()
}

impl Cluster {
    /// The workers get `variables`, and pass them on to their tasks.
    pub fn start(variables: &[(&'static str, String)]) -> Self {
        let (home, [port, pages @ ..]) = (Project::new(), free_ports::<4>());
        let master = format!("spark://127.0.0.1:{port}");
        let start = |role: &str, page: u16, arguments: &[&str]| {
            let mut command = Command::new(python_tool("spark-class"));
            command
                .arg(format!("org.apache.spark.deploy.{role}"))
                .args(["--host", "127.0.0.1", "--webui-port", &page.to_string()])
                .args(arguments);
            command.env_clear().envs(spark_variables()).envs(variables.to_vec()).current_dir(home.path(""));
            command
                .env("SPARK_MASTER_OPTS", "-Dspark.master.rest.enabled=false")
                .env("SPARK_LOCAL_DIRS", home.path(""));
            Daemon::start(&mut command, &home.path(&format!("{page}.log")))
        };
        let mut processes = vec![start("master.Master", pages[0], &["--port", &port.to_string()])];
        wait_until("the master listens", || is_listening(port));
        for page in &pages[1..] {
            let folder = home.path(&format!("worker-{page}"));
            processes.push(start(
                "worker.Worker",
                *page,
                &["--cores", "1", "--memory", "1g", "--work-dir", folder.to_str().unwrap(), &master],
            ));
        }
        let state =
            || http().get(format!("http://127.0.0.1:{}/json/", pages[0])).send()?.json::<serde_json::Value>();
        wait_until("both workers have joined", || state().is_ok_and(|state| state["aliveworkers"] == 2));
        Self { _processes: processes, home, master }
    }

    /// How many of the workers have run a task.
    pub fn busy_workers(&self) -> usize {
        let has_run = |log: &&std::path::PathBuf| {
            log.ends_with("stderr") && std::fs::read_to_string(log).unwrap().contains("Finished task")
        };
        let logs = files_under(&self.home.path(""));
        logs.iter()
            .filter(has_run)
            .map(|log| log.ancestors().nth(3))
            .collect::<std::collections::HashSet<_>>()
            .len()
    }
}

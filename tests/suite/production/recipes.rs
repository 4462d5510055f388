//! The recipes of `docs/production.md`, run as they are written there.

use std::os::unix::fs::symlink;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::*;

/// The block that has the line `# name`.
pub fn recipe(name: &str) -> String {
    let page = std::fs::read_to_string(workspace().join("docs/production.md")).unwrap();
    let mut blocks = page.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap().1);
    blocks.find(|block| block.lines().any(|line| line == format!("# {name}"))).unwrap().to_owned()
}

/// The example, as if it were in `/opt/pipeline`.
struct Installed(Project);

impl Installed {
    fn new() -> Self {
        let installed = Self(Project::running(env!("CARGO_BIN_EXE_example-shop")));
        copy_folder(&workspace().join("examples/shop/data"), &installed.0.path("data"));
        symlink(&installed.0.program, installed.0.path("pipeline")).unwrap();
        installed.0.write("script", installed.recipe("build-or-alert"));
        // A file that this process has written may not be executed yet.
        installed.shell("cp script build-or-alert && chmod +x build-or-alert").succeeded();
        installed
    }

    fn recipe(&self, name: &str) -> String {
        recipe(name).replace("/opt/pipeline", self.0.path("").to_str().unwrap().trim_end_matches('/'))
    }

    fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(self.0.path(""))
            .env_clear()
            .env("PATH", "/usr/bin:/bin")
            .envs(self.0.variables.clone());
        command
    }

    fn shell(&self, script: &str) -> Finished {
        Finished::of(self.command("sh").args(["-ec", script]))
    }

    fn load(&self, row: &str) {
        self.0.write("more.csv", format!("order_id,customer_id,quantity,unit_price\n{row}\n"));
        self.0.ok("import shop.orders more.csv --mode append");
    }
}

#[test]
#[ignore = "needs curl and systemd-analyze"]
fn cron_and_systemd_build_and_alert() {
    let (installed, webhook) = (Installed::new(), Proxy::to("", |_| Some(Reply::json(200, json!({})))));
    installed.0.write("secrets", format!("ALERT_URL={}\n", webhook.origin));
    let jobs = Vec::from_iter(
        installed
            .recipe("crontab")
            .lines()
            .skip(1)
            .map(|line| line.splitn(6, ' ').last().unwrap().to_owned()),
    );
    jobs.iter().for_each(|job| _ = installed.shell(job).succeeded());
    assert_eq!(
        (installed.0.build("").as_str(), webhook.requests().len()),
        ("validate=fresh revenue=fresh", 0)
    );
    installed.load("900,,1,1.5");
    installed.shell(&jobs[0]).failed(1, &[]);
    let alert: Value = serde_json::from_slice(&webhook.requests()[0].body).unwrap();
    assert_eq!(outcomes(&alert), "validate=failed revenue=blocked");

    let units = ["pipeline.service", "pipeline.timer"];
    units.iter().for_each(|unit| installed.0.write(unit, installed.recipe(unit)));
    let verdict = Finished::of(
        installed.command("systemd-analyze").arg("verify").args(units.map(|unit| installed.0.path(unit))),
    );
    assert!(verdict.code == Some(0) && !verdict.stderr.contains("pipeline."), "{verdict:?}");
}

#[test]
#[ignore = "needs actionlint"]
fn a_pull_request_builds_on_a_branch_which_a_merge_promotes() {
    let (mut installed, workflow) = (Installed::new(), recipe("pipeline.yml"));
    installed.0.write("pipeline.yml", &workflow);
    Finished::of(installed.command(python_tool("../actionlint/bin/actionlint")).arg("pipeline.yml"))
        .succeeded();
    installed.0.variables =
        vec![("BRANCH", "pr-7".to_owned()), ("GITHUB_STEP_SUMMARY", "summary".to_owned())];
    let job = |name: &str| {
        let lines = workflow
            .lines()
            .skip_while(|line| *line != format!("  {name}:"))
            .skip(1)
            .take_while(|line| line.starts_with("    "));
        let steps = lines.filter_map(|line| line.trim().strip_prefix("- run: "));
        steps
            .map(|step| installed.shell(&step.replace("cargo run --release --", "./pipeline")).succeeded())
            .collect::<String>()
    };
    installed.0.ok("build");
    installed.load("900,1,1,1.5");
    let trunk = installed.0.ok("show shop.revenue_by_country");
    _ = ["propose", "discard", "propose", "propose"].map(job);
    assert_mentions(
        &std::fs::read_to_string(installed.0.path("summary")).unwrap(),
        &["shop.revenue_by_country:pr-7", "1 added"],
    );
    assert_eq!(installed.0.ok("show shop.revenue_by_country"), trunk);
    assert_mentions(&job("promote"), &["Nothing to do"]);
    assert_ne!(installed.0.ok("show shop.revenue_by_country"), trunk);

    installed.load("901,1,1,1.5");
    job("propose");
    installed.0.ok("build");
    job("promote");
    assert_eq!(installed.0.json("branch list")["branches"], json!([]));
}

#[test]
#[ignore = "needs Dagster"]
fn a_dagster_job_reports_rows_and_errors() {
    let installed = Installed::new();
    installed.0.write("pipeline_job.py", installed.recipe("pipeline_job.py"));
    let script = "import pipeline_job\nrun = pipeline_job.pipeline.execute_in_process()\n\
                  print([(m.asset_key.path, m.metadata['rows_written'].value) for m in run.asset_materializations_for_node('build')])";
    let run = || {
        Finished::of(
            installed
                .command(python_tool("../dagster/bin/python"))
                .args(["-c", script])
                .env("DAGSTER_DISABLE_TELEMETRY", "1"),
        )
    };
    let reported = run().succeeded();
    let rows = installed.0.client().read("shop.orders_valid").unwrap().height();
    assert_mentions(&reported, &[&format!("(['shop', 'orders_valid'], {rows})")]);
    installed.load("900,,1,1.5");
    run().failed(1, &["Failure: `validate`"]);
}

#[test]
fn a_backup_is_restored_and_an_upgrade_tried() {
    let mut installed = Installed::new();
    installed.0.variables = vec![("BACKUPS", "backups".to_owned())];
    installed.0.ok("build");
    let before = installed.0.json("ls");
    // The day may turn between them.
    let step = |name| installed.shell(&format!("date() {{ echo today; }}\n{}", recipe(name))).succeeded();
    step("back-up");
    std::fs::remove_dir_all(installed.0.path(".lakeform")).unwrap();
    step("restore");
    installed.load("900,1,1,1.5");
    installed.0.ok("rollback shop.orders");
    step("try-upgrade");
    assert_eq!(installed.0.json("--lake trial ls"), before);
    assert_eq!(installed.0.build(""), "validate=fresh revenue=fresh");
}

//! Apache Spark, through `driver.py`: one line of JSON in for each run, and one out.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::num::NonZeroU64;
use std::path::PathBuf;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::{Mutex, PoisonError};

use serde::Deserialize;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::Spreader;
use super::job::{Failure, Job, Plan, Report};
use crate::error::{Error, Result, error};
use crate::transform::Descriptor;

/// Of compressed input. It bounds a task's memory and disk, and the work that a lost task wastes.
const TASK_BYTES: u64 = 128 << 20;
const MIN_TASKS: u64 = 8;

/// No `Debug`: a setting may be a secret.
pub(crate) struct SparkSettings {
    pub master: String,
    pub settings: Vec<(String, String)>,
    pub tasks: Option<NonZeroU64>,
    /// This program's path on the workers, if it is not to be sent to them.
    pub program: Option<PathBuf>,
}

/// One application serves a whole build, and starts when the first transform needs it.
pub(crate) struct Spark {
    settings: SparkSettings,
    driver: Mutex<Option<Driver>>,
}

struct Driver {
    process: Child,
    replies: BufReader<ChildStdout>,
    folder: TempDir,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Reply {
    Reports(Vec<Report>),
    /// What a task said.
    Failure(Failure),
    /// What went wrong with Spark itself.
    Problem(String),
}

impl Spark {
    pub fn new(settings: SparkSettings) -> Self {
        Self { settings, driver: Mutex::default() }
    }

    fn start(&self) -> Result<Driver> {
        let folder = tempfile::Builder::new().prefix("lakeform-spark-").tempdir()?;
        let script = folder.path().join("lakeform_driver.py");
        fs::write(&script, include_str!("driver.py"))?;
        let named = ["PYSPARK_DRIVER_PYTHON", "PYSPARK_PYTHON"]
            .into_iter()
            .filter_map(std::env::var_os)
            .find(|name| !name.is_empty());
        let python = named.unwrap_or_else(|| OsString::from("python3"));
        let mut command = Command::new(&python);
        command
            .arg(script)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(File::create(folder.path().join("log"))?);
        let mut process = command.spawn().map_err(|cause| {
            error!(NotFound, "Spark needs Python, and `{}` cannot be started ({cause}); set PYSPARK_PYTHON to one that has `pyspark`", python.display())
        })?;
        let replies = process
            .stdout
            .take()
            .map(BufReader::new)
            .ok_or_else(|| error!(Io, "the driver has no output"))?;
        let SparkSettings { master, settings, program, .. } = &self.settings;
        let (is_sent, program) = (program.is_none(), program.clone().map_or_else(std::env::current_exe, Ok)?);
        let mut driver = Driver { process, replies, folder };
        // Over a pipe, since a command line is visible to every user of the machine.
        driver.send(&json!({ "master": master, "settings": settings, "program": program.to_string_lossy(), "is_sent": is_sent }));
        Ok(driver)
    }

    /// Spark's messages may repeat its settings or its environment.
    fn without_secrets(&self, mut text: String) -> String {
        let is_secret = |name: &str| {
            ["secret", "password", "token", "key", "credential"]
                .iter()
                .any(|word| name.to_lowercase().contains(word))
        };
        let variables = std::env::vars_os()
            .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        for (_, value) in variables
            .chain(self.settings.settings.clone())
            .filter(|(name, value)| is_secret(name) && value.len() > 5)
        {
            text = text.replace(&value, "***");
        }
        text
    }
}

impl Driver {
    /// A driver that has gone shows in its reply.
    fn send(&mut self, message: &Value) {
        let _ =
            self.process.stdin.as_mut().map(|requests| requests.write_all(format!("{message}\n").as_bytes()));
    }

    fn receive(&mut self) -> Result<Reply> {
        let mut line = String::new();
        self.replies.read_line(&mut line)?;
        if line.is_empty() {
            return Ok(Reply::Problem("its driver stopped".to_owned()));
        }
        serde_json::from_str(&line).map_err(Error::other)
    }

    /// The last lines of Spark's log that say something, without stack frames.
    fn last_words(&self) -> String {
        let log = String::from_utf8_lossy(&fs::read(self.folder.path().join("log")).unwrap_or_default())
            .into_owned();
        let is_telling = |line: &&str| {
            !line.starts_with(['\t', ' '])
                && ["ERROR", "Exception", "Error", "JAVA_HOME"].iter().any(|mark| line.contains(mark))
        };
        let lines: Vec<&str> = log.lines().filter(is_telling).collect();
        lines[lines.len().saturating_sub(3)..]
            .iter()
            .map(|line| format!("\n  {}", line.chars().take(400).collect::<String>()))
            .collect()
    }
}

impl Drop for Driver {
    /// The end of its input stops the application, also when this process is killed.
    fn drop(&mut self) {
        drop(self.process.stdin.take());
        let _ = self.process.wait();
    }
}

impl Spreader for Spark {
    fn name(&self) -> String {
        format!("Spark at {}", self.settings.master)
    }

    fn task_count(&self, _: u64, bytes: u64) -> u64 {
        self.settings.tasks.map_or(bytes.div_ceil(TASK_BYTES).max(MIN_TASKS), NonZeroU64::get)
    }

    fn run(&self, transform: &Descriptor, job: &Job, plan: &Plan) -> Result<Vec<Report>> {
        let mut running = self.driver.lock().unwrap_or_else(PoisonError::into_inner);
        let mut driver = running.take().map_or_else(|| self.start(), Ok)?;
        let job = serde_json::to_string(job).map_err(Error::other)?;
        driver.send(&json!({ "name": transform.short_name(), "job": job, "plan": plan }));
        let outcome = match driver.receive()? {
            Reply::Reports(reports) => Ok(reports),
            Reply::Failure(failure) => Err(failure.into()),
            Reply::Problem(problem) => {
                return Err(error!(
                    Other,
                    "{}: {}",
                    self.name(),
                    self.without_secrets(problem + &driver.last_words())
                ));
            }
        };
        *running = Some(driver);
        outcome
    }
}

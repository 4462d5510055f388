//! The processes that run clients' SQL. A thread cannot be stopped, and its lack of memory ends the process.
//!
//! A worker is this program with the same arguments. It reads a job as a line of JSON, and prints the outcome.

use std::io::{BufRead, BufReader, Write};
use std::num::NonZeroUsize;
use std::path::Path;
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::{Semaphore, oneshot};

use super::reply::{Refusal, Reply};
use crate::error::{About, Error, Result, error};

const WORKER_VARIABLE: &str = "LAKEFORM_SERVE_WORKER";
/// Tells an outcome from whatever else the program prints.
const OUTCOME_MARK: &str = "\0outcome ";
/// How often a running job is looked at.
const WATCH_INTERVAL: Duration = Duration::from_millis(10);

#[derive(Clone, Copy)]
pub(crate) struct QueryLimits {
    /// A further one waits for its turn.
    pub at_once: NonZeroUsize,
    /// From the start of its turn.
    pub time: Duration,
    pub memory_bytes: u64,
}

pub(super) struct Workers {
    limits: QueryLimits,
    turns: Arc<Semaphore>,
    idle: Arc<Mutex<Vec<Worker>>>,
}

/// It is killed when this is dropped.
struct Worker {
    process: Child,
    jobs: ChildStdin,
    outcomes: Receiver<String>,
}

impl Workers {
    pub fn new(limits: QueryLimits) -> Self {
        let turns = Arc::new(Semaphore::new(limits.at_once.get().min(Semaphore::MAX_PERMITS)));
        Self { limits, turns, idle: Arc::default() }
    }

    /// Dropping the future, as happens when the client has gone, stops the job.
    pub async fn run<T: DeserializeOwned>(&self, job: &impl Serialize) -> Reply<T> {
        let job = serde_json::to_string(job).map_err(Error::other)?;
        let turn = self.turns.clone().acquire_owned().await.map_err(Error::other)?;
        let (limits, idle, (sender, outcome)) = (self.limits, self.idle.clone(), oneshot::channel());
        tokio::task::spawn_blocking(move || {
            let idle = || idle.lock().unwrap_or_else(PoisonError::into_inner);
            let supervise = || {
                let waiting = idle().pop().and_then(Worker::if_alive);
                let mut worker = waiting.map_or_else(Worker::start, Ok)?;
                let outcome = worker.perform(&job, limits, || sender.is_closed())?;
                // What it kept would count against the next job.
                if worker.memory_bytes() < limits.memory_bytes / 4 {
                    idle().push(worker);
                }
                Reply::Ok(outcome)
            };
            let outcome = supervise();
            drop(turn);
            _ = sender.send(outcome);
        });
        let outcome = outcome.await.map_err(|_| error!(Panic, "the query's supervisor failed"))??;
        serde_json::from_str::<Reply<T>>(&outcome).map_err(|cause| error!(Panic, "{cause}"))?
    }
}

impl Worker {
    fn start() -> Result<Self> {
        // On Linux this is the running file even after a rebuild has replaced it.
        let running = Path::new("/proc/self/exe");
        let mut command =
            Command::new(if running.exists() { running.to_owned() } else { std::env::current_exe()? });
        command.args(std::env::args_os().skip(1)).env(WORKER_VARIABLE, "1");
        let mut process = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .about("no process can be started for the query")?;
        let (Some(jobs), Some(printed)) = (process.stdin.take(), process.stdout.take()) else {
            return Err(error!(Panic, "a worker has no pipes"));
        };
        let (sender, outcomes) = channel();
        let worker = Self { process, jobs, outcomes };
        std::thread::Builder::new().spawn(move || {
            let lines = BufReader::new(printed).split(b'\n').map_while(Result::ok);
            let mut found = lines
                .filter_map(|line| Some(str::from_utf8(&line).ok()?.split_once(OUTCOME_MARK)?.1.to_owned()));
            found.try_for_each(|outcome| sender.send(outcome))
        })?;
        Ok(worker)
    }

    fn if_alive(mut self) -> Option<Self> {
        matches!(self.process.try_wait(), Ok(None)).then_some(self)
    }

    /// After an error, the worker must be dropped.
    fn perform(&mut self, job: &str, limits: QueryLimits, is_abandoned: impl Fn() -> bool) -> Reply<String> {
        let start = Instant::now();
        self.jobs.write_all(format!("{job}\n").as_bytes())?;
        loop {
            let problem = match self.outcomes.recv_timeout(WATCH_INTERVAL) {
                Ok(outcome) => return Ok(outcome),
                Err(RecvTimeoutError::Disconnected) => format!(
                    "its process ended ({}), most likely for lack of memory; ask for less",
                    self.process.wait()?
                ),
                Err(_) if is_abandoned() => "its client has gone".to_owned(),
                Err(_) if start.elapsed() > limits.time => format!(
                    "it ran for over {} s; ask for less, or raise `serve --query-timeout`",
                    limits.time.as_secs()
                ),
                Err(_) if self.memory_bytes() > limits.memory_bytes => format!(
                    "it took over {} MiB of memory; ask for less, or raise `serve --query-memory`",
                    limits.memory_bytes >> 20
                ),
                Err(_) => continue,
            };
            // A client would send it again after a status of 5xx.
            return Err(Refusal::bad_request(format!("the query was stopped, since {problem}")));
        }
    }

    /// What it has filled, without mapped files. A limit on addresses would count its untouched stacks.
    /// Only Linux tells; elsewhere this is 0.
    fn memory_bytes(&self) -> u64 {
        let status =
            std::fs::read_to_string(format!("/proc/{}/status", self.process.id())).unwrap_or_default();
        let amounts =
            status.lines().filter_map(|line| line.strip_prefix("RssAnon:").or(line.strip_prefix("VmSwap:")));
        amounts.filter_map(|amount| amount.trim().strip_suffix(" kB")?.parse::<u64>().ok()).sum::<u64>() << 10
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

/// Whether a server started this process to run its jobs.
pub(crate) fn is_worker() -> bool {
    std::env::var_os(WORKER_VARIABLE).is_some()
}

/// The worker's side. The process ends with its server, even in the middle of a job.
pub(super) fn take_jobs<Job: DeserializeOwned>(
    perform: impl Fn(Job) -> Reply<serde_json::Value>,
    out: &mut dyn Write,
) -> Result<()> {
    // If the machine runs out of memory, Linux then picks this process and not the server.
    _ = std::fs::write("/proc/self/oom_score_adj", "1000");
    let (sender, jobs) = channel();
    std::thread::Builder::new().spawn(move || {
        _ = std::io::stdin().lines().map_while(Result::ok).try_for_each(|job| sender.send(job));
        std::process::exit(0)
    })?;
    for job in jobs {
        let outcome = perform(serde_json::from_str(&job).map_err(Error::other)?);
        writeln!(out, "{OUTCOME_MARK}{}", serde_json::to_string(&outcome).map_err(Error::other)?)?;
        out.flush()?;
    }
    Ok(())
}

//! `build`: load what changed under `data/`, run what is stale, and sum it up.

use std::collections::{BTreeSet, HashMap};
use std::num::NonZeroUsize;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::Exit;
use super::args::{BuildArguments, SparkArguments};
use super::output::{Output, error_json, note, warn};
use super::progress::Activity;
use super::transfer::describe_output;
use crate::build::{
    Build, Graph, Observer, Outcome, Request, Selection, Spark, SparkSettings, Step, StepResult,
};
use crate::client::{Backend, Client, SeedFile};
use crate::error::{ErrorKind, Result, bail};
use crate::handle::Handle;
use crate::lake::Lake;
use crate::text::{self, Table};
use crate::transform::Descriptor;

pub(super) fn request<'a>(graph: &'a Graph, arguments: &BuildArguments) -> Result<Request<'a>> {
    let selection = Selection::of(graph, &arguments.scope.targets, !arguments.scope.only)?;
    if let Some(target) = arguments
        .scope
        .targets
        .first()
        .filter(|_| selection.named.is_empty() && (arguments.force || arguments.full_refresh))
    {
        bail!(
            InvalidArgument,
            "no transform writes `{target}`; to rebuild those that read it, name `{target}+`"
        );
    }
    let jobs = arguments.jobs.unwrap_or(NonZeroUsize::MIN);
    Ok(Request {
        force: arguments.force,
        full_refresh: arguments.full_refresh,
        jobs,
        ..Request::new(graph, selection)
    })
}

pub(super) fn seed_files(graph: &Graph) -> Result<Vec<SeedFile>> {
    let (seeds, warnings) = SeedFile::find()?;
    warnings.iter().for_each(warn);
    for SeedFile { handle, path } in &seeds {
        if let Some(producer) = graph.producer(handle) {
            let producer = graph.transforms()[producer].located();
            bail!(
                InvalidGraph,
                "`{handle}` is written by {producer} and loaded from {}; rename one",
                path.display()
            );
        }
    }
    Ok(seeds)
}

/// The lake is opened, and so perhaps created, only once the graph and the targets are known to be good.
pub(super) fn run(
    arguments: &BuildArguments,
    is_platform: bool,
    open: impl FnOnce() -> Result<Client>,
    out: &mut Output,
) -> Result<Exit> {
    let started = Instant::now();
    let graph = Graph::registered()?;
    let mut request = request(&graph, arguments)?;
    let seeds = if is_platform { Vec::new() } else { seed_files(&graph)? };
    let mut client = open()?;
    if let Backend::Platform(platform) = client.backend()
        && let Some(selection) = super::launcher::selection(&graph, platform)?
    {
        request.selection = selection;
    }
    client.set_text_parameters(&arguments.scope.parameters);

    let mut summary = Summary::default();
    let broken = summary.load(&client, &seeds)?;
    let SparkArguments { spark, spark_conf, spark_tasks, spark_program } = &arguments.spark;
    let spark = spark.clone().map(|master| {
        Spark::new(SparkSettings {
            master,
            settings: spark_conf.clone(),
            tasks: *spark_tasks,
            program: spark_program.clone(),
        })
    });
    let build = Build { spreader: spark.as_ref().map(|spark| spark as _), ..client.start_build() };
    build.execute(&request, broken, &mut summary)?;

    if arguments.publish {
        summary.publish(client.lake()?)?;
    }

    let elapsed = started.elapsed();
    let json = || json!({ "build": build.info.id, "imports": summary.imports, "runs": summary.runs, "seconds": elapsed.as_secs_f64() });
    out.verdict(summary.count("failed") == 0, json, || summary.text(elapsed))
}

#[derive(Default)]
struct Summary {
    /// By the transform's full name.
    running: HashMap<String, Activity>,
    /// Name, result, why, wrote, time.
    lines: Vec<[String; 5]>,
    imports: Vec<Value>,
    runs: Vec<Value>,
}

impl Summary {
    /// Returns the datasets that failed to load.
    fn load(&mut self, client: &Client, seeds: &[SeedFile]) -> Result<BTreeSet<Handle>> {
        let mut broken = BTreeSet::new();
        for seed in seeds {
            let started = Instant::now();
            let file = seed.name();
            let load = |fingerprint| {
                let _activity = Activity::start(format!("importing {file}"));
                client.load_seed(seed, fingerprint)
            };
            match client.seed_change(seed).and_then(|change| change.map(load).transpose()) {
                Ok(None) => {}
                Ok(Some(written)) => {
                    written.detected.iter().for_each(note);
                    written.warnings.iter().for_each(warn);
                    let (wrote, time) = (describe_output(&written.report), text::duration(started.elapsed()));
                    self.lines.push([file, "imported".into(), "new or changed".into(), wrote, time]);
                    self.imports.push(json!({ "outcome": "imported", "output": written.report }));
                }
                Err(error) if error.kind() == ErrorKind::Busy => return Err(error),
                Err(error) => {
                    note(format_args!("error: {error}"));
                    self.lines.push([
                        file,
                        "failed".into(),
                        "see the error above".into(),
                        String::new(),
                        String::new(),
                    ]);
                    self.imports.push(
                        json!({ "outcome": "failed", "dataset": seed.handle, "error": error_json(&error) }),
                    );
                    broken.insert(seed.handle.clone());
                }
            }
        }
        Ok(broken)
    }

    fn publish(&mut self, lake: &Lake) -> Result<()> {
        for table in lake.published()? {
            match lake.publish(&table) {
                Ok(metadata) => note(format_args!("published {table} as {}", metadata.display())),
                Err(error) => {
                    note(format_args!("error: {error}"));
                    let cells = [&format!("publish {table}"), "failed", "see the error above", "", ""];
                    self.lines.push(cells.map(str::to_owned));
                }
            }
        }
        Ok(())
    }

    fn count(&self, result: &str) -> usize {
        self.lines.iter().filter(|line| line[1] == result).count()
    }

    fn text(&self, elapsed: Duration) -> String {
        let counts = ["imported", "built", "aborted", "fresh", "waiting", "failed", "blocked"]
            .map(|result| (self.count(result), result));
        let counts: Vec<String> = counts
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, result)| format!("{count} {result}"))
            .collect();
        let totals = format!(
            "{} in {}",
            if counts.is_empty() { "no transform".into() } else { counts.join(", ") },
            text::duration(elapsed)
        );
        if self.count("fresh") == self.lines.len() {
            return format!("Nothing to do: {totals}");
        }
        let mut table = Table::new(["STEP", "RESULT", "WHY", "WROTE", "TIME"]).align_right([4]);
        self.lines.iter().filter(|line| line[1] != "fresh").for_each(|line| table.row(line));
        format!("{table}\n{totals}")
    }
}

impl Observer for Summary {
    fn started(&mut self, transform: &Descriptor, reason: &str, engine: Option<String>) {
        let place = engine.map(|engine| format!(" on {engine}")).unwrap_or_default();
        self.running.insert(
            transform.full_name(),
            Activity::start(format!("running {}{place} ({reason})", transform.short_name())),
        );
    }

    fn finished(&mut self, Step { transform, result }: Step) {
        self.running.remove(&transform.full_name());
        let name = transform.short_name();
        let (mut wrote, mut time, mut entry) =
            (String::new(), String::new(), json!({ "transform": transform.full_name() }));
        let (outcome, why) = match result {
            StepResult::Ran(report) => {
                report
                    .warnings
                    .iter()
                    .for_each(|warning| warn(format_args!("{}: {warning}", transform.located())));
                (time, entry) = (text::duration(report.duration), json!(report));
                let is_built = report.outcome == Outcome::Built;
                if is_built {
                    wrote = report.outputs.iter().map(describe_output).collect::<Vec<_>>().join(", ");
                }
                let outcome = if is_built { "built" } else { "aborted" };
                note(format_args!("{outcome} {name} in {time}"));
                (outcome, report.reason)
            }
            StepResult::Fresh(remark) => ("fresh", remark.unwrap_or_default()),
            StepResult::Failed(error) => {
                note(format_args!("error: {error}"));
                entry["error"] = error_json(&error);
                ("failed", "see the error above".to_owned())
            }
            StepResult::Blocked(source) => ("blocked", format!("`{source}` could not be built")),
            StepResult::Waiting(source) => ("waiting", format!("`{source}` has no data yet")),
        };
        (entry["outcome"], entry["reason"]) = (json!(outcome), json!(why));
        self.runs.push(entry);
        self.lines.push([name, outcome.to_owned(), why, wrote, time]);
    }
}

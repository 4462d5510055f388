//! `build`: its progress as it goes, and its summary.

use std::collections::HashMap;
use std::time::Duration;

use serde_json::{Value, json};

use super::Exit;
use super::args::{BuildArguments, SparkArguments};
use super::output::{Output, error_json, note, warn};
use super::progress::Activity;
use super::transfer::{describe_export, describe_output};
use crate::build::{Outcome, Spark, SparkSettings, TransformOutcome};
use crate::client::{
    BuildObserver, BuildOptions, BuildReport, Client, DataFolder, ImportReport, PlannedBuild,
    PublicationReport, Sink, SyncReport, TransformReport,
};
use crate::error::{Error, Result};
use crate::formats::Progress;
use crate::text::{self, Table};
use crate::transform::Descriptor;

const SEE_ABOVE: &str = "see the error above";

pub(super) fn plan(arguments: &BuildArguments, data: DataFolder) -> Result<PlannedBuild> {
    let options = BuildOptions::new()
        .targets(&arguments.scope.targets)
        .exclude(&arguments.scope.exclude)
        .only(arguments.scope.only)
        .force(arguments.force)
        .full_refresh(arguments.full_refresh)
        .discard_history(arguments.discard_history)
        .take_over(arguments.take_over)
        .jobs(arguments.jobs.map_or(1, usize::from))
        .wait(arguments.wait.map_or(Duration::ZERO, |limit| limit.unwrap_or(Duration::MAX)))
        .publish(arguments.publish);
    let options = arguments.backfill.iter().fold(options, |options, range| options.backfill(range));
    PlannedBuild::new(&options, data).inspect(|planned| planned.seeds.warnings.iter().for_each(warn))
}

/// The lake is opened, and so perhaps created, only once the build is known to be a good one.
pub(super) fn run(
    arguments: &BuildArguments,
    data: DataFolder,
    open: impl FnOnce() -> Result<Client>,
    out: &mut Output,
) -> Result<Exit> {
    let (planned, mut client) = (plan(arguments, data)?, open()?);
    client.set_text_parameters(&arguments.scope.parameters);
    let SparkArguments { spark, spark_conf, spark_tasks, spark_program } = &arguments.spark;
    let spark = spark.clone().map(|master| {
        Spark::new(SparkSettings {
            master,
            settings: spark_conf.clone(),
            tasks: *spark_tasks,
            program: spark_program.clone(),
        })
    });
    let report = client.build_as_planned(
        &planned,
        spark.as_ref().map(|spark| spark as _),
        &mut Narrator::default(),
    )?;
    report.warnings.iter().filter(|warning| !planned.seeds.warnings.contains(warning)).for_each(warn);
    out.verdict(report.is_success(), || as_json(&report), || summary(&report))
}

#[derive(Default)]
pub(super) struct Narrator {
    /// An import or a sync.
    transfer: Option<Activity>,
    /// By the transform's full name.
    runs: HashMap<String, Activity>,
}

impl BuildObserver for Narrator {
    fn importing(&mut self, file: &str, progress: Progress) {
        self.transfer = Some(Activity::measured(format!("importing {file}"), progress));
    }

    fn imported(&mut self, import: Option<&ImportReport>) {
        self.transfer = None;
        let Some(import) = import else { return };
        import.detected.iter().for_each(note);
        import.warnings.iter().for_each(warn);
        if let Err(error) = &import.output {
            note(format_args!("error: {error}"));
        }
    }

    fn waiting(&mut self, busy: &Error) {
        let holder = busy.to_string();
        note(format_args!("waiting: {}", holder.split("; ").next().unwrap_or_default()));
    }

    fn running(&mut self, transform: &Descriptor, reason: &str, engine: Option<String>) {
        let place = engine.map(|engine| format!(" on {engine}")).unwrap_or_default();
        let activity = Activity::start(format!("running {}{place} ({reason})", transform.short_name()));
        self.runs.insert(transform.full_name(), activity);
    }

    fn ran(&mut self, step: &TransformReport) {
        self.runs.remove(&step.transform);
        let warn_of = |warning: &String| warn(format_args!("{}: {warning}", step.located));
        match &step.outcome {
            TransformOutcome::Ran(run) => {
                run.warnings.iter().for_each(warn_of);
                let (verdict, _) = verdict_on(&step.outcome);
                note(format_args!(
                    "{} {} in {}",
                    verdict.name(),
                    step.short_name,
                    text::duration(run.duration)
                ));
            }
            TransformOutcome::Failed(error) => {
                error.warnings().iter().for_each(warn_of);
                note(format_args!("error: {error}"));
            }
            _ => {}
        }
    }

    fn syncing(&mut self, sink: &Sink) {
        self.transfer = Some(Activity::start(format!("syncing {} to {sink}", sink.dataset)));
    }

    fn synced(&mut self, sync: Option<&SyncReport>) {
        self.transfer = None;
        if let Some(error) = sync.and_then(|sync| sync.rows.as_ref().err()) {
            note(format_args!("error: {error}"));
        }
    }

    fn published(&mut self, PublicationReport { dataset, metadata }: &PublicationReport) {
        match metadata {
            Ok(path) => note(format_args!("published {dataset} as {}", path.display())),
            Err(error) => note(format_args!("error: {error}")),
        }
    }
}

/// In the order that they are totalled.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum StepResult {
    Imported,
    Built,
    Synced,
    Aborted,
    Fresh,
    Waiting,
    Failed,
    Blocked,
}

impl StepResult {
    fn name(self) -> &'static str {
        match self {
            Self::Imported => "imported",
            Self::Built => "built",
            Self::Synced => "synced",
            Self::Aborted => "aborted",
            Self::Fresh => "fresh",
            Self::Waiting => "waiting",
            Self::Failed => "failed",
            Self::Blocked => "blocked",
        }
    }
}

/// With its reason.
fn verdict_on(outcome: &TransformOutcome) -> (StepResult, String) {
    match outcome {
        TransformOutcome::Ran(run) if run.outcome == Outcome::Built => {
            (StepResult::Built, run.reason.clone())
        }
        TransformOutcome::Ran(run) => (StepResult::Aborted, run.reason.clone()),
        TransformOutcome::Fresh { remark } => (StepResult::Fresh, remark.clone().unwrap_or_default()),
        TransformOutcome::Failed(_) => (StepResult::Failed, SEE_ABOVE.to_owned()),
        TransformOutcome::Blocked { input } => (StepResult::Blocked, format!("`{input}` could not be built")),
        TransformOutcome::Waiting { input } => (StepResult::Waiting, format!("`{input}` has no data yet")),
    }
}

pub(super) fn as_json(report: &BuildReport) -> Value {
    let import = |import: &ImportReport| match &import.output {
        Ok(output) => {
            json!({ "outcome": StepResult::Imported.name(), "output": output, "warnings": import.warnings })
        }
        Err(error) => {
            json!({ "outcome": StepResult::Failed.name(), "dataset": import.dataset, "error": error_json(error), "warnings": import.warnings })
        }
    };
    let run = |step: &TransformReport| {
        let mut entry = match &step.outcome {
            TransformOutcome::Ran(run) => json!(run),
            TransformOutcome::Failed(error) => {
                json!({ "transform": step.transform, "error": error_json(error), "warnings": error.warnings() })
            }
            _ => json!({ "transform": step.transform }),
        };
        let (verdict, reason) = verdict_on(&step.outcome);
        (entry["outcome"], entry["reason"]) = (json!(verdict.name()), json!(reason));
        entry
    };
    let sync = |SyncReport { dataset, table, rows, .. }: &SyncReport| match rows {
        Ok(rows) => json!({
            "outcome": StepResult::Synced.name(), "dataset": dataset, "table": table, "rows_written": rows.written,
            "rows_removed": rows.removed, "is_incremental": rows.is_incremental,
        }),
        Err(error) => {
            json!({ "outcome": StepResult::Failed.name(), "dataset": dataset, "table": table, "error": error_json(error) })
        }
    };
    json!({
        "build": report.id,
        "imports": report.imports.iter().map(import).collect::<Value>(),
        "runs": report.transforms.iter().map(run).collect::<Value>(),
        "syncs": report.syncs.iter().map(sync).collect::<Value>(),
        "warnings": report.warnings,
        "seconds": report.duration.as_secs_f64(),
    })
}

/// A row of the summary.
struct Line {
    name: String,
    verdict: StepResult,
    why: String,
    wrote: String,
    time: String,
}

impl Line {
    fn new(name: impl ToString, verdict: StepResult, why: impl ToString) -> Self {
        Self {
            name: name.to_string(),
            verdict,
            why: why.to_string(),
            wrote: String::new(),
            time: String::new(),
        }
    }

    fn of_import(import: &ImportReport) -> Self {
        let name = import.source.clone().unwrap_or_else(|| import.file.display().to_string());
        match &import.output {
            Ok(output) => Self {
                wrote: describe_output(output),
                time: text::duration(import.duration),
                ..Self::new(name, StepResult::Imported, "new or changed")
            },
            Err(_) => Self::new(name, StepResult::Failed, SEE_ABOVE),
        }
    }

    fn of_sync(sync: &SyncReport) -> Self {
        let name = format!("sync {}", sync.dataset);
        match sync.rows {
            Err(_) => Self::new(name, StepResult::Failed, SEE_ABOVE),
            Ok(rows) => Self {
                wrote: format!("{}: {}", sync.table, describe_export(rows.written, rows.removed)),
                time: text::duration(sync.duration),
                ..Self::new(
                    name,
                    StepResult::Synced,
                    if rows.is_incremental { "its changes" } else { "all its rows" },
                )
            },
        }
    }

    fn of_transform(step: &TransformReport) -> Self {
        let (verdict, why) = verdict_on(&step.outcome);
        let mut line = Self::new(&step.short_name, verdict, why);
        if let TransformOutcome::Ran(run) = &step.outcome {
            let outputs = run.outputs.iter().filter(|_| verdict == StepResult::Built);
            line.wrote = outputs.map(describe_output).collect::<Vec<_>>().join(", ");
            line.time = text::duration(run.duration);
        }
        line
    }
}

pub(super) fn summary(report: &BuildReport) -> String {
    let mut lines: Vec<Line> = report.imports.iter().map(Line::of_import).collect();
    lines.extend(report.transforms.iter().map(Line::of_transform));
    lines.extend(report.syncs.iter().map(Line::of_sync));
    let unpublished = report.publications.iter().filter(|table| table.metadata.is_err());
    lines.extend(
        unpublished
            .map(|table| Line::new(format!("publish {}", table.dataset), StepResult::Failed, SEE_ABOVE)),
    );

    let mut verdicts: Vec<StepResult> = lines.iter().map(|line| line.verdict).collect();
    verdicts.sort();
    let counts: Vec<String> =
        verdicts.chunk_by(StepResult::eq).map(|same| format!("{} {}", same.len(), same[0].name())).collect();
    let counts = if counts.is_empty() { "no transform".to_owned() } else { counts.join(", ") };
    let totals = format!("{counts} in {}", text::duration(report.duration));

    lines.retain(|line| line.verdict != StepResult::Fresh);
    if lines.is_empty() {
        return format!("Nothing to do: {totals}");
    }
    let mut table = Table::new(["STEP", "RESULT", "WHY", "WROTE", "TIME"]).align_right([4]);
    lines
        .iter()
        .for_each(|line| table.row([&line.name, line.verdict.name(), &line.why, &line.wrote, &line.time]));
    format!("{table}\n{totals}")
}

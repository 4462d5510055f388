//! A task: reads its share, calls the body, stages the files and reports. It never opens the catalog.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use polars::prelude::LazyFrame;
use serde::de::DeserializeOwned;

use super::job::{Failure, Job, Report, RowRange, SplitInput, Task, in_task};
use super::shuffle;
use crate::build::bindings::Binder;
use crate::build::body::{as_body, call_here, is_to_be_kept};
use crate::build::resume::Start;
use crate::build::{PinnedBindings, code};
use crate::error::{About, Error, Result, bail, error};
use crate::handle::Handle;
use crate::location::Location;
use crate::store::{Checkpoint, Contents, DatasetId, Delta, Part, PinnedDataset, Staging, Table, Unreadable};
use crate::transform::{Descriptor, RunState, Split};
use crate::{disk, engine};

/// Does what the files in `folder` ask, and leaves the outcome there.
pub(crate) fn run_task(folder: &Path) -> Result<()> {
    let outcome = engine::guarded(|| {
        // Another program might not even agree on the rest of the job.
        let job: serde_json::Value = read(&folder.join("job.json"))?;
        if job["code"] != code::fingerprint(None)?.digest.0 {
            bail!(
                Unsupported,
                "a worker runs another program than this one, {}; install this very build there, or leave `--spark-program` out to have it sent",
                std::env::current_exe()?.display()
            );
        }
        let job: Job = serde_json::from_value(job).map_err(Error::other)?;
        let transform = Descriptor::all().find(|transform| transform.full_name() == job.transform);
        let transform =
            transform.ok_or_else(|| error!(NotFound, "the worker has no transform `{}`", job.transform))?;
        perform(transform, job, read(&folder.join("task.json"))?, folder)
    });
    let json = serde_json::to_vec(&outcome.map_err(Failure::from)).map_err(Error::other)?;
    fs::write(folder.join("report.json"), json).at(folder)
}

fn read<T: DeserializeOwned>(path: &Path) -> Result<T> {
    serde_json::from_slice(&fs::read(path).at(path)?).map_err(Error::other).at(path)
}

pub(super) fn perform(transform: &Descriptor, job: Job, task: Task, folder: &Path) -> Result<Report> {
    let keys = match transform.split_input() {
        Some((_, Split::By(keys))) => keys,
        _ => &[],
    };
    if let Location::Local(place) = &job.staging.place
        && !place.is_dir()
    {
        bail!(
            NotFound,
            "a worker cannot reach {}; mount the lake at the same path on every worker, or keep its files on S3",
            place.display()
        );
    }
    let schema = &job.input.schema;
    let (index, rows, count) = match task {
        Task::Scatter(range) => {
            return shuffle::scatter(range.scan(schema)?, schema, keys, job.tasks, &folder.join("out"))
                .map(|()| Report::default());
        }
        Task::Run { index, rows: Some(range) } => (index, range.scan(schema)?, range.rows),
        Task::Run { index, rows: None } => {
            let parts = shuffle::gathered(&folder.join("in"), schema)?;
            (index, parts.scan(schema)?, parts.rows())
        }
    };
    let share = share_of(&job.input, rows, count, keys, index, job.tasks)?;
    Ok(Report { rows_received: count, ..call_body(transform, job, share, folder)? })
}

/// Each view is split the same way, so that every row of it is in exactly one task.
fn share_of(
    input: &SplitInput,
    rows: LazyFrame,
    count: u64,
    keys: &[&str],
    index: u64,
    tasks: u64,
) -> Result<Delta> {
    let schema = input.schema.logical()?;
    let table = |plan, rows| -> Arc<dyn Contents> { Arc::new(Table { plan, schema: schema.clone(), rows }) };
    let own = table(rows.clone(), Some(count));
    let (added, previous, current) = match (&input.unknown_added, &input.previous) {
        (Some(reason), _) => (Err(reason.clone()), Err(reason.clone()), own),
        (None, Err(reason)) => {
            let error = error!(
                NeedsFullRefresh,
                "its earlier rows have expired, so a task can read only `added`; start over with `--full-refresh`"
            );
            (Ok(own), Err(reason.clone()), Arc::new(Unreadable(error)) as _)
        }
        (None, Ok(old)) if old.0.is_empty() => {
            (Ok(own.clone()), Ok(table(old.scan(&input.schema)?, Some(0))), own)
        }
        (None, Ok(old)) => {
            let (plan, known) = if keys.is_empty() {
                let range = RowRange::of(old, index, tasks);
                (range.scan(&input.schema)?, Some(range.rows))
            } else {
                (shuffle::only_of_task(old.scan(&input.schema)?, &input.schema, keys, index, tasks)?, None)
            };
            let all = engine::chain(vec![plan.clone(), rows], &schema)?;
            (Ok(own), Ok(table(plan, known)), table(all, known.map(|known| known + count)))
        }
    };
    Ok(in_task(added, previous, current))
}

fn call_body(transform: &Descriptor, job: Job, share: Delta, folder: &Path) -> Result<Report> {
    // Beside the staged files, so that staging one is a rename.
    let home = match &job.staging.place {
        Location::Local(place) => place,
        Location::S3(_) => folder,
    };
    let state = RunState::new(Arc::new(job.build), tempfile::tempdir_in(home).at(home)?);
    let pin = |handle: &Handle, contents, position| {
        let dataset = DatasetId(handle.to_string());
        (
            handle.clone(),
            Some(PinnedDataset {
                last_move: None,
                handle: handle.clone(),
                dataset,
                position,
                contents: Some(contents),
                checkpoint: None,
                fixed_kind: None,
                may_be_altered: false,
            }),
        )
    };
    let start = Start {
        checkpoint: job.semantic_version.map(|version| Arc::new(Checkpoint::of_version(version))),
        starts_over: job.starts_over,
        sources: job.sources.into_iter().map(|(handle, source)| (handle, source.open(folder))).collect(),
        share: Some(share),
        ..Start::default()
    };
    let pins = PinnedBindings {
        sources: start
            .sources
            .iter()
            .map(|(handle, delta)| pin(handle, delta.current.clone(), delta.end))
            .collect(),
        outputs: job
            .outputs
            .into_iter()
            .map(|(handle, held)| pin(&handle, held.open(folder), None))
            .collect(),
    };
    let call = Binder { store: None, resources: &job.resources }.call(transform, &pins, &start, &state)?;
    as_body(transform, &state, || call_here(transform, &call, None))?;
    if !is_to_be_kept(&state)? {
        return Ok(Report { is_aborted: true, ..Report::default() });
    }
    let mut outputs = call.outputs().map(|output| output.share()).collect::<Result<Vec<_>>>()?;
    outputs.iter_mut().flat_map(|share| &mut share.parts.0).try_for_each(|part| stage(part, &job.staging))?;
    let notes = state.notes().clone();
    Ok(Report {
        rows_read: notes.rows_read.into_iter().collect(),
        warnings: notes.warnings,
        has_read_past: notes.has_read_past,
        views_read: notes.views_read.into_iter().collect(),
        asked: notes.asked,
        outputs,
        ..Report::default()
    })
}

/// Under a name of its own, so that two attempts of a task never meet.
fn stage(part: &mut Part, staging: &Staging) -> Result<()> {
    let target = staging.place.join(&format!("{}{}.parquet", staging.prefix, disk::unique_name()));
    if let Location::Local(written) = &part.location {
        match &target {
            Location::Local(path) => {
                disk::sync_file(written).and_then(|()| fs::rename(written, path).at(path))?
            }
            Location::S3(object) => object.upload(written)?,
        }
        part.location = target;
    }
    Ok(())
}

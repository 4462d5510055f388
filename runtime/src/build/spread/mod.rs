//! Runs a transform as tasks, each on a part of one input. This is the coordinator's side: it describes
//! the tasks and gathers their files into the run's drafts, and the run then commits as any other does.

mod in_place;
mod job;
mod shuffle;
mod spark;
mod task;

use std::collections::BTreeMap;

pub(crate) use self::in_place::InPlace;
use self::job::{DescribedInput, Job, Plan, Report, RowRange, SplitInput, Task};
pub(crate) use self::spark::{Spark, SparkSettings};
pub(crate) use self::task::run_task;
use super::resume::{Start, is_snapshot_input};
use super::{Build, PinnedBindings, code};
use crate::error::{About, Result, bail, error};
use crate::store::{Delta, Described, NoDelta, Parts};
use crate::transform::{Binding, Call, Descriptor, Role, Split};

/// An engine that runs tasks. It may run one several times, and reports one attempt of each.
pub(crate) trait Spreader: Sync {
    fn name(&self) -> String;

    fn task_count(&self, rows: u64, bytes: u64) -> u64;

    /// The reports of `plan.tasks`, in their order.
    fn run(&self, transform: &Descriptor, job: &Job, plan: &Plan) -> Result<Vec<Report>>;
}

impl Build<'_> {
    pub(super) fn spread(
        &self,
        spreader: &dyn Spreader,
        transform: &Descriptor,
        (binding, split): (&Binding, Split),
        pins: &PinnedBindings,
        start: &Start,
        call: &Call,
    ) -> Result<()> {
        let is_database = |connection: &&Binding| self.resources.databases.contains_key(&connection.handle());
        if let Some(connection) = transform.with_role(Role::Connection).find(is_database) {
            bail!(
                Unsupported,
                "its tasks cannot read the database `{}`; pull the table in a transform of its own",
                connection.dataset
            );
        }
        let (state, handle) = (&call.context.run, binding.handle());
        let staging = self.store.staging(state.scratch())?;
        state.notes().staging = Some(staging.clone());
        let delta =
            start.sources.get(&handle).ok_or_else(|| error!(NotFound, "there is no dataset `{handle}`"))?;
        let is_read_whole =
            transform.incremental.as_ref().is_some_and(|options| is_snapshot_input(options, binding));
        let (input, parts) = divide(delta, is_read_whole).in_dataset(&handle)?;
        let rows = parts.rows();
        let tasks =
            spreader.task_count(rows, parts.0.iter().map(|part| part.bytes).sum()).clamp(1, rows.max(1));

        let mut sources = BTreeMap::new();
        for whole in transform
            .bindings
            .iter()
            .filter(|other| matches!(other.role, Role::Input | Role::Model) && other.split.is_none())
        {
            sources.extend(
                start
                    .sources
                    .get(&whole.handle())
                    .map(DescribedInput::of)
                    .transpose()?
                    .map(|source| (whole.handle(), source)),
            );
        }
        let held =
            pins.outputs.iter().filter_map(|(output, pin)| Some((output, pin.as_ref()?.contents.as_ref()?)));
        let job = Job {
            code: code::fingerprint(None)?.digest,
            transform: transform.full_name(),
            build: (*self.info).clone(),
            resources: self.resources.absolute()?,
            semantic_version: start.checkpoint.as_ref().and_then(|checkpoint| checkpoint.semantic_version),
            starts_over: start.starts_over,
            input,
            sources,
            outputs: held
                .map(|(output, contents)| Ok((output.clone(), contents.describe()?)))
                .collect::<Result<_>>()?,
            tasks,
            staging,
        };
        let ranges = (0..tasks).map(|index| RowRange::of(&parts, index, tasks));
        let plan = match split {
            Split::Rows => Plan {
                scatter: Vec::new(),
                tasks: (0..).zip(ranges).map(|(index, rows)| Task::Run { index, rows: Some(rows) }).collect(),
            },
            Split::By(_) => Plan {
                scatter: ranges.map(Task::Scatter).collect(),
                tasks: (0..tasks).map(|index| Task::Run { index, rows: None }).collect(),
            },
        };

        let reports = spreader.run(transform, &job, &plan)?;
        let received: u64 = reports.iter().map(|report| report.rows_received).sum();
        if reports.len() as u64 != tasks || received != rows {
            bail!(
                Other,
                "{} of its {tasks} tasks got {received} of its {rows} rows, so nothing was committed; run again",
                reports.len()
            );
        }
        for report in reports {
            report.warnings.into_iter().for_each(|warning| state.warn(warning));
            let mut notes = state.notes();
            notes.is_aborted |= report.is_aborted;
            notes.has_read_past |= report.has_read_past;
            notes.views_read.extend(report.views_read);
            notes.asked.all |= report.asked.all;
            notes.asked.names.extend(report.asked.names);
            for (read, count) in report.rows_read {
                let is_shared_out = read.0 == handle;
                let total = notes.rows_read.entry(read).or_default();
                *total = if is_shared_out { *total + count } else { count };
            }
            drop(notes);
            call.outputs()
                .zip(report.outputs)
                .try_for_each(|(output, share)| output.edit(|draft| draft.adopt(share)))?;
        }
        Ok(())
    }
}

/// What every task is told about the input, and the files whose rows are shared out: the added ones, if they are known.
fn divide(delta: &Delta, is_read_whole: bool) -> Result<(SplitInput, Parts)> {
    let added = match &delta.added {
        Ok(_) if is_read_whole => Err(NoDelta::Untracked("it is among the `snapshot_inputs`".to_owned())),
        other => other.clone(),
    };
    let Described::Table { schema, parts } = added.as_ref().unwrap_or(&delta.current).describe()? else {
        bail!(Unsupported, "only a table can be split, and this is a file dataset; remove `split`");
    };
    let previous = match added.as_ref().and(delta.previous.as_ref()) {
        Ok(previous) => Ok(match previous.describe()? {
            Described::Table { parts, .. } => parts,
            _ => Parts::default(),
        }),
        Err(reason) => Err(reason.clone()),
    };
    Ok((SplitInput { schema, unknown_added: added.err(), previous }, parts))
}

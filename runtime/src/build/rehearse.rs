//! `check`: passes empty frames of the right types through the transforms, and commits nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use lakeform_syntax::suggest::did_you_mean;
use polars::prelude::Schema;

use super::checks::{Checks, OnBreach};
use super::resume::Start;
use super::{Build, Graph, PinnedBindings, Resources, Selection, TransformId};
use crate::engine;
use crate::error::{About, Error, ErrorKind, Result, bail};
use crate::handle::Handle;
use crate::plan::Obstacle;
use crate::schema::require_columns;
use crate::store::{Change, Delta, Table};
use crate::transform::{Binding, Descriptor, Kind, Role, RunState};

/// The datasets that are known to exist, with the columns of those that are tables.
pub(crate) type Schemas = BTreeMap<Handle, Option<Schema>>;

pub(crate) enum Finding {
    Sound,
    /// It is sound and `#[incremental(auto)]`, with what would make it run in full every time.
    Maintained(Option<Obstacle>),
    Mistake(Error),
    /// With the reason.
    Unchecked(String),
}

/// Which bodies are called, beside those that always are.
#[derive(Default)]
pub(crate) struct Rehearsal {
    pub skipped: BTreeSet<TransformId>,
    /// Whether each `#[transform]` counts as having `pure = true`.
    pub assumes_pure: bool,
}

impl Build<'_> {
    /// Each output's entry in `schemas` becomes what its transform gives now, where that can be told.
    pub fn rehearse(
        &self,
        graph: &Graph,
        selection: &Selection,
        rehearsal: &Rehearsal,
        schemas: &mut Schemas,
    ) -> Vec<(&'static Descriptor, Finding)> {
        for output in graph.transforms().iter().flat_map(|transform| transform.with_role(Role::Output)) {
            let known = schemas.entry(output.handle()).or_default();
            *known = output
                .contract()
                .filter(|_| !output.is_history())
                .map(|contract| contract.schema())
                .or(known.take());
        }
        let rehearse = |&id: &TransformId| {
            let transform = graph.transform(id);
            let finding = self.rehearse_one(graph, id, rehearsal, schemas).and_then(|unchecked| {
                unchecked.map_or_else(
                    || self.judge_maintenance(transform, schemas),
                    |why| Ok(Finding::Unchecked(why)),
                )
            });
            (
                transform,
                finding.unwrap_or_else(|error| Finding::Mistake(error.concerning(transform.subject()))),
            )
        };
        selection.all.iter().map(rehearse).collect()
    }

    fn judge_maintenance(&self, transform: &Descriptor, schemas: &Schemas) -> Result<Finding> {
        let Some(options) = &transform.maintained else {
            return Ok(Finding::Sound);
        };
        let shape = |input: Handle| Some((input.clone(), (schemas.get(&input)?.clone()?, 0)));
        match self.obstacle_to_maintenance(
            transform,
            &transform.sources().into_iter().filter_map(shape).collect(),
        )? {
            Some(obstacle) if options.is_required => Err(super::maintained::refusal(&obstacle)),
            obstacle => Ok(Finding::Maintained(obstacle)),
        }
    }

    /// Returns why the body could not be checked, if so.
    fn rehearse_one(
        &self,
        graph: &Graph,
        id: TransformId,
        rehearsal: &Rehearsal,
        schemas: &mut Schemas,
    ) -> Result<Option<String>> {
        let (transform, is_skipped) = (graph.transform(id), rehearsal.skipped.contains(&id));
        let mut sources = BTreeMap::new();
        let mut unknown = None;
        for input in transform.with_role(Role::Input) {
            let handle = input.handle();
            let Some(schema) = schemas.get(&handle).cloned().flatten() else {
                if !schemas.contains_key(&handle) && !is_skipped {
                    require_no_near_name(graph, transform, &handle, schemas)?;
                }
                unknown = Some(handle);
                continue;
            };
            for (option, names) in [("columns", input.columns), ("order_by", input.order_by)] {
                let names: Vec<String> = names.iter().map(|&name| name.to_owned()).collect();
                require_columns(&schema, &names, option).in_dataset(&handle)?;
            }
            sources.insert(handle, Delta::everything(Arc::new(Table::empty(schema)), None));
        }
        let obstacle = if is_skipped {
            Some("`--skip` names it")
        } else {
            obstacle(transform, self.resources, rehearsal)
        };
        if let Some(handle) = unknown {
            let reason =
                || format!("the columns of `{handle}` are not known; build or import it, and run `schema`");
            return Ok(Some(obstacle.map_or_else(reason, str::to_owned)));
        }

        let start = Start { starts_over: true, is_rehearsal: true, sources, ..Start::default() };
        let state = RunState::new(self.info.clone(), tempfile::Builder::new().prefix("lakeform-").tempdir()?);
        if let Some(obstacle) = obstacle {
            let checks = Checks { transform, start: &start, state: &state, on_breach: OnBreach::Ignore };
            engine::guarded(|| checks.of_inputs())?;
            return Ok(Some(obstacle.to_owned()));
        }
        let pins = PinnedBindings { sources: Vec::new(), outputs: Vec::new() };
        let finished = match self.call_body(transform, &pins, &start, &state, OnBreach::Ignore) {
            Err(error) if !error.is_independent_of_rows() => {
                return Ok(Some(format!("it fails on empty input: {error}")));
            }
            // It may have asked a stand-in for files.
            Err(error) if transform.kind == Kind::Handles && error.kind() == ErrorKind::InvalidArgument => {
                return Ok(Some(format!("it fails on an empty table: {error}")));
            }
            other => other?.unwrap_or_default(),
        };
        let mut silent = transform.outputs();
        for update in finished.into_iter().map(|output| output.update) {
            if let Some(Change::Table(change)) = update.change {
                silent.retain(|output| *output != update.handle);
                schemas.insert(update.handle, Some(change.schema.logical()?));
            }
        }
        Ok(silent.first().map(|output| format!("it writes no rows to `{output}` on empty input")))
    }
}

/// Why a body is not called: it could reach beyond the frames that it is given.
fn obstacle(transform: &Descriptor, resources: &Resources, rehearsal: &Rehearsal) -> Option<&'static str> {
    let has = |role| transform.with_role(role).next().is_some();
    let is_folder = |connection: &Binding| !resources.databases.contains_key(&connection.handle());
    match transform.kind {
        Kind::Handles if !transform.is_pure && !rehearsal.assumes_pure => {
            Some("a `#[transform]` may have side effects; if it has none, give it `pure = true`")
        }
        Kind::Train => Some("it trains a model"),
        _ if has(Role::Model) => Some("it loads a model"),
        _ if transform.with_role(Role::Connection).any(is_folder) => Some("it reads a connection"),
        _ if !has(Role::Input) && !has(Role::Connection) => Some("it has no input"),
        _ => None,
    }
}

/// An unknown input is a misspelling if it is close to a dataset that the transform could read in its place.
fn require_no_near_name(
    graph: &Graph,
    transform: &Descriptor,
    input: &Handle,
    schemas: &Schemas,
) -> Result<()> {
    let downstream = graph.downstream_of(transform.outputs());
    let could_be_meant = |known: &&Handle| {
        transform.bindings.iter().all(|binding| binding.dataset != known.as_str())
            && graph.producer(known).is_none_or(|producer| !downstream.contains(&producer))
    };
    let near = did_you_mean(input.as_str(), schemas.keys().filter(could_be_meant).map(Handle::as_str));
    if !near.is_empty() {
        bail!(
            NotFound,
            "there is no dataset `{input}`{near} If its name is right, import it, or give it a file under data/"
        );
    }
    Ok(())
}

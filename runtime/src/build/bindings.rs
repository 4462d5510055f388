//! Makes the value that each binding hands to the body.

use std::path::Path;
use std::sync::Arc;

use lakeform_syntax::suggest::did_you_mean;

use super::refusals::{refusal, refusal_of_feed};
use super::resume::{Start, is_snapshot_input};
use super::{Build, PinnedBindings, Resources, pulls};
use crate::error::{About, Result, bail, error};
use crate::handle::Handle;
use crate::schema::require_columns;
use crate::store::{
    Contents, Feed, Folder, NoDelta, Nothing, OwnCheckpoints, PinnedDataset, RunRules, Store, folder_at,
};
use crate::transform::{
    Binding, Bound, Call, CallPurpose, ConnectionPlace, Descriptor, DraftTarget, FileSystem,
    IncrementalInput, Keys, Kind, Role, RunState, SharedDraft, Slice, Split, StartingPoint,
    TransformConnection, TransformContext, TransformInput, TransformModel,
};

/// A task has no store.
pub(super) struct Binder<'a> {
    pub store: Option<&'a dyn Store>,
    pub resources: &'a Resources,
}

impl Build<'_> {
    pub(super) fn binder(&self) -> Binder<'_> {
        Binder { store: Some(self.store), resources: self.resources }
    }
}

impl Binder<'_> {
    pub(super) fn call(
        &self,
        transform: &Descriptor,
        pins: &PinnedBindings,
        start: &Start,
        run: &Arc<RunState>,
    ) -> Result<Call> {
        let bind = |binding: &Binding| {
            let handle = binding.handle();
            let parameters = || self.resources.model_parameters.get(&handle).cloned().unwrap_or_default();
            if let (Some(Split::By(keys)), Some(delta)) = (binding.split, start.sources.get(&handle)) {
                let keys: Vec<String> = keys.iter().map(|&key| key.to_owned()).collect();
                require_columns(&delta.current.schema()?.unwrap_or_default(), &keys, "split")
                    .in_dataset(&handle)?;
            }
            Ok(match binding.role {
                Role::Input => Bound::Input(Box::new(input(self, transform, binding, start, run)?)),
                Role::Output if transform.kind == Kind::Train => {
                    // The platform keeps a model's parameters on its card.
                    let card = pins
                        .of(&handle)
                        .filter(|pin| pin.fixed_kind.is_some())
                        .and_then(|pin| pin.contents.as_ref()?.model_card());
                    let mut parameters = parameters();
                    parameters.extend(card.unwrap_or_default().parameters);
                    Bound::Model(Box::new(TransformModel::to_train(handle.clone(), parameters, run)?))
                }
                Role::Output => {
                    let target = DraftTarget {
                        pin: pins.of(&handle).cloned(),
                        handle: handle.clone(),
                        run: run.clone(),
                        starts_from: if start.starts_over {
                            StartingPoint::Nothing
                        } else {
                            StartingPoint::OldContent
                        },
                        keys: Keys::Declared(binding.keys.iter().map(|&key| key.to_owned()).collect()),
                        contract: binding.contract(),
                        schema_rule: self
                            .resources
                            .schema_changes
                            .rule_for(&handle, binding.on_schema_change),
                    };
                    Bound::Output(match binding.merge_rule() {
                        Some(rule) => SharedDraft::merging(target, rule),
                        None => SharedDraft::new(target, transform.mode_of(binding)),
                    })
                }
                Role::Model => {
                    let pin =
                        pins.of(&handle).ok_or_else(|| error!(NotFound, "there is no model `{handle}`"))?;
                    Bound::Model(Box::new(TransformModel::to_load(pin, parameters(), run)?))
                }
                Role::Connection => {
                    let (folder, place) = self.connection(&handle, run.scratch())?;
                    let files = FileSystem::new(handle.clone(), folder).in_run(Some(run));
                    let earlier = pulls::earlier(self.rules(), transform, pins, start);
                    Bound::Connection(Box::new(TransformConnection {
                        handle: handle.clone(),
                        files,
                        place,
                        run: run.clone(),
                        earlier,
                    }))
                }
            })
        };
        let context = TransformContext { run: run.clone(), is_incremental: start.checkpoint.is_some() };
        let bound = transform.bindings.iter().map(bind).collect::<Result<_>>()?;
        Ok(Call { context, bound, purpose: CallPurpose::Run })
    }

    fn rules(&self) -> &dyn RunRules {
        self.store.map_or(&OwnCheckpoints as &dyn RunRules, Store::rules)
    }

    pub(super) fn connection(&self, handle: &Handle, scratch: &Path) -> Result<Connected> {
        let place = self.resources.connection(handle);
        if matches!(place, Some(ConnectionPlace::Database(_))) {
            return Ok((
                Err(error!(InvalidArgument, "it is a database, which has no files; use `table` or `query`")),
                place,
            ));
        }
        if let Some(folder) = self.store.map_or(Ok(None), |store| store.connection(handle))? {
            return Ok((Ok(folder), None));
        }
        let Some(ConnectionPlace::Folder(location)) = &place else {
            let known = self.resources.connections.keys().chain(self.resources.databases.keys());
            let near = did_you_mean(handle.as_str(), known.map(Handle::as_str));
            bail!(
                NotFound,
                "the connection `{handle}` has no folder; add `\"{handle}\" = \"FOLDER\"`, or a database's URL, under `[connections]` in lakeform.toml{near}"
            );
        };
        let folder = folder_at(location, scratch).about(format_args!("the connection `{handle}`"))?;
        Ok((Ok(folder), place))
    }
}

/// A connection's files, and its place unless it is the platform's.
type Connected = (Result<Arc<dyn Folder>>, Option<ConnectionPlace>);

impl PinnedBindings {
    pub(super) fn of(&self, handle: &Handle) -> Option<&PinnedDataset> {
        self.sources.iter().chain(&self.outputs).find(|(pinned, _)| pinned == handle)?.1.as_ref()
    }
}

fn input(
    binder: &Binder,
    transform: &Descriptor,
    binding: &Binding,
    start: &Start,
    run: &Arc<RunState>,
) -> Result<IncrementalInput> {
    let handle = binding.handle();
    let delta = start
        .share
        .as_ref()
        .filter(|_| binding.split.is_some())
        .or(start.sources.get(&handle))
        .ok_or_else(|| error!(NotFound, "there is no dataset `{handle}`"))?;
    let rules = binder.rules();
    let view = |slice, contents: Result<Arc<dyn Contents>, NoDelta>| {
        let contents = contents.map_err(|reason| refusal(rules, transform, &reason, delta.feed.is_ok()));
        TransformInput::new(handle.clone(), slice, contents, Some(run)).with_options_of(binding)
    };
    let current = view(Slice::Whole, Ok(delta.current.clone()));
    Ok(if transform.incremental.as_ref().is_some_and(|options| is_snapshot_input(options, binding)) {
        let previous = view(Slice::Previous, Ok(Arc::new(Nothing { like: Some(delta.current.clone()) })));
        let feed = Ok(Feed::of_appended(delta.current.clone()));
        IncrementalInput { added: current.clone(), previous, current, feed, is_snapshot: true }
    } else {
        IncrementalInput {
            added: view(Slice::Added, delta.added.clone()),
            previous: view(Slice::Previous, delta.previous.clone()),
            current,
            feed: delta.feed.clone().map_err(|reason| refusal_of_feed(rules, transform, &reason)),
            is_snapshot: false,
        }
    })
}

//! A draft that several handles and threads write. It is never locked while a user's plan runs.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use polars::prelude::{Expr, LazyFrame};

use super::merge::PendingMerge;
use super::{BlankDraft, Draft, DraftTarget, Finished, MergeRule, ModeChoice, OldContent, Share};
use crate::engine;
use crate::error::{About, Error, Result, error};
use crate::handle::{FilePath, Handle};
use crate::plan::RowOrder;
use crate::row::Contract;
use crate::schema::SchemaRule;
use crate::store::{Contents, Depth, FileEntry, Folder, Nothing, PendingParts, Table};
use crate::transform::{RunState, Slice, TransformInput, WriteMode};

/// How long a thread that has finished its writes may take to drop its handle.
const HANDLE_GRACE: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub(crate) struct SharedDraft(Arc<Shared>);

struct Shared {
    handle: Handle,
    run: Arc<RunState>,
    state: Mutex<State>,
}

struct State {
    /// `None` once the run has ended.
    draft: Option<Draft>,
    /// While this is set, `draft` only gathers the rows to merge.
    merge: Option<PendingMerge>,
    /// Writes that have started and not finished.
    open_writes: usize,
    /// Whether the body has returned.
    is_sealed: bool,
}

/// Keeps the run from committing while a file or a plan is still being written.
pub(crate) struct OpenWrite(SharedDraft);

impl Drop for OpenWrite {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let _ = self.0.report::<()>(Err(error!(Panic, "a write was cut short by a panic")));
        }
        self.0.state().open_writes -= 1;
    }
}

impl SharedDraft {
    pub fn new(target: DraftTarget, mode: WriteMode) -> Self {
        let (handle, run) = (target.handle.clone(), target.run.clone());
        let draft = Draft::Blank(BlankDraft { target, mode: ModeChoice::Declared(mode) });
        Self(Arc::new(Shared {
            handle,
            run,
            state: Mutex::new(State { draft: Some(draft), merge: None, open_writes: 0, is_sealed: false }),
        }))
    }

    pub fn merging(target: DraftTarget, rule: MergeRule) -> Self {
        let merge = PendingMerge { rule, target };
        let draft = Self::new(merge.gathering(), WriteMode::Append);
        draft.state().merge = Some(merge);
        draft
    }

    /// Merges the rows that were gathered, if they are to be. Nothing can be written afterwards.
    pub fn resolve_merge(&self) -> Result<()> {
        let mut state = self.state();
        if state.open_writes == 0
            && let Some(merge) = state.merge.take()
            && let Some(gathered) = state.draft.take()
        {
            state.draft = Some(merge.resolve(gathered).in_dataset(self.handle())?);
        }
        Ok(())
    }

    pub(super) fn is_merging(&self) -> bool {
        self.state().merge.is_some()
    }

    /// For what a merge or a history cannot do.
    pub fn require_plain(&self, method: &str) -> Result<()> {
        self.report(if self.is_merging() { Err(not_while_merging(method)) } else { Ok(()) })
    }

    pub fn handle(&self) -> &Handle {
        &self.0.handle
    }

    pub fn schema_rule(&self) -> Result<SchemaRule> {
        self.with(|draft| Ok(draft.target().schema_rule))
    }

    pub fn run(&self) -> &Arc<RunState> {
        &self.0.run
    }

    fn state(&self) -> std::sync::MutexGuard<'_, State> {
        self.0.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn open_write(&self) -> OpenWrite {
        self.state().open_writes += 1;
        OpenWrite(self.clone())
    }

    /// Only reads. An error here is the body's to handle.
    pub fn with<T>(&self, work: impl FnOnce(&mut Draft) -> Result<T>) -> Result<T> {
        self.state().draft.as_mut().map_or_else(|| Err(too_late()), work)
    }

    /// An error of `work` changes nothing, and is the body's to handle.
    pub fn try_edit<T>(&self, work: impl FnOnce(&mut Draft) -> Result<T>) -> Result<Result<T>> {
        let done = match &mut *self.state() {
            State { draft: Some(draft), is_sealed: false, .. } => Ok(work(draft)),
            _ => Err(too_late()),
        };
        self.report(done)
    }

    /// An error here fails the run.
    pub fn edit<T>(&self, work: impl FnOnce(&mut Draft) -> Result<T>) -> Result<T> {
        self.report(self.try_edit(work)?)
    }

    /// The body has returned, so any later write fails the run.
    pub fn seal(&self) {
        self.state().is_sealed = true;
    }

    /// A handle that outlived the body could write after the commit, when there is no run left to fail.
    pub fn require_no_other_handle(&self) -> Result<()> {
        let waiting = Instant::now();
        while Arc::strong_count(&self.0) > 1 {
            if waiting.elapsed() > HANDLE_GRACE {
                return self.report(Err(still_open()));
            }
            std::thread::sleep(Duration::from_millis(1));
        }
        Ok(())
    }

    /// Names the output in an error, and makes it fail the run.
    pub fn report<T>(&self, result: Result<T>) -> Result<T> {
        self.run().fatal(result.in_dataset(self.handle()))
    }

    /// Writes each frame to its draft in one query, so that they share their scans.
    pub fn write_together<'a>(writes: impl IntoIterator<Item = (&'a Self, LazyFrame)>) -> Result<()> {
        let with_order = |(output, frame): (&'a Self, LazyFrame)| {
            let order = output.report(engine::row_order(&frame))?;
            Ok((output, frame, order))
        };
        Self::write_ordered(writes.into_iter().map(with_order).collect::<Result<_>>()?)
    }

    /// The same, where it is known whether the order of each frame's rows is open.
    pub fn write_ordered(writes: Vec<(&Self, LazyFrame, RowOrder)>) -> Result<()> {
        let (mut pending, mut sinks) = (Vec::new(), Vec::new());
        for (output, frame, order) in writes {
            let given = output.report(engine::schema_of(&frame))?;
            let (parts, sink) = output.edit(|draft| draft.begin()?.plan_write(frame, &given, order))?;
            pending.push((output.open_write(), parts));
            sinks.push(sink);
        }
        match pending.as_slice() {
            [] => {}
            [(OpenWrite(only), _)] => only.report(engine::run_sinks(sinks))?,
            [(OpenWrite(first), _), ..] => first.run().fatal(engine::run_sinks(sinks))?,
        }
        pending.into_iter().try_for_each(|(write, parts)| write.0.add(parts))
    }

    pub(super) fn add(&self, parts: PendingParts) -> Result<()> {
        let written = parts.written();
        self.edit(|draft| written.map(|parts| draft.begun().add_parts(parts)))
    }

    pub fn replace_where(&self, predicate: Expr, frame: LazyFrame) -> Result<()> {
        self.require_plain("replace_where")?;
        let _open = self.open_write();
        let given = self.report(engine::schema_of(&frame))?;
        let order = self.report(engine::row_order(&frame))?;
        // The other rows stay, whatever the mode.
        let (parts, sink) = self
            .edit(|draft| draft.begin_with(OldContent::Stays)?.plan_swap(&predicate, frame, &given, order))?;
        self.report(engine::run_sinks(vec![sink]))?;
        self.edit(|draft| draft.begun().swap(predicate, parts.written()?))
    }

    pub fn previous(&self) -> TransformInput {
        let merged_into = self.state().merge.as_ref().map(|merge| merge.target.previous());
        self.view(|draft| Ok(merged_into.unwrap_or_else(|| draft.target().previous())))
    }

    pub fn current(&self) -> TransformInput {
        let is_merging = self.is_merging();
        self.view(
            |draft| if is_merging { Err(not_while_merging("current")) } else { draft.current().map(Some) },
        )
    }

    /// The part of `schema = R` that `finish` would check.
    pub fn check_nulls(&self) -> Result<()> {
        self.with(|draft| match draft {
            Draft::Blank(_) => Ok(()),
            Draft::Written(draft) => draft.check_nulls(),
        })
    }

    /// What the dataset would hold if the run were committed now. Unlike a view, this is no read of the body's.
    pub fn as_it_would_become(&self) -> Result<Arc<dyn Contents>> {
        self.with(|draft| draft.current())
    }

    /// The rows that this run wrote, if any.
    pub fn written(&self) -> Result<Option<Table>> {
        self.with(|draft| match draft {
            Draft::Blank(_) => Ok(None),
            Draft::Written(draft) => draft.rows.scan(),
        })
    }

    fn view(&self, contents: impl FnOnce(&Draft) -> Result<Option<Arc<dyn Contents>>>) -> TransformInput {
        let contents =
            self.with(|draft| Ok(contents(draft)?.unwrap_or_else(|| Arc::new(Nothing::default()))));
        self.run().notes().rows_read.insert((self.handle().clone(), Slice::Output), 0);
        let view = TransformInput::new(self.handle().clone(), Slice::Output, contents, Some(self.run()));
        match self.with(|draft| Ok(draft.target().contract.as_ref().map(Contract::schema))) {
            Ok(Some(declared)) => view.schema(declared),
            _ => view,
        }
    }

    /// Checks the keys, and ends the writing.
    pub fn finish(&self) -> Result<Finished> {
        self.resolve_merge()?;
        self.end(Draft::finish)
    }

    /// Ends the writing of one task.
    pub fn share(&self) -> Result<Share> {
        self.end(Draft::into_share)
    }

    fn end<T>(&self, finish: impl FnOnce(Draft) -> Result<T>) -> Result<T> {
        let (draft, open_writes) = {
            let mut state = self.state();
            (state.draft.take(), state.open_writes)
        };
        let finished = match draft {
            Some(draft) if open_writes == 0 => finish(draft),
            _ => Err(still_open()),
        };
        finished.in_dataset(self.handle())
    }
}

fn not_while_merging(method: &str) -> Error {
    error!(
        InvalidArgument,
        "the rows of a merge or a history are merged when the run ends, so it has no `{method}`; choose another `mode`"
    )
}

fn too_late() -> Error {
    error!(InvalidArgument, "its run has ended; finish all writes before the transform returns")
}

fn still_open() -> Error {
    error!(
        InvalidArgument,
        "it is still being written; drop each file and handle, and join each thread, before the transform returns"
    )
}

impl SharedDraft {
    fn read_files<T>(&self, read: impl FnOnce(&mut Draft) -> Result<T>) -> Result<T> {
        let (result, mode) = self.with(|draft| Ok((read(draft), draft.mode().get())))?;
        // In replace mode it shows only what this run wrote.
        self.run().notes().has_read_past |= mode != WriteMode::Replace;
        result
    }
}

impl Folder for SharedDraft {
    fn list(&self, under: Option<&FilePath>, depth: Depth) -> Result<Vec<FileEntry>> {
        self.read_files(|draft| draft.read_files(|files| files.list(under, depth)))
    }

    fn local(&self, path: &FilePath) -> Result<PathBuf> {
        self.read_files(|draft| draft.read_files(|files| files.local(path)))
    }
}

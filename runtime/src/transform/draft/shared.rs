//! A draft that several handles and threads write. It is never locked while a user's plan runs.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use polars::prelude::{Expr, LazyFrame};

use super::{BlankDraft, Draft, DraftTarget, Finished, ModeChoice, OldContent, Share};
use crate::engine;
use crate::error::{About, Result, bail};
use crate::handle::{FilePath, Handle};
use crate::row::Contract;
use crate::store::{Contents, Depth, FileEntry, Folder, Nothing, PendingParts, Table};
use crate::transform::{RunState, Slice, TransformInput, WriteMode};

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
    /// Writes that have started and not finished.
    open_writes: usize,
}

/// Keeps the run from committing while a file or a plan is still being written.
pub(crate) struct OpenWrite(SharedDraft);

impl Drop for OpenWrite {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let _ = self.0.report::<()>(Err(crate::error::error!(Panic, "a write was cut short by a panic")));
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
            state: Mutex::new(State { draft: Some(draft), open_writes: 0 }),
        }))
    }

    pub fn handle(&self) -> &Handle {
        &self.0.handle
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

    /// An error here changes nothing, and is the body's to handle.
    pub fn with<T>(&self, work: impl FnOnce(&mut Draft) -> Result<T>) -> Result<T> {
        match &mut self.state().draft {
            Some(draft) => work(draft),
            None => {
                bail!(InvalidArgument, "its run has ended; finish all writes before the transform returns")
            }
        }
    }

    /// An error here fails the run.
    pub fn edit<T>(&self, work: impl FnOnce(&mut Draft) -> Result<T>) -> Result<T> {
        self.report(self.with(work))
    }

    /// Names the output in an error, and makes it fail the run.
    pub fn report<T>(&self, result: Result<T>) -> Result<T> {
        self.run().fatal(result.in_dataset(self.handle()))
    }

    /// Writes each frame to its draft in one query, so that they share their scans.
    pub fn write_together<'a>(writes: impl IntoIterator<Item = (&'a Self, LazyFrame)>) -> Result<()> {
        let (mut pending, mut sinks) = (Vec::new(), Vec::new());
        for (output, frame) in writes {
            let given = output.report(engine::schema_of(&frame))?;
            let (parts, sink) = output.edit(|draft| draft.begin()?.plan_write(frame, &given))?;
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
        let _open = self.open_write();
        let given = self.report(engine::schema_of(&frame))?;
        // The other rows stay, whatever the mode.
        let (parts, sink) =
            self.edit(|draft| draft.begin_with(OldContent::Stays)?.plan_swap(&predicate, frame, &given))?;
        self.report(engine::run_sinks(vec![sink]))?;
        self.edit(|draft| draft.begun().swap(predicate, parts.written()?))
    }

    pub fn previous(&self) -> TransformInput {
        self.view(|draft| Ok(draft.target().previous()))
    }

    pub fn current(&self) -> TransformInput {
        self.view(|draft| draft.current().map(Some))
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
            _ => Err(crate::error::error!(
                InvalidArgument,
                "it is still being written; drop each file and join each thread before the transform returns"
            )),
        };
        finished.in_dataset(self.handle())
    }
}

impl Folder for SharedDraft {
    fn list(&self, under: Option<&FilePath>, depth: Depth) -> Result<Vec<FileEntry>> {
        self.with(|draft| draft.read_files(|files| files.list(under, depth)))
    }

    fn local(&self, path: &FilePath) -> Result<PathBuf> {
        self.with(|draft| draft.read_files(|files| files.local(path)))
    }
}

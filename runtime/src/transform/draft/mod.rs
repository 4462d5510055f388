//! An output while it is being written: its pin, plus what the run has staged.

mod chunks;
mod files;
mod keys;
mod rows;
mod share;
mod shared;

use std::sync::Arc;

pub(super) use self::chunks::ChunkWriter;
use self::files::StagedFiles;
use self::rows::StagedRows;
pub(crate) use self::share::Share;
pub(crate) use self::shared::{OpenWrite, SharedDraft};
use super::{RunState, WriteMode};
use crate::error::{Result, bail};
use crate::handle::Handle;
use crate::row::Contract;
use crate::store::{Base, Change, Contents, DatasetKind, FilesChange, PinnedDataset, TableChange, Update};

pub(crate) struct Draft {
    handle: Handle,
    run: Arc<RunState>,
    pin: Option<PinnedDataset>,
    /// The old content is invisible, and goes even if nothing is written.
    starts_over: bool,
    mode: WriteMode,
    declared_mode: WriteMode,
    body_chose_mode: bool,
    keys: Vec<String>,
    /// The keys are the table's own, so a replace without their columns drops them.
    keys_are_inherited: bool,
    contract: Option<Contract>,
    /// Settled by the first write: whether the old content stays.
    keeps_base: Option<bool>,
    last_write: u64,
    rows: StagedRows,
    files: Option<StagedFiles>,
}

/// What a draft asks the store to do, with what the runner reports about it.
pub(crate) struct Finished {
    pub update: Update,
    pub rows: u64,
    pub files: u64,
    pub appended: bool,
    pub body_chose_mode: bool,
}

impl Draft {
    pub fn new(
        handle: Handle,
        pin: Option<PinnedDataset>,
        mode: WriteMode,
        keys: Vec<String>,
        run: &Arc<RunState>,
    ) -> Self {
        Self {
            handle,
            run: run.clone(),
            pin,
            starts_over: false,
            mode,
            declared_mode: mode,
            body_chose_mode: false,
            keys,
            keys_are_inherited: false,
            contract: None,
            keeps_base: None,
            last_write: 0,
            rows: StagedRows::default(),
            files: None,
        }
    }

    pub fn starting_over(self, starts_over: bool) -> Self {
        Self { starts_over, ..self }
    }

    pub fn held_to(self, contract: Option<Contract>) -> Self {
        Self { contract, ..self }
    }

    /// For a writer that names no keys and does not mean to remove them.
    pub fn inheriting_keys(self) -> Self {
        match self.pinned().and_then(|pinned| pinned.recorded_schema()).filter(|_| self.keys.is_empty()) {
            Some(schema) => Self { keys: schema.keys.clone(), keys_are_inherited: true, ..self },
            None => self,
        }
    }

    pub fn set_mode(&mut self, mode: WriteMode) -> Result<()> {
        if self.keeps_base.is_some() && mode != self.mode {
            bail!(InvalidArgument, "`set_mode` came after a write; call it before the first one");
        }
        (self.mode, self.body_chose_mode) = (mode, true);
        Ok(())
    }

    /// Counts as a write, and returns the old content if it stays.
    pub fn begin(&mut self) -> Result<Option<Arc<dyn Contents>>> {
        if self.mode == WriteMode::Upsert && self.keys.is_empty() {
            bail!(
                InvalidArgument,
                "an upsert matches rows by key; give the output `keys = [..]`, or the import `--keys`"
            );
        }
        self.note_write();
        Ok(self.base())
    }

    fn note_write(&mut self) {
        self.keeps_base.get_or_insert(self.mode != WriteMode::Replace);
        self.last_write = self.run.next_write();
    }

    fn fixed_kind(&self) -> Option<DatasetKind> {
        self.pin.as_ref()?.fixed_kind
    }

    /// Whether the change adds to the dataset, be it empty or not.
    fn keeps_old(&self) -> bool {
        !self.starts_over && self.keeps_base != Some(false)
    }

    fn pinned(&self) -> Option<&Arc<dyn Contents>> {
        self.pin.as_ref()?.contents.as_ref()
    }

    fn previous(&self) -> Option<Arc<dyn Contents>> {
        self.pinned().filter(|_| !self.starts_over).cloned()
    }

    /// The old content that the writes so far leave in place.
    fn base(&self) -> Option<Arc<dyn Contents>> {
        self.previous().filter(|_| self.keeps_base != Some(false))
    }

    /// Whether the dataset will hold named files. Rows written to one become a Parquet file in it.
    fn holds_files(&self) -> bool {
        let is_files = |contents: &Arc<dyn Contents>| contents.kind() != DatasetKind::Table;
        self.files.is_some()
            || self.fixed_kind().is_some_and(|kind| kind != DatasetKind::Table)
            || self.base().as_ref().is_some_and(is_files)
            || (self.rows.is_untouched() && self.pinned().is_some_and(is_files))
    }

    fn finish(&mut self) -> Result<Finished> {
        self.check_nulls()?;
        let (rows, last_write) = (self.rows.count(), self.last_write);
        let change = if self.keeps_base.is_none() && !self.starts_over {
            None
        } else if self.holds_files() {
            self.files_change()?.map(Change::Files)
        } else {
            self.table_change()?.map(Box::new).map(Change::Table)
        };
        let files = match &change {
            Some(Change::Files(change)) => change.files.len() as u64,
            _ => 0,
        };
        let is_swap = self.rows.has_swapped();
        Ok(Finished {
            update: Update { handle: self.handle.clone(), expected: self.pin.clone(), change, last_write },
            rows,
            files,
            appended: if is_swap {
                self.mode != WriteMode::Upsert && self.keeps_base == Some(true) && self.rows.has_plain_write()
            } else {
                self.mode == WriteMode::Append
            },
            body_chose_mode: self.body_chose_mode || is_swap,
        })
    }

    fn table_change(&mut self) -> Result<Option<TableChange>> {
        if !self.rows.is_untouched() {
            self.check_keys()?;
            return self.rows_change();
        }
        // An output that is emptied keeps its columns.
        let schema =
            self.pinned().and_then(|pinned| pinned.recorded_schema()).filter(|_| self.base().is_none());
        Ok(schema.map(|schema| TableChange {
            schema,
            base: Base::Discard,
            parts: Vec::new(),
            is_ordered: false,
        }))
    }

    fn files_change(&mut self) -> Result<Option<FilesChange>> {
        self.rows_as_file()?;
        let keeps_base = self.keeps_old();
        self.staged_files()?.change(keeps_base).map(Some)
    }
}

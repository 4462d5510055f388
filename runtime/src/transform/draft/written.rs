//! An output that its run has written, be it with nothing.

use std::sync::Arc;

use super::files::StagedFiles;
use super::rows::StagedRows;
use super::{DraftTarget, Finished, ModeChoice, StartingPoint};
use crate::error::{Result, bail};
use crate::plan::RowOrder;
use crate::store::{Base, Change, Contents, DatasetKind, FilesChange, FolderContents, Nothing, TableChange};
use crate::transform::WriteMode;

pub(crate) struct WrittenDraft {
    pub(super) target: DraftTarget,
    pub(super) mode: ModeChoice<WriteMode>,
    pub(super) old: OldContent,
    pub(super) last_write: u64,
    pub(super) rows: StagedRows,
    pub(super) files: Option<StagedFiles>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum OldContent {
    Stays,
    Goes,
}

impl OldContent {
    pub fn under(mode: WriteMode) -> Self {
        if mode == WriteMode::Replace { Self::Goes } else { Self::Stays }
    }
}

impl WrittenDraft {
    pub(super) fn confirm_mode(&mut self, mode: WriteMode) -> Result<()> {
        if mode != self.mode.get() {
            bail!(InvalidArgument, "`set_mode` came after a write; call it before the first one");
        }
        self.mode = ModeChoice::ByBody(mode);
        Ok(())
    }

    pub(super) fn note_write(&mut self) {
        self.last_write = self.target.run.next_write();
    }

    pub(super) fn keys(&self) -> &[String] {
        self.target.keys.names()
    }

    /// Whether the change adds to the dataset, be it empty or not.
    pub(super) fn keeps_old(&self) -> bool {
        self.target.starts_from == StartingPoint::OldContent && self.old == OldContent::Stays
    }

    /// The old content that the writes leave in place.
    pub(super) fn base(&self) -> Option<Arc<dyn Contents>> {
        self.target.previous().filter(|_| self.old == OldContent::Stays)
    }

    pub(super) fn current(&self) -> Result<Arc<dyn Contents>> {
        if let Some(rows) = self.current_rows()? {
            return Ok(rows);
        }
        Ok(match (&self.files, self.base()) {
            (Some(files), _) => Arc::new(FolderContents(Arc::new(files.clone()))),
            (None, Some(base)) => base,
            (None, None) => Arc::new(Nothing { like: self.target.previous() }),
        })
    }

    pub(super) fn finish(mut self) -> Result<Finished> {
        self.check_nulls()?;
        let (rows, last_write, net_mode) = (self.rows.count(), self.last_write, self.net_mode());
        let (change, files) = if self.holds_files() {
            let change = self.files_change()?;
            let files = change.files.len() as u64;
            (Some(Change::Files(change)), files)
        } else {
            (self.table_change()?.map(Box::new).map(Change::Table), 0)
        };
        Ok(Finished { update: self.target.into_update(change, last_write), rows, files, net_mode })
    }

    /// Repeating a `replace_where` or a change by keys does no harm, whatever the mode. Repeating a plain write beside it may.
    pub(super) fn net_mode(&self) -> ModeChoice<WriteMode> {
        if !self.rows.has_swapped() && !self.rows.has_listed {
            return self.mode;
        }
        let appends = self.mode.get() != WriteMode::Upsert
            && self.old == OldContent::Stays
            && self.rows.has_plain_write;
        ModeChoice::ByBody(if appends { WriteMode::Append } else { WriteMode::Upsert })
    }

    /// Whether the dataset will hold named files. Rows written to one become a Parquet file in it.
    fn holds_files(&self) -> bool {
        let is_files = |contents: &Arc<dyn Contents>| contents.kind() != DatasetKind::Table;
        self.files.is_some()
            || self
                .target
                .pin
                .as_ref()
                .and_then(|pin| pin.fixed_kind)
                .is_some_and(|kind| kind != DatasetKind::Table)
            || self.base().as_ref().is_some_and(is_files)
            || (self.rows.is_untouched() && self.target.pinned().is_some_and(is_files))
    }

    fn table_change(&self) -> Result<Option<TableChange>> {
        if !self.rows.is_untouched() {
            self.check_keys()?;
            self.check_copies()?;
            return self.rows_change();
        }
        // An output that is emptied keeps its columns.
        let schema = self
            .target
            .pinned()
            .and_then(|pinned| pinned.recorded_schema())
            .filter(|_| self.base().is_none());
        Ok(schema.map(|schema| TableChange {
            schema,
            base: Base::Discard,
            parts: Vec::new(),
            order: RowOrder::Fixed,
            tombstones: Vec::new(),
        }))
    }

    fn files_change(&mut self) -> Result<FilesChange> {
        self.rows_as_file()?;
        let keeps_old = self.keeps_old();
        self.staged_files()?.change(keeps_old)
    }
}

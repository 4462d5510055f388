//! Reads a snapshot, or the part of it that some commits added.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use polars::prelude::{LazyFrame, Schema};

use super::Lake;
use super::catalog::files::{self, FileRecord, FileRole, StoredFile};
use super::catalog::{Snapshot, Transaction};
use super::lease::{Gate, SnapshotHold, Span};
use crate::disk::Digest;
use crate::engine::Vicinity;
use crate::error::{Error, Result};
use crate::handle::{FilePath, SnapshotId};
use crate::schema::TableSchema;
use crate::store::{
    Contents, DatasetKind, Described, Downloads, FileList, Folder, FolderContents, KeptFile, ModelCard,
    Nothing, Part, PartScan, Parts, scan_parts,
};

pub(super) enum Selection {
    All,
    /// Oldest first.
    AddedBy(Vec<SnapshotId>),
    /// The named files that another snapshot lacks, or has with other content.
    NotIn(Arc<SnapshotContents>),
}

impl Selection {
    fn span(&self, snapshot: &Snapshot) -> Span {
        let oldest = match self {
            Self::AddedBy(appends) => appends.first().copied(),
            Self::All | Self::NotIn(_) => None,
        };
        oldest.unwrap_or(snapshot.id)..=snapshot.id
    }
}

pub(super) struct SnapshotContents {
    lake: Lake,
    snapshot: Snapshot,
    selection: Selection,
    hold: Arc<SnapshotHold>,
    downloads: Arc<Downloads>,
    /// Listed on first use: a run that only appends never needs the old files.
    files: OnceLock<Result<Vec<StoredFile>>>,
    /// Polars reads a file once for two scans only if they have the very same bounds.
    plan: OnceLock<Result<LazyFrame>>,
}

impl SnapshotContents {
    pub fn new(lake: &Lake, gate: &dyn Gate, snapshot: Snapshot, selection: Selection) -> Result<Self> {
        let hold = Arc::new(lake.open.lease.holds().take(gate, selection.span(&snapshot))?);
        let downloads = Arc::new(Downloads::under(lake.open.lease.folder()));
        Ok(Self {
            lake: lake.clone(),
            snapshot,
            selection,
            hold,
            downloads,
            files: OnceLock::new(),
            plan: OnceLock::new(),
        })
    }

    pub fn files(&self) -> Result<impl Iterator<Item = &FileRecord>> {
        let listed = self.files.get_or_init(|| match &self.selection {
            Selection::All => self.listing(|db| files::of_snapshot(db, &self.snapshot)),
            Selection::AddedBy(snapshots) => self.listing(|db| files::added_by(db, snapshots)),
            Selection::NotIn(other) => {
                let theirs: BTreeMap<_, _> = other.files()?.map(|file| (&file.name, &file.digest)).collect();
                let mut own = self.listing(|db| files::of_snapshot(db, &self.snapshot))?;
                own.retain(|file| theirs.get(&file.record.name) != Some(&&file.record.digest));
                Ok(own)
            }
        });
        Ok(listed.as_ref().map_err(Error::clone)?.iter().map(|file| &file.record))
    }

    fn listing(
        &self,
        list: impl FnOnce(&dyn Transaction) -> Result<Vec<StoredFile>>,
    ) -> Result<Vec<StoredFile>> {
        self.lake.open.catalog.read(|db| self.hold.require_unbroken().and_then(|()| list(db)))
    }

    fn hidden(&self, role: FileRole) -> Result<Vec<Part>> {
        let files = self.listing(|db| files::members(db, &self.snapshot, role))?;
        let parts = parts(&self.lake, files.iter().map(|file| &file.record))?;
        Ok(parts
            .into_iter()
            .zip(files)
            .map(|(part, file)| Part { digest: Some(file.record.digest), ..part })
            .collect())
    }

    fn by_name(&self) -> Result<BTreeMap<FilePath, KeptFile>> {
        Ok(self
            .files()?
            .filter_map(|file| Some((file.name.clone()?, self.lake.open.data.kept(file))))
            .collect())
    }

    /// A file dataset as a table.
    fn named_files(&self) -> Result<Box<dyn Contents>> {
        let is_parquet =
            |file: &FileRecord| file.name.as_ref().is_some_and(|name| FolderContents::is_part(name.as_str()));
        if !matches!(self.selection, Selection::All) && !self.files()?.any(is_parquet) {
            // The later of two snapshots has the present columns.
            let like = match &self.selection {
                Selection::NotIn(other) if other.snapshot.id > self.snapshot.id && !other.is_empty()? => {
                    other
                }
                _ => self,
            };
            let (lake, snapshot, hold) = (like.lake.clone(), like.snapshot.clone(), like.hold.clone());
            let whole = Arc::new(Self {
                lake,
                snapshot,
                selection: Selection::All,
                hold,
                downloads: self.downloads.clone(),
                files: OnceLock::new(),
                plan: OnceLock::new(),
            });
            // This fails if the dataset is no table at all, and not just these commits.
            whole.schema()?;
            return Ok(Box::new(Nothing { like: Some(whole) }));
        }
        Ok(Box::new(FolderContents(self.folder()?)))
    }
}

fn unchecked_parts<'a>(lake: &Lake, files: impl IntoIterator<Item = &'a FileRecord>) -> Result<Vec<Part>> {
    files.into_iter().map(|file| lake.open.data.part(file)).collect()
}

/// The files of a table as parts, each checked to be there and whole.
pub(super) fn parts<'a>(lake: &Lake, files: impl IntoIterator<Item = &'a FileRecord>) -> Result<Vec<Part>> {
    let parts = unchecked_parts(lake, files)?;
    parts.iter().try_for_each(Part::require_intact).map(|()| parts)
}

impl Contents for SnapshotContents {
    fn kind(&self) -> DatasetKind {
        self.snapshot.kind
    }

    fn schema(&self) -> Result<Option<Schema>> {
        match &self.snapshot.schema {
            Some(schema) => schema.logical().map(Some),
            None => self.named_files()?.schema(),
        }
    }

    fn scan(&self, wanted: &[String]) -> Result<LazyFrame> {
        match &self.snapshot.schema {
            Some(schema) => {
                let parts = parts(&self.lake, self.files()?)?;
                self.plan.get_or_init(|| scan_parts(&parts, schema)).clone()
            }
            None => self.named_files()?.scan(wanted),
        }
    }

    fn scan_near(&self, wanted: &[String], near: &Vicinity) -> Result<LazyFrame> {
        match &self.snapshot.schema {
            Some(schema) => {
                PartScan { schema, near: Some(near), provenance: None }.of(&parts(&self.lake, self.files()?)?)
            }
            None => self.scan(wanted),
        }
    }

    fn tombstones(&self) -> Result<Vec<Part>> {
        self.hidden(FileRole::Tombstones)
    }

    fn hidden_state(&self) -> Result<Vec<Part>> {
        self.hidden(FileRole::State)
    }

    fn count(&self) -> Result<u64> {
        match (self.snapshot.kind, &self.selection) {
            (DatasetKind::Table, Selection::All) => Ok(self.snapshot.size.rows),
            (DatasetKind::Table, Selection::AddedBy(_)) => Ok(self.files()?.map(|file| file.rows).sum()),
            _ => self.named_files()?.count(),
        }
    }

    fn is_empty(&self) -> Result<bool> {
        match self.selection {
            Selection::All => Ok(self.snapshot.size.files == 0),
            Selection::AddedBy(_) | Selection::NotIn(_) => Ok(self.files()?.next().is_none()),
        }
    }

    fn folder(&self) -> Result<Arc<dyn Folder>> {
        if self.snapshot.kind == DatasetKind::Table {
            return Err(crate::store::not_a_folder());
        }
        Ok(Arc::new(FileList {
            files: self.by_name()?,
            downloads: self.downloads.clone(),
            _keeper: Some(self.hold.clone()),
        }))
    }

    fn identity(&self) -> Result<Option<Digest>> {
        let files: Vec<_> = self
            .files()?
            .map(|file| (&file.name, &file.digest, file.deletes.as_ref().map(|gone| &gone.digest)))
            .collect();
        let described =
            serde_json::to_vec(&(self.snapshot.schema.as_deref(), files)).map_err(Error::other)?;
        Ok(Some(Digest::of_bytes(&described)))
    }

    fn snapshots(&self) -> Option<Span> {
        Some(self.selection.span(&self.snapshot))
    }

    fn describe(&self) -> Result<Described> {
        Ok(match &self.snapshot.schema {
            Some(schema) => Described::Table {
                schema: TableSchema::clone(schema),
                parts: Parts(unchecked_parts(&self.lake, self.files()?)?),
            },
            None => Described::Files { files: self.by_name()?, card: self.snapshot.model_card.clone() },
        })
    }

    fn recorded_schema(&self) -> Option<Arc<TableSchema>> {
        self.snapshot.schema.clone()
    }

    fn model_card(&self) -> Option<ModelCard> {
        self.snapshot.model_card.clone()
    }
}

//! Compares the data files with the catalog's record of them.

use serde::Serialize;

use super::catalog::files::{self, FileRecord, StoredFile};
use super::catalog::{snapshots, upkeep};
use super::{Lake, Scrutiny};
use crate::error::{Error, Result, Symptom};
use crate::handle::Handle;
use crate::location::Location;
use crate::store::KeptFile;

#[derive(Serialize)]
pub(crate) struct Audit {
    pub files: u64,
    pub bytes: u64,
    pub damaged: Vec<DamagedFile>,
    /// What is wrong with the catalog itself.
    pub catalog: Vec<String>,
}

#[derive(Serialize)]
pub(crate) struct DamagedFile {
    pub dataset: Handle,
    pub path: String,
    pub problem: String,
    /// False if only old snapshots have it.
    pub is_current: bool,
}

impl Lake {
    pub fn audit(&self, scrutiny: Scrutiny) -> Result<Audit> {
        let (catalog, mut files) =
            self.open.catalog.read(|db| Ok((upkeep::inconsistencies(db)?, files::all(db)?)))?;
        let mut seen = std::collections::HashSet::new();
        files.retain(|file| seen.insert(file.record.path.clone()));
        let damaged = files
            .iter()
            .filter_map(|file| self.inspect(file, scrutiny).transpose())
            .collect::<Result<_>>()?;
        Ok(Audit {
            files: files.len() as u64,
            bytes: files.iter().map(|file| file.record.bytes).sum(),
            damaged,
            catalog,
        })
    }

    pub(super) fn require_undamaged(&self, file: &FileRecord, scrutiny: Scrutiny) -> Result<()> {
        self.open
            .data
            .damage(file, scrutiny)?
            .map_or(Ok(()), |problem| Err(KeptFile::damaged(self.path_of(file), &problem)))
    }

    /// Polars does not say which file it could not decode, so those being read are checked.
    pub(super) fn damage_behind(&self, error: &Error) -> Option<Error> {
        let scrutiny = match (error.symptom()?, &self.open.data.root) {
            (Symptom::UndecodableFile, Location::Local(_)) => Scrutiny::Content,
            // Downloading every input is too much to pay for a better message.
            (Symptom::UndecodableFile | Symptom::MissingFile, _) => Scrutiny::Size,
            (Symptom::MissingColumn | Symptom::TooFewRows, _) => return None,
        };
        let mut read: Vec<_> = self.open.lease.holds().own().iter().map(|span| *span.end()).collect();
        read.sort();
        read.dedup();
        let found = read.into_iter().find_map(|id| {
            let files =
                self.open.catalog.read(|db| files::of_snapshot(db, &snapshots::load(db, id)?)).ok()?;
            files
                .iter()
                .filter(|file| file.record.schema.is_some())
                .find_map(|file| self.inspect(file, scrutiny).ok()?)
        })?;
        let damaged = KeptFile::damaged(&found.path, &found.problem).in_dataset(&found.dataset);
        Some(damaged.with_note(format_args!("The read failed with: {error}")))
    }

    fn inspect(&self, file: &StoredFile, scrutiny: Scrutiny) -> Result<Option<DamagedFile>> {
        let Some(problem) = self.open.data.damage(&file.record, scrutiny)? else {
            return Ok(None);
        };
        let owner = self.open.catalog.read(|db| upkeep::owner(db, file.id))?;
        Ok(owner.map(|(dataset, is_current)| DamagedFile {
            dataset,
            path: self.path_of(&file.record),
            problem,
            is_current,
        }))
    }

    fn path_of(&self, file: &FileRecord) -> String {
        self.open.data.kept(file).location.to_string()
    }
}

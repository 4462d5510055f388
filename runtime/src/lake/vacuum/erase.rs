//! Rewrites the data files that still store rows which no snapshot has.
//!
//! The new file takes the old one's place in every snapshot at once, so none changes its rows, and none is made. That
//! moves rows within the file. So it is left alone while a process reads or writes one of those snapshots, and while
//! Iceberg metadata names it.

use std::collections::BTreeMap;
use std::path::Path;

use super::lingering::{Lingering, Place};
use crate::engine::Bitmap;
use crate::error::{About, ErrorKind, Result};
use crate::handle::Handle;
use crate::lake::catalog::Transaction;
use crate::lake::catalog::files::{self, FileRecord, StoredFile};
use crate::lake::catalog::{publications, upkeep};
use crate::lake::lease::Span;
use crate::lake::prepare::{self, NewFile};
use crate::lake::{Effect, Lake, Scrutiny};
use crate::store::{DatasetId, Store, rewrite_part};

/// One data file, all of whose records have deletes.
pub(super) struct Suspect {
    pub dataset: DatasetId,
    pub handle: Handle,
    records: Vec<StoredFile>,
    /// Why it must stay as it is, if so.
    obstacle: Option<Place>,
}

#[derive(Default)]
pub(super) struct Erased {
    pub rows: u64,
    pub files: u64,
    pub datasets: Vec<DatasetId>,
    pub lingering: Vec<Lingering>,
}

/// A suspect, with a record to put in the place of each of its own.
type Rewritten<'a> = (&'a Suspect, Vec<FileRecord>);

pub(super) fn suspects(db: &dyn Transaction, holds: &[Span]) -> Result<Vec<Suspect>> {
    let (names, published, mut suspects) = (upkeep::names(db)?, publications::all(db)?, Vec::new());
    for records in by_path(db)?.into_values() {
        let dataset = upkeep::dataset_of(db, records[0].id)?;
        let mut obstacle = is_read(db, &records, holds)?.then_some(Place::Process);
        for publication in &published {
            if is_read(db, &records, &[publication.snapshot..=publication.snapshot])? {
                obstacle = Some(Place::Publication { name: publication.name.clone() });
            }
        }
        suspects.extend(names.get(&dataset).cloned().map(|handle| Suspect {
            dataset,
            handle,
            records,
            obstacle,
        }));
    }
    Ok(suspects)
}

fn by_path(db: &dyn Transaction) -> Result<BTreeMap<String, Vec<StoredFile>>> {
    let mut by_path: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for file in files::always_with_deletes(db)? {
        by_path.entry(file.record.path.clone()).or_default().push(file);
    }
    Ok(by_path)
}

fn is_read(db: &dyn Transaction, records: &[StoredFile], spans: &[Span]) -> Result<bool> {
    for (record, span) in records.iter().flat_map(|record| spans.iter().map(move |span| (record, span))) {
        if upkeep::is_in_any(db, record.id, span)? {
            return Ok(true);
        }
    }
    Ok(false)
}

impl Lake {
    /// The caller keeps other vacuums out.
    pub(super) fn erase(&self, suspects: &[Suspect], effect: Effect) -> Result<Erased> {
        /// Bounds the space that old and new files take together.
        const FILES_PER_TRANSACTION: usize = 32;
        let mut erased = Erased::default();
        for batch in suspects.chunks(FILES_PER_TRANSACTION) {
            let (scratch, mut rewritten, mut counts) = (self.scratch()?, Vec::new(), Vec::new());
            for suspect in batch {
                let mut attempt = || {
                    let (needed, each) = self.needed_rows(suspect)?;
                    match &suspect.obstacle {
                        _ if needed.unset_bits() == 0 => {}
                        Some(obstacle) => return Ok(Some(obstacle.clone())),
                        None => {
                            if effect == Effect::Real {
                                rewritten
                                    .push((suspect, self.rewrite(suspect, &needed, &each, scratch.path())?));
                            }
                            counts.push((suspect, needed.unset_bits() as u64));
                        }
                    }
                    Result::<_>::Ok(None)
                };
                let place = match attempt() {
                    Err(error) if error.kind() == ErrorKind::Damaged => Some(Place::DamagedFile),
                    other => other.in_dataset(&suspect.handle)?,
                };
                erased.lingering.extend(place.map(|place| Lingering::of(&suspect.handle, place)));
            }
            let busy = self.exchange(&rewritten)?;
            for (suspect, rows) in counts {
                if busy.iter().any(|other| std::ptr::eq(*other, suspect)) {
                    erased.lingering.push(Lingering::of(&suspect.handle, Place::Process));
                    continue;
                }
                (erased.rows, erased.files) = (erased.rows + rows, erased.files + 1);
                erased.datasets.push(suspect.dataset.clone());
            }
        }
        Ok(erased)
    }

    /// The rows that any record has, and those of each.
    fn needed_rows(&self, suspect: &Suspect) -> Result<(Bitmap, Vec<Bitmap>)> {
        let each = suspect.records.iter().map(|file| self.open.data.part(&file.record)?.live_rows());
        let each: Vec<Bitmap> = each.collect::<Result<_>>()?;
        Ok((each.iter().fold(each[0].clone(), |any, one| &any | one), each))
    }

    /// Writes the files, and moves them into the lake.
    fn rewrite(
        &self,
        suspect: &Suspect,
        needed: &Bitmap,
        each: &[Bitmap],
        scratch: &Path,
    ) -> Result<Vec<FileRecord>> {
        let old = &suspect.records[0];
        // A damaged value would get a new digest, and could never be found again.
        self.require_undamaged(&old.record, Scrutiny::Content)?;
        let part = self.open.data.part(&old.record)?.choosing(needed.clone());
        let mut whole = [prepare::new_part(&rewrite_part(&part, &part.schema, scratch)?)?];
        self.take_in(&suspect.dataset, &mut whole)?;
        let whole = StoredFile { record: whole[0].record.clone(), ..old.clone() };

        let record = |live: &Bitmap| {
            let live: Bitmap = needed.true_idx_iter().map(|at| live.get_bit(at)).collect();
            if live.unset_bits() == 0 {
                return Ok(whole.record.clone());
            }
            let mut thinned = [NewFile::thinned(&whole, &live, scratch)?];
            self.take_in(&suspect.dataset, &mut thinned).map(|()| thinned[0].record.clone())
        };
        each.iter().map(record).collect()
    }

    /// Returns those that something has begun to use meanwhile. Their new files are removed.
    fn exchange<'a>(&self, rewritten: &[Rewritten<'a>]) -> Result<Vec<&'a Suspect>> {
        if rewritten.is_empty() {
            return Ok(Vec::new());
        }
        let gate = self.open.lease.gate()?;
        let (busy, unused) = self.open.catalog.change(Effect::Real, |db| {
            let mut spans = gate.all_holds(db)?;
            spans.extend(publications::all(db)?.iter().map(|version| version.snapshot..=version.snapshot));
            let (now, mut busy, mut unused) = (by_path(db)?, Vec::new(), Vec::new());
            for (suspect, records) in rewritten {
                let (path, ids) =
                    (&suspect.records[0].record.path, suspect.records.iter().map(|file| file.id));
                let is_as_seen = now.get(path).is_some_and(|now| now.iter().map(|file| file.id).eq(ids));
                if is_as_seen && !is_read(db, &suspect.records, &spans)? {
                    suspect
                        .records
                        .iter()
                        .zip(records)
                        .try_for_each(|(old, new)| files::exchange(db, old, new))?;
                    unused.push(path.clone());
                } else {
                    let deletes = records.iter().filter_map(|record| record.deletes.as_deref());
                    unused.extend(records.iter().chain(deletes).map(|record| record.path.clone()));
                    busy.push(*suspect);
                }
            }
            unused.extend(upkeep::forget_unused_files(db)?.into_iter().map(|(path, _)| path));
            Ok((busy, unused))
        })?;
        drop(gate);
        unused.iter().try_for_each(|path| self.open.data.remove(path)).map(|()| busy)
    }
}

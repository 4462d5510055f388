//! Expires old snapshots, removes the files that nothing needs, and erases the rows that nothing has.
//!
//! The catalog forgets a file before the file goes, so a vacuum that is killed leaves only orphans.

mod erase;
mod lingering;
mod needs;

use std::collections::{BTreeMap, HashSet};

use chrono::{DateTime, TimeDelta, Utc};
use serde::Serialize;

use self::erase::{Erased, Suspect};
pub(crate) use self::lingering::{Lingering, Place};
use self::needs::Keeper;
use super::catalog::publications::{self, Publication};
use super::catalog::trim::{self, Trimmed};
use super::catalog::{FormatVersion, TransactionMode, runs, snapshots, upkeep};
use super::data::writer_of;
use super::lease::{Span, Turn};
use super::upgrade::old_catalog;
use super::{Effect, Lake};
use crate::error::Result;
use crate::handle::{Branch, Handle};
use crate::lake::catalog::Transaction;
use crate::location::Found;
use crate::store::{DatasetId, RunRecord};

pub(crate) struct Vacuum {
    /// Takes what stopped being current longer ago than this.
    pub age: TimeDelta,
    /// Forgets the history that is older than this.
    pub history_age: Option<TimeDelta>,
    pub erasure: Erasure,
}

/// What becomes of the bytes of deleted rows, in the data files and the catalog.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Erasure {
    Erase,
    Leave,
}

#[derive(Default, Serialize)]
pub(crate) struct Vacuumed {
    pub expired_snapshots: u64,
    /// Dropped datasets that can no longer be brought back.
    pub purged: Vec<Handle>,
    pub files: u64,
    /// Those among the files that no commit ever referred to.
    pub orphans: u64,
    pub bytes: u64,
    pub held: Vec<Held>,
    /// Deleted rows that data files still stored, and how many files were rewritten for that.
    pub erased_rows: u64,
    pub rewritten_files: u64,
    /// The logged runs that lost their error and warnings.
    pub erased_messages: u64,
    pub lingering: Vec<Lingering>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trimmed: Option<Trimmed>,
}

/// Space that is old enough to go, and stays.
#[derive(Serialize)]
pub(crate) struct Held {
    pub dataset: Handle,
    #[serde(flatten)]
    pub by: HeldBy,
    /// Zero for deleted rows of files that stay anyway.
    pub bytes: u64,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(tag = "by", rename_all = "snake_case")]
pub(crate) enum HeldBy {
    Checkpoint { output: Handle, branch: Branch },
    Publication { name: Handle },
    Process,
}

/// What is left to do once the catalog has changed.
struct Forgotten {
    report: Vacuumed,
    files: Vec<(String, u64)>,
    publications: Vec<Publication>,
    suspects: Vec<Suspect>,
    /// The datasets that lost rows.
    shrunk: HashSet<DatasetId>,
}

impl Lake {
    pub fn vacuum(&self, Vacuum { age, history_age, erasure }: Vacuum, effect: Effect) -> Result<Vacuumed> {
        self.require_trunk("vacuum")?;
        let (catalog, lease) = (&self.open.catalog, &self.open.lease);
        let now = catalog.read(|db| Ok(db.now()))?;
        let ago = |age| now.checked_sub_signed(age).unwrap_or(DateTime::<Utc>::MIN_UTC);
        let cutoff = ago(age);
        let (orphans, has_living_strays) = self.orphans(cutoff)?;
        if effect == Effect::Real {
            self.upgrade()?;
        }
        // Another vacuum could take the files that this one reads to erase from them.
        let _turn = lease.wait_for_turn(Turn::Vacuuming)?;
        let gate = lease.gate()?;
        let mode = if history_age.is_some() {
            TransactionMode::ChangeInBulk(effect)
        } else {
            TransactionMode::Change(effect)
        };
        let Forgotten { mut report, mut files, publications, suspects, mut shrunk } =
            catalog.transaction(mode, |db| {
                let mut forgotten = forget(db, &gate.all_holds(db)?, cutoff)?;
                forgotten.report.trimmed = history_age.map(|age| trim::before(db, ago(age))).transpose()?;
                Ok(forgotten)
            })?;
        drop(gate);

        report.orphans = orphans.len() as u64;
        files.extend(orphans);
        (report.files, report.bytes) = (files.len() as u64, files.iter().map(|(_, bytes)| bytes).sum());
        if effect == Effect::Real {
            publications.iter().try_for_each(|publication| self.remove_metadata(publication))?;
            files.iter().try_for_each(|(path, _)| self.open.data.remove(path))?;
        }
        if erasure == Erasure::Erase {
            let Erased { rows, files, datasets, lingering } = self.erase(&suspects, effect)?;
            (report.erased_rows, report.rewritten_files) = (rows, files);
            report.lingering.extend(lingering);
            shrunk.extend(datasets);
            report.erased_messages = catalog.change(effect, |db| erase_messages(db, &shrunk, cutoff))?;
        } else {
            report
                .lingering
                .extend(suspects.iter().map(|file| Lingering::of(&file.handle, Place::UnerasedFiles)));
        }
        let old_catalogs =
            self.open.folder.iter().flat_map(|folder| {
                (1..FormatVersion::PRESENT.0).map(|format| old_catalog(&folder.root, format))
            });
        let mut places = Vec::from_iter(
            old_catalogs
                .filter(|copy| copy.exists())
                .map(|copy| Place::OldCatalog { path: copy.display().to_string() }),
        );
        if effect == Effect::Real {
            self.remove_unfinished_metadata()?;
            self.find_missing_bounds()?;
            if erasure == Erasure::Erase || report.trimmed.is_some() {
                let has_lost_values = !shrunk.is_empty() || report.erased_messages > 0;
                places.extend(catalog.0.shrink(has_lost_values)?.into_iter().map(Place::from));
            }
            // Only there can every other process be kept out meanwhile.
            if self.open.folder.is_some() {
                lease.when_alone(&|| self.open.data.remove_empty_folders())?;
            }
        }
        places.extend(has_living_strays.then_some(Place::Process));
        report.lingering.extend(places.into_iter().map(|place| Lingering { dataset: None, place }));
        report.lingering.sort();
        report.lingering.dedup();
        Ok(report)
    }

    /// The order matters: a writer that was dead before the catalog is read can commit nothing later.
    /// Also says whether a living writer has files that no commit names, which may be left from an erasure.
    fn orphans(&self, cutoff: DateTime<Utc>) -> Result<(Vec<(String, u64)>, bool)> {
        let mut found = self.open.data.list()?;
        found.retain(|file| file.modified <= cutoff && writer_of(&file.path).is_some());
        let keep_unnamed = |found: &mut Vec<Found>| {
            let known: HashSet<String> = self.open.catalog.read(upkeep::paths)?.into_iter().collect();
            found.retain(|file| !known.contains(&file.path));
            Result::<_>::Ok(!found.is_empty())
        };
        // The first look only spares asking after every writer that there ever was.
        if !keep_unnamed(&mut found)? {
            return Ok((Vec::new(), false));
        }
        let living =
            self.open.lease.living(&found.iter().filter_map(|file| writer_of(&file.path)).collect())?;
        keep_unnamed(&mut found)?;
        let is_dead = |writer: &str| !living.contains(writer);
        let (dead, alive): (Vec<_>, Vec<_>) =
            found.into_iter().partition(|file| writer_of(&file.path).is_some_and(is_dead));
        Ok((dead.into_iter().map(|file| (file.path, file.bytes)).collect(), !alive.is_empty()))
    }
}

fn forget(db: &dyn Transaction, holds: &[Span], cutoff: DateTime<Utc>) -> Result<Forgotten> {
    let (names, mut report) = (upkeep::names(db)?, Vacuumed::default());
    let mut publications = publications::expire(db, cutoff)?;
    for dataset in upkeep::purge_dropped(db, cutoff)? {
        publications.extend(publications::forget(db, &dataset)?);
        report.purged.extend(names.get(&dataset).cloned());
    }
    let needs = needs::find(db, holds, cutoff)?;
    needs.expiring.iter().try_for_each(|snapshot| upkeep::expire(db, *snapshot))?;
    report.expired_snapshots = needs.expiring.len() as u64;

    let (recent, old): (Vec<_>, Vec<_>) =
        upkeep::memberships(db)?.into_iter().partition(|file| needs.recent.has(file));
    let in_use: HashSet<&str> = recent.iter().map(|file| file.path.as_str()).collect();
    let current: HashSet<_> = recent.iter().map(|file| file.file).collect();
    let (mut held, mut shrunk) = (BTreeMap::<(Handle, HeldBy), BTreeMap<&str, u64>>::new(), HashSet::new());
    let ends: HashSet<_> = old.iter().map(|file| file.snapshots.end).collect();
    let endings = snapshots::operations(db, &Vec::from_iter(ends))?;
    for file in &old {
        let mut is_kept = false;
        for (keeper, dataset, _) in needs.kept.iter().filter(|(.., snapshots)| snapshots.has(file)) {
            is_kept = true;
            if let Some(dataset) = names.get(dataset).filter(|_| !current.contains(&file.file)) {
                let bytes = if in_use.contains(file.path.as_str()) { 0 } else { file.bytes };
                held.entry((dataset.clone(), keeper.into())).or_default().insert(&file.path, bytes);
            }
        }
        if !is_kept {
            upkeep::end_membership(db, file)?;
            let ending = endings.get(&file.snapshots.end);
            shrunk
                .extend(ending.is_none_or(|operation| !operation.keeps_rows()).then(|| file.dataset.clone()));
        }
    }
    report.held = held
        .into_iter()
        .map(|((dataset, by), files)| Held { dataset, by, bytes: files.values().sum() })
        .collect();
    report.lingering = lingering::since_removals(db, &needs.recent)?;
    let files = upkeep::forget_unused_files(db)?;
    Ok(Forgotten { report, files, publications, suspects: erase::suspects(db, holds)?, shrunk })
}

/// Nothing tells which rows a message shows. The present rows that its run read outlive it, so it goes once it is old.
/// An incremental run also reads earlier states, and its messages go when those may.
fn erase_messages(db: &dyn Transaction, shrunk: &HashSet<DatasetId>, cutoff: DateTime<Utc>) -> Result<u64> {
    let names = upkeep::names(db)?;
    let has_lost_rows = |handle: &Handle| {
        let mut namesakes = names.iter().filter(|(_, name)| *name == handle).peekable();
        namesakes.peek().is_none() || namesakes.any(|(dataset, _)| shrunk.contains(dataset))
    };
    let may_show_them =
        |run: &RunRecord| run.past_inputs.as_ref().is_none_or(|inputs| inputs.iter().any(has_lost_rows));
    runs::erase_messages(db, |run| run.started_at <= cutoff || (!shrunk.is_empty() && may_show_them(run)))
}

impl From<&Keeper> for HeldBy {
    fn from(keeper: &Keeper) -> Self {
        match keeper {
            Keeper::Checkpoint(mark) => {
                Self::Checkpoint { output: mark.output.clone(), branch: mark.branch.clone() }
            }
            Keeper::Publication(name) => Self::Publication { name: name.clone() },
            Keeper::Process => Self::Process,
        }
    }
}

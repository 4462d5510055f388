//! Where deleted rows may still be after a vacuum.

use serde::Serialize;

use super::needs::Snapshots;
use crate::error::Result;
use crate::handle::{Branch, Handle, SnapshotId};
use crate::lake::catalog::snapshots::HistoryLinks;
use crate::lake::catalog::upkeep::{self, Reading};
use crate::lake::catalog::{Residue, Transaction};
use crate::lake::lineage::downstream;
use crate::store::{DatasetId, Operation};

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(crate) struct Lingering {
    /// Whose rows they were. `None` for any.
    pub dataset: Option<Handle>,
    #[serde(flatten)]
    pub place: Place,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(tag = "in", rename_all = "snake_case")]
pub(crate) enum Place {
    /// Those from before the delete, which are not old enough to expire.
    RecentSnapshots,
    /// One that parted from the trunk before the rows went.
    Branch {
        branch: Branch,
    },
    /// An output that was built from them, and not since.
    Output {
        output: Handle,
        branch: Branch,
    },
    /// Data files that the metadata of this table names.
    Publication {
        name: Handle,
    },
    /// Data files that a living process is reading, or wrote.
    Process,
    /// Data files that the vacuum was told to leave.
    UnerasedFiles,
    DamagedFile,
    /// The copy that an upgrade made.
    OldCatalog {
        path: String,
    },
    /// SQLite's log, which a reader kept from being emptied.
    CatalogLog,
    /// PostgreSQL's log and backups, which are out of our reach.
    DatabaseLog,
    /// PostgreSQL's tables, which it would not write afresh.
    DatabaseTables,
}

impl From<Residue> for Place {
    fn from(residue: Residue) -> Self {
        match residue {
            Residue::FileLog => Self::CatalogLog,
            Residue::ServerLog => Self::DatabaseLog,
            Residue::ServerTables => Self::DatabaseTables,
        }
    }
}

impl Lingering {
    pub fn of(dataset: &Handle, place: Place) -> Self {
        Self { dataset: Some(dataset.clone()), place }
    }
}

/// What is left from before the trunk's last commit that took rows out of each dataset, other than for the sake of
/// someone whom the vacuum names anyway.
pub(super) fn since_removals(db: &dyn Transaction, recent: &Snapshots) -> Result<Vec<Lingering>> {
    let (names, heads, readings) = (upkeep::names(db)?, upkeep::heads(db)?, upkeep::readings(db)?);
    let (unexpired, mut found) = (upkeep::unexpired(db)?, Vec::new());
    for (dataset, _, trunk) in heads.iter().filter(|(_, branch, _)| branch.is_trunk()) {
        let Some((name, removal)) = names.get(dataset).zip(last(db, *trunk, Operation::may_lose_rows)?)
        else {
            continue;
        };
        // Keeping what an upsert or a replace took is what a snapshot is for, and not worth a line.
        let delete = last(db, *trunk, |operation| operation == Operation::Delete)?;
        let is_earlier = |snapshot: &upkeep::Unexpired| {
            snapshot.dataset == *dataset
                && Some(snapshot.id) < delete
                && !snapshot.is_head
                && recent.0.contains(&(snapshot.line, snapshot.id))
        };
        let mut places = Vec::from_iter(unexpired.iter().any(is_earlier).then_some(Place::RecentSnapshots));
        for (_, branch, head) in heads.iter().filter(|(of, ..)| of == dataset) {
            if !follows(db, *head, removal)? {
                places.push(Place::Branch { branch: branch.clone() });
            }
        }
        let output = |reading: &Reading| {
            Some(Place::Output {
                output: names.get(&reading.output)?.clone(),
                branch: reading.branch.clone(),
            })
        };
        places.extend(behind(&readings, dataset, removal).into_iter().filter_map(output));
        found.extend(places.into_iter().map(|place| Lingering::of(name, place)));
    }
    Ok(found)
}

/// The last such commit that `head` builds on.
fn last(
    db: &dyn Transaction,
    head: SnapshotId,
    is_wanted: fn(Operation) -> bool,
) -> Result<Option<SnapshotId>> {
    let mut links = HistoryLinks::of(db);
    let mut next = links.get(head)?;
    while let Some(link) = next.take_if(|link| !is_wanted(link.operation)) {
        next = links.before(&link)?;
    }
    Ok(next.map(|link| link.id))
}

/// Whether `head` builds on `earlier`.
fn follows(db: &dyn Transaction, head: SnapshotId, earlier: SnapshotId) -> Result<bool> {
    let (mut links, mut next) = (HistoryLinks::of(db), Some(head));
    while let Some(id) = next.filter(|id| *id > earlier) {
        next = links.get(id)?.and_then(|link| link.follows);
    }
    Ok(next == Some(earlier))
}

/// The readings, direct or not, of `dataset` as it was before `removal`.
fn behind<'a>(readings: &'a [Reading], dataset: &DatasetId, removal: SnapshotId) -> Vec<&'a Reading> {
    let downstream = downstream(readings, dataset);
    let is_outdated = |reading: &&Reading| {
        let has_moved =
            reading.input == *dataset || (downstream.contains(&reading.input) && reading.is_stale);
        has_moved && reading.snapshot < removal
    };
    let mut behind: Vec<&Reading> = readings.iter().filter(is_outdated).collect();
    let mut next = 0;
    while let Some(&stale) = behind.get(next) {
        let reads_it = |reading: &&Reading| {
            reading.input == stale.output
                && (stale.branch.is_trunk() || stale.branch == reading.branch)
                && !behind.iter().any(|known| std::ptr::eq(*known, *reading))
        };
        behind.extend(readings.iter().filter(reads_it).collect::<Vec<_>>());
        next += 1;
    }
    behind
}

//! Expires old snapshots, and removes the files that nothing needs.
//!
//! The catalog forgets a file before the file goes, so a vacuum that is killed leaves only orphans.

mod needs;

use std::collections::{BTreeMap, HashSet};

use chrono::{DateTime, TimeDelta, Utc};
use rusqlite::Connection;
use serde::Serialize;

use self::needs::Keeper;
use super::catalog::ids::FileId;
use super::catalog::publications::{self, Publication};
use super::catalog::trim::{self, Trimmed};
use super::catalog::upkeep;
use super::data::writer_of;
use super::holds::{SnapshotHolds, Span};
use super::lease::token_of;
use super::{Effect, Lake};
use crate::error::Result;
use crate::handle::{Branch, Handle};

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
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trimmed: Option<Trimmed>,
}

/// Space that is old enough to go, and stays.
#[derive(Serialize)]
pub(crate) struct Held {
    pub dataset: Handle,
    #[serde(flatten)]
    pub by: HeldBy,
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
}

impl Lake {
    /// Takes what stopped being current more than `age` ago, and forgets what is older than `history_age`.
    pub fn vacuum(&self, age: TimeDelta, history_age: Option<TimeDelta>, effect: Effect) -> Result<Vacuumed> {
        self.require_trunk("vacuum")?;
        let ago = |age| Utc::now().checked_sub_signed(age).unwrap_or(DateTime::<Utc>::MIN_UTC);
        let (cutoff, catalog) = (ago(age), &self.open.catalog);
        let orphans = self.orphans(cutoff)?;
        if effect == Effect::Real {
            self.upgrade()?;
        }
        let gate = self.open.lease.gate()?;
        let holds = SnapshotHolds::of_all_processes(&gate)?;
        let Forgotten { mut report, mut files, publications } = match history_age {
            None => catalog.change(effect, |db| forget(db, &holds, cutoff))?,
            Some(age) => catalog.change_in_bulk(effect, |db| {
                let mut forgotten = forget(db, &holds, cutoff)?;
                forgotten.report.trimmed = Some(trim::before(db, ago(age))?);
                Ok(forgotten)
            })?,
        };
        drop(gate);

        report.orphans = orphans.len() as u64;
        files.extend(orphans);
        (report.files, report.bytes) = (files.len() as u64, files.iter().map(|(_, bytes)| bytes).sum());
        if effect == Effect::Real {
            publications.iter().try_for_each(|publication| self.remove_metadata(publication))?;
            files.iter().try_for_each(|(path, _)| self.open.data.remove(path))?;
            if report.trimmed.is_some() {
                catalog.shrink()?;
            }
            let gate = self.open.lease.gate()?;
            if gate.living()?.len() == 1 {
                self.open.data.remove_empty_folders();
            }
        }
        Ok(report)
    }

    /// The order matters: a writer that was dead before the catalog is read can commit nothing later.
    fn orphans(&self, cutoff: DateTime<Utc>) -> Result<Vec<(String, u64)>> {
        let mut found = self.open.data.list()?;
        let living = self.open.lease.gate()?.living()?;
        let known: HashSet<String> = self.open.catalog.read(upkeep::paths)?.into_iter().collect();
        let is_dead = |writer: &str| living.iter().all(|lease| token_of(lease) != Some(writer));
        found.retain(|file| {
            file.modified <= cutoff
                && !known.contains(&file.path)
                && writer_of(&file.path).is_some_and(is_dead)
        });
        Ok(found.into_iter().map(|file| (file.path, file.bytes)).collect())
    }
}

fn forget(db: &Connection, holds: &[Span], cutoff: DateTime<Utc>) -> Result<Forgotten> {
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
    let in_use: HashSet<FileId> = recent.iter().map(|file| file.file).collect();
    let mut held: BTreeMap<(Handle, HeldBy), BTreeMap<FileId, u64>> = BTreeMap::new();
    for file in &old {
        let mut is_kept = false;
        for (keeper, dataset, _) in needs.kept.iter().filter(|(.., snapshots)| snapshots.has(file)) {
            is_kept = true;
            if let Some(dataset) = names.get(dataset).filter(|_| !in_use.contains(&file.file)) {
                held.entry((dataset.clone(), keeper.into())).or_default().insert(file.file, file.bytes);
            }
        }
        if !is_kept {
            upkeep::end_membership(db, file)?;
        }
    }
    report.held = held
        .into_iter()
        .map(|((dataset, by), files)| Held { dataset, by, bytes: files.values().sum() })
        .collect();
    Ok(Forgotten { report, files: upkeep::forget_unused_files(db)?, publications })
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

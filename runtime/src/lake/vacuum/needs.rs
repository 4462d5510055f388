//! Which snapshots a vacuum must keep, and for whom.

use std::collections::{BTreeSet, HashMap, HashSet};

use chrono::{DateTime, Utc};

use crate::error::Result;
use crate::handle::{Handle, SnapshotId};
use crate::lake::alter::alteration_after;
use crate::lake::catalog::Transaction;
use crate::lake::catalog::ids::LineId;
use crate::lake::catalog::upkeep::{self, ResumePoint, Unexpired};
use crate::lake::catalog::{publications, snapshots};
use crate::lake::delta::{appends_between, commits_between};
use crate::lake::lease::Span;
use crate::store::{DatasetId, FeedPace};

/// Snapshots with their lines, in the order that `members` rows are matched against.
#[derive(Default)]
pub(super) struct Snapshots(pub BTreeSet<(LineId, SnapshotId)>);

impl Snapshots {
    pub fn has(&self, file: &upkeep::Membership) -> bool {
        let std::ops::Range { start, end } = file.snapshots;
        start < end && self.0.range((file.line, start)..(file.line, end)).next().is_some()
    }
}

pub(super) enum Keeper {
    Checkpoint(ResumePoint),
    Publication(Handle),
    Process,
}

pub(super) struct Needs {
    /// The heads, and what is not old enough.
    pub recent: Snapshots,
    /// Those that would go but for someone, with their dataset.
    pub kept: Vec<(Keeper, DatasetId, Snapshots)>,
    pub expiring: Vec<SnapshotId>,
}

pub(super) fn find(db: &dyn Transaction, holds: &[Span], cutoff: DateTime<Utc>) -> Result<Needs> {
    let all = upkeep::unexpired(db)?;
    let by_id: HashMap<SnapshotId, &Unexpired> = all.iter().map(|snapshot| (snapshot.id, snapshot)).collect();
    let is_recent = |snapshot: &Unexpired| snapshot.is_head || snapshot.retired_at > cutoff;
    let mut kept = Vec::new();
    let mut keep = |keeper, ids: Vec<SnapshotId>| {
        let old: Vec<&Unexpired> = ids
            .iter()
            .filter_map(|id| by_id.get(id).copied())
            .filter(|snapshot| !is_recent(snapshot))
            .collect();
        if let Some(first) = old.first() {
            kept.push((
                keeper,
                first.dataset.clone(),
                Snapshots(old.iter().map(|snapshot| (snapshot.line, snapshot.id)).collect()),
            ));
        }
    };

    // A running build has pinned its inputs, and may not yet have worked out what they gained.
    let mut ends: HashMap<&DatasetId, BTreeSet<SnapshotId>> = HashMap::new();
    for end in all.iter().filter(|snapshot| snapshot.is_head) {
        ends.entry(&end.dataset).or_default().insert(end.id);
    }
    for span in holds.iter().collect::<HashSet<_>>() {
        if let Some(end) = by_id.get(span.end()) {
            ends.entry(&end.dataset).or_default().insert(end.id);
            let within =
                all.iter().filter(|snapshot| span.contains(&snapshot.id) && snapshot.dataset == end.dataset);
            keep(Keeper::Process, within.map(|snapshot| snapshot.id).collect());
        }
    }
    for mark in upkeep::resume_points(db)? {
        let (start, mut ids) = (snapshots::load(db, mark.snapshot)?, Vec::new());
        for end in ends.get(&mark.input).into_iter().flatten() {
            let altered = alteration_after(db, &start, &snapshots::load(db, *end)?)?;
            ids.push(start.id);
            let start = altered.as_ref().unwrap_or(&start);
            ids.push(start.id);
            ids.extend(appends_between(db, start, *end)?.unwrap_or_default());
            if mark.follows_feed == Some(FeedPace::ByCommits) {
                ids.extend(commits_between(db, start, *end)?.iter().map(|commit| commit.id));
            }
        }
        keep(Keeper::Checkpoint(mark), ids);
    }
    for publication in publications::all(db)? {
        keep(Keeper::Publication(publication.name), vec![publication.snapshot]);
    }

    let needed: HashSet<SnapshotId> =
        kept.iter().flat_map(|(.., snapshots)| &snapshots.0).map(|(_, id)| *id).collect();
    let (recent, old): (Vec<_>, Vec<_>) = all.iter().partition(|snapshot| is_recent(snapshot));
    Ok(Needs {
        recent: Snapshots(recent.iter().map(|snapshot| (snapshot.line, snapshot.id)).collect()),
        kept,
        expiring: old.iter().map(|snapshot| snapshot.id).filter(|id| !needed.contains(id)).collect(),
    })
}

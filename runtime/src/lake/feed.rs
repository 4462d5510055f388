//! The net change between two snapshots, from the files and the deletes in which they differ.
//!
//! A file that both have gives only the rows that one has deleted. The others are compared row by row. That is right
//! across any history, but costs a table's length after a compaction. So where the snapshots around one are still
//! there, the history is cut at it, and the changes before and after are added up.

use std::collections::HashMap;
use std::sync::Arc;

use super::Lake;
use super::catalog::Transaction;
use super::catalog::files::FileRecord;
use super::catalog::snapshots::{self, Snapshot};
use super::contents::{self, Selection, SnapshotContents};
use super::lease::Gate;
use crate::error::Result;
use crate::handle::SnapshotId;
use crate::schema::TableSchema;
use crate::store::{Candidates, Feed, FeedColumns, NoDelta, Operation, Part, scan_parts, total_rows};

/// Neither has expired.
pub(super) fn between(
    lake: &Lake,
    db: &dyn Transaction,
    gate: &dyn Gate,
    start: &Snapshot,
    end: &Snapshot,
) -> Result<Result<Feed, NoDelta>> {
    let open = |snapshot: &Snapshot, selection| {
        SnapshotContents::new(lake, gate, snapshot.clone(), selection).map(Arc::new)
    };
    let (old, new) = match (&start.schema, &end.schema) {
        (Some(old), Some(new)) => (old, new.clone()),
        (None, None) => {
            let only_in = |one, other| open(one, Selection::NotIn(open(other, Selection::All)?));
            return Ok(Ok(Feed::of(only_in(start, end)?, only_in(end, start)?)));
        }
        _ => {
            let (was, is) = (start.kind.name(), end.kind.name());
            return Ok(Err(NoDelta::Rewritten(format!("changed its kind from {was} to {is}"))));
        }
    };
    // The removed rows would be null in a renamed column, and so could not be told or subtracted.
    let is_alteration =
        |commit: &snapshots::HistoryLink| matches!(commit.operation, Operation::Alter | Operation::Convert);
    if *old != new && start.size.rows > 0 {
        if super::delta::commits_between(db, start, end.id)?.iter().any(is_alteration) {
            return Ok(Err(NoDelta::Rewritten("had a column renamed or retyped".to_owned())));
        }
        // A rollback or a replace renames with no such commit.
        if let Some((lost, gained)) = new.renamed_since(old) {
            return Ok(Err(NoDelta::renamed(lost, gained)));
        }
    }
    let old_columns = if start.size.rows > 0 { old.logical()? } else { Default::default() };
    let columns = match FeedColumns::between(&old_columns, &new.logical()?) {
        Ok(columns) => columns,
        Err(refusal) => return Ok(Err(refusal)),
    };
    let compared = TableSchema::new(&columns.compared, &[], Some(&new))?;
    let mut states = Vec::new();
    for ends in stretches(db, start, end.id)?.unwrap_or_else(|| vec![[start.id, end.id]]) {
        let [from, to] = ends.map(|id| open(&snapshots::load(db, id)?, Selection::All));
        states.push([from?, to?]);
    }
    let (lake, keys) = (lake.clone(), if old.keys == new.keys { new.keys.clone() } else { Vec::new() });
    Ok(Ok(Feed::net_of(columns, keys, move || {
        let (mut removed, mut inserted) = (Vec::new(), Vec::new());
        for [from, to] in &states {
            removed.extend(only_in(&lake, from, to)?);
            inserted.extend(only_in(&lake, to, from)?);
        }
        let side = |parts: &[Part]| Result::<_>::Ok((scan_parts(parts, &compared)?, total_rows(parts)));
        let decoded_rows = removed.iter().chain(&inserted).map(Part::decoded_rows).sum();
        Ok(Candidates { sides: [side(&removed)?, side(&inserted)?], decoded_rows })
    })))
}

/// The ends of each run of commits that changed some rows, oldest first. `None` if the two states must be compared as
/// they are: after a replace, if `end` does not descend from `start`, or if one of the ends has expired.
fn stretches(
    db: &dyn Transaction,
    start: &Snapshot,
    end: SnapshotId,
) -> Result<Option<Vec<[SnapshotId; 2]>>> {
    let (mut stretches, mut open, mut next) = (Vec::new(), None, Some(end));
    let mut links = snapshots::HistoryLinks::of(db);
    while let Some(link) = next.filter(|id| *id >= start.data).map_or(Ok(None), |id| links.get(id))? {
        let is_start = link.data == start.data;
        let changes_rows = !is_start && link.data == link.id;
        match (changes_rows, open) {
            (true, _)
                if matches!(
                    link.operation,
                    Operation::Replace
                        | Operation::Alter
                        | Operation::Convert
                        | Operation::Create
                        | Operation::Rollback
                ) =>
            {
                break;
            }
            (true, None) | (false, Some(_)) if link.is_expired => break,
            (true, None) => open = Some(link.id),
            (false, Some(_)) => stretches.extend(open.take().map(|last| [link.id, last])),
            (true, Some(_)) | (false, None) => {}
        }
        if is_start {
            stretches.reverse();
            return Ok(Some(stretches));
        }
        next = link.follows;
    }
    Ok(None)
}

/// The stored rows that `one` has and `other` lacks.
fn only_in(lake: &Lake, one: &SnapshotContents, other: &SnapshotContents) -> Result<Vec<Part>> {
    let theirs: HashMap<&str, &FileRecord> = other.files()?.map(|file| (file.path.as_str(), file)).collect();
    let deletes = |file: &FileRecord| file.deletes.as_ref().map(|deletes| deletes.digest.clone());
    let mut parts = Vec::new();
    for file in one.files()? {
        match theirs.get(file.path.as_str()) {
            None => parts.extend(contents::parts(lake, [file])?),
            Some(twin) if twin.deletes.is_none() || deletes(twin) == deletes(file) => {}
            Some(twin) => {
                let (own, twin) = (lake.open.data.part(file)?, lake.open.data.part(twin)?);
                own.require_intact()?;
                parts.push(own.choosing(&own.live_rows()? & &!&twin.live_rows()?));
            }
        }
    }
    parts.retain(|part| part.rows > 0);
    Ok(parts)
}

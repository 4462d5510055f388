//! What an input gained, which only the platform's engine knows, and tells only to a build.

use std::sync::Arc;

use super::Platform;
use super::directory::{Dataset, Shape};
use super::environment::SnapshotRange;
use super::read::RemoteTable;
use crate::error::{Result, bail};
use crate::store::{Contents, Delta, Feed, NoDelta, Nothing, PinnedDataset, Since};

pub(super) fn split(platform: &Platform, pin: &PinnedDataset, since: Since) -> Result<Delta> {
    let Some(now) = pin.contents.clone() else {
        bail!(NotFound, "`{}` has no data yet", pin.handle);
    };
    let dataset =
        platform.shared.directory.dataset(&pin.handle)?.filter(|dataset| dataset.id == pin.dataset.0);
    let build = platform.shared.build.as_ref();
    // By id: the variable's keys are slugs, which two projects can share.
    let range = build.and_then(|build| build.snapshots.values().find(|range| range.id == pin.dataset.0));
    match (dataset.as_ref().filter(|dataset| dataset.shape == Shape::Table).zip(range), since) {
        // The engine's pin is older than what an earlier transform of this build wrote.
        (Some(_), Since::Whole) if platform.has_written(&pin.handle) => Ok(Delta::everything(now, None)),
        (Some((dataset, range)), _) => between(platform, dataset, range, since),
        (None, Since::Whole | Since::Start) => Ok(Delta::everything(now, None)),
        (None, Since::Checkpoint(_)) => {
            let reason = match (build, dataset.map(|dataset| dataset.shape)) {
                (None, _) => {
                    NoDelta::Untracked("the platform tells only its own builds what was added".to_owned())
                }
                (_, Some(Shape::Table)) => NoDelta::Untracked(
                    "the build's CATALOG_INPUT_SNAPSHOTS has no entry with its id".to_owned(),
                ),
                (_, Some(_)) => NoDelta::Rewritten(
                    "is a file dataset, whose history the platform does not keep".to_owned(),
                ),
                (_, None) => NoDelta::Untracked("it is a model".to_owned()),
            };
            Ok(Delta::unknown(reason, now))
        }
    }
}

fn between(platform: &Platform, dataset: &Dataset, range: &SnapshotRange, since: Since) -> Result<Delta> {
    let (name, spool) = (platform.sql_name(dataset, &platform.branch)?, platform.spool()?);
    let open = |snapshots: String| {
        RemoteTable::open(&spool, format!("{name}@{snapshots}"), &dataset.keys)
            .map(|table| Arc::new(table) as Arc<dyn Contents>)
    };
    let current = open(range.to.to_string())?;
    let from = match (since, range.from) {
        (Since::Checkpoint(_), Some(from)) => from,
        (Since::Checkpoint(_), None)
            if platform
                .shared
                .build
                .iter()
                .flat_map(|build| build.snapshots.values())
                .all(|range| range.from.is_none()) =>
        {
            // No input has a mark, so the stamp may be from before the transform was incremental.
            return Ok(Delta { is_unmarked: true, ..Delta::everything(current, None) });
        }
        _ => return Ok(Delta::everything(current, None)),
    };
    if from == range.to {
        let added = Arc::new(Nothing { like: Some(current.clone()) });
        return Ok(Delta::of(Ok(added), Ok(current.clone()), current));
    }
    // The status and wording of this refusal are not documented, so any refusal of the request counts.
    let unless_refused = |snapshots| match open(snapshots) {
        Err(failure) if matches!(failure.status(), Some(400 | 404 | 409 | 410 | 422)) => Ok(Err(
            NoDelta::Rewritten(format!("was rewritten or expired (the server says: {})", failure.detail())),
        )),
        other => other.map(Ok),
    };
    let (added, previous) =
        (unless_refused(format!("{from}..{}", range.to))?, unless_refused(from.to_string())?);
    let mut delta = Delta::of(added, previous, current);
    // The API has no feed, but it has both states.
    if let (Err(_), Ok(previous)) = (&delta.added, &delta.previous) {
        delta.feed = Feed::between(previous.clone(), delta.current.clone())?;
    }
    Ok(delta)
}

//! A lake to try things on: a copy of the catalog that reads the original's data files, and writes its own.

use std::collections::HashSet;
use std::sync::Arc;

use super::Lake;
use super::catalog::{Effect, TransactionMode, storage};
use super::lease::SnapshotHold;
use crate::error::{Result, error};
use crate::location::Location;

/// The data files that a sandbox has from its original, which no vacuum takes while this lasts.
pub(super) struct Inherited {
    pub root: Location,
    pub paths: HashSet<String>,
    _holds: Vec<SnapshotHold>,
    _original: Lake,
}

impl Lake {
    /// It is removed with its last handle. It is for builds, and never for a vacuum.
    pub fn sandbox(&self) -> Result<Self> {
        let (captured, mut copy) = (self.capture()?, Self::temporary()?);
        copy.open.catalog.transaction(TransactionMode::ChangeInBulk(Effect::Real), |db| {
            captured.catalog.load(db).and_then(|()| storage::set(db, None))
        })?;
        let open =
            Arc::get_mut(&mut copy.open).ok_or_else(|| error!(Panic, "a new lake has another user"))?;
        open.data.inherited = Some(Inherited {
            root: self.open.data.root.clone(),
            paths: captured.files.into_iter().map(|file| file.path).collect(),
            _holds: captured.holds,
            _original: self.clone(),
        });
        Ok(copy.with_branch(self.branch.clone()))
    }
}

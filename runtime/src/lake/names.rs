//! Renaming and dropping. A name belongs to the whole lake, on every branch.

use super::catalog::{branches, datasets};
use super::{Effect, Lake};
use crate::error::{Result, bail};
use crate::handle::{Branch, Handle};
use crate::store::Store;

impl Lake {
    /// Checkpoints know their inputs by id, so they follow.
    pub fn rename(&self, from: &Handle, to: &Handle, effect: Effect) -> Result<()> {
        self.require_trunk("rename")?;
        let _claim = self.open.lease.claim_on_all_branches(&[from.clone(), to.clone()])?;
        let renamed = self.change(effect, |db| {
            let (false, Some(dataset)) = (datasets::vacate(db, from)?, datasets::named(db, from)?) else {
                return Ok(None);
            };
            if !datasets::vacate(db, to)? {
                bail!(Conflict, "there already is a dataset `{to}`; rename or drop that one first");
            }
            datasets::rename(db, &dataset, to).map(Some)
        })?;
        renamed.ok_or_else(|| self.missing(from))
    }

    /// Returns the branches that had their own version of it.
    pub fn drop_dataset(&self, handle: &Handle, effect: Effect) -> Result<Vec<Branch>> {
        self.require_trunk("drop")?;
        let _claim = self.open.lease.claim_on_all_branches(std::slice::from_ref(handle))?;
        let dropped = self.change(effect, |db| {
            let (false, Some(dataset)) = (datasets::vacate(db, handle)?, datasets::named(db, handle)?) else {
                return Ok(None);
            };
            datasets::mark_dropped(db, &dataset)?;
            branches::that_wrote(db, &dataset).map(Some)
        })?;
        dropped.ok_or_else(|| self.missing(handle))
    }

    pub fn recover(&self, handle: &Handle, effect: Effect) -> Result<()> {
        self.require_trunk("drop")?;
        let _claim = self.open.lease.claim_on_all_branches(std::slice::from_ref(handle))?;
        self.change(effect, |db| {
            let Some(dataset) = datasets::last_dropped(db, handle)? else {
                bail!(NotFound, "no dataset `{handle}` has been dropped, or a vacuum has since removed it");
            };
            if !datasets::vacate(db, handle)? {
                bail!(Conflict, "another dataset has taken the name `{handle}`; rename that one first");
            }
            datasets::recover(db, &dataset)
        })
    }
}

//! A change as two bags of rows, which are plans until something needs them twice.

use std::path::Path;
use std::sync::Arc;

use polars::prelude::*;

use crate::engine::{self, Stream};
use crate::error::{Result, bail};
use crate::schema::TableSchema;
use crate::store::{MAX_HELD_BYTES, PendingParts, cancelled, scan_parts};

/// Some rows, or none that are known yet.
#[derive(Clone)]
pub(crate) struct Bag {
    pub rows: LazyFrame,
    /// Known once reading it again is cheap, and gives the same rows in the same order.
    pub count: Option<u64>,
}

/// The old rows, with `added`, less `removed`, are the new ones. A row may be on both sides. An absent side is empty.
#[derive(Clone, Default)]
pub(crate) struct RowChange {
    pub removed: Option<Bag>,
    pub added: Option<Bag>,
}

impl Bag {
    pub(super) fn lazy(rows: LazyFrame) -> Self {
        Self { rows, count: None }
    }

    fn counted((rows, count): (LazyFrame, u64)) -> Option<Self> {
        (count > 0).then_some(Self { rows, count: Some(count) })
    }

    pub(super) fn chain(bags: impl IntoIterator<Item = Self>) -> Result<Option<Self>> {
        let (mut plans, counts): (Vec<_>, Vec<_>) = bags.into_iter().map(|bag| (bag.rows, bag.count)).unzip();
        let rows = match plans.len() {
            0 => return Ok(None),
            1 => plans.remove(0),
            _ => concat(plans, UnionArgs::default())?,
        };
        Ok(Some(Self { rows, count: counts.into_iter().sum() }))
    }

    /// Runs the plan, once. Many rows go to scratch files.
    pub(super) fn gathered(self, scratch: &Path) -> Result<Option<Self>> {
        if self.count.is_some() {
            return Ok(Some(self));
        }
        let columns = engine::schema_of(&self.rows)?;
        let (mut held, mut bytes) = (DataFrame::empty_with_schema(&columns), 0);
        let mut batches = Stream::start(self.rows)?;
        while bytes <= MAX_HELD_BYTES {
            let Some(batch) = batches.next() else {
                let count = held.height() as u64;
                return Ok(Self::counted((held.lazy(), count)));
            };
            let batch = engine::to_keep(batch?)?;
            bytes += batch.estimated_size();
            held.vstack_mut_owned(batch)?;
        }
        let schema = Arc::new(TableSchema::new(&columns, &[], None)?);
        let spilled = PendingParts::new(schema.clone(), scratch)?;
        [Ok(held)].into_iter().chain(batches).try_for_each(|batch| spilled.push(&batch?))?;
        let parts = spilled.written()?;
        Ok(Self::counted((scan_parts(&parts, &schema)?, crate::store::total_rows(&parts))))
    }
}

impl RowChange {
    pub(super) fn of(removed: LazyFrame, added: LazyFrame) -> Self {
        Self { removed: Some(Bag::lazy(removed)), added: Some(Bag::lazy(added)) }
    }

    /// The removed rows and the added ones, each with their number.
    pub fn counted(sides: [(LazyFrame, u64); 2]) -> Self {
        let [removed, added] = sides.map(Bag::counted);
        Self { removed, added }
    }

    pub fn is_empty(&self) -> bool {
        self.removed.is_none() && self.added.is_none()
    }

    /// Of the sides that are counted.
    pub fn count(&self) -> u64 {
        self.sides().filter_map(|side| side.count).sum()
    }

    pub(super) fn sides(&self) -> impl Iterator<Item = &Bag> {
        self.removed.iter().chain(&self.added)
    }

    pub(super) fn map(self, step: impl Fn(LazyFrame) -> Result<LazyFrame>) -> Result<Self> {
        let side = |side: Option<Bag>| side.map(|bag| step(bag.rows).map(Bag::lazy)).transpose();
        Ok(Self { removed: side(self.removed)?, added: side(self.added)? })
    }

    pub(super) fn chain(changes: Vec<Self>) -> Result<Self> {
        let (removed, added): (Vec<_>, Vec<_>) =
            changes.into_iter().map(|one| (one.removed, one.added)).unzip();
        Ok(Self {
            removed: Bag::chain(removed.into_iter().flatten())?,
            added: Bag::chain(added.into_iter().flatten())?,
        })
    }

    pub(super) fn gathered(self, scratch: &Path) -> Result<Self> {
        let side = |side: Option<Bag>| side.map_or(Ok(None), |bag| bag.gathered(scratch));
        Ok(Self { removed: side(self.removed)?, added: side(self.added)? })
    }

    /// Without the rows that are on both sides. It must have been gathered.
    pub(super) fn net(self) -> Result<Self> {
        let (Some(removed), Some(added)) = (&self.removed, &self.added) else {
            return Ok(self);
        };
        let (Some(lost), Some(gained)) = (removed.count, added.count) else {
            bail!(Other, "a change was netted before it was gathered");
        };
        let columns = engine::schema_of(&added.rows)?;
        Ok(Self::counted(cancelled([(removed.rows.clone(), lost), (added.rows.clone(), gained)], &columns)?))
    }

    /// `old` after this change, as the added side. The removed side has the rows that were not there to remove.
    pub(super) fn applied_to(&self, old: Option<Bag>, scratch: &Path) -> Result<Self> {
        let added = Bag::chain(old.into_iter().chain(self.added.clone()))?;
        Self { removed: self.removed.clone(), added }.gathered(scratch)?.net()
    }
}

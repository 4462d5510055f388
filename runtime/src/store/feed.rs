//! The change feed: the rows or files that a dataset lost and gained between two of its states.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use polars::prelude::*;

use super::{Contents, DatasetKind, Depth, NoDelta, Nothing, Table};
use crate::engine::{self, Bitmap, Stream};
use crate::error::{Error, Result, bail, caught};
use crate::schema::{conform, conform_frame, holds, stored_schema, type_name};

pub(crate) const CHANGE_TYPE: &str = "_change_type";
/// One side of a change is kept in memory up to this size.
pub(crate) const MAX_HELD_BYTES: usize = 64 << 20;

/// A value of [`CHANGE_TYPE`], as Delta spells it.
#[derive(Clone, Copy)]
pub(crate) enum ChangeType {
    Insert,
    Delete,
    UpdatePreimage,
    UpdatePostimage,
}

impl ChangeType {
    pub const ALL: [Self; 4] = [Self::Insert, Self::Delete, Self::UpdatePreimage, Self::UpdatePostimage];

    pub fn name(self) -> &'static str {
        match self {
            Self::Insert => "insert",
            Self::Delete => "delete",
            Self::UpdatePreimage => "update_preimage",
            Self::UpdatePostimage => "update_postimage",
        }
    }
}

/// The earlier state, less `removed`, with `inserted`, is the later one. No unchanged row is on either side.
#[derive(Clone)]
pub(crate) struct Feed {
    pub removed: Arc<dyn Contents>,
    pub inserted: Arc<dyn Contents>,
    /// What both states are keyed by, if anything.
    pub keys: Vec<String>,
    /// What the two sides are netted from, if they are.
    candidates: Option<Arc<dyn Fn() -> Result<Candidates> + Send + Sync>>,
}

/// Rows that went and rows that came. One that was written again is on both sides.
pub(crate) struct Candidates {
    /// Each with its number of rows. They keep their order from one read to the next.
    pub sides: [(LazyFrame, u64); 2],
    /// How many rows reading both decodes.
    pub decoded_rows: u64,
}

impl Candidates {
    fn whole(sides: [(LazyFrame, u64); 2]) -> Self {
        Self { decoded_rows: sides[0].1 + sides[1].1, sides }
    }
}

impl Feed {
    /// For sides that share no row.
    pub fn of(removed: Arc<dyn Contents>, inserted: Arc<dyn Contents>) -> Self {
        Self { removed, inserted, keys: Vec::new(), candidates: None }
    }

    /// As `columns`. It reads no row.
    pub fn before_netting(&self, columns: &Schema) -> Result<Candidates> {
        let side = |side: &dyn Contents| {
            let rows = conform(side.scan(&[])?, &side.schema()?.unwrap_or_default(), columns);
            Result::<_>::Ok((rows, side.count()?))
        };
        match &self.candidates {
            Some(candidates) => candidates(),
            None => Ok(Candidates::whole([side(&*self.removed)?, side(&*self.inserted)?])),
        }
    }

    pub fn of_appended(added: Arc<dyn Contents>) -> Self {
        Self::of(Arc::new(Nothing { like: Some(added.clone()) }), added)
    }

    /// Compares two tables whole. It is refused if the earlier rows cannot be given the later types or keys.
    pub fn between(earlier: Arc<dyn Contents>, later: Arc<dyn Contents>) -> Result<Result<Self, NoDelta>> {
        let [old, new] = [earlier.schema()?, later.schema()?].map(Option::unwrap_or_default);
        let columns = match FeedColumns::between(&old, &new) {
            Ok(columns) => columns,
            Err(refusal) => return Ok(Err(refusal)),
        };
        let [old_keys, keys] =
            [&earlier, &later].map(|state| state.recorded_schema().map(|held| held.keys.clone()));
        // The removed rows would be null in a renamed key.
        let gained = keys.iter().flatten().find(|key| !old.contains(key));
        if let Some((lost, gained)) = old.iter_names().find(|name| !new.contains(name)).zip(gained)
            && earlier.count()? > 0
        {
            return Ok(Err(NoDelta::renamed(lost, gained)));
        }
        let keys = keys.filter(|keys| old_keys.as_ref() == Some(keys)).unwrap_or_default();
        let compared = columns.compared.clone();
        let sides = move || {
            let side = |state: &dyn Contents, held| {
                Result::<_>::Ok((conform(state.scan(&[])?, held, &compared), state.count()?))
            };
            Ok(Candidates::whole([side(&*earlier, &old)?, side(&*later, &new)?]))
        };
        Ok(Ok(Self::net_of(columns, keys, sides)))
    }

    /// `sides` gives the compared columns. It is called when the feed is first read.
    pub fn net_of(
        columns: FeedColumns,
        keys: Vec<String>,
        sides: impl Fn() -> Result<Candidates> + Send + Sync + 'static,
    ) -> Self {
        let (net, schema) = (OnceLock::<Result<[(LazyFrame, u64); 2]>>::new(), columns.shown.clone());
        let sides = Arc::new(sides);
        let candidates = Some(sides.clone() as _);
        let work_out = move || {
            Ok(cancelled(sides()?.sides, &columns.compared)?.map(|(rows, count)| (columns.show(rows), count)))
        };
        let net = Arc::new(move || net.get_or_init(&work_out).clone());
        let [removed, inserted] = [0, 1].map(|side| {
            let net = net.clone();
            Arc::new(Computed { schema: schema.clone(), rows: Box::new(move || Ok(net()?[side].clone())) })
        });
        Self { removed, inserted, keys, candidates }
    }

    /// Both sides as one table, the removed rows first. For a file dataset it lists the files.
    pub fn changes(&self) -> Result<Arc<dyn Contents>> {
        if self.inserted.kind() != DatasetKind::Table {
            let [removed, inserted] = [listing(&*self.removed)?, listing(&*self.inserted)?];
            return Self { keys: vec!["path".to_owned()], ..Self::of(removed, inserted) }.changes();
        }
        let mut schema = self.inserted.schema()?.unwrap_or_default();
        if schema.insert(CHANGE_TYPE.into(), DataType::String).is_some() {
            bail!(
                Schema,
                "it has a column `{CHANGE_TYPE}` of its own; read `inserted()` and `removed()`, or rename it"
            );
        }
        let (feed, columns) = (self.clone(), schema.clone());
        let rows = move || {
            let plan = engine::chain(feed.labelled()?, &columns)?;
            Ok((plan, feed.removed.count()? + feed.inserted.count()?))
        };
        Ok(Arc::new(Computed { schema, rows: Box::new(rows) }))
    }

    /// Each side that has rows. One whose key the other side has too is part of an update.
    fn labelled(&self) -> Result<Vec<LazyFrame>> {
        use ChangeType::*;
        let sides = [&self.removed, &self.inserted];
        let counts = [sides[0].count()?, sides[1].count()?];
        let alone = if self.keys.is_empty() || counts.contains(&0) {
            counts.map(|rows| Bitmap::new_with_value(true, rows as usize))
        } else {
            let columns = self.inserted.schema()?.unwrap_or_default().try_project(&self.keys)?;
            let keys = |side: &Arc<dyn Contents>| {
                Result::<_>::Ok(side.scan(&[])?.select(engine::columns(&self.keys)))
            };
            let [(_, old), (_, new)] = both_hashed([keys(sides[0])?, keys(sides[1])?], &columns)?;
            engine::unmatched(&old, &new)
        };
        let names = [[Delete, UpdatePreimage], [Insert, UpdatePostimage]]
            .map(|names| names.map(|kind| lit(kind.name())));
        let label = |((side, alone), [lone, paired]): ((&Arc<dyn Contents>, Bitmap), [Expr; 2])| {
            Ok(engine::marked_rows(side.scan(&[])?, alone, |is_alone| {
                when(is_alone).then(lone).otherwise(paired).alias(CHANGE_TYPE)
            }))
        };
        sides
            .into_iter()
            .zip(alone)
            .zip(names)
            .filter(|((_, alone), _)| !alone.is_empty())
            .map(label)
            .collect()
    }
}

/// The columns of a feed between two states that may have different ones.
pub(crate) struct FeedColumns {
    /// Those of both, so that a row whose value went with its column counts as changed.
    pub compared: Schema,
    /// The later state's.
    shown: Schema,
}

impl FeedColumns {
    /// Fails if a column's `new` type cannot hold its `old` values. A column of type null is as good as dropped.
    pub fn between(old: &Schema, new: &Schema) -> Result<Self, NoDelta> {
        let mut compared = new.clone();
        for (name, was) in old.iter() {
            match new.get(name) {
                None | Some(DataType::Null) => _ = compared.insert(name.clone(), was.clone()),
                Some(is) if holds(is, was) => {}
                Some(is) => {
                    let (was, is) = (type_name(was), type_name(is));
                    return Err(NoDelta::Rewritten(format!(
                        "had its column `{name}` changed from {was} to {is}"
                    )));
                }
            }
        }
        Ok(Self { compared, shown: new.clone() })
    }

    fn show(&self, rows: LazyFrame) -> LazyFrame {
        let mut kept = self.compared.clone();
        kept.retain(|name, dtype| self.shown.get(name) == Some(dtype));
        if kept == self.compared {
            return rows;
        }
        let nulls = self
            .shown
            .iter_names()
            .filter(|name| !kept.contains(name))
            .map(|name| lit(NULL).alias(name.clone()));
        let shown = self.shown.iter_names().map(|name| engine::column(name));
        rows.with_columns(nulls.collect::<Vec<_>>()).select(shown.collect::<Vec<_>>())
    }
}

fn listing(files: &dyn Contents) -> Result<Arc<dyn Contents>> {
    let files: BTreeMap<_, _> =
        files.folder()?.list(None, Depth::AllFiles)?.into_iter().map(|file| (file.path, file.size)).collect();
    let rows =
        df!("path" => Vec::from_iter(files.keys().cloned()), "size" => Vec::from_iter(files.into_values()))?;
    let (schema, count) = (Schema::clone(rows.schema()), rows.height() as u64);
    Ok(Arc::new(Table { plan: rows.lazy(), schema, rows: Some(count) }))
}

/// Takes from both sides the rows that they share.
pub(crate) fn cancelled(sides: [(LazyFrame, u64); 2], schema: &Schema) -> Result<[(LazyFrame, u64); 2]> {
    if sides.iter().any(|(_, rows)| *rows == 0) {
        return Ok(sides);
    }
    let [(removed, old), (inserted, new)] = both_hashed(sides.map(|(rows, _)| rows), schema)?;
    let [old, new] = engine::unmatched(&old, &new);
    Ok([(removed, old), (inserted, new)].map(|(rows, mask)| {
        let count = mask.set_bits() as u64;
        (engine::chosen_rows(rows, schema, mask), count)
    }))
}

fn both_hashed([one, other]: [LazyFrame; 2], schema: &Schema) -> Result<[(LazyFrame, Vec<u128>); 2]> {
    std::thread::scope(|scope| {
        let one = engine::spawn_in(scope, "lakeform-feed", || hashed(one, schema))?;
        let other = hashed(other, schema);
        Ok([caught(one.join())?, other?])
    })
}

/// The hash of each row, with a plan that gives the rows again: from memory, if they are few.
pub(crate) fn hashed(plan: LazyFrame, schema: &Schema) -> Result<(LazyFrame, Vec<u128>)> {
    let (stored, mut hashes) = (stored_schema(schema), Vec::new());
    let (mut held, mut bytes) = (DataFrame::empty_with_schema(schema), 0);
    for batch in Stream::start(plan.clone())? {
        let batch = batch?;
        hashes.extend(engine::row_hashes(&conform_frame(&batch, &stored)?)?);
        bytes += batch.estimated_size();
        match bytes {
            ..=MAX_HELD_BYTES => _ = held.vstack_mut_owned(engine::to_keep(batch)?)?,
            _ => held = held.clear(),
        }
    }
    Ok((if bytes <= MAX_HELD_BYTES { held.lazy() } else { plan }, hashes))
}

/// A table whose columns are known before its rows are worked out.
struct Computed {
    schema: Schema,
    rows: Box<dyn Fn() -> Result<(LazyFrame, u64), Error> + Send + Sync>,
}

impl Contents for Computed {
    fn kind(&self) -> DatasetKind {
        DatasetKind::Table
    }

    fn schema(&self) -> Result<Option<Schema>> {
        Ok(Some(self.schema.clone()))
    }

    fn scan(&self, _: &[String]) -> Result<LazyFrame> {
        Ok((self.rows)()?.0)
    }

    fn count(&self) -> Result<u64> {
        Ok((self.rows)()?.1)
    }
}

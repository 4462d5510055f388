//! How two states of a dataset differ. Rows are matched by joins over the files.

use std::collections::BTreeMap;

use polars::prelude::*;
use serde::Serialize;

use super::Client;
use crate::engine::{self, column, columns};
use crate::error::{Result, bail};
use crate::handle::{FilePath, Reference, SnapshotId};
use crate::lake::Snapshot;
use crate::schema::{common_type, conform, require_columns, type_name};

/// A column's name on the earlier side of a join.
fn earlier(name: &str) -> String {
    format!("{name} (before)")
}

#[derive(Default, Serialize)]
pub(crate) struct Diff {
    pub before: Side,
    pub after: Side,
    pub columns: Vec<ColumnChange>,
    pub keys: Vec<String>,
    /// Of rows, or of files.
    pub added: Sampled,
    pub removed: Sampled,
    pub changed: Sampled,
    /// How many rows changed in each column.
    pub changed_columns: BTreeMap<String, u64>,
}

#[derive(Default, Serialize)]
pub(crate) struct Side {
    pub dataset: String,
    pub snapshot: Option<SnapshotId>,
    pub rows: u64,
    pub files: u64,
    pub is_table: bool,
}

/// A type is `None` on the side that lacks the column.
#[derive(Serialize)]
pub(crate) struct ColumnChange {
    pub name: String,
    pub before: Option<String>,
    pub after: Option<String>,
    /// Whether one type holds the values of both sides.
    pub is_compared: bool,
}

#[derive(Default, Serialize)]
pub(crate) struct Sampled {
    pub count: u64,
    #[serde(serialize_with = "crate::formats::serialize_rows")]
    pub sample: DataFrame,
}

impl Sampled {
    fn of(rows: LazyFrame, limit: u32) -> Result<Self> {
        Ok(Self {
            count: engine::count(rows.clone())?,
            sample: engine::collect(rows.limit(limit as IdxSize))?,
        })
    }
}

/// One side, as a table. A file dataset is a table of paths and digests.
struct Operand {
    side: Side,
    rows: LazyFrame,
    schema: Schema,
    keys: Vec<String>,
    data: Option<SnapshotId>,
}

impl Client {
    /// With no `keys`, the table's own are used; with none at all, whole rows are matched.
    /// A `before` of `None` is the time before the dataset existed.
    pub(crate) fn diff(
        &self,
        before: Option<&Reference>,
        after: &Reference,
        keys: &[String],
        limit: u32,
    ) -> Result<Diff> {
        let new = self.operand(after)?;
        let old = match before {
            Some(before) => self.operand(before)?,
            None => Operand {
                side: Side { dataset: "nothing".to_owned(), is_table: new.side.is_table, ..Side::default() },
                rows: new.rows.clone().limit(0),
                schema: new.schema.clone(),
                keys: Vec::new(),
                data: None,
            },
        };
        if old.side.is_table != new.side.is_table {
            bail!(
                InvalidArgument,
                "only one of `{}` and `{after}` is a table, so they cannot be compared",
                old.side.dataset
            );
        }
        let shared = shared_columns(&old.schema, &new.schema);
        require_columns(&shared, keys, "--keys")?;
        let is_usable = |keys: &&[String]| !keys.is_empty() && keys.iter().all(|key| shared.contains(key));
        let keys = [keys, &new.keys, &old.keys].into_iter().find(is_usable).unwrap_or_default().to_vec();

        let mut diff =
            Diff { columns: column_changes(&old.schema, &new.schema, &shared), keys, ..Diff::default() };
        if shared.is_empty() {
            (diff.removed, diff.added) = (Sampled::of(old.rows, limit)?, Sampled::of(new.rows, limit)?);
        } else if old.data != new.data {
            let [old_rows, new_rows] =
                [&old, &new].map(|side| conform(side.rows.clone(), &side.schema, &shared));
            if diff.keys.is_empty() {
                diff.match_whole_rows(old_rows, new_rows, &shared, limit)?;
            } else {
                for (operand, rows) in [(&old, &old_rows), (&new, &new_rows)]
                    .into_iter()
                    .filter(|(operand, _)| operand.keys != diff.keys)
                {
                    require_unique(rows, &diff.keys, &operand.side.dataset)?;
                }
                diff.match_keys(old_rows, new_rows, &shared, limit)?;
            }
        }
        Ok(Diff { before: old.side, after: new.side, ..diff })
    }

    fn operand(&self, reference: &Reference) -> Result<Operand> {
        if reference.after.is_some() {
            bail!(
                InvalidArgument,
                "`{reference}` is a range; give its two ends, each as `{}@SNAPSHOT`",
                reference.handle
            );
        }
        let lake = self.lake()?;
        let snapshot: Snapshot = lake.snapshot(reference)?;
        let contents = self.open(&Reference { snapshot: Some(snapshot.id), ..reference.clone() })?;
        let (rows, keys) = match &snapshot.schema {
            Some(schema) => (
                contents.scan(&[]).map_err(|error| error.within(format_args!("`{reference}`")))?,
                schema.keys.clone(),
            ),
            None => {
                let files = lake.named_files(&snapshot)?;
                let paths: Vec<&str> = files.iter().map(|(path, _)| FilePath::as_str(path)).collect();
                let digests: Vec<&str> = files.iter().map(|(_, digest)| digest.0.as_str()).collect();
                (df!("path" => paths, "digest" => digests)?.lazy(), vec!["path".to_owned()])
            }
        };
        let (size, is_table) = (snapshot.size, snapshot.schema.is_some());
        Ok(Operand {
            side: Side {
                dataset: reference.to_string(),
                snapshot: Some(snapshot.id),
                rows: size.rows,
                files: size.files,
                is_table,
            },
            schema: Schema::clone(&*engine::schema_of(&rows)?),
            rows,
            keys,
            data: Some(snapshot.data),
        })
    }
}

/// The columns whose values can be compared, in a type that holds both sides.
fn shared_columns(old: &Schema, new: &Schema) -> Schema {
    let shared = |(name, dtype): (&PlSmallStr, &DataType)| {
        Some(Field::new(name.clone(), common_type(old.get(name)?, dtype)?))
    };
    new.iter().filter_map(shared).collect()
}

fn column_changes(old: &Schema, new: &Schema, shared: &Schema) -> Vec<ColumnChange> {
    let names = new.iter_names().chain(old.iter_names().filter(|name| !new.contains(name)));
    let describe = |name: &PlSmallStr| ColumnChange {
        name: name.to_string(),
        before: old.get(name).map(type_name),
        after: new.get(name).map(type_name),
        is_compared: shared.contains(name),
    };
    names.filter(|name| old.get(name) != new.get(name)).map(describe).collect()
}

fn require_unique(rows: &LazyFrame, keys: &[String], dataset: &str) -> Result<()> {
    const COPIES: &str = "\0copies";
    let repeated =
        rows.clone().group_by(columns(keys)).agg([len().alias(COPIES)]).filter(column(COPIES).gt(lit(1)));
    if engine::count(repeated)? > 0 {
        bail!(
            InvalidData,
            "`{dataset}` has several rows for some values of {}; name other `--keys`",
            lakeform_syntax::suggest::quoted(keys)
        );
    }
    Ok(())
}

impl Diff {
    fn match_keys(&mut self, old: LazyFrame, new: LazyFrame, shared: &Schema, limit: u32) -> Result<()> {
        let keys = columns(&self.keys);
        let join = |left: &LazyFrame, right: LazyFrame, how| {
            let arguments =
                JoinArgs { nulls_equal: true, maintain_order: MaintainOrderJoin::Left, ..JoinArgs::new(how) };
            left.clone().join(right, &keys, &keys, arguments)
        };
        self.added = Sampled::of(join(&new, old.clone().select(&keys), JoinType::Anti), limit)?;
        self.removed = Sampled::of(join(&old, new.clone().select(&keys), JoinType::Anti), limit)?;

        let values: Vec<&str> = shared
            .iter_names()
            .map(PlSmallStr::as_str)
            .filter(|name| !self.keys.iter().any(|key| key == name))
            .collect();
        let differs = |name: &&str| column(name).neq_missing(column(&earlier(name)));
        let Ok(any_differs) = any_horizontal(values.iter().map(differs).collect::<Vec<_>>()) else {
            return Ok(());
        };
        let renamed: Vec<Expr> =
            keys.iter().cloned().chain(values.iter().map(|name| column(name).alias(earlier(name)))).collect();
        let changed = join(&new, old.select(renamed), JoinType::Inner).filter(any_differs);
        let counts = values.iter().map(|name| differs(name).cast(DataType::UInt64).sum().alias(*name));
        for count in engine::collect(changed.clone().select(counts.collect::<Vec<_>>()))?.columns() {
            self.changed_columns.extend(
                count.u64()?.get(0).filter(|rows| *rows > 0).map(|rows| (count.name().to_string(), rows)),
            );
        }
        let shown = values
            .iter()
            .filter(|name| self.changed_columns.contains_key(**name))
            .flat_map(|name| [column(&earlier(name)), column(name)]);
        self.changed =
            Sampled::of(changed.select(keys.iter().cloned().chain(shown).collect::<Vec<_>>()), limit)?;
        Ok(())
    }

    /// A row that was there once and is now there three times counts as two added.
    fn match_whole_rows(
        &mut self,
        old: LazyFrame,
        new: LazyFrame,
        shared: &Schema,
        limit: u32,
    ) -> Result<()> {
        const BALANCE: &str = "\0balance";
        let all: Vec<Expr> = shared.iter_names().map(|name| column(name)).collect();
        let weighed = [(old, -1), (new, 1)]
            .map(|(rows, weight)| rows.with_column(lit(weight).cast(DataType::Int64).alias(BALANCE)));
        let balances =
            concat(weighed, UnionArgs::default())?.group_by_stable(&all).agg([column(BALANCE).sum()]);
        let uneven = engine::collect(balances.filter(column(BALANCE).neq(lit(0))))?.lazy();
        for (side, is_on_side) in
            [(&mut self.added, column(BALANCE).gt(lit(0))), (&mut self.removed, column(BALANCE).lt(lit(0)))]
        {
            let rows = uneven.clone().filter(is_on_side);
            let total = engine::collect(rows.clone().select([column(BALANCE).sum()]))?;
            side.count = total.column(BALANCE)?.i64()?.get(0).unwrap_or(0).unsigned_abs();
            side.sample = engine::collect(rows.select(&all).limit(limit as IdxSize))?;
        }
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.columns.is_empty() && self.added.count + self.removed.count + self.changed.count == 0
    }
}

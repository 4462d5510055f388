//! The old rows that a write takes out of a table.

use polars::prelude::*;

use crate::engine::{self, Vicinity};
use crate::error::Result;
use crate::schema::{conform, row_identity, stored_schema};

const IDENTITY: &str = "\0lakeform identity";
const COPIES: &str = "\0lakeform copies";

#[derive(Clone, Default)]
pub(crate) struct Removal {
    /// Rows for which this is true. It is left as it was given, since Polars skips no file by a `fill_null`.
    pub matching: Option<Expr>,
    pub listed: Option<ListedRows>,
}

/// Rows to take out, given by example.
#[derive(Clone)]
pub(crate) struct ListedRows {
    pub by: ListedBy,
    /// The columns that are compared, with the table's types.
    pub columns: Schema,
    pub rows: LazyFrame,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ListedBy {
    /// The keys of the rows that the write brings.
    UpsertedKeys,
    /// Those, and others.
    Keys,
    /// Each takes out one equal row.
    WholeRows,
}

impl Removal {
    pub fn is_empty(&self) -> bool {
        self.matching.is_none() && self.listed.is_none()
    }

    /// The rows that stay.
    pub fn survivors(&self, mut rows: LazyFrame) -> LazyFrame {
        if let Some(predicate) = &self.matching {
            rows = rows.filter(predicate.clone().fill_null(lit(false)).not());
        }
        match &self.listed {
            Some(listed) => listed.survivors(rows),
            None => rows,
        }
    }
}

impl ListedRows {
    pub fn new(by: ListedBy, columns: Schema, rows: LazyFrame) -> Self {
        Self { by, rows: rows.select(names(&columns)), columns }
    }

    /// Where in a table's files the rows may lie.
    pub fn vicinity(&self) -> Result<Vicinity> {
        let stored = stored_schema(&self.columns);
        let prunable = Vicinity::columns_among(&stored);
        Vicinity::of(&engine::collect(conform(self.rows.clone(), &self.columns, &prunable))?)
    }

    pub fn survivors(&self, rows: LazyFrame) -> LazyFrame {
        match self.by {
            ListedBy::WholeRows => {
                self.counted(rows, JoinType::Left, is_wanted_copy().not().fill_null(lit(true)))
            }
            _ => self.by_key(rows, JoinType::Anti),
        }
    }

    /// The rows that go.
    pub fn casualties(&self, rows: LazyFrame) -> LazyFrame {
        match self.by {
            ListedBy::WholeRows => self.counted(rows, JoinType::Inner, is_wanted_copy()),
            _ => self.by_key(rows, JoinType::Semi),
        }
    }

    fn by_key(&self, rows: LazyFrame, how: JoinType) -> LazyFrame {
        let keys = names(&self.columns);
        rows.join(self.rows.clone(), &keys, &keys, engine::in_left_order(how))
    }

    /// An anti-join would take every copy of a row, and would tell neither zeros nor nulls apart rightly.
    fn counted(&self, rows: LazyFrame, how: JoinType, keep: Expr) -> LazyFrame {
        let (identity, on) = (row_identity(&self.columns).alias(IDENTITY), [engine::column(IDENTITY)]);
        let copies = self.rows.clone().select([identity.clone()]).group_by(&on).agg([len().alias(COPIES)]);
        let rows = rows.with_column(identity).join(copies, &on, &on, engine::in_left_order(how));
        rows.filter(keep).drop(by_name([IDENTITY, COPIES], true, false))
    }
}

fn is_wanted_copy() -> Expr {
    let rank = Expr::Over {
        function: engine::column(IDENTITY).cum_count(false).into(),
        partition_by: vec![engine::column(IDENTITY)],
        order_by: None,
        mapping: WindowMapping::GroupsToRows,
    };
    rank.lt_eq(engine::column(COPIES))
}

fn names(columns: &Schema) -> Vec<Expr> {
    columns.iter_names().map(|name| engine::column(name)).collect()
}

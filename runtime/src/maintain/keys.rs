//! The values that some columns have in a change, by which other rows are looked up. A null is a value like any other.

use polars::prelude::*;

use super::RowChange;
use super::bags::Bag;
use crate::engine::{self, Vicinity};
use crate::error::Result;
use crate::plan::ColumnName;
use crate::schema::{conform_frame, stored_schema};
use crate::store::Contents;

/// Each value once. With no columns it is of every row.
#[derive(Clone)]
pub(super) struct KeySet(Option<DataFrame>);

impl KeySet {
    pub const ALL: Self = Self(None);

    /// `None` if there are no rows.
    pub fn of(rows: &Bag, names: &[ColumnName]) -> Result<Option<Self>> {
        let columns = engine::schema_of(&rows.rows)?;
        // Polars cannot join by a column that has no type, and all its values are equal anyway.
        let names = Vec::from_iter(names.iter().filter(|name| columns.get(name) != Some(&DataType::Null)));
        if names.is_empty() {
            return Ok(Some(Self::ALL));
        }
        let keys = Self::distinct(rows.rows.clone().select(engine::columns(&names)))?;
        Ok(Some(keys).filter(|keys| !keys.is_empty()))
    }

    /// Those of both sides.
    pub fn of_change(change: &RowChange, names: &[ColumnName]) -> Result<Option<Self>> {
        Bag::chain(change.sides().cloned())?.map_or(Ok(None), |rows| Self::of(&rows, names))
    }

    fn distinct(keys: LazyFrame) -> Result<Self> {
        Ok(Self(Some(engine::collect(keys.unique(None, UniqueKeepStrategy::Any))?)))
    }

    pub fn is_all(&self) -> bool {
        self.0.is_none()
    }

    pub fn is_empty(&self) -> bool {
        self.0.as_ref().is_some_and(|keys| keys.height() == 0)
    }

    pub fn len(&self) -> usize {
        self.0.as_ref().map_or(0, DataFrame::height)
    }

    pub fn width(&self) -> usize {
        self.columns().len()
    }

    pub fn columns(&self) -> &[Column] {
        self.0.as_ref().map_or(&[], DataFrame::columns)
    }

    pub fn has_nulls(&self) -> bool {
        self.columns().iter().any(Column::has_nulls)
    }

    /// For a join in which a null matches nothing.
    pub fn without_nulls(self) -> Result<Self> {
        Ok(Self(self.0.map(|keys| keys.drop_nulls::<String>(None)).transpose()?))
    }

    /// With only the columns that `rename` gives a name.
    pub fn renamed<'n>(&self, rename: impl Fn(&ColumnName) -> Option<&'n ColumnName>) -> Result<Self> {
        self.mapped(|column| Ok(rename(column.name()).map(|name| column.clone().with_name(name.clone()))))
    }

    /// With the column that `map` makes of each, if any. Of two with one name, the first stays.
    pub fn mapped(&self, map: impl Fn(&Column) -> Result<Option<Column>>) -> Result<Self> {
        let mut columns: Vec<Column> = Vec::new();
        for column in self.columns() {
            let mapped = map(column)?.filter(|new| columns.iter().all(|known| known.name() != new.name()));
            columns.extend(mapped);
        }
        match columns.len() {
            0 => Ok(Self::ALL),
            width if width == self.width() => Ok(Self(Some(DataFrame::new(self.len(), columns)?))),
            _ => Self::distinct(DataFrame::new(self.len(), columns)?.lazy()),
        }
    }

    /// In the types of `columns`, which hold them.
    pub fn as_in(&self, columns: &Schema) -> Result<Self> {
        let conformed =
            |keys: &DataFrame| conform_frame(keys, &columns.try_project(keys.schema().iter_names())?);
        Ok(Self(self.0.as_ref().map(conformed).transpose()?))
    }

    /// The rows that have one of these keys, in their order.
    pub fn filter(&self, rows: LazyFrame) -> LazyFrame {
        self.joined(rows, JoinType::Semi)
    }

    /// The other rows.
    pub fn reject(&self, rows: LazyFrame) -> LazyFrame {
        if self.is_all() { rows.clear() } else { self.joined(rows, JoinType::Anti) }
    }

    fn joined(&self, rows: LazyFrame, how: JoinType) -> LazyFrame {
        let Some(keys) = &self.0 else { return rows };
        let on = engine::columns(&keys.get_column_names());
        rows.join(keys.clone().lazy(), &on, &on, JoinArgs { nulls_equal: true, ..engine::in_left_order(how) })
    }

    /// As `filter`, for these columns of a table, of which it skips the files and row groups that cannot match.
    pub fn scan(&self, table: &dyn Contents, columns: &Schema) -> Result<LazyFrame> {
        let wanted: Vec<String> = columns.iter_names().map(ToString::to_string).collect();
        let rows = match &self.0 {
            None => table.scan(&wanted)?,
            Some(keys) => {
                let prunable = Vicinity::columns_among(&stored_schema(keys.schema()));
                table.scan_near(&wanted, &Vicinity::of(&conform_frame(keys, &prunable)?)?)?
            }
        };
        Ok(self.filter(rows.select(engine::columns(&wanted))))
    }
}

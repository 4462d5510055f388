//! Reads only the new rows of a table, by a column that grows.
//!
//! Each value of that cursor column has a position. A pull starts at the greatest position that the last one saw, less
//! the overlap, and includes it. Rows in that window may have been delivered already, so their hashes are compared.

use std::time::Duration;

use polars::prelude::*;
use serde::{Deserialize, Serialize};

use super::instants::{MICROSECONDS_PER_DAY, parse_each, parse_instant};
use crate::engine::{self, FrameStream, Stream, column};
use crate::error::{Result, bail};
use crate::schema::{stable_hashes, type_name};

/// How far before its mark a pull starts again, to find the rows of transactions that were slow to commit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Overlap {
    /// For a column of dates or times.
    Time(Duration),
    /// For a column of integers.
    Steps(u64),
}

impl From<Duration> for Overlap {
    fn from(time: Duration) -> Self {
        Self::Time(time)
    }
}

impl From<u64> for Overlap {
    fn from(steps: u64) -> Self {
        Self::Steps(steps)
    }
}

#[derive(Clone)]
pub(crate) struct Cursor {
    pub column: String,
    pub overlap: Option<Overlap>,
}

/// What a position counts. All but the first count microseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum CursorScale {
    Integer,
    Date,
    LocalTime,
    Instant,
    IsoText,
}

impl CursorScale {
    pub fn of(name: &str, dtype: &DataType) -> Result<Self> {
        Ok(match dtype {
            DataType::Date => Self::Date,
            DataType::Datetime(_, None) => Self::LocalTime,
            DataType::Datetime(..) => Self::Instant,
            DataType::String => Self::IsoText,
            DataType::Decimal(_, 0) => Self::Integer,
            integer if integer.is_integer() => Self::Integer,
            other => {
                bail!(Schema, "`since` needs integers, dates or times, and `{name}` is {}", type_name(other))
            }
        })
    }
}

impl Cursor {
    pub fn scale(&self, columns: &Schema) -> Result<CursorScale> {
        crate::schema::require_columns(columns, std::slice::from_ref(&self.column), "since")?;
        let scale = CursorScale::of(&self.column, columns.try_get(&self.column)?)?;
        match (self.overlap, scale == CursorScale::Integer) {
            (Some(Overlap::Time(_)), true) => {
                bail!(Schema, "`{}` has integers, so give `overlap` a number", self.column)
            }
            (Some(Overlap::Steps(_)), false) => {
                bail!(Schema, "`{}` has times, so give `overlap` a duration", self.column)
            }
            _ => Ok(scale),
        }
    }

    fn position(&self, scale: CursorScale) -> Expr {
        let values = column(&self.column);
        match scale {
            CursorScale::Integer => values.strict_cast(DataType::Int64),
            CursorScale::Date => values.cast(DataType::Int64) * lit(MICROSECONDS_PER_DAY),
            CursorScale::LocalTime | CursorScale::Instant => values.dt().timestamp(TimeUnit::Microseconds),
            CursorScale::IsoText => values.map(
                |texts| {
                    let what = format!("the times that `since` needs in `{}`", texts.name());
                    Ok(parse_each::<Int64Type>(texts.as_materialized_series(), &what, parse_instant)?
                        .into_column())
                },
                |_, field| Ok(Field::new(field.name.clone(), DataType::Int64)),
            ),
        }
    }

    pub fn window(&self, rows: LazyFrame, scale: CursorScale, from: Option<i64>) -> LazyFrame {
        from.into_iter().fold(rows, |rows, from| rows.filter(self.position(scale).gt_eq(lit(from))))
    }

    /// Where a pull that follows `rows` starts. A time in the future does not count, or it would hide new rows.
    pub fn next_start(&self, rows: LazyFrame, scale: CursorScale) -> Result<Option<i64>> {
        let horizon =
            if scale == CursorScale::Integer { i64::MAX } else { chrono::Utc::now().timestamp_micros() };
        let position = || column(&self.column);
        let positions = rows.select([self.position(scale)]).filter(position().lt_eq(lit(horizon)));
        let greatest = engine::collect(positions.select([position().max()]))?;
        let overlap = match self.overlap {
            None => 0,
            Some(Overlap::Steps(steps)) => u128::from(steps),
            Some(Overlap::Time(time)) if scale == CursorScale::Date => {
                time.as_micros().next_multiple_of(MICROSECONDS_PER_DAY as u128)
            }
            Some(Overlap::Time(time)) => time.as_micros(),
        };
        let greatest = greatest.column(&self.column)?.i64()?.get(0);
        Ok(greatest.map(|mark| mark.saturating_sub(i64::try_from(overlap).unwrap_or(i64::MAX))))
    }

    /// The same rows, up to an error at the first whose cursor is null.
    pub fn requiring_values(&self, FrameStream { schema, frames }: FrameStream) -> FrameStream {
        let name = self.column.clone();
        let check = move |rows: DataFrame| {
            if rows.column(&name)?.has_nulls() {
                bail!(
                    InvalidData,
                    "`{name}` is null in some rows, so `since` cannot tell whether they are new; fill it, or read a \
                     query that gives `coalesce({name}, ..)`"
                );
            }
            Ok(rows)
        };
        FrameStream { schema, frames: Box::new(frames.map(move |rows| check(rows?))) }
    }

    /// Of these columns of each row.
    pub fn hashes(rows: LazyFrame, columns: &[String]) -> Result<Vec<u128>> {
        let mut hashes = Vec::new();
        for batch in Stream::start(rows.select(engine::columns(columns)))? {
            hashes.extend(stable_hashes(&batch?)?.into_iter().map(u128::from_be_bytes));
        }
        Ok(hashes)
    }

    /// `rows`, less one for each of `seen`, which are hashes of `columns`.
    pub fn unseen(rows: LazyFrame, columns: &[String], seen: &[u128]) -> Result<LazyFrame> {
        if seen.is_empty() {
            return Ok(rows);
        }
        let ([new, _], schema) =
            (engine::unmatched(&Self::hashes(rows.clone(), columns)?, seen), engine::schema_of(&rows)?);
        Ok(engine::chosen_rows(rows, &schema, new))
    }
}

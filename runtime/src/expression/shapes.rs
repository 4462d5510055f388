//! What can be done to a column of any type: moving its rows, ordering them, and nesting them.

use std::ops::Range;

use polars::prelude::row_encode::_get_rows_encoded_ca;
use polars::prelude::*;

use super::kinds::Values;
use crate::error::Result;

pub fn full(column: &Series, rows: usize) -> Series {
    if column.len() == rows { column.clone() } else { column.new_from_index(0, rows) }
}

/// `None` is a null.
pub fn take(column: &Series, rows: impl Iterator<Item = Option<usize>>) -> Result<Series> {
    let rows: IdxCa =
        rows.map(|row| row.map(|row| if column.len() == 1 { 0 } else { row as IdxSize })).collect();
    Ok(if column.is_empty() {
        Series::full_null(PlSmallStr::EMPTY, rows.len(), column.dtype())
    } else {
        column.take(&rows)?
    })
}

/// For each row, a row of one of `sources`, which have one type.
pub fn pick(sources: &[Series], choices: impl IntoIterator<Item = Option<(usize, usize)>>) -> Result<Series> {
    let (mut all, mut starts) = (sources[0].clear(), Vec::new());
    for source in sources {
        starts.push(all.len());
        all.append(source)?;
    }
    let place =
        |(source, row): (usize, usize)| starts[source] + if sources[source].len() == 1 { 0 } else { row };
    take(&all, choices.into_iter().map(|choice| choice.map(place)))
}

/// Bytes that compare as Spark compares the rows, with NaN above every number.
pub fn sort_keys(
    columns: &[Series],
    descending: &[bool],
    nulls_last: &[bool],
) -> Result<BinaryOffsetChunked> {
    let columns: Vec<Column> = columns.iter().cloned().map(Column::from).collect();
    Ok(_get_rows_encoded_ca(PlSmallStr::EMPTY, &columns, descending, nulls_last, false)?)
}

/// One column's values as bytes that compare, with its nulls kept.
pub struct Comparable(BinaryOffsetChunked, BooleanChunked);

impl Comparable {
    pub fn of(column: &Series) -> Result<Self> {
        Ok(Self(sort_keys(std::slice::from_ref(column), &[false], &[false])?, column.is_not_null()))
    }

    pub fn values(&self) -> Values<&[u8]> {
        Values(
            self.0
                .iter()
                .zip(self.1.iter())
                .map(|(key, is_there)| key.filter(|_| is_there == Some(true)))
                .collect(),
        )
    }
}

/// A column of arrays, as all their elements and each row's stretch of them.
pub struct Lists {
    pub values: Series,
    stretches: Values<Range<usize>>,
}

impl Lists {
    pub fn read(column: &Series) -> Result<Self> {
        let lists = column.list()?.rechunk();
        let offsets = lists.downcast_as_array().offsets().as_slice();
        let is_there = column.is_not_null();
        let stretch = |(ends, is_there): (&[i64], Option<bool>)| {
            (is_there == Some(true)).then(|| ends[0] as usize..ends[1] as usize)
        };
        Ok(Self {
            values: lists.get_inner(),
            stretches: Values(offsets.windows(2).zip(is_there.iter()).map(stretch).collect()),
        })
    }

    pub fn at(&self, row: usize) -> Option<Range<usize>> {
        self.stretches.at(row)
    }

    /// Each row lists the places in `values` of its elements.
    pub fn build(values: &Series, rows: impl Iterator<Item = Option<Vec<Option<usize>>>>) -> Result<Series> {
        let mut lists =
            ListPrimitiveChunkedBuilder::<UInt64Type>::new(PlSmallStr::EMPTY, 0, 0, DataType::UInt64);
        for row in rows {
            match row {
                Some(places) => {
                    lists.append_iter(places.into_iter().map(|place| place.map(|place| place as u64)))
                }
                None => lists.append_null(),
            }
        }
        let lists = lists.finish();
        let elements =
            take(values, lists.get_inner().u64()?.iter().map(|place| place.map(|place| place as usize)))?;
        Ok(lists.with_inner_values(&elements).into_series())
    }
}

/// Structs of `fields`, which are null where `like` is.
pub fn structs(fields: &[Series], rows: usize, like: Option<&Series>) -> Result<Series> {
    let fields: Vec<Series> = fields.iter().map(|field| full(field, rows)).collect();
    let built = StructChunked::from_series(PlSmallStr::EMPTY, rows, fields.iter())?.rechunk().into_owned();
    Ok(built.with_outer_validity(like.and_then(|like| like.rechunk_validity())).into_series())
}

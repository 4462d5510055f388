//! The least and greatest value and the null count of a file's columns, by which a scan skips it unopened.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::statistics::Statistics;
use polars::prelude::*;

use super::Part;
use crate::engine;
use crate::error::{About, Error, Result};

/// Besides the keys, only this many of a file's first columns have bounds.
const MAX_COLUMNS: usize = 48;
const MAX_TEXT_BYTES: usize = 128;
/// A scan uses a column's bounds if one file in this many has them. They cost a row for every file.
const MAX_RARITY: usize = 64;

/// JSON, as the catalog keeps it: for each column by name, `[nulls, least, greatest]`, where null is unknown.
/// A value is the text of its physical form, which JSON's numbers could not hold exactly.
#[derive(Clone)]
pub(crate) struct FileBounds(pub Arc<str>);

type ColumnBounds = (Option<u64>, Option<String>, Option<String>);

#[derive(Clone, PartialEq, PartialOrd)]
enum Bound {
    Whole(i128),
    Float(f64),
    Text(String),
}

impl FileBounds {
    /// From the file's footer. They cover its deleted rows too.
    pub fn of(part: &Part) -> Result<Self> {
        let footer = engine::read_footer(&mut part.location.open()?).about(&part.location)?;
        let (stored, mut bounds) = (part.schema.stored()?, BTreeMap::<&str, ColumnBounds>::new());
        for (at, column) in footer.file_metadata().schema_descr().columns().iter().enumerate() {
            let [name] = column.path().parts() else { continue };
            let Some((place, _, dtype)) = stored.get_full(name) else { continue };
            if !has_bounds(dtype) || (place >= MAX_COLUMNS && !part.schema.keys.contains(name)) {
                continue;
            }
            let chunks = || footer.row_groups().iter().map(|group| group.column(at));
            let nulls = |chunk: &ColumnChunkMetaData| chunk.statistics()?.null_count_opt();
            let with_values =
                chunks().filter(|chunk| nulls(chunk) != Some(chunk.num_values().unsigned_abs()));
            let ranges: Option<Vec<_>> = with_values.map(|chunk| range(chunk.statistics()?)).collect();
            let widen = |(low, high): (Bound, Bound), (from, to)| {
                (if from < low { from } else { low }, if to > high { to } else { high })
            };
            let (low, high) = ranges.into_iter().flatten().reduce(widen).unzip();
            bounds.insert(
                name,
                (chunks().map(nulls).sum(), low.and_then(Bound::text), high.and_then(Bound::text)),
            );
        }
        Ok(Self(serde_json::to_string(&bounds).map_err(Error::other)?.into()))
    }
}

fn has_bounds(dtype: &DataType) -> bool {
    use DataType::*;
    matches!(
        dtype,
        Int8 | Int16
            | Int32
            | Int64
            | Float32
            | Float64
            | Date
            | Datetime(..)
            | Decimal(..)
            | String
            | Boolean
    )
}

fn range(statistics: &Statistics) -> Option<(Bound, Bound)> {
    fn both<T>(ends: [Option<&T>; 2], bound: impl Fn(&T) -> Option<Bound>) -> Option<(Bound, Bound)> {
        bound(ends[0]?).zip(bound(ends[1]?))
    }
    let float = |value: f64| (!value.is_nan()).then_some(Bound::Float(value));
    match statistics {
        Statistics::Boolean(of) => both([of.min_opt(), of.max_opt()], |&end| Some(Bound::Whole(end.into()))),
        Statistics::Int32(of) => both([of.min_opt(), of.max_opt()], |&end| Some(Bound::Whole(end.into()))),
        Statistics::Int64(of) => both([of.min_opt(), of.max_opt()], |&end| Some(Bound::Whole(end.into()))),
        Statistics::Float(of) => both([of.min_opt(), of.max_opt()], |&end| float(end.into())),
        Statistics::Double(of) => both([of.min_opt(), of.max_opt()], |&end| float(end)),
        Statistics::ByteArray(of) => {
            both([of.min_opt(), of.max_opt()], |end| Some(Bound::Text(end.as_utf8().ok()?.to_owned())))
        }
        // A wide decimal, big-endian and signed.
        Statistics::FixedLenByteArray(of) => both([of.min_opt(), of.max_opt()], |end| {
            let (first, rest) = end.data().split_first().filter(|(_, rest)| rest.len() < 16)?;
            let push = |value: i128, byte: &u8| value << 8 | i128::from(*byte);
            Some(Bound::Whole(rest.iter().fold(first.cast_signed().into(), push)))
        }),
        Statistics::Int96(_) => None,
    }
}

impl Bound {
    fn text(self) -> Option<String> {
        match self {
            Self::Whole(number) => Some(number.to_string()),
            Self::Float(number) => Some(format!("{number:e}")),
            Self::Text(text) => (text.len() <= MAX_TEXT_BYTES).then_some(text),
        }
    }
}

/// The bounds of `parts`, whose columns have the types of `stored`, as Polars takes them: a row for each file, with
/// `len`, and `_min`, `_max` and `_nc` after each column's name.
pub(super) fn as_statistics(parts: &[Part], stored: &Schema) -> Result<DataFrame> {
    let parse = |part: &Part| serde_json::from_str(&part.bounds.as_ref()?.0).ok();
    let files: Vec<HashMap<String, ColumnBounds>> =
        parts.iter().map(|part| parse(part).unwrap_or_default()).collect();
    let mut holders = HashMap::<&str, usize>::new();
    files.iter().flat_map(HashMap::keys).for_each(|name| *holders.entry(name).or_default() += 1);
    let count = |count: Option<u64>| IdxSize::try_from(count?).ok();
    let lengths: IdxCa = parts.iter().map(|part| count(Some(part.stored_rows()))).collect();
    let mut columns = vec![lengths.with_name("len".into()).into_column()];
    for (name, dtype) in stored.iter() {
        let [min, max, nc] = ["min", "max", "nc"].map(|suffix| PlSmallStr::from(format!("{name}_{suffix}")));
        let known = || files.iter().map(|file| file.get(name.as_str()));
        if !has_bounds(dtype)
            || holders.get(name.as_str()).is_none_or(|holders| holders * MAX_RARITY < parts.len())
        {
            let unknown = |(name, dtype)| Column::full_null(name, parts.len(), dtype);
            columns.extend([(min, dtype), (max, dtype), (nc, &engine::null_count_type(dtype))].map(unknown));
            continue;
        }
        let nulls: IdxCa = known().map(|bounds| count(bounds?.0)).collect();
        columns.extend([
            typed(known().map(|bounds| bounds?.1.as_deref()), dtype)?.with_name(min).into_column(),
            typed(known().map(|bounds| bounds?.2.as_deref()), dtype)?.with_name(max).into_column(),
            nulls.with_name(nc).into_column(),
        ]);
    }
    Ok(DataFrame::new(parts.len(), columns)?)
}

fn typed<'a>(texts: impl Iterator<Item = Option<&'a str>>, dtype: &DataType) -> Result<Series> {
    Ok(match dtype {
        DataType::String => texts.collect::<StringChunked>().into_series(),
        DataType::Float32 | DataType::Float64 => {
            texts.map(|text| text?.parse().ok()).collect::<Float64Chunked>().cast(dtype)?
        }
        &DataType::Decimal(precision, scale) => {
            let unscaled: Int128Chunked = texts.map(|text| text?.parse().ok()).collect();
            unscaled.into_decimal_unchecked(precision, scale).into_series()
        }
        _ => texts
            .map(|text| text?.parse().ok())
            .collect::<Int64Chunked>()
            .cast(&dtype.to_physical())?
            .cast(dtype)?,
    })
}

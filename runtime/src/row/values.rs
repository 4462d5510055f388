//! The types that a field may have, and how a column of each is read and written.
#![allow(missing_docs)]

use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime, Timelike, Utc};
use polars::prelude::*;
use polars_arrow::array::{Array, ListArray, StaticArray};
use polars_arrow::bitmap::Bitmap;
use polars_arrow::offset::Offsets;

use super::{Decimal, Row, Shape, Slot, Text};
use crate::error::{About, Result, bail, error};

#[diagnostic::on_unimplemented(
    message = "a field of a `Row` cannot be `{Self}`",
    label = "use a number of fixed width, `bool`, `String`, `Text`, `Vec<u8>`, a `chrono` date or time, `Decimal`, \
             another `Row`, or an `Option` or `Vec` of those"
)]
pub trait FieldValue: Sized {
    const IS_OPTIONAL: bool = false;

    fn shape() -> Shape;

    /// `values` has a type that fits, and `None` is a null.
    fn read(values: &Series) -> Result<Vec<Option<Self>>>;

    fn write(values: &[Option<&Self>]) -> Result<Series>;

    /// A column of the null type reads as nulls of any other.
    fn read_any(values: &Series) -> Result<Vec<Option<Self>>> {
        if values.dtype().is_null() {
            return Self::read(&Series::full_null(PlSmallStr::EMPTY, values.len(), &Self::shape().dtype()));
        }
        Self::read(values)
    }

    // These three stand for `Vec<Self>`, so that `u8` can make its own into bytes.

    fn list_shape() -> Shape {
        Shape::List(Box::new(Slot::new("", Self::shape(), Self::IS_OPTIONAL)))
    }

    fn read_lists(values: &Series) -> Result<Vec<Option<Vec<Self>>>> {
        let (inner, lengths) = elements(values)?;
        let mut inner = Self::read_any(&inner)?.into_iter();
        Ok(lengths.into_iter().map(|length| inner.by_ref().take(length?).collect()).collect())
    }

    fn write_lists(lists: &[Option<&Vec<Self>>]) -> Result<Series> {
        let inner: Vec<_> = lists.iter().copied().flatten().flatten().map(Some).collect();
        let inner = Self::write(&inner)?.rechunk();
        let offsets = Offsets::<i64>::try_from_lengths(lists.iter().map(|list| list.map_or(0, Vec::len)))?;
        let values = inner.to_arrow(0, CompatLevel::newest());
        let dtype = ListArray::<i64>::default_datatype(values.dtype().clone());
        let array = ListArray::<i64>::try_new(dtype, offsets.into(), values, validity(lists))?;
        Ok(Series::from_arrow(PlSmallStr::EMPTY, Box::new(array))?.cast(&Self::list_shape().dtype())?)
    }
}

/// The columns of a frame, or the fields of a struct column.
pub struct Fields(pub(super) Vec<Series>);

impl Fields {
    pub fn height(&self) -> usize {
        self.0.first().map_or(0, |first| first.len())
    }

    pub fn read<T>(
        &self,
        name: &str,
        read: fn(&Series) -> Result<Vec<Option<T>>>,
    ) -> Result<std::vec::IntoIter<Option<T>>> {
        let Some(values) = self.0.iter().find(|values| values.name() == name) else {
            bail!(Schema, "there is no column `{name}`");
        };
        Ok(read(values).about(format_args!("column `{name}`"))?.into_iter())
    }
}

// Generated code names the field's `FieldValue` impl itself, so that a wrong type is one error, on that type.
pub fn write_field<R, T>(
    rows: &[Option<&R>],
    name: &str,
    field: impl Fn(&R) -> &T,
    write: fn(&[Option<&T>]) -> Result<Series>,
) -> Result<Series> {
    let values: Vec<_> = rows.iter().map(|row| row.map(&field)).collect();
    Ok(write(&values).about(format_args!("column `{name}`"))?.with_name(name.into()))
}

/// For an enum. `variant` finds one by the name that it is stored as.
pub fn read_choices<T>(values: &Series, variant: fn(&str) -> Option<T>) -> Result<Vec<Option<T>>> {
    let known = |name| variant(name).ok_or_else(|| error!(InvalidData, "{name:?} is no variant of its enum"));
    values.cast(&DataType::String)?.str()?.iter().map(|name| name.map(known).transpose()).collect()
}

pub fn write_choices<T>(values: &[Option<&T>], name: fn(&T) -> &'static str) -> Series {
    values.iter().map(|value| value.map(name)).collect::<StringChunked>().into_series()
}

/// The elements of all the lists, and each list's length.
pub(super) fn elements(values: &Series) -> Result<(Series, Vec<Option<usize>>)> {
    let lists = match values.dtype() {
        DataType::Array(inner, _) => &values.cast(&DataType::List(inner.clone()))?,
        _ => values,
    };
    let lists = lists.list()?;
    let lengths = lists.lst_lengths().iter().map(|length| length.map(|length| length as usize)).collect();
    Ok((lists.explode(ExplodeOptions { empty_as_null: false, keep_nulls: false })?, lengths))
}

fn validity<T>(values: &[Option<T>]) -> Option<Bitmap> {
    values.iter().any(Option::is_none).then(|| values.iter().map(Option::is_some).collect())
}

fn physical<T: PolarsNumericType, V>(
    values: &[Option<&V>],
    convert: impl Fn(&V) -> T::Native,
) -> ChunkedArray<T> {
    let natives = values.iter().map(|value| value.map(&convert).unwrap_or_default()).collect();
    ChunkedArray::from_vec_validity(PlSmallStr::EMPTY, natives, validity(values))
}

/// Skips the test for a null where there is none.
fn each<'a, T: PolarsDataType, V>(
    values: &'a ChunkedArray<T>,
    convert: impl Fn(T::Physical<'a>) -> V,
) -> Vec<Option<V>> {
    let mut all = Vec::with_capacity(values.len());
    for chunk in values.downcast_iter() {
        match chunk.null_count() {
            0 => all.extend(chunk.values_iter().map(|value| Some(convert(value)))),
            _ => all.extend(chunk.iter().map(|value| value.map(&convert))),
        }
    }
    all
}

macro_rules! numbers {
    ($($native:ident: $dtype:ident, $polars:ty $({ $($lists:tt)* })?;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl FieldValue for $native {
            fn shape() -> Shape {
                Shape::Plain(DataType::$dtype)
            }

            fn read(values: &Series) -> Result<Vec<Option<Self>>> {
                Ok(each(values.strict_cast(&DataType::$dtype)?.$native()?, |value| value))
            }

            fn write(values: &[Option<&Self>]) -> Result<Series> {
                Ok(physical::<$polars, _>(values, |value| *value).into_series())
            }

            $($($lists)*)?
        }
    )*};
}

numbers! {
    i8: Int8, Int8Type;
    i16: Int16, Int16Type;
    i32: Int32, Int32Type;
    i64: Int64, Int64Type;
    i128: Int128, Int128Type;
    u8: UInt8, UInt8Type {
        fn list_shape() -> Shape {
            Shape::Plain(DataType::Binary)
        }

        fn read_lists(values: &Series) -> Result<Vec<Option<Vec<u8>>>> {
            Ok(values.binary()?.iter().map(|bytes| bytes.map(<[u8]>::to_vec)).collect())
        }

        fn write_lists(lists: &[Option<&Vec<u8>>]) -> Result<Series> {
            Ok(lists.iter().map(|bytes| bytes.map(Vec::as_slice)).collect::<BinaryChunked>().into_series())
        }
    };
    u16: UInt16, UInt16Type;
    u32: UInt32, UInt32Type;
    u64: UInt64, UInt64Type;
    u128: UInt128, UInt128Type;
    f32: Float32, Float32Type;
    f64: Float64, Float64Type;
}

/// `read` and `write` are the bodies of the two functions, over `values`.
macro_rules! plain {
    ($($ty:ty: $dtype:expr, |$values:ident| read $read:block write $write:block)*) => {$(
        #[diagnostic::do_not_recommend]
        impl FieldValue for $ty {
            fn shape() -> Shape {
                Shape::Plain($dtype)
            }

            fn read($values: &Series) -> Result<Vec<Option<Self>>> $read

            fn write($values: &[Option<&Self>]) -> Result<Series> {
                Ok($write.into_series())
            }
        }
    )*};
}

plain! {
    bool: DataType::Boolean, |values|
    read { Ok(values.bool()?.iter().collect()) }
    write { values.iter().map(|value| value.copied()).collect::<BooleanChunked>() }

    String: DataType::String, |values|
    read { Ok(each(values.cast(&DataType::String)?.str()?, str::to_owned)) }
    write { values.iter().map(|text| text.map(String::as_str)).collect::<StringChunked>() }

    Text: DataType::String, |values|
    read { Ok(Text::all_of(values.cast(&DataType::String)?.str()?)) }
    write { values.iter().map(|text| text.map(Text::as_str)).collect::<StringChunked>() }

    NaiveDate: DataType::Date, |values|
    read { in_calendar(values.date()?.physical(), NaiveDate::from_epoch_days) }
    write { physical::<Int32Type, _>(values, |date| date.to_epoch_days()).into_date() }

    NaiveTime: DataType::Time, |values|
    read {
        in_calendar(values.time()?.physical(), |nanos| Some(DateTime::from_timestamp_nanos(nanos).time()))
    }
    write {
        let nanos = |time: &NaiveTime| {
            // A leap second would pass midnight.
            i64::from(time.num_seconds_from_midnight()) * 1_000_000_000 + i64::from(time.nanosecond().min(999_999_999))
        };
        physical::<Int64Type, _>(values, nanos).into_time()
    }

    NaiveDateTime: DataType::Datetime(TimeUnit::Microseconds, None), |values|
    read { instants(values, |instant| instant.naive_utc()) }
    write {
        physical::<Int64Type, _>(values, |moment| moment.and_utc().timestamp_micros())
            .into_datetime(TimeUnit::Microseconds, None)
    }

    DateTime<Utc>: DataType::Datetime(TimeUnit::Microseconds, Some(TimeZone::UTC)), |values|
    read { instants(values, |instant| instant) }
    write {
        physical::<Int64Type, _>(values, DateTime::timestamp_micros)
            .into_datetime(TimeUnit::Microseconds, Some(TimeZone::UTC))
    }
}

fn instants<T>(values: &Series, convert: impl Fn(DateTime<Utc>) -> T) -> Result<Vec<Option<T>>> {
    let values = values.datetime()?;
    let instant = match values.time_unit() {
        TimeUnit::Milliseconds => DateTime::from_timestamp_millis,
        TimeUnit::Microseconds => DateTime::from_timestamp_micros,
        TimeUnit::Nanoseconds => |nanos| Some(DateTime::from_timestamp_nanos(nanos)),
    };
    in_calendar(values.physical(), |count| instant(count).map(&convert))
}

fn in_calendar<N: PolarsNumericType, T>(
    counts: &ChunkedArray<N>,
    convert: impl Fn(N::Native) -> Option<T>,
) -> Result<Vec<Option<T>>> {
    let beyond = || error!(InvalidData, "a date is more than 262,000 years away; check its unit");
    counts.iter().map(|count| count.map(|count| convert(count).ok_or_else(beyond)).transpose()).collect()
}

#[diagnostic::do_not_recommend]
impl<const PRECISION: usize, const SCALE: usize> FieldValue for Decimal<PRECISION, SCALE> {
    fn shape() -> Shape {
        let () = Self::IS_VALID;
        Shape::Plain(DataType::Decimal(PRECISION, SCALE))
    }

    fn read(values: &Series) -> Result<Vec<Option<Self>>> {
        let values = values.strict_cast(&Self::shape().dtype())?;
        values.decimal()?.physical().iter().map(|units| units.map(Self::from_units).transpose()).collect()
    }

    fn write(values: &[Option<&Self>]) -> Result<Series> {
        let units = physical::<Int128Type, _>(values, |value| value.units());
        Ok(units.into_decimal(PRECISION, SCALE)?.into_series())
    }
}

#[diagnostic::do_not_recommend]
impl<T: FieldValue> FieldValue for Option<T> {
    const IS_OPTIONAL: bool = true;

    fn shape() -> Shape {
        T::shape()
    }

    fn read(values: &Series) -> Result<Vec<Option<Self>>> {
        Ok(T::read(values)?.into_iter().map(Some).collect())
    }

    fn write(values: &[Option<&Self>]) -> Result<Series> {
        T::write(&values.iter().map(|value| value.and_then(Option::as_ref)).collect::<Vec<_>>())
    }
}

#[diagnostic::do_not_recommend]
impl<T: FieldValue> FieldValue for Vec<T> {
    fn shape() -> Shape {
        T::list_shape()
    }

    fn read(values: &Series) -> Result<Vec<Option<Self>>> {
        T::read_lists(values)
    }

    fn write(values: &[Option<&Self>]) -> Result<Series> {
        T::write_lists(values)
    }
}

#[diagnostic::do_not_recommend]
impl<R: Row> FieldValue for R {
    fn shape() -> Shape {
        Shape::Struct(R::slots())
    }

    fn read(values: &Series) -> Result<Vec<Option<Self>>> {
        let rows = R::read_fields(&Fields(values.struct_()?.fields_as_series()))?;
        let nulls = values.is_null();
        Ok(rows
            .into_iter()
            .zip(nulls.iter())
            .map(|(row, is_null)| row.filter(|_| is_null != Some(true)))
            .collect())
    }

    fn write(values: &[Option<&Self>]) -> Result<Series> {
        let fields = R::write_fields(values)?;
        let structs = StructChunked::from_series(PlSmallStr::EMPTY, values.len(), fields.iter())?;
        Ok(structs.with_outer_validity(validity(values)).into_series())
    }
}

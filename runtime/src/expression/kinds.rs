//! Spark's plain types as Rust values, so that a function is written for one row and runs over columns.
#![allow(non_camel_case_types)]

use polars::prelude::*;

use crate::error::Result;

pub const TIMESTAMP: DataType = DataType::Datetime(TimeUnit::Microseconds, Some(TimeZone::UTC));
pub const TIMESTAMP_NTZ: DataType = DataType::Datetime(TimeUnit::Microseconds, None);

/// A column's values. One value stands for every row.
pub struct Values<T>(pub Vec<Option<T>>);

impl<T: Clone> Values<T> {
    pub fn at(&self, row: usize) -> Option<T> {
        self.0[if self.0.len() == 1 { 0 } else { row }].clone()
    }
}

pub trait Kind {
    type In<'a>: Clone;
    type Out;
    fn dtype() -> DataType;
    fn read(column: &Series) -> Result<Values<Self::In<'_>>>;
    fn build(values: Vec<Option<Self::Out>>) -> Result<Series>;
}

macro_rules! kinds {
    ($($name:ident: $dtype:expr, $input:ty => $output:ty, |$column:ident| $read:expr;)*) => {$(
        pub struct $name;

        impl Kind for $name {
            type In<'a> = $input;
            type Out = $output;

            fn dtype() -> DataType {
                $dtype
            }

            fn read($column: &Series) -> Result<Values<Self::In<'_>>> {
                Ok(Values($read.iter().collect()))
            }

            fn build(values: Vec<Option<$output>>) -> Result<Series> {
                Ok(Series::new(PlSmallStr::EMPTY, values).cast(&$dtype)?)
            }
        }
    )*};
}

kinds! {
    string: DataType::String, &'a str => String, |column| column.str()?;
    binary: DataType::Binary, &'a [u8] => Vec<u8>, |column| column.binary()?;
    boolean: DataType::Boolean, bool => bool, |column| column.bool()?;
    int: DataType::Int32, i32 => i32, |column| column.i32()?;
    long: DataType::Int64, i64 => i64, |column| column.i64()?;
    double: DataType::Float64, f64 => f64, |column| column.f64()?;
    date: DataType::Date, i32 => i32, |column| column.date()?.physical();
    timestamp: TIMESTAMP, i64 => i64, |column| column.datetime()?.physical();
}

pub struct strings;

impl Kind for strings {
    type In<'a> = ();
    type Out = Vec<String>;

    fn dtype() -> DataType {
        DataType::List(Box::new(DataType::String))
    }

    fn read(_: &Series) -> Result<Values<()>> {
        Ok(Values(Vec::new()))
    }

    fn build(values: Vec<Option<Vec<String>>>) -> Result<Series> {
        let mut lists = ListStringChunkedBuilder::new(PlSmallStr::EMPTY, values.len(), 0);
        for list in &values {
            match list {
                Some(list) => lists.append_values_iter(list.iter().map(String::as_str)),
                None => lists.append_null(),
            }
        }
        Ok(lists.finish().into_series())
    }
}

/// `scalar!(arguments, |text: string, n: int| -> string { .. })` casts the arguments as Spark would,
/// and gives null if any is null. The body gives a value or an `Option`, and may use `?` and `fail!`.
/// `with name = value,` before it makes state that lasts for one batch.
macro_rules! scalar {
    ($arguments:expr, $(with $state:ident = $initial:expr,)? |$($name:ident: $kind:ident),+| -> $out:ident $body:block) => {{
        use $crate::expression::kinds::{self, Kind as _};
        let wanted = [$(kinds::$kind::dtype()),+];
        let arguments = $arguments.into_iter().zip(&wanted).map(|(argument, to)| $crate::expression::coerce::implicitly(argument, to));
        let arguments = arguments.collect::<$crate::error::Result<Vec<_>>>()?;
        Ok($crate::expression::Typed::kernel(kinds::$out::dtype(), arguments, move |columns, rows| {
            let [$($name),+] = columns else { fail!("it has the wrong number of arguments") };
            $(let $name = kinds::$kind::read($name)?;)+
            $(let mut $state = $initial;)?
            let mut values = Vec::with_capacity(rows);
            for row in 0..rows {
                values.push(match ($($name.at(row),)+) {
                    ($(Some($name),)+) => {
                        let value = $body;
                        Into::<Option<<kinds::$out as kinds::Kind>::Out>>::into(value)
                    }
                    _ => None,
                });
            }
            kinds::$out::build(values)
        }))
    }};
}

//! The type that a declaration means, and the values that agree with it.

use polars::prelude::{DataType, TimeUnit, TimeZone};

use crate::database::adbc::dialect::SourceColumn;
use crate::database::name::quote;

/// What SQLite converts a value to as it stores it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Affinity {
    Integer,
    Text,
    Blob,
    Real,
    Numeric,
}

impl Affinity {
    pub fn of(declared: &str) -> Self {
        let declared = declared.to_ascii_uppercase();
        let has = |words: &[&str]| words.iter().any(|word| declared.contains(word));
        match () {
            () if has(&["INT"]) => Self::Integer,
            () if has(&["CHAR", "CLOB", "TEXT"]) => Self::Text,
            () if has(&["BLOB"]) || declared.is_empty() => Self::Blob,
            () if has(&["REAL", "FLOA", "DOUB"]) => Self::Real,
            () => Self::Numeric,
        }
    }
}

/// `None` for a declaration that does not say, such as `JSON`.
pub(super) fn declared(declaration: &str) -> Option<DataType> {
    let upper = declaration.to_ascii_uppercase();
    let (name, arguments) = upper.split_once('(').unwrap_or((&upper, ""));
    let decimal = || {
        let mut numbers =
            arguments.trim_end_matches(')').split(',').map(|number| number.trim().parse::<usize>());
        let (digits, scale) = (numbers.next()?.ok()?, numbers.next().unwrap_or(Ok(0)).ok()?);
        ((1..=38).contains(&digits) && scale <= digits).then_some(DataType::Decimal(digits, scale))
    };
    Some(match name.trim() {
        "BOOL" | "BOOLEAN" => DataType::Boolean,
        "DATE" => DataType::Date,
        "TIME" => DataType::Time,
        "DATETIME" | "TIMESTAMP" | "TIMESTAMP WITHOUT TIME ZONE" => {
            DataType::Datetime(TimeUnit::Microseconds, None)
        }
        "TIMESTAMPTZ" | "TIMESTAMP WITH TIME ZONE" => {
            DataType::Datetime(TimeUnit::Microseconds, Some(TimeZone::UTC))
        }
        "DECIMAL" | "NUMERIC" | "DECIMAL_TEXT" => decimal().unwrap_or(DataType::Float64),
        _ => match Affinity::of(declaration) {
            Affinity::Integer => DataType::Int64,
            Affinity::Text => DataType::String,
            Affinity::Real => DataType::Float64,
            Affinity::Blob if !declaration.is_empty() => DataType::Binary,
            Affinity::Blob | Affinity::Numeric => return None,
        },
    })
}

/// From what `typeof` gives for a column's values. In a mixture, reading then names a value of another kind.
pub(super) fn of_values(kinds: &[String]) -> DataType {
    let types = [
        ("text", DataType::String),
        ("blob", DataType::Binary),
        ("real", DataType::Float64),
        ("integer", DataType::Int64),
    ];
    types
        .into_iter()
        .find(|(kind, _)| kinds.iter().any(|found| found == kind))
        .map_or(DataType::Null, |(_, dtype)| dtype)
}

/// A literal of the kind that `source_column` selects.
pub(super) fn example(dtype: &DataType) -> &'static str {
    match dtype {
        DataType::Null | DataType::Boolean | DataType::Int64 => "0",
        DataType::Float64 => "0.0",
        DataType::Binary => "x'00'",
        _ => "''",
    }
}

pub(super) fn source_column(name: &str, dtype: DataType) -> SourceColumn {
    let value = quote(name);
    let is = |kind: &str| format!("typeof({value}) = '{kind}'");
    let (fits, select) = match dtype {
        DataType::Null => ("false".to_owned(), value.clone()),
        DataType::Boolean => (format!("{} AND {value} IN (0, 1)", is("integer")), value.clone()),
        DataType::Int64 => (is("integer"), value.clone()),
        DataType::Binary => (is("blob"), value.clone()),
        DataType::Float64 => (
            format!("{} OR {} AND CAST({value} AS REAL) = +{value}", is("real"), is("integer")),
            format!("CAST({value} AS REAL)"),
        ),
        // A float has 15 sure digits, and those are the decimal that was meant.
        DataType::Decimal(..) => (
            format!("NOT {}", is("blob")),
            format!("iif({}, printf('%.15g', {value}), CAST({value} AS TEXT))", is("real")),
        ),
        _ => (is("text"), value.clone()),
    };
    SourceColumn {
        select: format!("iif({value} NOTNULL AND ({fits}), {select}, NULL)"),
        fault: Some((format!("{value} NOTNULL AND NOT ({fits})"), format!("quote({value})"))),
        ..SourceColumn::plain(name, dtype)
    }
}

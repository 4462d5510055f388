//! How each of PostgreSQL's types is read. Only those that the driver is known to keep are left to it.

use arrow_schema::{DataType as ArrowType, Field};
use polars::prelude::{DataType, TimeUnit, TimeZone};

use crate::database::adbc::dialect::SourceColumn;
use crate::database::name::quote;

/// For a `numeric` that declares no digits, or too many. A value that it does not hold is refused.
const ANY_NUMERIC: DataType = DataType::Decimal(38, 10);

pub(super) fn modifier(field: &Field) -> Option<i32> {
    field.metadata().get("POSTGRESQL:typmod")?.parse().ok()
}

/// The name of its type or its elements', and whether it is an array.
fn type_name(field: &Field) -> (&str, bool) {
    let name = field.metadata().get("POSTGRESQL:type").map_or("", String::as_str);
    match (field.data_type(), name.strip_prefix('_')) {
        (ArrowType::List(_), Some(element)) => (element, true),
        _ => (name, false),
    }
}

/// With the type that it is cast to first, if any. `None` for one that is read as its text.
fn known(name: &str, modifier: Option<i32>) -> Option<(DataType, Option<&'static str>)> {
    use DataType::*;
    let dtype = match name {
        "bool" => Boolean,
        "int2" => Int16,
        "int4" => Int32,
        "int8" => Int64,
        "float4" => Float32,
        "float8" => Float64,
        "text" | "varchar" | "name" => String,
        "bytea" => Binary,
        "date" => Date,
        "time" => Time,
        "timestamp" => Datetime(TimeUnit::Microseconds, None),
        "timestamptz" => Datetime(TimeUnit::Microseconds, Some(TimeZone::UTC)),
        "numeric" => modifier.and_then(declared_decimal).unwrap_or(ANY_NUMERIC),
        "money" => return Some((ANY_NUMERIC, Some("numeric"))),
        "oid" => return Some((Int64, Some("bigint"))),
        // This drops the padding, which counts for nothing in PostgreSQL's own comparisons.
        "bpchar" | "char" => return Some((String, Some("text"))),
        _ => return None,
    };
    Some((dtype, None))
}

/// The modifier is 4, plus the digits above 16 bits, plus a signed scale of 11 bits.
fn declared_decimal(modifier: i32) -> Option<DataType> {
    let packed = Some(modifier - 4).filter(|packed| *packed >= 0)?;
    let (digits, scale) = (packed >> 16, ((packed & 0x7ff) ^ 1024) - 1024);
    let (digits, scale) = ((digits - scale.min(0)).max(scale) as usize, scale.max(0) as usize);
    match digits {
        ..=38 => Some(DataType::Decimal(digits, scale)),
        _ => (scale < 38).then_some(DataType::Decimal(38, scale)),
    }
}

pub(super) fn is_parsed_from_text(field: &Field) -> bool {
    let (name, _) = type_name(field);
    name != "interval" && known(name, None).is_none()
}

pub(super) fn source_column(field: &Field) -> SourceColumn {
    let (name, quoted, (type_name, is_array)) = (field.name(), quote(field.name()), type_name(field));
    if (type_name, is_array) == ("interval", false) {
        let select = format!("CAST(extract(epoch FROM {quoted}) * 1000000 AS bigint)");
        let column =
            SourceColumn { select, ..SourceColumn::plain(name, DataType::Duration(TimeUnit::Microseconds)) };
        // A month has no fixed length.
        return column
            .faulty_if(format!("extract(year FROM {quoted}) <> 0 OR extract(month FROM {quoted}) <> 0"));
    }
    let (dtype, cast) = known(type_name, modifier(field)).unwrap_or((DataType::String, Some("text")));
    if (type_name, is_array) == ("numeric", false) {
        return SourceColumn {
            select: format!("pg_catalog.numeric_send({quoted})"),
            ..SourceColumn::plain(name, dtype)
        };
    }
    let (dtype, brackets) = if is_array { (DataType::List(Box::new(dtype)), "[]") } else { (dtype, "") };
    let column = match cast {
        Some(cast) => SourceColumn::cast(name, dtype, &format!("{cast}{brackets}")),
        None => SourceColumn::plain(name, dtype),
    };
    // The driver flattens an array of several dimensions.
    if is_array { column.faulty_if(format!("array_ndims({quoted}) > 1")) } else { column }
}

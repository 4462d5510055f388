//! Types as text that reads back the same, for the schema file and for `--type`.

use lakeform_syntax::schemas::{quote, take_name};
use lakeform_syntax::suggest::near_or_choices;
use polars::prelude::{Categories, DataType, Field, FrozenCategories, TimeUnit, TimeZone};

use super::types::MAX_NESTING;
use crate::error::{Result, bail, error};

/// The first spelling of a type is the one that is written.
const PLAIN: [(&str, DataType); 27] = [
    ("null", DataType::Null),
    ("bool", DataType::Boolean),
    ("i8", DataType::Int8),
    ("i16", DataType::Int16),
    ("i32", DataType::Int32),
    ("i64", DataType::Int64),
    ("i128", DataType::Int128),
    ("u8", DataType::UInt8),
    ("u16", DataType::UInt16),
    ("u32", DataType::UInt32),
    ("u64", DataType::UInt64),
    ("u128", DataType::UInt128),
    ("f16", DataType::Float16),
    ("f32", DataType::Float32),
    ("f64", DataType::Float64),
    ("str", DataType::String),
    ("binary", DataType::Binary),
    ("binary_offset", DataType::BinaryOffset),
    ("date", DataType::Date),
    ("time", DataType::Time),
    ("text", DataType::String),
    ("string", DataType::String),
    ("int", DataType::Int64),
    ("integer", DataType::Int64),
    ("float", DataType::Float64),
    ("double", DataType::Float64),
    ("boolean", DataType::Boolean),
];
const UNITS: [(&str, TimeUnit); 4] = [
    ("ms", TimeUnit::Milliseconds),
    ("us", TimeUnit::Microseconds),
    ("ns", TimeUnit::Nanoseconds),
    ("μs", TimeUnit::Microseconds),
];

fn spelling<T: PartialEq>(table: &[(&'static str, T)], value: &T) -> &'static str {
    table.iter().find(|(_, entry)| entry == value).map_or("null", |(name, _)| name)
}

pub(crate) fn spell_type(dtype: &DataType) -> String {
    let list = |items: Vec<String>| items.join(", ");
    match dtype {
        DataType::Decimal(precision, scale) => format!("decimal[{precision}, {scale}]"),
        DataType::Datetime(unit, None) => format!("datetime[{}]", spelling(&UNITS, unit)),
        DataType::Datetime(unit, Some(zone)) => {
            format!("datetime[{}, {}]", spelling(&UNITS, unit), quote(zone))
        }
        DataType::Duration(unit) => format!("duration[{}]", spelling(&UNITS, unit)),
        DataType::Categorical(..) => "cat".to_owned(),
        DataType::Enum(values, _) => {
            format!("enum[{}]", list(values.categories().values_iter().map(quote).collect()))
        }
        DataType::List(element) => format!("list[{}]", spell_type(element)),
        DataType::Array(element, width) => format!("array[{}, {width}]", spell_type(element)),
        DataType::Struct(fields) => {
            let field = |field: &Field| format!("{}: {}", quote(&field.name), spell_type(&field.dtype));
            format!("struct[{}]", list(fields.iter().map(field).collect()))
        }
        plain => spelling(&PLAIN, plain).to_owned(),
    }
}

pub(crate) fn parse_type(text: &str) -> Result<DataType> {
    let mut reader = Reader { whole: text, rest: text };
    let dtype = reader.dtype(0)?;
    if reader.rest.trim().is_empty() { Ok(dtype) } else { Err(reader.confused()) }
}

struct Reader<'a> {
    whole: &'a str,
    rest: &'a str,
}

impl Reader<'_> {
    fn confused(&self) -> crate::error::Error {
        error!(
            InvalidArgument,
            "`{}` is not a type; write one such as `i64`, `str`, `decimal[10,2]` or `datetime[us, UTC]`",
            self.whole
        )
    }

    fn skip(&mut self, mark: char) -> bool {
        self.rest.trim_start().strip_prefix(mark).map(|rest| self.rest = rest).is_some()
    }

    fn expect(&mut self, mark: char) -> Result<()> {
        if self.skip(mark) { Ok(()) } else { Err(self.confused()) }
    }

    fn name(&mut self) -> Result<String> {
        take_name(&mut self.rest).ok_or_else(|| self.confused())
    }

    fn number(&mut self) -> Result<usize> {
        self.name()?.parse().map_err(|_| self.confused())
    }

    fn unit(&mut self) -> Result<TimeUnit> {
        let name = self.name()?;
        UNITS.iter().find(|(unit, _)| *unit == name).map(|(_, unit)| *unit).ok_or_else(|| self.confused())
    }

    fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.rest.trim_start().starts_with(']') && (items.is_empty() || self.skip(',')) {
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn dtype(&mut self, depth: usize) -> Result<DataType> {
        if depth > MAX_NESTING {
            bail!(InvalidArgument, "lists and structs nest at most {MAX_NESTING} deep");
        }
        let name = self.name()?.to_lowercase();
        if !self.skip('[') {
            return match (name.as_str(), PLAIN.iter().find(|(plain, _)| *plain == name)) {
                (_, Some((_, dtype))) => Ok(dtype.clone()),
                ("cat", _) => Ok(DataType::from_categories(Categories::global())),
                ("datetime" | "timestamp", _) => Ok(DataType::Datetime(TimeUnit::Microseconds, None)),
                _ => {
                    let usual = ["str", "i64", "f64", "bool", "date", "time", "datetime", "decimal[10,2]"];
                    bail!(InvalidArgument, "`{name}` is not a type{}", near_or_choices(&name, usual))
                }
            };
        }
        let dtype = match name.as_str() {
            "decimal" => match self.list(Self::number)?[..] {
                [precision @ 1..=38, scale] if scale <= precision => DataType::Decimal(precision, scale),
                _ => return Err(self.confused()),
            },
            "datetime" => {
                let (unit, zone) = (self.unit()?, self.skip(',').then(|| self.name()).transpose()?);
                DataType::Datetime(unit, TimeZone::opt_try_new(zone.as_deref()).map_err(|_| self.confused())?)
            }
            "duration" => DataType::Duration(self.unit()?),
            "enum" => DataType::from_frozen_categories(FrozenCategories::new(
                self.list(Self::name)?.iter().map(String::as_str),
            )?),
            "list" => DataType::List(Box::new(self.dtype(depth + 1)?)),
            "array" => DataType::Array(
                Box::new(self.dtype(depth + 1)?),
                self.expect(',').and_then(|()| self.number())?,
            ),
            "struct" => DataType::Struct(self.list(|reader| {
                let name = reader.name()?;
                reader.expect(':')?;
                Ok(Field::new(name.into(), reader.dtype(depth + 1)?))
            })?),
            _ => return Err(self.confused()),
        };
        self.expect(']').map(|()| dtype)
    }
}

//! Polars' types in a form that the catalog can keep, whatever Polars' own serialisation becomes.

use std::borrow::Borrow;

use polars::prelude::{CategoricalPhysical, Categories, DataType, FrozenCategories, TimeUnit, TimeZone};
use serde::{Deserialize, Serialize};

use super::{Column, FieldId};
use crate::error::{Result, bail};

pub(super) const MAX_NESTING: usize = 24;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum ColumnType {
    Decimal {
        precision: usize,
        scale: usize,
    },
    Datetime {
        unit: Unit,
        zone: Option<String>,
    },
    Duration {
        unit: Unit,
    },
    Categorical {
        name: String,
        namespace: String,
        bits: u8,
    },
    Enum {
        values: Vec<String>,
    },
    List {
        element: Box<Column>,
    },
    Array {
        element: Box<Column>,
        width: usize,
    },
    Struct {
        fields: Vec<Column>,
    },
    /// One of [`PLAIN`].
    #[serde(untagged)]
    Plain(String),
}

const PLAIN: [(&str, DataType); 20] = [
    ("null", DataType::Null),
    ("boolean", DataType::Boolean),
    ("int8", DataType::Int8),
    ("int16", DataType::Int16),
    ("int32", DataType::Int32),
    ("int64", DataType::Int64),
    ("int128", DataType::Int128),
    ("uint8", DataType::UInt8),
    ("uint16", DataType::UInt16),
    ("uint32", DataType::UInt32),
    ("uint64", DataType::UInt64),
    ("uint128", DataType::UInt128),
    ("float16", DataType::Float16),
    ("float32", DataType::Float32),
    ("float64", DataType::Float64),
    ("string", DataType::String),
    ("binary", DataType::Binary),
    ("binary_offset", DataType::BinaryOffset),
    ("date", DataType::Date),
    ("time", DataType::Time),
];

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Unit {
    Ms,
    Us,
    Ns,
}

impl From<TimeUnit> for Unit {
    fn from(unit: TimeUnit) -> Self {
        match unit {
            TimeUnit::Milliseconds => Self::Ms,
            TimeUnit::Microseconds => Self::Us,
            TimeUnit::Nanoseconds => Self::Ns,
        }
    }
}

impl From<Unit> for TimeUnit {
    fn from(unit: Unit) -> Self {
        match unit {
            Unit::Ms => Self::Milliseconds,
            Unit::Us => Self::Microseconds,
            Unit::Ns => Self::Nanoseconds,
        }
    }
}

impl Column {
    /// Records a column, with the ids of its namesake among `earlier` where that still fits.
    pub(super) fn record(
        name: &str,
        dtype: &DataType,
        earlier: &[impl Borrow<Self>],
        next_id: &mut FieldId,
        depth: usize,
    ) -> Result<Self> {
        if depth > MAX_NESTING {
            bail!(Schema, "lists and structs nest at most {MAX_NESTING} deep");
        }
        let dtype = &dtype.clone().materialize_unknown(false)?;
        let widens = |old: &Self| old.ty.to_polars().is_ok_and(|old| super::holds(dtype, &old));
        let earlier = earlier.iter().map(Borrow::<Self>::borrow).find(|old| old.name == name && widens(old));
        let id = earlier.map_or_else(|| std::mem::replace(next_id, FieldId(next_id.0 + 1)), |old| old.id);
        let earlier = earlier.map_or(&[][..], |old| old.ty.nested());
        let mut nested = |name: &str, dtype| Self::record(name, dtype, earlier, next_id, depth + 1);

        let ty = match dtype {
            &DataType::Decimal(precision, scale) => ColumnType::Decimal { precision, scale },
            DataType::Datetime(unit, zone) => ColumnType::Datetime {
                unit: (*unit).into(),
                zone: zone.as_ref().map(|zone| zone.to_string()),
            },
            &DataType::Duration(unit) => ColumnType::Duration { unit: unit.into() },
            DataType::Categorical(categories, _) => ColumnType::Categorical {
                name: categories.name().to_string(),
                namespace: categories.namespace().to_string(),
                bits: match categories.physical() {
                    CategoricalPhysical::U8 => 8,
                    CategoricalPhysical::U16 => 16,
                    CategoricalPhysical::U32 => 32,
                },
            },
            DataType::Enum(values, _) => {
                ColumnType::Enum { values: values.categories().values_iter().map(str::to_owned).collect() }
            }
            DataType::List(element) => ColumnType::List { element: Box::new(nested("element", element)?) },
            DataType::Array(element, width) => {
                ColumnType::Array { element: Box::new(nested("element", element)?), width: *width }
            }
            DataType::Struct(fields) if fields.is_empty() => {
                bail!(Schema, "Parquet cannot hold a struct with no fields; drop the column")
            }
            DataType::Struct(fields) => ColumnType::Struct {
                fields: fields
                    .iter()
                    .map(|field| nested(&field.name, &field.dtype))
                    .collect::<Result<_>>()?,
            },
            other => match PLAIN.iter().find(|(_, plain)| plain == other) {
                Some((name, _)) => ColumnType::Plain((*name).to_owned()),
                None => bail!(Schema, "the type {other} cannot be stored; cast the column to another"),
            },
        };
        Ok(Self { id, name: name.to_owned(), ty })
    }
}

impl ColumnType {
    pub fn nested(&self) -> &[Column] {
        match self {
            Self::List { element } | Self::Array { element, .. } => std::slice::from_ref(element),
            Self::Struct { fields } => fields,
            _ => &[],
        }
    }

    pub fn to_polars(&self) -> Result<DataType> {
        Ok(match self {
            &Self::Decimal { precision, scale } => DataType::Decimal(precision, scale),
            Self::Datetime { unit, zone } => {
                DataType::Datetime((*unit).into(), TimeZone::opt_try_new(zone.as_deref())?)
            }
            &Self::Duration { unit } => DataType::Duration(unit.into()),
            Self::Categorical { name, namespace, bits } => {
                let physical = match bits {
                    8 => CategoricalPhysical::U8,
                    16 => CategoricalPhysical::U16,
                    _ => CategoricalPhysical::U32,
                };
                DataType::from_categories(Categories::new(name.into(), namespace.into(), physical))
            }
            Self::Enum { values } => {
                DataType::from_frozen_categories(FrozenCategories::new(values.iter().map(String::as_str))?)
            }
            Self::List { element } => DataType::List(Box::new(element.ty.to_polars()?)),
            Self::Array { element, width } => DataType::Array(Box::new(element.ty.to_polars()?), *width),
            Self::Struct { fields } => {
                DataType::Struct(fields.iter().map(Column::field).collect::<Result<_>>()?)
            }
            Self::Plain(name) => match PLAIN.into_iter().find(|(plain, _)| plain == name) {
                Some((_, dtype)) => dtype,
                None => bail!(Damaged, "the catalog names an unknown type, `{name}`"),
            },
        })
    }
}

//! A table's columns: how they are recorded, how they may change, and how Parquet holds them.

mod convert;
mod evolve;
#[cfg(feature = "iceberg")]
mod iceberg;
mod policy;
mod reader;
mod spelling;
mod stable_hash;
mod types;

use std::fmt;
use std::sync::Arc;

use polars::prelude::{ArrowField, ArrowSchema, CompatLevel, DataType, Field, Schema, TimeUnit, TimeZone};
use polars_arrow::datatypes::ArrowDataType;
use serde::{Deserialize, Serialize};

pub(crate) use self::convert::{conform, conform_frame, row_identity};
pub(crate) use self::evolve::{common_type, holds, widen};
pub use self::policy::SchemaPolicy;
pub(crate) use self::policy::{SchemaPolicies, SchemaRule};
pub(crate) use self::reader::SchemaReader;
pub(crate) use self::spelling::{parse_type, spell_type};
pub(crate) use self::stable_hash::stable_hashes;
use self::types::ColumnType;
use crate::error::{About, Result, bail};

/// The catalog's record of a table's columns.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct TableSchema {
    columns: Vec<Arc<Column>>,
    /// Field ids are never reused, not even after a replace.
    next_id: FieldId,
    /// The columns that are unique and non-null together.
    pub keys: Vec<String>,
}

/// Iceberg's identity for a column, a list's element or a struct's field.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct FieldId(u32);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Column {
    id: FieldId,
    name: String,
    #[serde(rename = "type")]
    ty: ColumnType,
}

impl TableSchema {
    /// Records `schema`. A column that `earlier` has, in the same or a narrower type, keeps its id.
    pub fn new(schema: &Schema, keys: &[String], earlier: Option<&Self>) -> Result<Self> {
        if schema.is_empty() {
            bail!(Schema, "a table needs at least one column; to write nothing, return `None`");
        }
        let mut next_id = earlier.map_or(FieldId(1), |earlier| earlier.next_id);
        let earlier = earlier.map_or(&[][..], |earlier| &earlier.columns);
        let mut columns = Vec::new();
        for (name, dtype) in schema.iter() {
            let column = Column::record(name, dtype, earlier, &mut next_id, 0);
            columns.push(Arc::new(column.about(format_args!("column `{name}`"))?));
        }
        Ok(Self { columns, next_id, keys: keys.to_vec() })
    }

    /// The types that users write and read.
    pub fn logical(&self) -> Result<Schema> {
        self.columns.iter().map(|column| column.field()).collect()
    }

    /// The types that the Parquet files hold.
    pub fn stored(&self) -> Result<Schema> {
        Ok(stored_schema(&self.logical()?))
    }

    /// The stored types with their field ids, for the Parquet writer.
    pub fn parquet_layout(&self) -> Result<ArrowSchema> {
        let mut layout = ArrowSchema::default();
        for (column, (name, dtype)) in self.columns.iter().zip(self.stored()?) {
            let mut field = dtype.to_arrow_field(name.clone(), CompatLevel::oldest());
            column.label(&mut field);
            layout.insert(name, field);
        }
        Ok(layout)
    }

    /// The same columns, with these keys if it has them all.
    pub fn with_keys(&self, keys: &[String]) -> Self {
        let has_all = keys.iter().all(|key| self.columns.iter().any(|column| column.name == *key));
        Self { keys: if has_all { keys.to_vec() } else { self.keys.clone() }, ..self.clone() }
    }

    /// A column that files written as `older` store in another type.
    pub fn widened_since(&self, older: &Self) -> Option<&str> {
        let is_widened = |column: &&Arc<Column>| {
            older.columns.iter().any(|old| old.name == column.name && !column.is_stored_as(old))
        };
        self.columns.iter().find(is_widened).map(|column| column.name.as_str())
    }

    /// A column that `older` had, and one that may be it under another name: a key, or one that a rollback has brought back.
    pub fn renamed_since<'a>(&'a self, older: &'a Self) -> Option<(&'a str, &'a str)> {
        let lacks = |schema: &Self, column: &Column| schema.columns.iter().all(|own| own.name != column.name);
        let is_suspect = |column: &Column| self.keys.contains(&column.name) || column.id.0 < older.next_id.0;
        let gained = self.columns.iter().find(|column| is_suspect(column) && lacks(older, column))?;
        Some((&older.columns.iter().find(|column| lacks(self, column))?.name, &gained.name))
    }

    /// Only the columns that `given` names, with their ids.
    pub fn narrowed_to(&self, given: &Schema) -> Self {
        let columns = self.columns.iter().filter(|column| given.contains(&column.name)).cloned().collect();
        Self { columns, next_id: self.next_id, keys: self.keys.clone() }
    }

    /// Whether it has all the columns of `other`, unchanged and in their order.
    pub fn includes(&self, other: &Self) -> bool {
        let mut own = self.columns.iter();
        other.columns.iter().all(|wanted| own.any(|column| column == wanted))
    }

    /// Whether both have the same names, types and order.
    pub fn has_columns_of(&self, other: &Self) -> bool {
        self.columns == other.columns
    }
}

impl Column {
    fn field(&self) -> Result<Field> {
        Ok(Field::new(self.name.as_str().into(), self.ty.to_polars()?))
    }

    /// True also if this only has more fields than `old`.
    fn is_stored_as(&self, old: &Self) -> bool {
        let physical = |column: &Self| match column.ty.to_polars().map(|dtype| stored_type(&dtype)) {
            Ok(DataType::Int8 | DataType::Int16) => Some(DataType::Int32),
            other => other.ok(),
        };
        self.id == old.id
            && match old.ty.nested() {
                [] => self.ty == old.ty || physical(self) == physical(old),
                fields => fields.iter().all(|old| self.ty.nested().iter().any(|new| new.is_stored_as(old))),
            }
    }

    fn label(&self, field: &mut ArrowField) {
        let id = [("PARQUET:field_id".into(), self.id.0.to_string().into())];
        field.metadata = Some(Arc::new(id.into()));
        let nested = match &mut field.dtype {
            ArrowDataType::LargeList(element) => std::slice::from_mut(&mut **element),
            ArrowDataType::Struct(fields) => fields,
            _ => &mut [],
        };
        for (column, field) in self.ty.nested().iter().zip(nested) {
            column.label(field);
        }
    }
}

/// The types in which Parquet files hold these columns.
pub(crate) fn stored_schema(logical: &Schema) -> Schema {
    logical.iter().map(|(name, dtype)| Field::new(name.clone(), stored_type(dtype))).collect()
}

/// Iceberg's type wherever it holds every value, so that its metadata can describe our files.
fn stored_type(dtype: &DataType) -> DataType {
    use DataType::*;
    match dtype {
        UInt8 | UInt16 => Int32,
        UInt32 | Duration(_) => Int64,
        UInt64 => Decimal(20, 0),
        Float16 => Float32,
        Categorical(..) | Enum(..) => String,
        BinaryOffset => Binary,
        Datetime(TimeUnit::Milliseconds, zone) => Datetime(TimeUnit::Microseconds, zone.clone()),
        List(element) | Array(element, _) => List(Box::new(stored_type(element))),
        Struct(fields) => Struct(
            fields.iter().map(|field| Field::new(field.name.clone(), stored_type(&field.dtype))).collect(),
        ),
        other => other.clone(),
    }
}

/// The same instants, with UTC for every zone.
pub(crate) fn in_utc(dtype: &DataType) -> DataType {
    dtype.clone().map_leaves(&mut |leaf| match leaf {
        DataType::Datetime(unit, Some(_)) => DataType::Datetime(unit, Some(TimeZone::UTC)),
        other => other,
    })
}

/// Microseconds for nanoseconds, and a decimal for 128 bits. These do not hold every value.
pub(crate) fn nearest_in_iceberg(dtype: &DataType) -> DataType {
    dtype.clone().map_leaves(&mut |leaf| match leaf {
        DataType::Int128 | DataType::UInt128 => DataType::Decimal(38, 0),
        DataType::Datetime(TimeUnit::Nanoseconds, zone) => DataType::Datetime(TimeUnit::Microseconds, zone),
        other => other,
    })
}

/// A schema on one line, for messages.
pub(crate) struct Listed<'a>(pub &'a Schema);

impl fmt::Display for Listed<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let columns: Vec<String> =
            self.0.iter().map(|(name, dtype)| format!("{name}: {}", type_name(dtype))).collect();
        f.write_str(&columns.join(", "))
    }
}

/// Polars' short name for a type, with a struct's fields spelt out.
pub(crate) fn type_name(dtype: &DataType) -> String {
    match dtype {
        DataType::Struct(fields) => format!("struct[{}]", Listed(&fields.iter().cloned().collect())),
        DataType::List(element) => format!("list[{}]", type_name(element)),
        other => other.to_string(),
    }
}

/// Fails with the near name if `schema` lacks one of `names`. `purpose` says where they were given.
pub(crate) fn require_columns(schema: &Schema, names: &[String], purpose: &str) -> Result<()> {
    if let Some(missing) = names.iter().find(|name| !schema.contains(name)) {
        let advice =
            lakeform_syntax::suggest::near_or_choices(missing, schema.iter_names().map(|name| name.as_str()));
        bail!(Schema, "`{purpose}` names `{missing}`, which is not a column{advice}");
    }
    Ok(())
}

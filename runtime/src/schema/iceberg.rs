//! A table's columns in Iceberg's terms.

use std::sync::Arc;

use iceberg::spec::{ListType, NestedField, NestedFieldRef, PrimitiveType, Schema, StructType, Type};
use polars::prelude::{DataType, TimeUnit};

use super::{Column, TableSchema, stored_type};
use crate::error::{About, Error, Result, bail};

impl TableSchema {
    /// Fails with every column that Iceberg's version 2 cannot hold.
    pub fn to_iceberg(&self) -> Result<Schema> {
        let (mut fields, mut refused) = (Vec::new(), Vec::new());
        for column in &self.columns {
            match column.to_iceberg().about(format_args!("column `{}`", column.name)) {
                Ok(field) => fields.push(field),
                Err(refusal) => refused.push(refusal.to_string()),
            }
        }
        if !refused.is_empty() {
            bail!(Unsupported, "{}", refused.join("\n"));
        }
        Schema::builder().with_fields(fields).build().map_err(Error::other)
    }
}

impl Column {
    fn to_iceberg(&self) -> Result<NestedFieldRef> {
        let mut nested = self.ty.nested().iter().map(Self::to_iceberg).collect::<Result<Vec<_>>>()?;
        let ty = match stored_type(&self.ty.to_polars()?) {
            DataType::List(_) if nested.len() == 1 => Type::List(ListType::new(nested.remove(0))),
            DataType::Struct(_) => Type::Struct(StructType::new(nested)),
            other => Type::Primitive(primitive(&other)?),
        };
        Ok(Arc::new(NestedField::optional(i32::try_from(self.id.0).map_err(Error::other)?, &self.name, ty)))
    }
}

fn primitive(stored: &DataType) -> Result<PrimitiveType> {
    Ok(match stored {
        DataType::Boolean => PrimitiveType::Boolean,
        DataType::Int8 | DataType::Int16 | DataType::Int32 => PrimitiveType::Int,
        DataType::Int64 => PrimitiveType::Long,
        DataType::Float32 => PrimitiveType::Float,
        DataType::Float64 => PrimitiveType::Double,
        &DataType::Decimal(precision, scale) => {
            PrimitiveType::Decimal { precision: precision as u32, scale: scale as u32 }
        }
        DataType::String => PrimitiveType::String,
        DataType::Binary => PrimitiveType::Binary,
        DataType::Date => PrimitiveType::Date,
        DataType::Datetime(TimeUnit::Microseconds, None) => PrimitiveType::Timestamp,
        DataType::Datetime(TimeUnit::Microseconds, Some(_)) => PrimitiveType::Timestamptz,
        other => {
            let instead = match other {
                DataType::Datetime(..) => "microseconds",
                DataType::Time => "text",
                DataType::Int128 | DataType::UInt128 => "a decimal",
                _ => "another type",
            };
            bail!(
                Unsupported,
                "Iceberg cannot hold {other}; cast it to {instead} in the transform that writes it"
            )
        }
    })
}

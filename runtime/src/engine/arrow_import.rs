//! Takes columns from the `arrow` crates through the Arrow C data interface, which shares their buffers.
#![allow(unsafe_code)]

use std::mem::transmute;

use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema};
use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::Field;
use polars::prelude::{ArrowField, Column, DataFrame, IntoColumn, Series};
use polars_arrow::ffi::{self, ArrowArray, ArrowSchema};

use super::arrow_types::held_field;
use crate::error::{About, Result, bail};

pub(crate) fn from_record_batch(batch: &RecordBatch) -> Result<DataFrame> {
    super::guarded(|| {
        let columns = batch.schema_ref().fields().iter().zip(batch.columns());
        let columns = columns
            .map(|(field, array)| import(field, array).about(format_args!("column `{}`", field.name())));
        Ok(DataFrame::new(batch.num_rows(), columns.collect::<Result<_>>()?)?)
    })
}

#[cfg(any(feature = "adbc", feature = "delta", feature = "iceberg"))]
pub(crate) fn from_arrow_schema(schema: &arrow_schema::Schema) -> Result<polars::prelude::Schema> {
    let none = from_record_batch(&RecordBatch::new_empty(std::sync::Arc::new(schema.clone())))?;
    Ok(polars::prelude::Schema::clone(none.schema()))
}

fn import(field: &Field, array: &ArrayRef) -> Result<Column> {
    let held = import_field(field)?;
    let exported = FFI_ArrowArray::new(&array.to_data());
    // SAFETY: as in `import_field`. A `RecordBatch` guarantees that each array has its field's type,
    // and `held_field` keeps that type's layout.
    let values = unsafe {
        ffi::import_array_from_c(transmute::<FFI_ArrowArray, ArrowArray>(exported), held.dtype.clone())?
    };
    let values = Series::try_from((&held, values))?;
    if values.null_count() > array.logical_null_count() || has_time_outside_day(array) {
        bail!(
            InvalidData,
            "it has a value outside the range of {}, such as 24:00 in a time; mend it",
            values.dtype()
        );
    }
    Ok(values.into_column())
}

/// Polars makes a null of it, which no count shows inside a list or a struct.
fn has_time_outside_day(array: &ArrayRef) -> bool {
    use arrow_array::cast::AsArray;
    use arrow_array::types::Time64MicrosecondType;
    match array.as_primitive_opt::<Time64MicrosecondType>() {
        Some(times) => times.iter().flatten().any(|time| !(0..86_400_000_000).contains(&time)),
        None => array
            .to_data()
            .child_data()
            .iter()
            .any(|child| has_time_outside_day(&arrow_array::make_array(child.clone()))),
    }
}

pub(super) fn import_field(field: &Field) -> Result<ArrowField> {
    // The name stays out of the interface, where a NUL would end it.
    let schema = FFI_ArrowSchema::try_from(field.clone().with_name(""))?;
    // SAFETY: both types are the same `#[repr(C)]` struct of the interface, and moving one moves the duty
    // to release it.
    let imported = unsafe { ffi::import_field_from_c(&transmute::<FFI_ArrowSchema, ArrowSchema>(schema))? };
    held_field(&ArrowField { name: field.name().into(), ..imported })
}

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

fn import(field: &Field, array: &ArrayRef) -> Result<Column> {
    let held = import_field(field)?;
    let exported = FFI_ArrowArray::new(&array.to_data());
    // SAFETY: as in `import_field`. A `RecordBatch` guarantees that each array has its field's type,
    // and `held_field` keeps that type's layout.
    let values = unsafe {
        ffi::import_array_from_c(transmute::<FFI_ArrowArray, ArrowArray>(exported), held.dtype.clone())?
    };
    let values = Series::try_from((&held, values))?;
    if values.null_count() > array.logical_null_count() {
        bail!(
            InvalidData,
            "it has a value outside the range of {}, such as 24:00 in a time; mend it",
            values.dtype()
        );
    }
    Ok(values.into_column())
}

pub(super) fn import_field(field: &Field) -> Result<ArrowField> {
    // The name stays out of the interface, where a NUL would end it.
    let schema = FFI_ArrowSchema::try_from(field.clone().with_name(""))?;
    // SAFETY: both types are the same `#[repr(C)]` struct of the interface, and moving one moves the duty
    // to release it.
    let imported = unsafe { ffi::import_field_from_c(&transmute::<FFI_ArrowSchema, ArrowSchema>(schema))? };
    held_field(&ArrowField { name: field.name().into(), ..imported })
}

//! Hands Polars' columns to the `arrow` crate through the Arrow C data interface, which shares their buffers.
#![allow(unsafe_code)]

use std::mem::transmute;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions, make_array};
use arrow::datatypes::{Field, Schema};
use arrow::ffi::{FFI_ArrowArray, FFI_ArrowSchema, from_ffi};
use arrow::ipc::reader::StreamReader;
use polars::prelude::{Column, CompatLevel, DataFrame, DataType, IpcStreamWriter, SerWriter, Series};
use polars_arrow::ffi::{self, ArrowArray, ArrowSchema};

use crate::error::{About, Result};

pub(crate) fn to_record_batch(frame: &DataFrame) -> Result<RecordBatch> {
    super::guarded(|| {
        let export = |column: &Column| export(column).about(format_args!("column `{}`", column.name()));
        let (fields, arrays): (Vec<Field>, _) = frame.columns().iter().map(export).collect::<Result<_>>()?;
        let options = RecordBatchOptions::new().with_row_count(Some(frame.height()));
        Ok(RecordBatch::try_new_with_options(Arc::new(Schema::new(fields)), arrays, &options)?)
    })
}

fn export(column: &Column) -> Result<(Field, ArrayRef)> {
    // The oldest level avoids view types, which many Arrow consumers cannot read.
    let level = CompatLevel::oldest();
    let values = column.as_materialized_series().rechunk();
    if has_null_type(values.dtype()) {
        return export_by_copy(values);
    }
    // The name stays out of the interface, where a NUL would end it.
    let schema = ffi::export_field_to_c(&values.dtype().to_arrow_field("".into(), level));
    let array = ffi::export_array_to_c(values.to_arrow(0, level));
    // SAFETY: each pair of types is the same `#[repr(C)]` struct of the interface, and moving one
    // moves the duty to release it. The schema was made for this array's type.
    let (field, data) = unsafe {
        let schema = transmute::<ArrowSchema, FFI_ArrowSchema>(schema);
        (Field::try_from(&schema)?, from_ffi(transmute::<ArrowArray, FFI_ArrowArray>(array), &schema)?)
    };
    Ok((field.with_name(column.name().as_str()).with_nullable(true), make_array(data)))
}

fn has_null_type(dtype: &DataType) -> bool {
    match dtype {
        DataType::Struct(fields) => fields.iter().any(|field| has_null_type(field.dtype())),
        other => other.is_null() || other.inner_dtype().is_some_and(has_null_type),
    }
}

/// Polars gives the null type a buffer that `arrow` refuses, so such a column goes through IPC.
fn export_by_copy(values: Series) -> Result<(Field, ArrayRef)> {
    let mut bytes = Vec::new();
    IpcStreamWriter::new(&mut bytes)
        .with_compat_level(CompatLevel::oldest())
        .finish(&mut values.into_frame())?;
    let mut reader = StreamReader::try_new(bytes.as_slice(), None)?;
    let batch = reader.next().transpose()?.unwrap_or_else(|| RecordBatch::new_empty(reader.schema()));
    Ok((batch.schema().field(0).clone(), batch.column(0).clone()))
}

//! Writes types and values out in full. Polars' own `Hash` and `Debug` both leave parts of them out.

use std::fmt::Debug;
use std::hash::Hasher;

use polars::prelude::{AnyValue, DataType, Schema, Series};

use super::Opacity;

pub(super) type Identity = blake3::Hash;

/// Bytes that are equal only for equal things: each piece of varying length comes after that length.
#[derive(Default)]
pub(super) struct Description(blake3::Hasher);

/// For the options whose `Hash` is complete.
impl Hasher for Description {
    fn write(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    fn finish(&self) -> u64 {
        self.identity().as_bytes().first_chunk().map_or(0, |start| u64::from_le_bytes(*start))
    }
}

impl Description {
    pub fn identity(&self) -> Identity {
        self.0.finalize()
    }

    pub fn text(&mut self, text: &str) {
        self.write_usize(text.len());
        self.write(text.as_bytes());
    }

    pub fn debug(&mut self, value: impl Debug) {
        self.text(&format!("{value:?}"));
    }

    pub fn part(&mut self, identity: Identity) {
        self.write(identity.as_bytes());
    }

    pub fn schema(&mut self, schema: &Schema) {
        self.write_usize(schema.len());
        for (name, dtype) in schema.iter() {
            self.text(name);
            self.dtype(dtype);
        }
    }

    pub fn dtype(&mut self, dtype: &DataType) {
        self.debug(dtype);
        match dtype.leaf_dtype() {
            DataType::Enum(values, _) => self.debug(Vec::from_iter(values.categories().values_iter())),
            DataType::Struct(fields) => self.schema(&fields.iter().cloned().collect()),
            _ => {}
        }
    }

    /// Each value, nested ones included, takes one from `allowance`.
    pub fn series(&mut self, values: &Series, allowance: &mut usize) -> Result<(), Opacity> {
        if values.len() > *allowance {
            return Err(Opacity::LargeConstant);
        }
        self.write_usize(values.len());
        (0..values.len())
            .try_for_each(|at| self.value(values.get(at).map_err(|_| Opacity::Unknown)?, allowance))
    }

    pub fn value(&mut self, value: AnyValue, allowance: &mut usize) -> Result<(), Opacity> {
        *allowance = allowance.checked_sub(1).ok_or(Opacity::LargeConstant)?;
        self.write_u8(value.is_null().into());
        // A category's number means something else in another process.
        if let Some(text) = value.get_str() {
            self.text(text);
            return Ok(());
        }
        match value.into_static() {
            AnyValue::Float32(number) => self.write_u32(number.to_bits()),
            AnyValue::Float64(number) => self.write_u64(number.to_bits()),
            AnyValue::List(elements) | AnyValue::Array(elements, _) => self.series(&elements, allowance)?,
            AnyValue::StructOwned(fields) => {
                fields.0.into_iter().try_for_each(|field| self.value(field, allowance))?
            }
            plain => self.debug(plain),
        }
        Ok(())
    }
}

//! One column of a row group, as compressed pages. They use only the encodings that every reader has.

use std::borrow::Cow;

use polars::prelude::*;
use polars_parquet::parquet::CowBuffer;
use polars_parquet::parquet::encoding::hybrid_rle::{self, Encoder};
use polars_parquet::parquet::page::{DataPage, DataPageHeader, DataPageHeaderV1, DictPage};
use polars_parquet::parquet::schema::Repetition;
use polars_parquet::parquet::schema::types::PrimitiveType;
use polars_parquet::write::{
    self, CompressedPage, Descriptor, Encoding, Page, ParquetType, Version, WriteOptions,
};

use super::dictionary::Dictionary;
use crate::engine::bounds;

/// Keys are bit-packed in runs of this many, since some readers hold a whole run.
const KEYS_PER_RUN: usize = 8192;

/// The pages of each of the column's leaves.
pub(super) fn encode(
    column: &Column,
    field: &ArrowField,
    ty: &ParquetType,
    mut options: WriteOptions,
) -> PolarsResult<Vec<Vec<CompressedPage>>> {
    let values = column.as_materialized_series().rechunk();
    let compress = |page| Ok(write::compress(page, Vec::new(), options.compression)?);
    if let (ParquetType::PrimitiveType(ty), Some(dictionary)) = (ty, Dictionary::of(&values)?) {
        let entries = as_array(&values.take_slice(&dictionary.firsts)?.rechunk(), field)?;
        let pages = keyed(&values, &*entries, &dictionary.keys, ty, options)?;
        return Ok(vec![pages.into_iter().map(compress).collect::<PolarsResult<_>>()?]);
    }
    if bounds::values_need_one_page(&values)? {
        options.data_page_size = bounds::ONE_PAGE;
    }
    let plain = vec![Encoding::Plain; write::to_parquet_leaves(ty.clone()).len()];
    let leaves = write::array_to_columns(as_array(&values, field)?, ty.clone(), options, &plain)?;
    leaves.into_iter().map(|pages| pages.map(|page| compress(page?)).collect()).collect()
}

fn as_array(values: &Series, field: &ArrowField) -> PolarsResult<ArrayRef> {
    match values.dtype() {
        // Their views give the same pages as the field's type, with no copy.
        DataType::String | DataType::Binary => Ok(values.to_arrow(0, CompatLevel::newest())),
        _ => values.to_arrow_with_field(0, Cow::Borrowed(field), true),
    }
}

/// A dictionary page, and a page of keys into it.
fn keyed(
    values: &Series,
    entries: &dyn polars_arrow::array::Array,
    keys: &[u32],
    ty: &PrimitiveType,
    options: WriteOptions,
) -> PolarsResult<[Page; 2]> {
    // A plain page with no levels has the bytes of a dictionary page, and the column's bounds.
    let mut required = ty.clone();
    required.field_info.repetition = Repetition::Required;
    let Page::Data(mut plain) = write::array_to_page_simple(entries, required, options, Encoding::Plain)?
    else {
        polars_bail!(ComputeError: "a plain page came as a dictionary");
    };
    let mut statistics = plain.statistics().transpose()?.map(|page| page.serialize());
    statistics.iter_mut().for_each(|page| page.null_count = Some(values.null_count() as i64));
    let dictionary =
        DictPage::new(CowBuffer::Owned(std::mem::take(plain.buffer_mut())), entries.len(), false);

    let (mut bytes, is_optional) = (Vec::new(), ty.field_info.repetition == Repetition::Optional);
    let validity = values.rechunk_validity().filter(|valid| valid.unset_bits() > 0);
    write::write_def_levels(&mut bytes, is_optional, validity.as_ref(), values.len(), Version::V1)?;
    write_keys(&mut bytes, keys, (entries.len() - 1).max(1).ilog2() + 1)?;
    let header = DataPageHeader::V1(DataPageHeaderV1 {
        num_values: values.len() as i32,
        encoding: Encoding::RleDictionary.into(),
        definition_level_encoding: Encoding::Rle.into(),
        repetition_level_encoding: Encoding::Rle.into(),
        statistics,
    });
    let descriptor =
        Descriptor { primitive_type: ty.clone(), max_def_level: is_optional.into(), max_rep_level: 0 };
    Ok([
        Page::Dict(dictionary),
        Page::Data(DataPage::new(header, CowBuffer::Owned(bytes), descriptor, values.len())),
    ])
}

fn write_keys(bytes: &mut Vec<u8>, keys: &[u32], bits: u32) -> std::io::Result<()> {
    bytes.push(bits as u8);
    let changes = keys.iter().zip(&keys[1..]).filter(|(key, next)| key != next).count();
    // Looking for repeats costs more than packing, so it is done only where they are long.
    if changes < keys.len() / 16 {
        return hybrid_rle::encode(bytes, keys.iter().copied(), bits);
    }
    bytes.reserve(keys.len() * bits as usize / 8 + 256);
    keys.chunks(KEYS_PER_RUN)
        .try_for_each(|run| u32::bitpacked_encode(bytes, run.iter().copied(), bits as usize))
}

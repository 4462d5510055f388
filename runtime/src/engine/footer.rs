//! The footer of a Parquet file.

use std::fs::File;
use std::io::{BufWriter, Read, Seek, SeekFrom, Write};
use std::path::Path;

use parquet::errors::ParquetError;
use parquet::file::FOOTER_SIZE;
use parquet::file::metadata::{
    ColumnChunkMetaData, FooterTail, PageIndexPolicy, ParquetMetaData, ParquetMetaDataReader,
    ParquetMetaDataWriter, RowGroupMetaData,
};
use parquet::file::page_index::column_index::ColumnIndexMetaData;

use crate::error::{About, Error, Result};

/// Moves to the start of the footer, and returns that place and the footer's length.
fn seek_footer(file: &mut (impl Read + Seek + ?Sized)) -> Result<(u64, u64)> {
    let mut tail = [0; FOOTER_SIZE];
    let end = file.seek(SeekFrom::End(-(FOOTER_SIZE as i64)))?;
    file.read_exact(&mut tail)?;
    let length = FooterTail::try_new(&tail).map_err(Error::other)?.metadata_length() as u64;
    Ok((file.seek(SeekFrom::Start(end.saturating_sub(length)))?, length))
}

pub(crate) fn read_footer(file: &mut (impl Read + Seek + ?Sized)) -> Result<ParquetMetaData> {
    let ((_, length), mut bytes) = (seek_footer(file)?, Vec::new());
    file.take(length).read_to_end(&mut bytes)?;
    ParquetMetaDataReader::decode_metadata(&bytes).map_err(Error::other)
}

pub(super) fn footer(path: &Path) -> Result<ParquetMetaData> {
    read_footer(&mut File::open(path).at(path)?).at(path)
}

/// Over the row groups, since some writers leave the file's own total at 0.
pub(super) fn rows_in(footer: &ParquetMetaData) -> i64 {
    footer.row_groups().iter().map(RowGroupMetaData::num_rows).fold(0, i64::saturating_add)
}

pub(crate) fn footer_rows(path: &Path) -> Result<u64> {
    u64::try_from(rows_in(&footer(path)?)).map_err(Error::other).at(path)
}

/// The value that a whole Parquet file's footer has for `key`.
pub(crate) fn footer_note(path: &Path, key: &str) -> Option<String> {
    footer(path)
        .ok()?
        .file_metadata()
        .key_value_metadata()?
        .iter()
        .find(|note| note.key == key)?
        .value
        .clone()
}

/// What a file's index of pages is worth. A reader skips pages by it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ColumnIndex {
    Absent,
    Sound,
    /// It may call a page all null that is not. Polars does so to each page without bounds, as for a NaN.
    Suspect,
}

pub(crate) fn judge_column_index(file: &mut (impl Read + Seek + ?Sized)) -> Result<ColumnIndex> {
    let footer = read_footer(file)?;
    let chunks = footer.row_groups().iter().flat_map(RowGroupMetaData::columns);
    let Some(start) = chunks.filter_map(ColumnChunkMetaData::column_index_offset).min() else {
        return Ok(ColumnIndex::Absent);
    };
    let (start, mut tail) = (file.seek(SeekFrom::Start(start.unsigned_abs()))?, Vec::new());
    let size = start + file.read_to_end(&mut tail)? as u64;
    let mut reader =
        ParquetMetaDataReader::new_with_metadata(footer).with_column_index_policy(PageIndexPolicy::Optional);
    let Ok(footer) =
        reader.read_page_indexes_sized(&bytes::Bytes::from(tail), size).and_then(|()| reader.finish())
    else {
        return Ok(ColumnIndex::Suspect);
    };
    let is_suspect = |(chunk, index): (&ColumnChunkMetaData, &ColumnIndexMetaData)| {
        let nulls = chunk.statistics().and_then(|statistics| statistics.null_count_opt());
        !matches!(index, ColumnIndexMetaData::NONE)
            && nulls != Some(chunk.num_values().unsigned_abs())
            && (0..index.num_pages() as usize).any(|page| index.is_null_page(page))
    };
    let mut groups = footer.row_groups().iter().zip(footer.column_index().into_iter().flatten());
    let has_suspect = groups.any(|(group, indexes)| group.columns().iter().zip(indexes).any(is_suspect));
    Ok(if has_suspect { ColumnIndex::Suspect } else { ColumnIndex::Sound })
}

/// Polars' sink cannot write bounds without the index, so its footer is written again.
pub(super) fn drop_false_column_index(path: &Path) -> Result<()> {
    let mut file = File::options().read(true).write(true).open(path).at(path)?;
    if judge_column_index(&mut file).at(path)? != ColumnIndex::Suspect {
        return Ok(());
    }
    let footer = without_column_index(read_footer(&mut file)?).map_err(Error::other).at(path)?;
    let (start, _) = seek_footer(&mut file)?;
    file.set_len(start).at(path)?;
    let mut out = BufWriter::new(file);
    ParquetMetaDataWriter::new(&mut out, &footer).finish().map_err(Error::other).at(path)?;
    out.flush().at(path)
}

fn without_column_index(footer: ParquetMetaData) -> Result<ParquetMetaData, ParquetError> {
    let mut footer = footer.into_builder();
    let mut groups = footer.take_row_groups();
    for chunk in groups.iter_mut().flat_map(RowGroupMetaData::columns_mut) {
        *chunk = chunk
            .clone()
            .into_builder()
            .set_column_index_offset(None)
            .set_column_index_length(None)
            .build()?;
    }
    Ok(footer.set_row_groups(groups).build())
}

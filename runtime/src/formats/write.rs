//! Rows to a file or a stream.

use std::io::Write;
use std::path::Path;

use polars::prelude::*;

use super::Format;
use crate::engine::{self, Stream};
use crate::error::{About, Result, bail};
use crate::{disk, schema};

/// Writes the format that the extension names, whole or not at all, and returns the row count.
pub(crate) fn write_file(rows: LazyFrame, path: &Path) -> Result<u64> {
    let (_, format) = Format::split(path)?;
    disk::write_whole(path, |partial| {
        let Format::Delimited { separator, is_gzipped } = format else {
            engine::run_sinks(vec![engine::sink_file(
                rows,
                partial,
                FileWriteFormat::Parquet(Arc::default()),
            )?])?;
            return engine::footer_rows(partial);
        };
        let mut file = std::fs::File::create(partial).at(path)?;
        if !is_gzipped {
            return write_csv(rows, separator, &mut file);
        }
        let mut encoder = flate2::write::GzEncoder::new(file, flate2::Compression::default());
        let count = write_csv(rows, separator, &mut encoder)?;
        encoder.finish().at(path)?;
        Ok(count)
    })
}

pub(crate) fn write_csv(rows: LazyFrame, separator: u8, out: &mut dyn Write) -> Result<u64> {
    let schema = engine::schema_of(&rows)?;
    let has_no_text_form =
        |dtype: &DataType| dtype.is_nested() || matches!(dtype, DataType::Binary | DataType::Duration(_));
    if let Some((name, dtype)) = schema.iter().find(|(_, dtype)| has_no_text_form(dtype)) {
        bail!(
            Unsupported,
            "CSV cannot hold the column `{name}`, which is {}; use Parquet",
            schema::type_name(dtype)
        );
    }
    let encode = |mut batch: DataFrame, is_header: bool| {
        let mut bytes = Vec::new();
        engine::guarded(|| {
            Ok(CsvWriter::new(&mut bytes)
                .with_separator(separator)
                .include_header(is_header)
                .finish(&mut batch)?)
        })?;
        Result::<_>::Ok(bytes)
    };
    out.write_all(&encode(DataFrame::empty_with_schema(&schema), true)?)?;
    let mut count = 0;
    for batch in Stream::start(rows)? {
        let batch = batch?;
        count += batch.height() as u64;
        out.write_all(&encode(batch, false)?)?;
    }
    Ok(count)
}

/// One array of objects, with a row on each line.
pub(crate) fn write_json(rows: LazyFrame, out: &mut dyn Write) -> Result<u64> {
    let schema = engine::schema_of(&rows)?;
    let hides_bytes = |dtype: &DataType| {
        dtype.is_nested()
            && dtype.clone().map_leaves(&mut |leaf| if leaf.is_binary() { DataType::Null } else { leaf })
                != *dtype
    };
    if let Some((name, _)) = schema.iter().find(|(_, dtype)| hides_bytes(dtype)) {
        bail!(
            Unsupported,
            "JSON cannot hold the bytes nested in the column `{name}`; leave it out, or use Parquet"
        );
    }
    // JSON has no bytes.
    let binary = schema.iter().filter(|(_, dtype)| dtype.is_binary());
    let rows = rows
        .with_columns(binary.map(|(name, _)| engine::column(name).binary().hex_encode()).collect::<Vec<_>>());
    let mut count = 0;
    for batch in Stream::start(rows)? {
        let (mut batch, mut lines) = (batch?, Vec::new());
        engine::guarded(|| {
            Ok(JsonWriter::new(&mut lines).with_json_format(JsonFormat::JsonLines).finish(&mut batch)?)
        })?;
        for line in lines.split(|&byte| byte == b'\n').filter(|line| !line.is_empty()) {
            out.write_all(if count == 0 { b"[\n" } else { b",\n" })?;
            count += 1;
            out.write_all(line)?;
        }
    }
    out.write_all(if count == 0 { b"[]\n" } else { b"\n]\n" })?;
    Ok(count)
}

//! Rows to a file or a stream.

use std::io::Write;
use std::path::Path;

use polars::prelude::*;

use super::formulas::{self, Formulas};
use super::{Compression, FileName, Format, excel};
use crate::engine::{self, Stream};
use crate::error::{About, Result, bail};
use crate::{disk, schema};

/// Writes the format that the extension names, whole or not at all, and returns the row count.
pub(crate) fn write_file(
    rows: LazyFrame,
    path: &Path,
    formulas: Formulas,
    warn: &dyn Fn(String),
) -> Result<u64> {
    let FileName { format, compression, .. } = FileName::parse(path)?;
    let rows = match (formulas, format) {
        (Formulas::Keep, _) => rows,
        (Formulas::Escape, Format::Csv | Format::Tsv) => formulas::escaped(rows)?,
        (Formulas::Escape, _) => bail!(InvalidArgument, "`--escape-formulas` is for CSV and TSV"),
    };
    match (format, compression) {
        (Format::Csv | Format::Tsv, _) => {
            let (separator, mut warning) = (if format == Format::Csv { b',' } else { b'\t' }, None);
            let look = |batch: &DataFrame| {
                if warning.is_none() {
                    warning = formulas::warning(batch)?;
                }
                Ok(())
            };
            let count = write_text(path, compression, |out| write_delimited(rows, separator, out, look))?;
            warning.into_iter().for_each(warn);
            Ok(count)
        }
        (Format::Json, _) => write_text(path, compression, |out| write_json(rows, out)),
        (Format::JsonLines, _) => write_text(path, compression, |out| {
            each_json_row(rows, |_, row| Ok(out.write_all(&[row, b"\n"].concat())?))
        }),
        (Format::Parquet | Format::Arrow | Format::Excel, Some(_)) => {
            bail!(InvalidArgument, "only text is written with .gz or .zst; leave that out")
        }
        (Format::Excel, None) => {
            if !path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("xlsx")) {
                bail!(InvalidArgument, "a workbook is written only as .xlsx; change the extension");
            }
            require_text_forms(&*engine::schema_of(&rows)?, "a workbook")?;
            disk::write_whole(path, |partial| excel::write_workbook(rows, partial))
        }
        (Format::Parquet, None) => {
            disk::write_whole(path, |partial| engine::write_parquet(rows, partial, Default::default()))
        }
        (Format::Arrow, None) => disk::write_whole(path, |partial| {
            engine::write_ipc(rows, partial)?;
            engine::count(engine::scan_ipc(partial)?)
        }),
    }
}

fn write_text(
    path: &Path,
    compression: Option<Compression>,
    write: impl FnOnce(&mut dyn Write) -> Result<u64>,
) -> Result<u64> {
    disk::write_whole(path, |partial| {
        let mut file = std::io::BufWriter::new(std::fs::File::create(partial).at(path)?);
        let count = match compression {
            None => write(&mut file)?,
            Some(Compression::Gzip) => {
                let mut encoder = flate2::write::GzEncoder::new(&mut file, flate2::Compression::default());
                write(&mut encoder).and_then(|count| encoder.finish().map(|_| count).at(path))?
            }
            Some(Compression::Zstd) => {
                let mut encoder = zstd::Encoder::new(&mut file, zstd::DEFAULT_COMPRESSION_LEVEL)?;
                write(&mut encoder).and_then(|count| encoder.finish().map(|_| count).at(path))?
            }
        };
        file.flush().at(path)?;
        Ok(count)
    })
}

fn require_text_forms(schema: &Schema, format: &str) -> Result<()> {
    let has_no_text_form =
        |dtype: &DataType| dtype.is_nested() || matches!(dtype, DataType::Binary | DataType::Duration(_));
    if let Some((name, dtype)) = schema.iter().find(|(_, dtype)| has_no_text_form(dtype)) {
        bail!(
            Unsupported,
            "{format} cannot hold the column `{name}`, which is {}; use Parquet",
            schema::type_name(dtype)
        );
    }
    Ok(())
}

pub(crate) fn write_csv(rows: LazyFrame, separator: u8, out: &mut dyn Write) -> Result<u64> {
    write_delimited(rows, separator, out, |_| Ok(()))
}

/// `look` is shown each batch before it is written.
fn write_delimited(
    rows: LazyFrame,
    separator: u8,
    out: &mut dyn Write,
    mut look: impl FnMut(&DataFrame) -> Result<()>,
) -> Result<u64> {
    let schema = engine::schema_of(&rows)?;
    require_text_forms(&schema, "CSV")?;
    let mut encode = |mut batch: DataFrame, is_header: bool| {
        look(&batch)?;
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
    let count = each_json_row(rows, |at, row| {
        Ok(out.write_all(&[if at == 0 { b"[\n" } else { b",\n" }, row].concat())?)
    })?;
    out.write_all(if count == 0 { b"[]\n" } else { b"\n]\n" })?;
    Ok(count)
}

/// Hands over each row with its place, and returns their number.
fn each_json_row(rows: LazyFrame, mut take: impl FnMut(u64, &[u8]) -> Result<()>) -> Result<u64> {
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
            take(count, line)?;
            count += 1;
        }
    }
    Ok(count)
}

/// A small frame as a list of objects.
pub(crate) fn serialize_rows<S: serde::Serializer>(
    rows: &DataFrame,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serde::Serialize::serialize(&rows_as_json(rows).map_err(serde::ser::Error::custom)?, serializer)
}

pub(crate) fn rows_as_json(rows: &DataFrame) -> Result<serde_json::Value> {
    let mut bytes = b"[]".to_vec();
    if rows.width() > 0 {
        bytes.clear();
        write_json(rows.clone().lazy(), &mut bytes)?;
    }
    serde_json::from_slice(&bytes).map_err(crate::error::Error::other)
}

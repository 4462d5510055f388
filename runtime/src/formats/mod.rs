//! Files in and out.

mod csv;
mod write;

use std::path::{Path, PathBuf};

use polars::prelude::{IntoLazy, LazyFrame, Schema};

pub(crate) use self::write::{write_csv, write_file, write_json};
use crate::engine;
use crate::error::{About, Result, bail};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Format {
    Parquet,
    Delimited { separator: u8, is_gzipped: bool },
}

const EXTENSIONS: [(&str, Format); 5] = [
    (".parquet", Format::Parquet),
    (".csv", Format::Delimited { separator: b',', is_gzipped: false }),
    (".csv.gz", Format::Delimited { separator: b',', is_gzipped: true }),
    (".tsv", Format::Delimited { separator: b'\t', is_gzipped: false }),
    (".tsv.gz", Format::Delimited { separator: b'\t', is_gzipped: true }),
];

impl Format {
    /// The file's name without its extension, and the format that the extension stands for.
    pub fn split(path: &Path) -> Result<(String, Self)> {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        match EXTENSIONS.iter().find(|(extension, _)| name.to_ascii_lowercase().ends_with(extension)) {
            Some((extension, format)) => Ok((name[..name.len() - extension.len()].to_owned(), *format)),
            None => bail!(
                InvalidArgument,
                "the format of {} is not known from its name; use one of {}",
                path.display(),
                EXTENSIONS.map(|(extension, _)| extension).join(", ")
            ),
        }
    }
}

/// The table that the rows are going into.
#[derive(Default)]
pub(crate) struct Destination {
    pub schema: Schema,
    /// Whether its rows stay, so that text must be read as its types.
    pub keeps_rows: bool,
}

type Frames = Box<dyn Iterator<Item = Result<LazyFrame>> + Send>;

/// The rows of `paths`, in order and in bounded memory. A column has one type across all of them.
pub(crate) fn read(paths: &[PathBuf], destination: &Destination, warn: &dyn Fn(String)) -> Result<Frames> {
    let mut files = Vec::new();
    for path in paths {
        if path.metadata().at(path)?.is_dir() {
            bail!(
                InvalidArgument,
                "{} is a folder; name the files in it, or pass `--files` to keep them as files",
                path.display()
            );
        }
        files.push((path.clone(), Format::split(path)?.1));
    }
    let text_files = files.iter().filter_map(|(path, format)| match *format {
        Format::Delimited { separator, .. } => Some((path.as_path(), separator)),
        Format::Parquet => None,
    });
    let types = csv::ColumnTypes::of(text_files, destination, warn)?;

    let open = move |path: &Path, format| -> Result<Frames> {
        Ok(match format {
            Format::Parquet => Box::new(std::iter::once(Ok(engine::scan_foreign_parquet(path)?.0))),
            Format::Delimited { separator, .. } => {
                Box::new(csv::Batches::open(path, separator, &types)?.map(|batch| batch.map(IntoLazy::lazy)))
            }
        })
    };
    Ok(Box::new(files.into_iter().flat_map(move |(path, format)| {
        let frames = open(&path, format).unwrap_or_else(|error| Box::new(std::iter::once(Err(error))));
        frames.map(move |frame| frame.at(&path))
    })))
}

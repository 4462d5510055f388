//! Delimited text, read twice: once to find each column's type from all its values, once to convert.
//!
//! The tokenizer is our own because the available ones pad short rows, or accept an unclosed quote,
//! or cannot tell `""` from an empty field. Each of those is a silent misread.

mod column;
mod infer;
mod records;
mod values;

use std::collections::HashMap;
use std::path::Path;

use polars::prelude::{DataFrame, DataType};

use self::column::ColumnBuilder;
use self::infer::Evidence;
use self::records::Records;
use super::Destination;
use crate::engine;
use crate::error::{About, Result, error};

const BATCH_ROWS: usize = 1 << 16;
const BATCH_BYTES: usize = 16 << 20;

pub(super) struct ColumnTypes(HashMap<String, DataType>);

impl ColumnTypes {
    pub fn of<'a>(
        files: impl Iterator<Item = (&'a Path, u8)>,
        destination: &Destination,
        warn: &dyn Fn(String),
    ) -> Result<Self> {
        let stored = |name: &str| destination.schema.get(name).filter(|dtype| !dtype.is_null());
        let mut evidence: HashMap<String, Evidence> = HashMap::new();
        let mut types = HashMap::new();
        for (path, separator) in files {
            let mut records = Records::open(path, separator).at(path)?;
            let mut unknown = Vec::new();
            for (at, name) in records.header().iter().enumerate() {
                match stored(name).filter(|_| destination.keeps_rows) {
                    Some(dtype) => _ = types.insert(name.clone(), dtype.clone()),
                    None => unknown.push((at, name.clone(), evidence.remove(name).unwrap_or_default())),
                }
            }
            while !unknown.is_empty()
                && let Some(record) = records.next().at(path)?
            {
                for (at, _, evidence) in &mut unknown {
                    evidence.see(record.field(*at).text);
                }
            }
            evidence.extend(unknown.into_iter().map(|(_, name, evidence)| (name, evidence)));
        }
        for (name, evidence) in evidence {
            // A column with no values keeps the type that it had.
            let dtype = match (evidence.verdict(), stored(&name)) {
                (found, Some(held)) if found.is_null() || evidence.is_only_missing_words() => held.clone(),
                (found, _) => found,
            };
            if evidence.is_only_missing_words() && stored(&name).is_none() {
                warn(format!(
                    "column `{name}` has only words such as `NA`, so it is text, and later numbers will be too; if they mean missing, import it together with a file that has values"
                ));
            }
            types.insert(name, dtype);
        }
        Ok(Self(types))
    }
}

/// A file's rows. There is always a first batch, so that a file with no rows still has its columns.
pub(super) struct Batches {
    records: Records,
    types: Vec<DataType>,
    is_done: bool,
}

impl Batches {
    pub fn open(path: &Path, separator: u8, types: &ColumnTypes) -> Result<Self> {
        let records = Records::open(path, separator)?;
        let type_of = |name| {
            types
                .0
                .get(name)
                .cloned()
                .ok_or_else(|| error!(InvalidData, "it changed while it was being read; import it again"))
        };
        Ok(Self {
            types: records.header().iter().map(type_of).collect::<Result<_>>()?,
            records,
            is_done: false,
        })
    }

    fn read(&mut self) -> Result<DataFrame> {
        let columns = self.records.header().iter().zip(&self.types);
        let mut columns: Vec<ColumnBuilder> =
            columns.map(|(name, dtype)| ColumnBuilder::new(name, dtype)).collect::<Result<_>>()?;
        let (mut rows, mut bytes) = (0, 0);
        while rows < BATCH_ROWS && bytes < BATCH_BYTES {
            let Some(record) = self.records.next()? else {
                self.is_done = true;
                break;
            };
            for (at, column) in columns.iter_mut().enumerate() {
                column
                    .push(record.field(at))
                    .map_err(|error| error.within(format_args!("line {}", record.line)))?;
            }
            // An empty field takes memory too.
            (rows, bytes) = (rows + 1, bytes + record.len() + 8 * columns.len());
        }
        engine::guarded(|| {
            Ok(DataFrame::new(rows, columns.into_iter().map(ColumnBuilder::finish).collect::<Result<_>>()?)?)
        })
    }
}

impl Iterator for Batches {
    type Item = Result<DataFrame>;

    fn next(&mut self) -> Option<Self::Item> {
        (!self.is_done).then(|| self.read().inspect_err(|_| self.is_done = true))
    }
}

//! A dataset as a list of files, which is how a process with no catalog is told what to read.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use polars::prelude::{LazyFrame, Schema};
use serde::{Deserialize, Serialize};

use super::{
    Contents, DatasetKind, Downloads, FileList, Folder, FolderContents, KeptFile, ModelCard, Nothing, Part,
    RowMask, scan_parts, total_rows,
};
use crate::disk::Digest;
use crate::error::Result;
use crate::handle::FilePath;
use crate::location::Location;
use crate::schema::TableSchema;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Described {
    Table { schema: TableSchema, parts: Parts },
    Files { files: BTreeMap<FilePath, KeptFile>, card: Option<ModelCard> },
    Nothing { like: Option<Box<Described>> },
}

/// On the wire, neighbours share their schema.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(from = "Vec<Run>", into = "Vec<Run>")]
pub(crate) struct Parts(pub Vec<Part>);

#[derive(Serialize, Deserialize)]
struct Run {
    schema: TableSchema,
    files: Vec<DescribedPart>,
}

#[derive(Serialize, Deserialize)]
struct DescribedPart {
    location: Location,
    digest: Option<Digest>,
    rows: u64,
    bytes: u64,
    mask: RowMask,
}

impl From<Parts> for Vec<Run> {
    fn from(Parts(parts): Parts) -> Self {
        let describe = |part: &Part| DescribedPart {
            location: part.location.clone(),
            digest: part.digest.clone(),
            rows: part.rows,
            bytes: part.bytes,
            mask: part.mask.clone(),
        };
        let run = |parts: &[Part]| Run {
            schema: TableSchema::clone(&parts[0].schema),
            files: parts.iter().map(describe).collect(),
        };
        parts.chunk_by(|a, b| a.schema == b.schema).map(run).collect()
    }
}

impl From<Vec<Run>> for Parts {
    fn from(runs: Vec<Run>) -> Self {
        let parts = |Run { schema, files }| {
            let schema = Arc::new(schema);
            files.into_iter().map(move |DescribedPart { location, digest, rows, bytes, mask }| Part {
                digest,
                mask,
                ..Part::whole(location, rows, bytes, schema.clone())
            })
        };
        Self(runs.into_iter().flat_map(parts).collect())
    }
}

impl Parts {
    pub fn rows(&self) -> u64 {
        total_rows(&self.0)
    }

    pub fn scan(&self, schema: &TableSchema) -> Result<LazyFrame> {
        self.0.iter().try_for_each(Part::require_intact)?;
        scan_parts(&self.0, schema)
    }

    /// The parts that hold these rows, and how many rows of the first come before them.
    pub fn holding(&self, rows: Range<u64>) -> (Self, u64) {
        let (mut start, mut skipped, mut held) = (0, None, Vec::new());
        for part in &self.0 {
            if start.max(rows.start) < (start + part.rows).min(rows.end) {
                skipped.get_or_insert(rows.start.saturating_sub(start));
                held.push(part.clone());
            }
            start += part.rows;
        }
        (Self(held), skipped.unwrap_or(0))
    }
}

impl Described {
    /// What is downloaded lies under `scratch`.
    pub fn open(self, scratch: &Path) -> Arc<dyn Contents> {
        match self {
            Self::Table { schema, parts } => Arc::new(DescribedTable { schema: Arc::new(schema), parts }),
            Self::Files { files, card } => {
                let files = FileList { files, downloads: Arc::new(Downloads::under(scratch)), _keeper: None };
                Arc::new(DescribedFiles { files: FolderContents(Arc::new(files)), card })
            }
            Self::Nothing { like } => Arc::new(Nothing { like: like.map(|like| like.open(scratch)) }),
        }
    }
}

struct DescribedTable {
    schema: Arc<TableSchema>,
    parts: Parts,
}

impl Contents for DescribedTable {
    fn kind(&self) -> DatasetKind {
        DatasetKind::Table
    }

    fn schema(&self) -> Result<Option<Schema>> {
        self.schema.logical().map(Some)
    }

    fn scan(&self, _: &[String]) -> Result<LazyFrame> {
        self.parts.scan(&self.schema)
    }

    fn count(&self) -> Result<u64> {
        Ok(self.parts.rows())
    }

    fn recorded_schema(&self) -> Option<Arc<TableSchema>> {
        Some(self.schema.clone())
    }
}

struct DescribedFiles {
    files: FolderContents,
    card: Option<ModelCard>,
}

impl Contents for DescribedFiles {
    fn kind(&self) -> DatasetKind {
        if self.card.is_some() { DatasetKind::Model } else { DatasetKind::Files }
    }

    fn schema(&self) -> Result<Option<Schema>> {
        self.files.schema()
    }

    fn scan(&self, wanted: &[String]) -> Result<LazyFrame> {
        self.files.scan(wanted)
    }

    fn count(&self) -> Result<u64> {
        self.files.count()
    }

    fn is_empty(&self) -> Result<bool> {
        self.files.is_empty()
    }

    fn folder(&self) -> Result<Arc<dyn Folder>> {
        self.files.folder()
    }

    fn model_card(&self) -> Option<ModelCard> {
        self.card.clone()
    }
}

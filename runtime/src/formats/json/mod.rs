//! JSON: an array of objects, or objects one after the other.

mod build;
mod objects;
mod shape;
mod value;

use encoding_rs::Encoding;
use polars::prelude::{DataFrame, IntoColumn, PlIndexMap};

use self::build::Fields;
use self::objects::{Object, Objects};
use self::shape::{Looking, Node, Shape};
use self::value::{RawValue, Value};
use super::cells::{ColumnPlan, Leaf, Target, Vocabulary};
use super::options::Settings;
use super::source::{Progress, SourceFile};
use super::{encoding, parallel};
use crate::engine;
use crate::error::{About, Result};

const BATCH_BYTES: usize = 2 << 20;

/// A file that has been read once.
pub(super) struct Surveyed {
    source: SourceFile,
    pub encoding: &'static Encoding,
    columns: PlIndexMap<String, (Shape, u64)>,
    pub rows: u64,
}

pub(super) fn survey(
    source: &SourceFile,
    settings: &Settings,
    progress: &Progress,
    warn: &dyn Fn(String),
) -> Result<Surveyed> {
    encoding::with_detected(source, settings.encoding, warn, |encoding| {
        let (mut objects, vocabulary) =
            (Objects::new(encoding::open(source, encoding, progress)?), Vocabulary::of(settings));
        let mut looking = Looking { vocabulary: &vocabulary, line: 0, objects: 0, fields: 0 };
        let (mut shape, mut rows) = (Shape::Unknown, 0);
        while let Some(object) = objects.next()? {
            (looking.line, rows) = (object.line, rows + 1);
            Value::of(RawValue(&object.text))
                .and_then(|row| shape.see(row, 0, &mut looking))
                .about(format_args!("line {}", object.line))?;
        }
        let columns = if let Shape::Struct(columns) = shape { columns } else { PlIndexMap::default() };
        Ok(Surveyed { source: source.clone(), encoding, columns, rows })
    })
}

impl Surveyed {
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.columns.keys().map(String::as_str)
    }

    /// `columns` has a name and a target for each of the keys.
    pub fn name(self, columns: Vec<(String, Target)>) -> (Nested, Vec<Leaf>) {
        let (mut leaves, names) = (Vec::new(), columns.iter().map(|(name, _)| name.clone()).collect());
        let nodes = self.columns.into_iter().zip(columns);
        let nodes = nodes
            .map(|((key, (shape, _)), (name, target))| (key, shape.into_node(name, target, &mut leaves)))
            .collect();
        (Nested { source: self.source, encoding: self.encoding, nodes, names }, leaves)
    }
}

pub(super) struct Nested {
    source: SourceFile,
    encoding: &'static Encoding,
    nodes: PlIndexMap<String, Node>,
    names: Vec<String>,
}

impl Nested {
    pub fn frames(
        self,
        plans: Vec<ColumnPlan>,
        progress: &Progress,
    ) -> Result<impl Iterator<Item = Result<DataFrame>> + Send + use<>> {
        let mut objects = Objects::new(encoding::open(&self.source, self.encoding, progress)?);
        // A key that an object lacks takes memory too.
        let row_bytes = 2 * plans.len();
        let mut batch = move || {
            let (mut batch, mut bytes) = (Vec::new(), 0);
            while bytes < BATCH_BYTES
                && let Some(object) = objects.next()?
            {
                bytes += object.text.len() + row_bytes;
                batch.push(object);
            }
            Ok(Some(batch).filter(|batch| !batch.is_empty()))
        };
        Ok(parallel::map(std::iter::from_fn(move || batch().transpose()), move |batch: Vec<Object>| {
            let mut fields = Fields::new(&self.nodes, &plans)?;
            for object in &batch {
                if let Value::Object(entries) = Value::of(RawValue(&object.text))? {
                    fields.push(&entries).about(format_args!("line {}", object.line))?;
                }
            }
            engine::guarded(|| {
                let columns = fields.finish()?.into_iter().zip(&self.names);
                Ok(DataFrame::new(
                    batch.len(),
                    columns.map(|(values, name)| values.with_name(name.into()).into_column()).collect(),
                )?)
            })
        }))
    }
}

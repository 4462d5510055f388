//! The datasets' columns, learnt without reading their rows.

use std::collections::BTreeSet;

use polars::prelude::Schema;

use super::{Client, SeedFile};
use crate::build::{Graph, Schemas};
use crate::error::{About, Result};
use crate::handle::Handle;
use crate::store::{Contents, DatasetKind};

impl Client {
    /// Of the datasets that the store has in the pipeline's projects. A file under `data/` that would
    /// be loaded first counts in its dataset's place, and so does a source that can be reached.
    pub(crate) fn schemas(
        &self,
        graph: &Graph,
        seeds: &[SeedFile],
        warn: &dyn Fn(String),
    ) -> Result<Schemas> {
        let mut handles = graph.datasets();
        let projects: BTreeSet<String> = handles.iter().map(|handle| handle.project().to_owned()).collect();
        let stored = self.store().datasets()?.into_iter().map(|dataset| dataset.handle);
        handles.extend(stored.filter(|handle| self.lake().is_ok() || projects.contains(handle.project())));
        let handles: Vec<Handle> = handles.into_iter().collect();
        let models: Vec<Handle> =
            graph.transforms().iter().flat_map(|transform| transform.models()).collect();

        let mut schemas = Schemas::new();
        for pin in self.store().pin(&handles, &models)?.into_iter().flatten() {
            if let Some(contents) = pin.contents {
                schemas.insert(pin.handle.clone(), columns(&*contents).in_dataset(&pin.handle)?);
            }
        }
        for seed in seeds {
            if self.seed_change(seed)?.is_some() {
                let held = schemas.get(&seed.handle).cloned().flatten().unwrap_or_default();
                schemas.insert(seed.handle.clone(), Some(self.seed_schema(seed, held)?));
            }
        }
        for source in self.sources.iter().filter(|_| self.lake().is_ok()) {
            let columns = match self.source_columns(source) {
                Err(error) if !error.is_independent_of_rows() => {
                    warn(format!("{error}\nIts columns are taken from the lake, or from lakeform.schema"));
                    None
                }
                columns => columns?,
            };
            schemas.extend(columns.map(|columns| (source.dataset.clone(), Some(columns))));
        }
        Ok(schemas)
    }
}

fn columns(contents: &dyn Contents) -> Result<Option<Schema>> {
    match contents.kind() {
        DatasetKind::Table => contents.schema(),
        // Only a folder of Parquet parts has any.
        DatasetKind::Files => Ok(contents.schema().unwrap_or_default()),
        DatasetKind::Model => Ok(None),
    }
}

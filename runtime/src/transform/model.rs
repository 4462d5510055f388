//! A model: a folder of artifacts, with its parameters and version.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::Parameters;
use super::{Finished, ModeChoice, RunState, WriteMode};
use crate::disk;
use crate::error::{About, Result, bail};
use crate::handle::{FilePath, Handle};
use crate::store::{
    Base, Change, DatasetKind, Depth, FilesChange, Folder, LocalFile, LocalFolder, ModelCard, ModelPlace,
    PinnedDataset, Update,
};

/// A model to load, or in `#[train]` the one to save.
#[derive(Clone)]
pub struct TransformModel {
    handle: Handle,
    path: PathBuf,
    version: Option<String>,
    card: ModelCard,
    /// Keeps the folder.
    run: Arc<RunState>,
}

impl TransformModel {
    /// An empty folder for training to fill.
    pub(crate) fn to_train(
        handle: Handle,
        parameters: Map<String, Value>,
        run: &Arc<RunState>,
    ) -> Result<Self> {
        let path = run.scratch().join(disk::unique_name());
        fs::create_dir(&path).at(&path)?;
        Ok(Self {
            handle,
            path,
            version: None,
            card: ModelCard { parameters, metrics: Map::new() },
            run: run.clone(),
        })
    }

    /// A copy of the pinned artifacts, so that a library which writes beside them cannot harm the lake.
    /// Imported files have no card, and take `configured` as their parameters.
    pub(crate) fn to_load(
        pin: &PinnedDataset,
        configured: Map<String, Value>,
        run: &Arc<RunState>,
    ) -> Result<Self> {
        let Some(contents) = pin.contents.as_ref().filter(|contents| contents.kind() != DatasetKind::Table)
        else {
            bail!(InvalidArgument, "`{}` is a table, not a model; bind it with `Input`", pin.handle);
        };
        let mut model = Self::to_train(pin.handle.clone(), configured, run)?;
        if let Some(ModelPlace { folder, version }) = contents.model_place() {
            if !folder.is_dir() {
                bail!(
                    NotFound,
                    "the artifacts of `{}` are not at {}; run from the root of the model's repository, or train it",
                    pin.handle,
                    folder.display()
                );
            }
            (model.path, model.version) = (folder, version);
        } else {
            contents.folder().and_then(|files| files.copy_to(&model.path)).in_dataset(&pin.handle)?;
            model.version = pin.position.map(|position| position.data.to_string());
        }
        model.card = contents.model_card().unwrap_or(model.card);
        Ok(model)
    }

    /// What training left, as the model's next version.
    pub(crate) fn finish(&self, expected: Option<PinnedDataset>) -> Result<Finished> {
        let folder = LocalFolder(self.path.clone());
        let mut files = std::collections::BTreeMap::new();
        for entry in folder.list(None, Depth::AllFiles)? {
            let name: FilePath = entry.path.parse()?;
            // A copy, because the artifact may be a link to a file that changes later.
            let path = self.run.scratch().join(disk::unique_name());
            let bytes = disk::copy(&folder.local(&name)?, &path)?;
            files.insert(name, LocalFile { path, bytes });
        }
        let count = files.len() as u64;
        if count == 0 {
            bail!(
                InvalidData,
                "training saved nothing for `{}`; write its artifacts under the output's `path()`",
                self.handle
            );
        }
        let card = ModelCard { metrics: self.run.notes().metrics.clone(), ..self.card.clone() };
        let change = Some(Change::Files(FilesChange { base: Base::Discard, files, model: Some(card) }));
        let update = Update::new(self.handle.clone(), expected, change);
        Ok(Finished { update, rows: 0, files: count, net_mode: ModeChoice::Declared(WriteMode::Replace) })
    }

    /// The folder of the artifacts. For the output of `#[train]` it starts empty, and what is in it
    /// when the body returns becomes the model.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The version that was loaded, or `None` for the model being trained.
    pub fn version(&self) -> Option<&str> {
        self.version.as_deref()
    }

    /// One of the model's parameters. A missing one is `None` for an `Option`, and otherwise an error.
    pub fn parameter<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        let remedy = format!("set it under `[models.\"{}\"]` in lakeform.toml", self.handle);
        self.settings().get(name, &remedy).in_dataset(&self.handle)
    }

    /// All the model's parameters, as a struct or a map.
    pub fn parameters<T: DeserializeOwned>(&self) -> Result<T> {
        self.settings().get_all().in_dataset(&self.handle)
    }

    fn settings(&self) -> Parameters {
        let mut parameters = Parameters::default();
        parameters.set_all(self.card.parameters.clone());
        parameters
    }
}

impl std::fmt::Debug for TransformModel {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "TransformModel({})", self.handle)
    }
}

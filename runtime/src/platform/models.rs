//! A model on the platform is a card, and a folder of the checkout. Nothing is downloaded.

use std::path::PathBuf;
use std::sync::Arc;

use polars::prelude::{LazyFrame, Schema};

use super::Platform;
use super::directory::Family;
use crate::error::{About, Result, bail};
use crate::handle::{FilePath, Handle};
use crate::store::{Contents, DatasetKind, FileList, Folder, LocalFolder, ModelCard, ModelPlace};

pub(super) struct RemoteModel {
    pub id: String,
    pub folder: PathBuf,
    pub repository_id: Option<String>,
    /// Of the repository.
    pub branch: Option<String>,
    version: Option<String>,
    card: ModelCard,
}

impl Platform {
    pub(super) fn model(&self, handle: &Handle) -> Result<Option<RemoteModel>> {
        let listed = self.shared.directory.find(Family::Models, handle)?;
        let entry = self.shared.build.as_ref().and_then(|build| build.models.get(handle.slug()));
        // The entry goes by slug alone, and may be another project's model.
        if let Some(entry) =
            entry.filter(|entry| listed.as_ref().is_none_or(|listed| listed.id == entry.model_id))
        {
            if listed.is_none() && self.belongs_elsewhere(Family::Models, &entry.model_id, handle)? {
                return Ok(None);
            }
            let card = ModelCard {
                parameters: entry.parameters.clone().unwrap_or_default(),
                ..ModelCard::default()
            };
            let (id, folder, version) = (entry.model_id.clone(), entry.path.clone(), entry.version.clone());
            return Ok(Some(RemoteModel { id, folder, repository_id: None, branch: None, version, card }));
        }
        let Some(listed) = listed else {
            return Ok(None);
        };
        // The server chooses this path and we write under it, so it must stay inside the checkout.
        let path = FilePath::folder(listed.path.as_deref().unwrap_or_default().trim_matches('/'))
            .about(format_args!("the card of `{handle}`"))?;
        let folder = path.map_or_else(|| Ok(PathBuf::from(".")), |path| path.under(".".as_ref()))?;
        let card = ModelCard {
            parameters: listed.parameters.unwrap_or_default(),
            metrics: listed.metrics.unwrap_or_default(),
        };
        Ok(Some(RemoteModel {
            id: listed.id,
            folder,
            repository_id: listed.repository_id,
            branch: listed.branch,
            version: listed.version,
            card,
        }))
    }
}

impl Contents for RemoteModel {
    fn kind(&self) -> DatasetKind {
        DatasetKind::Model
    }

    fn schema(&self) -> Result<Option<Schema>> {
        bail!(InvalidArgument, "it is a model, which has no rows; bind it with `Model`")
    }

    fn scan(&self, _: &[String]) -> Result<LazyFrame> {
        self.schema().map(|_| LazyFrame::default())
    }

    fn count(&self) -> Result<u64> {
        Ok(0)
    }

    fn folder(&self) -> Result<Arc<dyn Folder>> {
        Ok(if self.folder.is_dir() {
            Arc::new(LocalFolder(self.folder.clone()))
        } else {
            Arc::new(FileList::default())
        })
    }

    fn model_card(&self) -> Option<ModelCard> {
        Some(self.card.clone())
    }

    fn model_place(&self) -> Option<ModelPlace> {
        Some(ModelPlace { folder: self.folder.clone(), version: self.version.clone() })
    }
}

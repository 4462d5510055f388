//! A lake's models as the platform's cards, each with a repository of its own.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::reply::{self, Refusal, Reply, blocking};
use super::resources::{Filter, resource};
use super::{Server, Shared};
use crate::disk;
use crate::handle::{FilePath, Handle};
use crate::lake::Entry;
use crate::store::{
    Base, Change, Claimant, Commit, DatasetKind, FilesChange, LocalFile, ModelCard, PinnedDataset, Store,
    Update,
};

/// Where a client keeps the artifacts, from its working directory.
fn folder_of(handle: &Handle) -> String {
    format!("models/{}/{}", handle.project(), handle.slug())
}

impl Server {
    fn models(&self) -> Reply<impl Iterator<Item = Entry> + use<>> {
        Ok(self.lake.entries()?.into_iter().filter(|entry| entry.kind == DatasetKind::Model))
    }

    fn model(&self, prefix: &str, id: &str) -> Reply<Entry> {
        self.models()?
            .find(|entry| id.strip_prefix(prefix) == Some(&entry.id.0))
            .ok_or_else(|| Refusal::unknown_id(id))
    }

    fn pinned_card(&self, entry: &Entry) -> Reply<(Option<PinnedDataset>, ModelCard)> {
        let pin = self.lake.pin(std::slice::from_ref(&entry.handle), &[])?.pop().flatten();
        let recorded = pin.as_ref().and_then(|pin| pin.contents.as_ref()?.model_card());
        let parameters =
            self.client.resources().model_parameters.get(&entry.handle).cloned().unwrap_or_default();
        Ok((pin, recorded.unwrap_or(ModelCard { parameters, ..ModelCard::default() })))
    }

    fn card(&self, entry: &Entry) -> Reply<Value> {
        let (pin, ModelCard { parameters, metrics }) = self.pinned_card(entry)?;
        let mut card = resource("model", format!("res.model.{}", entry.id.0), &entry.handle);
        card["repository_id"] = format!("res.repository.{}", entry.id.0).into();
        card["path"] = folder_of(&entry.handle).into();
        card["version"] = json!(pin.and_then(|pin| pin.position).map(|position| position.data.to_string()));
        (card["parameters"], card["metrics"]) = (parameters.into(), metrics.into());
        Ok(card)
    }

    /// Commits a version with these files added, and its card edited.
    fn revise(
        &self,
        entry: &Entry,
        files: BTreeMap<FilePath, LocalFile>,
        edit: impl FnOnce(&mut ModelCard),
    ) -> Reply<Value> {
        let _claim = self.lake.claim(std::slice::from_ref(&entry.handle), Claimant::Import)?;
        let (expected, mut card) = self.pinned_card(entry)?;
        edit(&mut card);
        let change = Some(Change::Files(FilesChange {
            base: Base::KeepExcept(Default::default()),
            files,
            model: Some(card),
        }));
        let updates = vec![Update::new(entry.handle.clone(), expected, change)];
        self.lake.commit(Commit {
            updates,
            author: "serve".to_owned(),
            checkpoint: None,
            run: None,
            ..Commit::default()
        })?;
        self.card(entry)
    }
}

pub async fn list(State(server): Shared, Query(filter): Query<Filter>) -> Reply {
    blocking(move || {
        let cards =
            server.models()?.filter(|entry| filter.admits(&entry.handle)).map(|entry| server.card(&entry));
        Ok(reply::list(cards.collect::<Reply<_>>()?))
    })
    .await
}

pub async fn get(State(server): Shared, Path(id): Path<String>) -> Reply {
    blocking(move || server.card(&server.model("res.model.", &id)?).map(Json)).await
}

/// A `version` is accepted and passed over, since a lake numbers its own.
#[derive(Deserialize)]
pub struct CardEdit {
    parameters: Option<Map<String, Value>>,
    metrics: Option<Map<String, Value>>,
}

pub async fn update(State(server): Shared, Path(id): Path<String>, Json(edit): Json<CardEdit>) -> Reply {
    blocking(move || {
        let card = server.revise(&server.model("res.model.", &id)?, BTreeMap::new(), |card| {
            card.parameters = edit.parameters.unwrap_or(card.parameters.clone());
            card.metrics = edit.metrics.unwrap_or(card.metrics.clone());
        });
        card.map(Json)
    })
    .await
}

#[derive(Deserialize)]
pub struct GitCommit {
    changes: Vec<FileChange>,
}

#[derive(Deserialize)]
struct FileChange {
    path: String,
    operation: String,
    content: String,
    encoding: Option<String>,
}

pub async fn commit(
    State(server): Shared,
    Path(id): Path<String>,
    Json(commit): Json<GitCommit>,
) -> Reply<(StatusCode, Json<Value>)> {
    blocking(move || {
        let (entry, scratch) = (server.model("res.repository.", &id)?, server.lake.scratch()?);
        let prefix = format!("{}/", folder_of(&entry.handle));
        let mut files = BTreeMap::new();
        for change in commit.changes {
            let Some(name) = change.path.strip_prefix(&prefix).filter(|_| change.operation == "upsert")
            else {
                return Err(Refusal::bad_request(format!(
                    "this repository takes only upserts under {prefix}"
                )));
            };
            let bytes = match change.encoding.as_deref() {
                Some("base64") => BASE64_STANDARD.decode(change.content).map_err(Refusal::bad_request)?,
                _ => change.content.into_bytes(),
            };
            let path = scratch.path().join(disk::unique_name());
            std::fs::write(&path, &bytes)?;
            files.insert(name.parse()?, LocalFile { path, bytes: bytes.len() as u64 });
        }
        let card = server.revise(&entry, files, |_| {})?;
        Ok((StatusCode::CREATED, Json(json!({ "ref": "main", "commit": card["version"], "pushed": true }))))
    })
    .await
}

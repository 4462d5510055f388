//! Projects and datasets: listing them, and creating them.

use std::collections::BTreeSet;
use std::sync::PoisonError;

use axum::Json;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use polars::prelude::{DataFrame, DataType, Field, Schema, TimeUnit, TimeZone};
use serde::Deserialize;
use serde_json::{Value, json};

use super::reply::{Refusal, Reply, blocking, list};
use super::{Server, Shared};
use crate::client::Write;
use crate::handle::{Branch, Handle};
use crate::lake::Entry;
use crate::store::{DatasetKind, Store};
use crate::transform::WriteMode;

const ORGANIZATION: &str = "res.organization.lake";

pub fn project_id(project: &str) -> String {
    format!("res.project.{project}")
}

/// The fields that every resource in a project has.
pub fn resource(object: &str, id: String, handle: &Handle) -> Value {
    let (slug, project) = (handle.slug(), project_id(handle.project()));
    json!({
        "object": object, "id": id, "name": slug, "slug": slug, "alias": slug,
        "organization_id": ORGANIZATION, "project_id": project, "parent_id": project,
    })
}

#[derive(Deserialize)]
pub struct Filter {
    project_id: Option<String>,
}

impl Filter {
    pub fn admits(&self, handle: &Handle) -> bool {
        self.project_id.as_ref().is_none_or(|id| *id == project_id(handle.project()))
    }
}

impl Server {
    fn projects(&self) -> Reply<BTreeSet<String>> {
        let mut projects = self.new_projects.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let (entries, connections) = (self.lake.entries()?, self.client.resources().connections.keys());
        projects.extend(
            entries
                .iter()
                .map(|entry| &entry.handle)
                .chain(connections)
                .map(|handle| handle.project().to_owned()),
        );
        Ok(&projects | &self.settings.projects)
    }

    fn project(&self, id: &str) -> Reply<String> {
        self.projects()?
            .into_iter()
            .find(|project| project_id(project) == id)
            .ok_or_else(|| Refusal::unknown_id(id))
    }

    /// A table or a file dataset.
    pub fn dataset(&self, id: &str) -> Reply<Entry> {
        let is_it = |entry: &Entry| {
            entry.kind != DatasetKind::Model && id.strip_prefix("res.dataset.") == Some(&entry.id.0)
        };
        self.lake.entries()?.into_iter().find(is_it).ok_or_else(|| Refusal::unknown_id(id))
    }

    fn datasets(&self, filter: &Filter) -> Reply {
        let entries = self.lake.entries()?;
        Ok(list(
            entries
                .iter()
                .filter(|entry| entry.kind != DatasetKind::Model && filter.admits(&entry.handle))
                .map(dataset)
                .collect(),
        ))
    }
}

fn project(slug: &str) -> Value {
    json!({ "object": "project", "id": project_id(slug), "name": slug, "slug": slug, "alias": slug, "organization_id": ORGANIZATION })
}

fn type_name(kind: DatasetKind) -> &'static str {
    if kind == DatasetKind::Table { "iceberg" } else { "files" }
}

fn dataset(entry: &Entry) -> Value {
    let mut dataset = resource("dataset", format!("res.dataset.{}", entry.id.0), &entry.handle);
    (dataset["type"], dataset["keys"]) = (type_name(entry.kind).into(), entry.keys.clone().into());
    dataset
}

pub async fn me() -> Json<Value> {
    Json(
        json!({ "id": "lakeform", "email": null, "firstname": null, "lastname": null, "picture": null, "is_service_account": true }),
    )
}

pub async fn list_projects(State(server): Shared) -> Reply {
    blocking(move || Ok(list(server.projects()?.iter().map(|slug| project(slug)).collect()))).await
}

pub async fn get_project(State(server): Shared, Path(id): Path<String>) -> Reply {
    blocking(move || Ok(Json(project(&server.project(&id)?)))).await
}

/// The names that a request may give a new resource.
#[derive(Deserialize)]
pub struct Naming {
    slug: Option<String>,
    alias: Option<String>,
    name: Option<String>,
}

impl Naming {
    fn slug(self) -> Reply<String> {
        let from_name = || self.name.map(|name| name.trim().to_lowercase().replace(' ', "-"));
        self.slug
            .or(self.alias)
            .or_else(from_name)
            .ok_or_else(|| Refusal::new(StatusCode::UNPROCESSABLE_ENTITY, "`name` or `slug` is required"))
    }
}

fn taken(name: impl std::fmt::Display) -> Refusal {
    Refusal::new(StatusCode::CONFLICT, format!("`{name}` already exists"))
}

pub async fn create_project(
    State(server): Shared,
    Json(naming): Json<Naming>,
) -> Reply<(StatusCode, Json<Value>)> {
    blocking(move || {
        let slug = naming.slug()?;
        format!("{slug}.dataset").parse::<Handle>()?;
        if server.projects()?.contains(&slug) {
            return Err(taken(slug));
        }
        server.new_projects.lock().unwrap_or_else(PoisonError::into_inner).insert(slug.clone());
        Ok((StatusCode::CREATED, Json(project(&slug))))
    })
    .await
}

pub async fn list_datasets(State(server): Shared, Query(filter): Query<Filter>) -> Reply {
    blocking(move || server.datasets(&filter)).await
}

pub async fn list_project_datasets(State(server): Shared, Path(id): Path<String>) -> Reply {
    blocking(move || server.project(&id).and_then(|_| server.datasets(&Filter { project_id: Some(id) })))
        .await
}

pub async fn get_dataset(State(server): Shared, Path(id): Path<String>) -> Reply {
    blocking(move || Ok(Json(dataset(&server.dataset(&id)?)))).await
}

#[derive(Deserialize)]
pub struct NewDataset {
    #[serde(flatten)]
    naming: Naming,
    project_id: String,
    #[serde(rename = "type")]
    kind: Option<String>,
    columns: Option<Vec<NewColumn>>,
    keys: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct NewColumn {
    name: String,
    #[serde(rename = "type")]
    ty: String,
}

impl NewColumn {
    fn field(&self) -> Reply<Field> {
        let dtype = match self.ty.as_str() {
            "string" => DataType::String,
            "binary" => DataType::Binary,
            "boolean" => DataType::Boolean,
            "int" => DataType::Int32,
            "long" => DataType::Int64,
            "float" => DataType::Float32,
            "double" => DataType::Float64,
            "date" => DataType::Date,
            "timestamp" => DataType::Datetime(TimeUnit::Microseconds, None),
            "timestamptz" => DataType::Datetime(TimeUnit::Microseconds, Some(TimeZone::UTC)),
            other => {
                return Err(Refusal::bad_request(format!(
                    "the type `{other}` is not known; leave `columns` out, and the first upload sets them"
                )));
            }
        };
        Ok(Field::new(self.name.as_str().into(), dtype))
    }
}

pub async fn create_dataset(
    State(server): Shared,
    Json(new): Json<NewDataset>,
) -> Reply<(StatusCode, Json<Value>)> {
    blocking(move || {
        let handle: Handle =
            format!("{}.{}", server.project(&new.project_id)?, new.naming.slug()?).parse()?;
        let kind = match new.kind.as_deref() {
            None | Some("iceberg") => DatasetKind::Table,
            Some("files") => DatasetKind::Files,
            Some(other) => {
                return Err(Refusal::bad_request(format!("a lake has no datasets of type `{other}`")));
            }
        };
        let keys = new.keys.unwrap_or_default();
        let schema: Schema = new.columns.iter().flatten().map(NewColumn::field).collect::<Reply<_>>()?;
        let has_columns = kind == DatasetKind::Table && !schema.is_empty();
        if has_columns {
            crate::schema::require_columns(&schema, &keys, "keys")?;
        }
        if !server.lake.declare(&handle, kind, &keys)? {
            return Err(taken(handle));
        }
        if has_columns {
            let write = Write { keys, ..Write::new(handle.clone(), WriteMode::Append, "serve") };
            server.client.write_with(write, |output, _| {
                output.write_dataframe(DataFrame::empty_with_schema(&schema))
            })?;
        }
        let created = server.lake.entries()?.iter().find(|entry| entry.handle == handle).map(dataset);
        Ok((StatusCode::CREATED, Json(created.unwrap_or_default())))
    })
    .await
}

pub async fn summary(State(server): Shared, Path(id): Path<String>) -> Reply {
    blocking(move || {
        let entry = server.dataset(&id)?;
        let found = server.lake.datasets()?.into_iter().find(|summary| summary.handle == entry.handle);
        let known = found.as_ref();
        Ok(Json(json!({
            "object": "dataset.summary",
            "type": type_name(entry.kind),
            "num_rows": known.and_then(|summary| summary.rows),
            "num_files": known.and_then(|summary| summary.files).filter(|_| entry.kind != DatasetKind::Table),
            "size_bytes": known.and_then(|summary| summary.bytes),
            "last_modified": known.and_then(|summary| summary.updated_at),
        })))
    })
    .await
}

pub async fn branches(State(server): Shared, Path(id): Path<String>) -> Reply {
    blocking(move || {
        let entry = server.dataset(&id)?;
        let others =
            if entry.kind == DatasetKind::Table { server.lake.branches_of(&entry.id)? } else { Vec::new() };
        Ok(list([Branch::trunk()].iter().chain(&others).map(|branch| branch.as_str().into()).collect()))
    })
    .await
}

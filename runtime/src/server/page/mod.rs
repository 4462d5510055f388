//! What the read-only web page fetches.
//!
//! The routes under `/page` serve that page alone, and may change with it.

mod files;

use std::sync::Arc;

use axum::extract::{Query, State};
use axum::routing::get;
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::{Value, json};

pub(super) use self::files::files;
use super::reply::{Reply, blocking};
use super::{Server, Shared};
use crate::build::Graph;
use crate::client::{BuildOptions, Client, DataFolder, PlannedBuild, Status};
use crate::error::Result;
use crate::handle::{Branch, Handle, Reference, SnapshotId};
use crate::lake::Snapshot;
use crate::schema::type_name;
use crate::store::{Contents, DatasetKind, Depth};
use crate::transform::Role;
use crate::{engine, text};

const SAMPLE_ROWS: u32 = 50;
const HISTORY: usize = 100;
const RUNS: usize = 500;
const CELL_CHARACTERS: usize = 1_000_000;

pub(super) fn data_routes() -> Router<Arc<Server>> {
    let route = |answer: fn(&Client, Subject) -> Result<Value>| {
        get(async move |State(server): Shared, Query(subject): Query<Subject>| -> Reply {
            blocking(move || {
                let branch = subject.branch.clone().unwrap_or_else(Branch::trunk);
                server.lake.ping()?;
                server.lake.require_branch(&branch)?;
                let client = server.client.for_one_task().on_branch(branch.as_str())?;
                // Judging what is fresh builds the transforms' plans.
                Ok(Json(crate::engine::on_own_thread("lakeform-page", || answer(&client, subject))?))
            })
            .await
        })
    };
    Router::new()
        .route("/overview", route(overview))
        .route("/dataset", route(dataset))
        .route("/column", route(column))
        .route("/runs", route(runs))
}

#[derive(Deserialize)]
struct Subject {
    branch: Option<Branch>,
    dataset: Option<Handle>,
    snapshot: Option<SnapshotId>,
    column: Option<String>,
    transform: Option<String>,
}

fn overview(client: &Client, _: Subject) -> Result<Value> {
    let status = PlannedBuild::new(&BuildOptions::new(), DataFolder::Loaded)
        .and_then(|planned| client.status(&planned));
    // The datasets are worth showing even if the program's graph is empty or broken.
    let problem = status.as_ref().err().map(ToString::to_string);
    let Status { sources, transforms, sinks, orphans, compactions, .. } = status.unwrap_or_default();
    let transforms = transforms.iter().map(|step| {
        let transform = step.transform;
        let connections: Vec<_> = transform.with_role(Role::Connection).map(|binding| binding.dataset).collect();
        json!({
            "id": transform.full_name(), "name": transform.short_name(), "place": format!("{}:{}", transform.file, transform.line),
            "is_incremental": transform.incremental.is_some(), "is_auto": transform.maintained.is_some(),
            "description": transform.described(), "tags": transform.tags, "inputs": transform.sources(), "connections": connections,
            "outputs": transform.outputs(), "state": step.state, "reason": step.reason, "last_error": step.last_error,
        })
    });
    Ok(json!({
        "transforms": transforms.collect::<Vec<_>>(), "sources": sources, "sinks": sinks, "problem": problem, "datasets": client.store().datasets()?,
        "orphans": orphans, "compactions_due": compactions, "branches": client.lake()?.branches()?,
        "descriptions": Graph::registered().map(|graph| graph.descriptions()).unwrap_or_default(), "building": client.lake()?.being_built()?,
        "limits": { "sample_rows": SAMPLE_ROWS, "history": HISTORY, "runs": RUNS, "cell_characters": CELL_CHARACTERS },
    }))
}

fn dataset(client: &Client, subject: Subject) -> Result<Value> {
    let handle = subject.dataset.map_or_else(|| "".parse(), Ok)?;
    let (lake, latest) = (client.lake()?, Reference::to(&handle));
    let history = lake.history_of_loads(&handle, HISTORY)?;
    let Snapshot { id, size, .. } =
        lake.snapshot(&Reference { snapshot: subject.snapshot, ..latest.clone() })?;
    let contents = client.open(&Reference { snapshot: Some(id), ..latest })?;
    let columns = contents.recorded_schema().map(|schema| {
        let describe = |(name, dtype): (polars::prelude::PlSmallStr, _)| {
            json!({ "name": name.as_str(), "type": type_name(&dtype), "is_key": schema.keys.iter().any(|key| *key == name) })
        };
        Result::<Vec<_>>::Ok(schema.logical()?.into_iter().map(describe).collect())
    });
    let (sample, problem) = match sample(&*contents) {
        Ok(sample) => (sample, None),
        Err(error) => (Vec::new(), Some(client.store().diagnose(error).to_string())),
    };
    Ok(json!({
        "kind": contents.kind(), "columns": columns.transpose()?, "sample": sample, "problem": problem, "history": history,
        "rows": (contents.kind() == DatasetKind::Table).then_some(size.rows), "files": size.files,
    }))
}

/// As text, since JavaScript would round a large integer.
fn sample(contents: &dyn Contents) -> Result<Vec<Vec<Option<String>>>> {
    if contents.kind() != DatasetKind::Table {
        let files = contents.folder()?.list(None, Depth::AllFiles)?.into_iter().take(SAMPLE_ROWS as usize);
        return Ok(files.map(|file| vec![Some(file.path), Some(text::bytes(file.size))]).collect());
    }
    let rows = engine::collect(contents.head(SAMPLE_ROWS)?)?;
    let row = |at| {
        rows.columns()
            .iter()
            .map(|column| {
                Ok(Some(column.get(at)?)
                    .filter(|value| !value.is_null())
                    .map(|value| text::whole_cell(value, CELL_CHARACTERS)))
            })
            .collect()
    };
    (0..rows.height()).map(row).collect()
}

fn column(client: &Client, subject: Subject) -> Result<Value> {
    let (handle, graph) = (subject.dataset.map_or_else(|| "".parse(), Ok)?, Graph::registered()?);
    let [upstream, downstream] =
        client.column_graph(&graph, &drop)?.around(&handle, &subject.column.unwrap_or_default())?;
    Ok(json!({ "upstream": upstream, "downstream": downstream }))
}

fn runs(client: &Client, subject: Subject) -> Result<Value> {
    Ok(json!(client.lake()?.runs(subject.transform.as_deref(), RUNS)?))
}

//! The read-only web page. Its files hold no data and need no token; what it fetches does.
//!
//! The routes under `/page` serve that page alone, and may change with it.

use std::sync::Arc;

use axum::extract::{Query, State};
use axum::http::header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, REFERRER_POLICY};
use axum::routing::get;
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::{Value, json};

use super::reply::{Reply, blocking};
use super::{Server, Shared};
use crate::client::{BuildOptions, Client, DataFolder, PlannedBuild, Status};
use crate::error::Result;
use crate::handle::{Branch, Handle, Reference};
use crate::schema::type_name;
use crate::store::{Contents, DatasetKind, Depth};
use crate::transform::Role;
use crate::{engine, text};

const SAMPLE_ROWS: u32 = 50;
const HISTORY: usize = 100;
const RUNS: usize = 500;

/// Even if data were taken for markup, it could run no script and reach no other server.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; \
                      base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

pub(super) fn files() -> Router<Arc<Server>> {
    const SCRIPT: &str = "text/javascript; charset=utf-8";
    let files = [
        ("/", "text/html; charset=utf-8", include_str!("index.html")),
        ("/page.css", "text/css; charset=utf-8", include_str!("page.css")),
        ("/main.js", SCRIPT, include_str!("main.js")),
        ("/dom.js", SCRIPT, include_str!("dom.js")),
        ("/layout.js", SCRIPT, include_str!("layout.js")),
        ("/lineage.js", SCRIPT, include_str!("lineage.js")),
        ("/views.js", SCRIPT, include_str!("views.js")),
    ];
    files.into_iter().fold(Router::new(), |router, (path, kind, text)| {
        let headers = [
            (CONTENT_TYPE, kind),
            (CONTENT_SECURITY_POLICY, POLICY),
            (REFERRER_POLICY, "no-referrer"),
            (CACHE_CONTROL, "no-cache"),
        ];
        router.route(path, get(async move || (headers, text)))
    })
}

pub(super) fn data_routes() -> Router<Arc<Server>> {
    let route = |answer: fn(&Client, Subject) -> Result<Value>| {
        get(async move |State(server): Shared, Query(subject): Query<Subject>| -> Reply {
            blocking(move || {
                let branch = subject.branch.clone().unwrap_or_else(Branch::trunk);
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
        .route("/runs", route(runs))
}

#[derive(Deserialize)]
struct Subject {
    branch: Option<Branch>,
    dataset: Option<Handle>,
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
            "inputs": transform.sources(), "connections": connections,
            "outputs": transform.outputs(), "state": step.state, "reason": step.reason, "last_error": step.last_error,
        })
    });
    Ok(json!({
        "transforms": transforms.collect::<Vec<_>>(), "sources": sources, "sinks": sinks, "problem": problem, "datasets": client.store().datasets()?,
        "orphans": orphans, "compactions_due": compactions, "branches": client.lake()?.branches()?,
    }))
}

fn dataset(client: &Client, subject: Subject) -> Result<Value> {
    let handle = subject.dataset.map_or_else(|| "".parse(), Ok)?;
    let (history, contents) =
        (client.lake()?.history(&handle, HISTORY)?, client.open(&Reference::to(&handle))?);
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
    Ok(
        json!({ "kind": contents.kind(), "columns": columns.transpose()?, "sample": sample, "problem": problem, "history": history }),
    )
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
            .map(|column| Ok(Some(column.get(at)?).filter(|value| !value.is_null()).map(text::cell)))
            .collect()
    };
    (0..rows.height()).map(row).collect()
}

fn runs(client: &Client, subject: Subject) -> Result<Value> {
    Ok(json!(client.lake()?.runs(subject.transform.as_deref(), RUNS)?))
}

//! A lake behind the routes of the platform's API that a transform run uses, and behind a web page.

mod connections;
mod delete;
mod files;
mod guard;
mod jobs;
mod listen;
mod models;
mod page;
mod reply;
mod resources;
mod sql;
mod statement;
mod upload;
mod workers;

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use axum::extract::DefaultBodyLimit;
use axum::http::StatusCode;
use axum::routing::{get, post};
use axum::{Router, middleware};

pub(crate) use self::jobs::work;
pub(crate) use self::listen::ConnectionLimits;
use self::reply::Refusal;
use self::workers::Workers;
pub(crate) use self::workers::{QueryLimits, is_worker};
use crate::client::Client;
use crate::error::Result;
use crate::handle::Handle;
use crate::lake::Lake;
use crate::store::DatasetKind;

/// No `Debug`: it holds the token.
pub(crate) struct Settings {
    pub token: String,
    pub read_tokens: Vec<String>,
    /// Names for this machine that a request's `Host` may have.
    pub hosts: Vec<String>,
    pub max_upload_bytes: u64,
    pub connections: ConnectionLimits,
    pub queries: QueryLimits,
    /// Those that the pipeline names, which exist before they hold a dataset.
    pub projects: BTreeSet<String>,
    /// Those that the pipeline trains. The API has no route to create one.
    pub models: Vec<Handle>,
}

struct Server {
    client: Client,
    lake: Lake,
    settings: Settings,
    workers: Workers,
    /// A lake has no record of a project until a dataset is in it.
    new_projects: Mutex<BTreeSet<String>>,
}

type Shared = axum::extract::State<Arc<Server>>;

/// Calls `ready` once requests can be made, and returns only on an error.
pub(crate) fn serve(
    listener: std::net::TcpListener,
    client: Client,
    settings: Settings,
    ready: impl FnOnce() -> Result<()>,
) -> Result<()> {
    // A request names its own branch.
    let client = client.on_branch(crate::handle::Branch::TRUNK)?;
    let lake = client.lake()?.clone();
    for model in settings.models.iter().filter(|_| !lake.is_read_only()) {
        lake.declare(model, DatasetKind::Model, &[])?;
    }
    let (workers, limits) = (Workers::new(settings.queries), settings.connections);
    let server = Arc::new(Server { client, lake, settings, workers, new_projects: Mutex::default() });
    let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().build()?;
    listener.set_nonblocking(true)?;
    ready()?;
    runtime.block_on(async {
        listen::accept_all(tokio::net::TcpListener::from_std(listener)?, router(server), limits).await
    })
}

fn router(server: Arc<Server>) -> Router {
    const MAX_COMMIT_BYTES: usize = 100 << 20;
    // An upload counts its own bytes, as they stream to disk.
    let uploading = |handler| axum::routing::MethodRouter::layer(handler, DefaultBodyLimit::disable());
    let api = Router::new()
        .route("/users/me", get(resources::me))
        .route("/filesystem/projects", get(resources::list_projects).post(resources::create_project))
        .route("/filesystem/projects/{id}", get(resources::get_project))
        .route("/filesystem/projects/{id}/datasets", get(resources::list_project_datasets))
        .route("/datasets", get(resources::list_datasets).post(resources::create_dataset))
        .route("/datasets/{id}", get(resources::get_dataset))
        .route("/datasets/{id}/summary", get(resources::summary))
        .route("/datasets/{id}/branches", get(resources::branches))
        .route("/datasets/{id}/empty", post(files::empty))
        .route("/datasets/{id}/files", get(files::list).merge(uploading(post(upload::receive))))
        .route(
            "/datasets/{id}/files/{*path}",
            get(files::download).delete(files::delete).merge(uploading(post(upload::receive))),
        )
        .route("/sql/statements", post(sql::run))
        .route("/mediasets", get(async || reply::list(Vec::new())))
        .route("/connections", get(connections::list))
        .route("/connections/{id}", get(connections::get))
        .route("/connections/{id}/files", get(connections::list_files))
        .route("/connections/{id}/files/content", get(connections::content))
        .route("/mlmodels", get(models::list))
        .route("/mlmodels/{id}", get(models::get).patch(models::update))
        .route("/git/{id}/commit", post(models::commit).layer(DefaultBodyLimit::max(MAX_COMMIT_BYTES)));
    Router::new()
        .nest("/api/v1", api)
        .nest("/page", page::data_routes())
        .fallback(async || Refusal::new(StatusCode::NOT_FOUND, "Not Found"))
        .layer(middleware::from_fn_with_state(server.clone(), guard::require_token))
        .merge(page::files())
        .route("/health", get(health))
        .layer(middleware::from_fn_with_state(server.clone(), guard::require_our_host))
        .with_state(server)
}

/// It needs no token, so it says nothing of the cause.
async fn health(axum::extract::State(server): Shared) -> reply::Reply {
    const PATIENCE: std::time::Duration = std::time::Duration::from_secs(5);
    match tokio::time::timeout(PATIENCE, reply::blocking(move || Ok(server.lake.ping()?))).await {
        Ok(Ok(())) => Ok(axum::Json(serde_json::json!({ "status": "ok" }))),
        _ => Err(Refusal::new(StatusCode::SERVICE_UNAVAILABLE, "the lake's catalog does not answer")),
    }
}

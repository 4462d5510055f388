//! A trained model: artifacts into its folder of the checkout, and metrics onto its card.

use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use reqwest::Method;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Upload, write_error};
use crate::disk;
use crate::error::{About, Result, bail, error};
use crate::handle::Handle;
use crate::platform::Platform;
use crate::platform::directory::Family;
use crate::platform::http::{Body, Request};
use crate::platform::models::RemoteModel;
use crate::store::{Committed, FilesChange, Operation};

/// The API takes a commit as one JSON body.
const MAX_ENCODED_BYTES: u64 = 95_000_000;

pub(super) fn prepare<'a>(
    platform: &'a Platform,
    handle: &Handle,
    change: FilesChange,
) -> Result<Upload<'a>> {
    let model = platform
        .model(handle)?
        .ok_or_else(|| error!(NotFound, "the platform has no such model; create it there"))?;
    // In a build, the engine commits the folder itself.
    let commit =
        if platform.shared.build.is_some() { None } else { Some(git_commit(handle, &model, &change)?) };
    Ok(Box::new(move || {
        #[derive(Deserialize)]
        struct Pushed {
            commit: String,
        }
        let http = &platform.shared.directory.http;
        for (name, file) in &change.files {
            disk::write_whole(&name.under(&model.folder)?, |partial| disk::copy(&file.path, partial))?;
        }
        let mut card = json!({ "metrics": change.model.map(|card| card.metrics) });
        if let Some((repository, body)) = commit {
            let request =
                Request::post(http.url(["git", &repository, "commit"], &[]), Body::Json(body)).repeatable();
            let pushed: Pushed =
                http.json(&request).map_err(|failure| write_error(failure, "training again is safe"))?;
            card["version"] = pushed.commit.into();
        }
        let request =
            Request::new(Method::PATCH, http.url([Family::Models.route(), &model.id], &[]), Body::Json(card));
        http.json::<Value>(&request).about("its artifacts were saved, but its card was not updated")?;
        platform.shared.directory.forget();
        Ok(Committed { operation: Some(Operation::Replace), ..Committed::default() })
    }))
}

fn git_commit(handle: &Handle, model: &RemoteModel, change: &FilesChange) -> Result<(String, Value)> {
    let Some(repository) = model.repository_id.clone() else {
        bail!(Unsupported, "the model has no repository to keep its artifacts; give it one on the platform");
    };
    if change.files.values().map(|file| file.bytes.div_ceil(3) * 4).sum::<u64>() > MAX_ENCODED_BYTES {
        bail!(
            Unsupported,
            "outside a platform build, artifacts are limited to 95 MB once encoded; train it in a build"
        );
    }
    let mut changes = Vec::new();
    for (name, file) in &change.files {
        let parts =
            model.folder.iter().filter(|part| *part != Path::new(".")).map(|part| part.to_string_lossy());
        let path: Vec<_> = parts.chain([name.as_str().into()]).collect();
        let content = BASE64_STANDARD.encode(std::fs::read(&file.path).at(&file.path)?);
        changes.push(json!({ "path": path.join("/"), "operation": "upsert", "content": content, "encoding": "base64" }));
    }
    let branch = model.branch.as_deref().filter(|branch| !branch.is_empty()).unwrap_or("main");
    Ok((repository, json!({ "ref": branch, "message": format!("Train {handle}"), "changes": changes })))
}

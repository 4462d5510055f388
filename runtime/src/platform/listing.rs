//! What `ls` shows of the platform, and the near name of a dataset that is not there.

use lakeform_syntax::suggest::did_you_mean;
use serde::Deserialize;

use super::directory::{Directory, Family, Resource};
use super::http::Request;
use crate::error::Result;
use crate::handle::Handle;
use crate::store::{DatasetKind, DatasetSummary};

#[derive(Default, Deserialize)]
pub(super) struct Summary {
    pub num_rows: Option<u64>,
    num_files: Option<u64>,
    size_bytes: Option<u64>,
    last_modified: Option<String>,
}

impl Directory {
    /// Sizes are a courtesy, so a summary that is refused is only unknown.
    pub fn summary(&self, family: Family, id: &str) -> Result<Summary> {
        match self.http.json(&Request::get(self.http.url([family.route(), id, "summary"], &[]))) {
            Err(failure) if matches!(failure.status(), Some(400..429)) => Ok(Summary::default()),
            other => Ok(other?),
        }
    }

    pub fn everything(&self) -> Result<Vec<DatasetSummary>> {
        let mut all = Vec::new();
        for project in self.list(Family::Projects, None)?.iter() {
            for family in [Family::Datasets, Family::Mediasets, Family::Models] {
                for resource in self.list_if_allowed(family, &project.id)?.iter() {
                    // What has no handle cannot be bound or read.
                    let Some(Ok(handle)) = project
                        .slug()
                        .zip(resource.slug())
                        .map(|(project, slug)| format!("{project}.{slug}").parse())
                    else {
                        continue;
                    };
                    let (kind, summary) = match (family, resource.kind.as_deref()) {
                        (Family::Models, _) => (DatasetKind::Model, Summary::default()),
                        (_, Some("iceberg")) => (DatasetKind::Table, self.summary(family, &resource.id)?),
                        (_, None | Some("files")) => {
                            (DatasetKind::Files, self.summary(family, &resource.id)?)
                        }
                        _ => continue,
                    };
                    let updated_at = summary.last_modified.and_then(|moment| moment.parse().ok());
                    all.push(DatasetSummary {
                        handle,
                        kind,
                        rows: summary.num_rows,
                        files: summary.num_files,
                        bytes: summary.size_bytes,
                        updated_at,
                    });
                }
            }
        }
        all.sort_by(|a, b| a.handle.cmp(&b.handle));
        Ok(all)
    }

    /// `; did you mean ..?`, or nothing.
    pub fn near(&self, handle: &Handle) -> String {
        let listed = self
            .project_id(handle)
            .and_then(|project| self.list_if_allowed(Family::Datasets, &project))
            .unwrap_or_default();
        let known: Vec<String> = listed
            .iter()
            .filter_map(Resource::slug)
            .map(|slug| format!("{}.{slug}", handle.project()))
            .collect();
        did_you_mean(handle.as_str(), known.iter().map(String::as_str))
    }
}

//! From handles to the platform's ids. There is no lookup route, so projects are listed and compared.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, PoisonError};

use lakeform_syntax::suggest::near_or_choices;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::http::{Http, Reply, Request};
use crate::error::{Result, bail};
use crate::handle::{Branch, Handle};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Family {
    Projects,
    Datasets,
    Mediasets,
    Models,
    Connections,
}

impl Family {
    pub fn route(self) -> &'static str {
        match self {
            Self::Projects => "filesystem/projects",
            Self::Datasets => "datasets",
            Self::Mediasets => "mediasets",
            Self::Models => "mlmodels",
            Self::Connections => "connections",
        }
    }
}

/// The fields that we use, of any kind of resource.
#[derive(Clone, Deserialize)]
pub(super) struct Resource {
    pub id: String,
    slug: Option<String>,
    alias: Option<String>,
    pub project_id: Option<String>,
    #[serde(rename = "type")]
    pub kind: Option<String>,
    pub keys: Option<Vec<String>>,
    pub repository_id: Option<String>,
    /// Of the repository.
    pub branch: Option<String>,
    pub path: Option<String>,
    pub version: Option<String>,
    pub parameters: Option<Map<String, Value>>,
    pub metrics: Option<Map<String, Value>>,
}

impl Resource {
    pub fn slug(&self) -> Option<&str> {
        self.slug.as_deref().or(self.alias.as_deref())
    }

    fn is_named(&self, slug: &str) -> bool {
        [&self.slug, &self.alias].iter().any(|name| name.as_deref() == Some(slug))
    }
}

/// Something that holds rows or files.
#[derive(Clone)]
pub(super) struct Dataset {
    /// With its project as the platform names it.
    pub handle: Handle,
    pub id: String,
    pub shape: Shape,
    pub keys: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Shape {
    Table,
    Files,
    Mediaset,
}

impl Dataset {
    /// The segments of its own routes.
    pub fn route<'a>(&'a self, rest: impl IntoIterator<Item = &'a str>) -> impl Iterator<Item = &'a str> {
        let family = if self.shape == Shape::Mediaset { Family::Mediasets } else { Family::Datasets };
        [family.route(), &self.id].into_iter().chain(rest)
    }
}

/// How an environment renames projects.
pub(crate) struct Renames {
    pub environment: String,
    pub projects: BTreeMap<String, String>,
}

type Listings = HashMap<(Family, Option<String>), Arc<Vec<Resource>>>;

pub(super) struct Directory {
    pub http: Arc<Http>,
    pub renames: Option<Renames>,
    listings: Mutex<Listings>,
}

impl Directory {
    pub fn new(http: Arc<Http>, renames: Option<Renames>) -> Self {
        Self { http, renames, listings: Mutex::default() }
    }

    fn listings(&self) -> std::sync::MutexGuard<'_, Listings> {
        self.listings.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Listings are kept until this is called, so that a run lists each project once.
    pub fn forget(&self) {
        self.listings().clear();
    }

    pub fn list(&self, family: Family, project_id: Option<&str>) -> Reply<Arc<Vec<Resource>>> {
        let key = (family, project_id.map(str::to_owned));
        if let Some(listed) = self.listings().get(&key) {
            return Ok(listed.clone());
        }
        let filter = project_id.map(|id| ("project_id", id));
        let mut listed: Vec<Resource> =
            self.http.list(self.http.url(family.route().split('/'), filter.as_slice()))?;
        // In case the server ignores the filter.
        listed.retain(|resource| {
            project_id.is_none()
                || resource.project_id.is_none()
                || resource.project_id.as_deref() == project_id
        });
        Ok(self.listings().entry(key).or_insert(Arc::new(listed)).clone())
    }

    /// As [`list`](Self::list), but empty if the key has no scope for the family, or the server no route.
    pub fn list_if_allowed(&self, family: Family, project_id: &str) -> Result<Arc<Vec<Resource>>> {
        match self.list(family, Some(project_id)) {
            Err(failure) if matches!(failure.status(), Some(403 | 404)) => Ok(Arc::default()),
            other => Ok(other?),
        }
    }

    /// The handle that the platform knows.
    pub fn renamed(&self, handle: &Handle) -> Result<Handle> {
        match self.renames.as_ref().and_then(|renames| renames.projects.get(handle.project())) {
            Some(project) => format!("{project}.{}", handle.slug()).parse(),
            None => Ok(handle.clone()),
        }
    }

    /// Under an environment, a project that it does not list would be production.
    pub fn require_writable(&self, handle: &Handle) -> Result<()> {
        let project = handle.project();
        match &self.renames {
            Some(Renames { environment, projects }) if !projects.contains_key(project) => bail!(
                InvalidArgument,
                "`{handle}` would be written outside the environment `{environment}`; add `{project} = \"{project}_{environment}\"` \
                 under `[env.{environment}]` in lakeform.toml"
            ),
            _ => Ok(()),
        }
    }

    pub fn project_id(&self, handle: &Handle) -> Result<String> {
        let (renamed, projects) = (self.renamed(handle)?, self.list(Family::Projects, None)?);
        let name = renamed.project();
        match projects.iter().filter(|project| project.is_named(name)).collect::<Vec<_>>().as_slice() {
            [only] => Ok(only.id.clone()),
            [] => {
                let advice = near_or_choices(name, projects.iter().filter_map(Resource::slug));
                bail!(
                    NotFound,
                    "the platform shows these credentials no project `{name}`, for `{handle}`{advice}"
                )
            }
            _ => bail!(
                Conflict,
                "several organisations have a project `{name}`; use an API key of the right one"
            ),
        }
    }

    /// A mediaset, a model or a connection.
    pub fn find(&self, family: Family, handle: &Handle) -> Result<Option<Resource>> {
        let listed = self.list_if_allowed(family, &self.project_id(handle)?)?;
        let folded = |slug: &str| slug.replace('-', "_");
        let is_alike = |resource: &&Resource| {
            family == Family::Mediasets && resource.slug().map(folded) == Some(folded(handle.slug()))
        };
        Ok(listed
            .iter()
            .find(|resource| resource.is_named(handle.slug()))
            .or_else(|| listed.iter().find(is_alike))
            .cloned())
    }

    /// A dataset, or else a mediaset.
    pub fn dataset(&self, handle: &Handle) -> Result<Option<Dataset>> {
        let listed = self.list(Family::Datasets, Some(&self.project_id(handle)?))?;
        let renamed = self.renamed(handle)?;
        let Some(mut found) = listed.iter().find(|resource| resource.is_named(handle.slug())).cloned() else {
            let mediaset = self.find(Family::Mediasets, handle)?;
            return Ok(mediaset.map(|found| Dataset {
                handle: renamed,
                id: found.id,
                shape: Shape::Mediaset,
                keys: Vec::new(),
            }));
        };
        // A failure here stops the run: taking a table for files would delete its physical files.
        if found.kind.is_none() {
            found =
                self.http.json(&Request::get(self.http.url([Family::Datasets.route(), &found.id], &[])))?;
        }
        let shape = match found.kind.as_deref() {
            Some("iceberg") => Shape::Table,
            Some("files") | None => Shape::Files,
            Some(other) => bail!(
                Unsupported,
                "`{handle}` is a `{other}` dataset; only tables and file datasets can be bound"
            ),
        };
        Ok(Some(Dataset { handle: renamed, id: found.id, shape, keys: found.keys.unwrap_or_default() }))
    }

    /// Whether the dataset has its own version on `branch`. Asking avoids relying on what the
    /// server does with a branch that it lacks.
    pub fn has_branch(&self, dataset: &Dataset, branch: &Branch) -> Result<bool> {
        if branch.is_trunk() || dataset.shape != Shape::Table {
            return Ok(false);
        }
        let names: Vec<Value> = self.http.list(self.http.url(dataset.route(["branches"]), &[]))?;
        Ok(names.iter().any(|name| name.get("name").unwrap_or(name) == branch.as_str()))
    }
}

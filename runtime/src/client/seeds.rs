//! The files at `data/<project>/<slug>.<ext>`, which a build loads when they change.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use polars::prelude::Schema;
use walkdir::WalkDir;

use super::config;
use super::write::{Write, Written};
use super::{Client, Load};
use crate::build::Graph;
use crate::disk::Fingerprint;
use crate::error::{About, Error, Result, bail};
use crate::formats::{Destination, FileName, Progress, ReadOptions, Reader, SourceFile};
use crate::handle::Handle;
use crate::lake::Seed;
use crate::store::Loaded;
use crate::transform::WriteMode;

/// Whether a client's builds load the project's `data/` folder.
#[derive(Clone, Copy)]
pub(crate) enum DataFolder {
    Loaded,
    Ignored,
}

#[derive(Default)]
pub(crate) struct Seeds {
    pub files: Vec<SeedFile>,
    /// One for each file that looks like a seed and is passed over.
    pub warnings: Vec<String>,
}

impl Seeds {
    pub fn of(graph: &Graph, data: DataFolder) -> Result<Self> {
        let seeds = match data {
            DataFolder::Loaded => SeedFile::find()?,
            DataFolder::Ignored => Self::default(),
        };
        for SeedFile { handle, path } in &seeds.files {
            if let Some(producer) = graph.producer(handle) {
                let producer = graph.transform(producer).located();
                bail!(
                    InvalidGraph,
                    "`{handle}` is written by {producer} and loaded from {}; rename one",
                    path.display()
                );
            }
        }
        Ok(seeds)
    }
}

#[derive(Clone)]
pub(crate) struct SeedFile {
    pub handle: Handle,
    pub path: PathBuf,
}

impl SeedFile {
    /// Its path from the project's folder.
    pub fn name(&self) -> String {
        let project = self.path.ancestors().nth(3).unwrap_or(Path::new(""));
        self.path.strip_prefix(project).unwrap_or(&self.path).display().to_string()
    }

    fn source(&self) -> SourceFile {
        SourceFile { name: self.name(), path: self.path.clone() }
    }

    fn find() -> Result<Seeds> {
        let (mut seeds, mut warnings) = (BTreeMap::new(), Vec::new());
        let Some(root) = config::find_in_project("data").filter(|root| root.is_dir()) else {
            return Ok(Default::default());
        };
        // Editors and spreadsheets leave hidden and lock files beside the real ones.
        let is_visible = |name: &std::ffi::OsStr| !name.to_string_lossy().starts_with(['.', '~', '#']);
        let walk = WalkDir::new(&root).max_depth(2).follow_links(true).sort_by_file_name();
        for entry in walk.into_iter().filter_entry(|entry| is_visible(entry.file_name())) {
            let entry = entry.map_err(Error::other).at(&root)?;
            let path = entry.path();
            if entry.depth() < 2
                || !entry.file_type().is_file()
                || path.extension().is_none_or(|extension| extension == "md")
            {
                continue;
            }
            match handle_of(path) {
                Ok(handle) => {
                    if let Some(other) = seeds.insert(handle.clone(), path.to_owned()) {
                        bail!(
                            InvalidArgument,
                            "{} and {} would both load `{handle}`; keep one",
                            other.display(),
                            path.display()
                        );
                    }
                }
                Err(error) => warnings.push(format!("{} is not loaded: {error}", path.display())),
            }
        }
        Ok(Seeds { files: seeds.into_iter().map(|(handle, path)| Self { handle, path }).collect(), warnings })
    }
}

fn handle_of(path: &Path) -> Result<Handle> {
    let project = path.parent().and_then(Path::file_name).unwrap_or_default().to_string_lossy();
    format!("{project}.{}", FileName::parse(path)?.stem).parse()
}

impl Client {
    /// Of the file and its options, since a change of either gives other rows.
    fn fingerprint(
        &self,
        handle: &Handle,
        path: &Path,
        earlier: Option<&Fingerprint>,
    ) -> Result<Fingerprint> {
        let options = Some(self.read_options(handle)).filter(|options| *options != ReadOptions::new());
        let salt =
            options.map(|options| serde_json::to_string(&options)).transpose().map_err(Error::other)?;
        Fingerprint::salted(path, earlier, salt.as_deref())
    }

    /// Importing a seed by hand counts as loading it, which is the way out of a conflict.
    pub(super) fn fingerprint_if_seed(&self, handle: &Handle, path: &Path) -> Result<Option<Fingerprint>> {
        let is_it = |seed: &SeedFile| {
            seed.handle == *handle && seed.path.canonicalize().ok() == path.canonicalize().ok()
        };
        let is_seed = SeedFile::find().is_ok_and(|seeds| seeds.files.iter().any(is_it));
        is_seed.then(|| self.fingerprint(handle, path, None)).transpose()
    }

    /// The file's fingerprint, if it is not what was last loaded.
    pub(crate) fn seed_change(&self, seed: &SeedFile) -> Result<Option<Fingerprint>> {
        let loaded = match self.lake()?.seed(&seed.handle)?.map(|seed| seed.loaded) {
            Some(Loaded::File(file)) => Some(file),
            _ => None,
        };
        let found = self.fingerprint(&seed.handle, &seed.path, loaded.as_ref())?;
        Ok(Some(found).filter(|found| loaded.is_none_or(|loaded| loaded.digest != found.digest)))
    }

    /// The columns that loading the file over a table of the schema `held` would give.
    pub(super) fn seed_schema(&self, seed: &SeedFile, held: Schema) -> Result<Schema> {
        let scratch = self.store().scratch()?;
        let reader = Reader {
            options: &self.read_options(&seed.handle),
            destination: &Destination { schema: held.clone(), keeps_rows: false },
            scratch: scratch.path(),
            progress: Progress::default(),
            warn: &drop,
        };
        match reader.read(&[seed.source()])?.0.next() {
            Some(rows) => Ok(Schema::clone(&*crate::engine::schema_of(&rows?)?)),
            None => Ok(held),
        }
    }

    pub(crate) fn load_seed(&self, seed: &SeedFile, fingerprint: Fingerprint) -> Result<Written> {
        let SeedFile { handle, path } = seed;
        let write =
            Write { seed: Some(fingerprint), ..Write::new(handle.clone(), WriteMode::Replace, "data/") };
        self.write_with(write, |output, pin| {
            let held = pin.and_then(|pin| pin.position).map(|position| position.data);
            if held.is_some() && held != self.lake()?.seed(handle)?.and_then(Seed::of_file).map(|loaded| loaded.data) {
                bail!(
                    Conflict,
                    "{0} would replace `{handle}`, which something else has written; move the file out of `data/`, or \
                     give up those writes with `import {handle} {0} --mode replace`",
                    path.display()
                );
            }
            self.read_rows(output, pin, vec![seed.source()], WriteMode::Replace, Load::default())
        })
    }
}

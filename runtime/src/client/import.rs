//! Files into a dataset.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use polars::prelude::Schema;

use super::sources::{Origin, Pulling, SourceOptions};
use super::write::{Write, Written};
use super::{Backend, Client};
use crate::build::Graph;
use crate::error::{About, Error, ErrorKind, Result, bail, caught};
use crate::formats::{self, Destination, Digests, Download, Progress, ReadOptions, Reader, SourceFile};
use crate::handle::{FilePath, Handle, SnapshotId};
use crate::location::{Address, FilledAddress, Location};
use crate::schema::SchemaPolicy;
use crate::store::{DatasetKind, Depth, Folder, ImportedFile, PinnedDataset, RunRecord, folder_at};
use crate::transform::{BuildInfo, MergeRule, RunState, Sequence, TransformOutput, WriteMode};
use crate::{disk, engine};

pub(crate) struct Import {
    pub handle: Handle,
    pub paths: Vec<PathBuf>,
    /// What the path of a table or a database starts from.
    pub folder: PathBuf,
    pub source: SourceOptions,
    /// Needed if the dataset exists.
    pub mode: Option<WriteMode>,
    pub keys: Vec<String>,
    pub on_schema_change: Option<SchemaPolicy>,
    /// If set, the rows are events to merge, and `mode` is an upsert.
    pub merge: Option<Sequence>,
    /// `None` keeps the files as they are, and reads no rows from them.
    pub rows: Option<Load>,
}

/// How files become rows.
#[derive(Clone, Default)]
pub(crate) struct Load {
    /// They win over those of `lakeform.toml`.
    pub options: ReadOptions,
    /// Reads content that the table already has.
    pub again: bool,
    pub progress: Progress,
}

impl Client {
    pub(crate) fn import(&self, import: Import) -> Result<Written> {
        let (origin, name) = (self.origin_of(&import)?, format!("import {}", import.handle));
        let started = BuildInfo::start(Default::default(), None, None);
        let doubt = doubt_about(&import.handle);
        self.import_from(import, origin, "import", doubt).inspect_err(|error| {
            if matches!(error.kind(), ErrorKind::Schema | ErrorKind::InvalidData) {
                // The import's own error matters more than a log that cannot be written.
                let _ = self.store().log(&RunRecord::of_step(name, &started.id, started.now).failed(error));
            }
        })
    }

    pub(super) fn import_from(
        &self,
        mut import: Import,
        origin: Option<Origin>,
        author: &str,
        warning: Option<String>,
    ) -> Result<Written> {
        let merge = import.merge.take();
        let Import { handle, paths, mode, keys, rows, source, .. } = &import;
        let mode = *mode;
        let seed = match (paths.as_slice(), mode) {
            ([only], None | Some(WriteMode::Replace)) if rows.is_some() && origin.is_none() => {
                self.fingerprint_if_seed(handle, only)?
            }
            _ => None,
        };
        let write = Write {
            keys: keys.clone(),
            seed,
            on_schema_change: import.on_schema_change,
            merge: merge.map(MergeRule::Latest),
            ..Write::new(handle.clone(), mode.unwrap_or(WriteMode::Replace), author)
        };
        // A merge, like an append, passes over a file that the table has had.
        let effective_mode = if write.merge.is_some() { WriteMode::Append } else { write.mode };
        self.write_with(write, |output, pin| {
            warning.into_iter().for_each(|warning| output.draft.run().warn(warning));
            let pulling = origin.as_ref().map(|origin| Ok::<_, Error>((Pulling::new(self, output, pin, &import, effective_mode)?, origin))).transpose()?;
            let is_update = pulling.as_ref().is_some_and(|(pulling, origin)| pulling.has_copied(origin));
            if mode.is_none() && !is_update && holds_data(pin)? {
                bail!(InvalidArgument, "`{handle}` exists; say what to do with it: `--mode replace`, `--mode append` or `--mode upsert`");
            }
            let Some(load) = rows else {
                return copy_files(output, paths, effective_mode, source);
            };
            if let Some((pulling, origin)) = pulling {
                return engine::on_own_thread("lakeform-import", || pulling.run(origin, load));
            }
            let (run, mut sources) = (output.draft.run(), Vec::new());
            for path in paths {
                match web_address(path)? {
                    Some(address) => {
                        let download = Download { address: &address, timeout: source.timeout, scratch: run.scratch(), progress: &load.progress };
                        sources.push(download.whole()?.into_rows()?);
                        load.progress.restart(0);
                    }
                    None => sources.extend(formats::expand(path, run.scratch(), &|warning| run.warn(warning))?),
                }
            }
            self.read_rows(output, pin, sources, effective_mode, load.clone())
        })
    }

    /// What `lakeform.toml` says about a dataset's files.
    pub(super) fn read_options(&self, handle: &Handle) -> ReadOptions {
        self.imports.get(handle).cloned().unwrap_or_default()
    }

    pub(crate) fn read_rows(
        &self,
        output: &TransformOutput,
        pin: Option<&PinnedDataset>,
        sources: Vec<SourceFile>,
        mode: WriteMode,
        load: Load,
    ) -> Result<()> {
        let (run, handle) = (output.draft.run(), output.draft.handle());
        let options = &load.options.or(self.read_options(handle));
        let head =
            pin.and_then(|pin| pin.position).filter(|_| mode == WriteMode::Append).map(|head| head.snapshot);
        let table = pin
            .and_then(|pin| pin.contents.as_ref())
            .filter(|contents| contents.kind() == DatasetKind::Table);
        let schema = table.map(|table| table.schema()).transpose()?.flatten().unwrap_or_default();
        let (fresh, lone_digest) = match &sources[..] {
            // With nothing to compare it with, its digest is needed only by the commit.
            [only] if head.is_none() => {
                let (source, schema, options) = (only.clone(), schema.clone(), options.clone());
                (
                    sources,
                    Some(std::thread::Builder::new().spawn(move || {
                        let digest = source.digests(&schema, &options)?.with_folders;
                        Ok(ImportedFile { name: source.name, digest })
                    })?),
                )
            }
            _ => (self.not_yet_imported(sources, head, &schema, options, load.again, run)?, None),
        };
        if fresh.is_empty() {
            return Ok(());
        }
        let reader = Reader {
            options,
            destination: &Destination { schema, keeps_rows: mode != WriteMode::Replace },
            scratch: run.scratch(),
            progress: load.progress,
            warn: &|warning| run.warn(warning),
        };
        let (frames, detected) = reader.read(&fresh)?;
        run.notes().detected = detected;
        engine::on_own_thread("lakeform-import", || output.write_dataframes(frames))?;
        let file = lone_digest.map(|thread| caught(thread.join())).transpose()?;
        run.notes().imported.extend(file);
        Ok(())
    }

    /// Leaves out the files whose content is in `head` or earlier in the list, and notes the others' digests.
    fn not_yet_imported(
        &self,
        sources: Vec<SourceFile>,
        head: Option<SnapshotId>,
        table: &Schema,
        options: &ReadOptions,
        again: bool,
        run: &RunState,
    ) -> Result<Vec<SourceFile>> {
        let (mut fresh, mut seen) = (Vec::new(), HashSet::new());
        for source in sources {
            let Digests { content, with_folders: digest } = source.digests(table, options)?;
            let earlier = match (&self.backend, head) {
                (Backend::Lake(lake), Some(head)) => {
                    lake.imported_in(head, &digest)?.or(lake.imported_in(head, &content)?)
                }
                _ => None,
            };
            let twin = match earlier {
                Some(snapshot) => Some(format!("was imported in snapshot {snapshot}")),
                None => (!seen.insert(digest.clone()))
                    .then(|| "is that of an earlier file of this import".to_owned()),
            };
            match twin.filter(|_| !again) {
                Some(twin) => run.warn(format!(
                    "{} is skipped: its content {twin}; `--again` adds it all the same",
                    source.name
                )),
                None => {
                    run.notes().imported.push(ImportedFile { name: source.name.clone(), digest });
                    fresh.push(source);
                }
            }
        }
        Ok(fresh)
    }
}

/// What suggests that another dataset was meant. An import works in a program whose graph is empty or broken.
fn doubt_about(handle: &Handle) -> Option<String> {
    let graph = Graph::registered().ok()?;
    if let Some(producer) = graph.producer(handle) {
        let producer = graph.transform(producer).located();
        return Some(format!(
            "`{handle}` is the output of {producer}, whose next build replaces it or is refused"
        ));
    }
    let datasets = graph.datasets();
    if datasets.contains(handle) {
        return None;
    }
    let near = lakeform_syntax::suggest::did_you_mean(handle.as_str(), datasets.iter().map(Handle::as_str));
    (!near.is_empty()).then(|| format!("no transform reads `{handle}`{near}"))
}

/// `None` for a path.
fn web_address(path: &Path) -> Result<Option<FilledAddress>> {
    match path.to_str().and_then(Address::recognise).map(|address| address.fill()).transpose()? {
        Some(address) if !address.is_of_web() => {
            bail!(
                InvalidArgument,
                "{address} is taken for a database; import it alone, with `--table` or `--query`"
            )
        }
        address => Ok(address),
    }
}

/// A folder's files keep their paths inside it; a file given alone keeps its name.
fn copy_files(
    output: &TransformOutput,
    paths: &[PathBuf],
    mode: WriteMode,
    source: &SourceOptions,
) -> Result<()> {
    let mut sources = std::collections::BTreeMap::new();
    for path in paths {
        let scratch = output.draft.run().scratch();
        let location = match web_address(path)? {
            Some(address) => {
                let download = Download {
                    address: &address,
                    timeout: source.timeout,
                    scratch,
                    progress: &source.progress,
                };
                let named = scratch
                    .join(disk::unique_name())
                    .join(download.file_name().parse::<FilePath>()?.as_str());
                std::fs::create_dir_all(disk::parent(&named))?;
                std::fs::rename(download.whole()?.file.path, &named).map(|()| Location::Local(named))?
            }
            None => Location::parse(path)?,
        };
        let (root, names) = files_at(&location, scratch)?;
        for name in names {
            if sources.insert(name.clone(), root.clone()).is_some() {
                bail!(
                    InvalidArgument,
                    "two of the files would both be `{name}`; rename one, or import their common folder"
                );
            }
        }
    }
    let target = output.filesystem();
    if mode == WriteMode::Replace {
        target.clear()?;
    }
    for (name, folder) in sources {
        std::io::copy(&mut folder.open(&name)?, &mut target.create(name.as_str())?)
            .about(format_args!("`{name}`"))?;
    }
    Ok(())
}

/// A folder and all its files, or a file's folder and its name.
fn files_at(location: &Location, scratch: &Path) -> Result<(Arc<dyn Folder>, Vec<FilePath>)> {
    let (folder, name) = match location {
        Location::Local(path) if !path.metadata().at(path)?.is_dir() => (
            Location::Local(disk::parent(path).to_owned()),
            path.file_name().unwrap_or_default().to_string_lossy(),
        ),
        Location::S3(object) if object.head()?.is_some() => {
            let (prefix, name) = object.key().rsplit_once('/').unwrap_or(("", object.key()));
            (Location::S3(object.with_key(prefix)), name.into())
        }
        _ => {
            let folder = folder_at(location, scratch)?;
            let files = folder.list(None, Depth::AllFiles)?;
            // A misspelt prefix must not empty the dataset.
            if files.is_empty() && matches!(location, Location::S3(_)) {
                bail!(NotFound, "there is nothing at {location}; correct the path");
            }
            return Ok((folder, files.iter().map(|file| file.path.parse()).collect::<Result<_>>()?));
        }
    };
    Ok((folder_at(&folder, scratch)?, vec![name.parse()?]))
}

/// The platform makes a file dataset before its first file, so there only a file makes it exist.
fn holds_data(pin: Option<&PinnedDataset>) -> Result<bool> {
    match pin.and_then(|pin| Some((pin.contents.as_ref()?, pin.fixed_kind))) {
        Some((contents, Some(DatasetKind::Files))) => Ok(!contents.is_empty()?),
        found => Ok(found.is_some()),
    }
}

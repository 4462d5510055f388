//! `lakeform.schema`: writing it, and rehearsing the transforms on what it says.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use lakeform_syntax::schemas::{self, Datasets};
use lakeform_syntax::suggest::quoted;
use polars::prelude::{Field, Schema};

use super::{Client, SeedFile, config};
use crate::build::{Finding, Graph, Rehearsal, Schemas, Selection};
use crate::disk;
use crate::error::{About, Result, bail, error};
use crate::schema::{parse_type, spell_type, widen};
use crate::transform::{Descriptor, Role, WriteMode};

#[derive(Clone, Copy)]
pub(crate) enum IfOutdated {
    Rewrite,
    Fail,
}

pub(crate) struct Refreshed {
    pub path: PathBuf,
    pub datasets: usize,
    pub changed: BTreeSet<String>,
    pub was_current: bool,
}

impl Client {
    /// The store's columns count before the file's.
    pub(crate) fn rehearse(
        &self,
        graph: &Graph,
        seeds: &[SeedFile],
        selection: &Selection,
        rehearsal: &Rehearsal,
        warn: &dyn Fn(String),
    ) -> Result<Vec<(&'static Descriptor, Finding)>> {
        let mut known = self.known_schemas(graph, seeds, warn)?;
        Ok(quietly(|| self.start_build().rehearse(graph, selection, rehearsal, &mut known)))
    }

    pub(super) fn known_schemas(
        &self,
        graph: &Graph,
        seeds: &[SeedFile],
        warn: &dyn Fn(String),
    ) -> Result<Schemas> {
        let mut known = read_file(&file_path())?.unwrap_or_default();
        known.extend(self.schemas(graph, seeds, warn)?);
        self.sources.iter().for_each(|source| _ = known.entry(source.dataset.clone()).or_default());
        Ok(known)
    }

    pub(crate) fn refresh_schema_file(
        &self,
        graph: &Graph,
        seeds: &[SeedFile],
        policy: IfOutdated,
        warn: &dyn Fn(String),
    ) -> Result<Refreshed> {
        let path = file_path();
        let old = match policy {
            IfOutdated::Fail => read_file(&path)?,
            // Writing it anew is the way out of a broken file.
            IfOutdated::Rewrite => read_file(&path).unwrap_or_default(),
        };
        let new = spell(&current(self, graph, seeds, old.clone().unwrap_or_default(), warn)?);
        let before = old.as_ref().map(spell).unwrap_or_default();
        let differs = |dataset: &&String| before.get(*dataset) != new.get(*dataset);
        let changed: BTreeSet<String> = before.keys().chain(new.keys()).filter(differs).cloned().collect();

        let was_current = old.is_some() && changed.is_empty();
        match policy {
            _ if was_current => {}
            IfOutdated::Fail => {
                let what = if old.is_some() {
                    format!("out of date for {}", quoted(&changed))
                } else {
                    "missing".to_owned()
                };
                bail!(Schema, "{} is {what}; run `schema`, and check the file in", path.display());
            }
            IfOutdated::Rewrite => {
                let is_new = !path.exists();
                disk::write_whole(&path, |partial| {
                    std::fs::write(partial, schemas::print(&new)).at(partial)
                })?;
                if is_new {
                    prompt_recompile(disk::parent(&path));
                }
            }
        }
        Ok(Refreshed { path, datasets: new.len(), changed, was_current })
    }
}

/// What the store says; then what the code would write; then what the file said of a dataset that is still used.
fn current(
    client: &Client,
    graph: &Graph,
    seeds: &[SeedFile],
    recorded: Schemas,
    warn: &dyn Fn(String),
) -> Result<Schemas> {
    let (stored, used) = (client.schemas(graph, seeds, warn)?, graph.datasets());
    let has_lake = !client.store().datasets()?.is_empty();
    let mut all = recorded.clone();
    all.retain(|handle, _| used.contains(handle) || !has_lake);
    all.extend(stored.clone());
    let everything = Selection::of(graph, &[], true)?;
    quietly(|| client.start_build().rehearse(graph, &everything, &Default::default(), &mut all));
    for transform in graph.transforms() {
        // A table that is added to keeps the columns that its transform no longer writes.
        for output in
            transform.with_role(Role::Output).filter(|output| transform.mode_of(output) != WriteMode::Replace)
        {
            if let (Some(Some(old)), Some(Some(new))) =
                (recorded.get(&output.handle()), all.get_mut(&output.handle()))
            {
                *new = widen(old, new).unwrap_or_else(|_| new.clone());
            }
        }
    }
    all.extend(stored);
    // Without its line, the program would no longer compile.
    for handle in used {
        all.entry(handle).or_default();
    }
    Ok(all)
}

fn file_path() -> PathBuf {
    schemas::path(&config::crate_folder().unwrap_or_default())
}

fn read_file(path: &Path) -> Result<Option<Schemas>> {
    let field = |(name, dtype): (String, String)| {
        Ok(Field::new(name.as_str().into(), parse_type(&dtype).about(format_args!("column `{name}`"))?))
    };
    let dataset = |(handle, columns): (String, Vec<_>)| {
        let schema: Schema = columns.into_iter().map(field).collect::<Result<_>>().in_dataset(&handle)?;
        Ok((handle.parse()?, Some(schema).filter(|schema| !schema.is_empty())))
    };
    let datasets = schemas::read(path).map_err(|cause| error!(InvalidData, "{cause}"));
    datasets.and_then(|found| found.map(|all| all.into_iter().map(dataset).collect()).transpose()).at(path)
}

fn spell(known: &Schemas) -> Datasets {
    let columns =
        |schema: &Schema| schema.iter().map(|(name, dtype)| (name.to_string(), spell_type(dtype))).collect();
    known
        .iter()
        .map(|(handle, schema)| (handle.to_string(), schema.as_ref().map(columns).unwrap_or_default()))
        .collect()
}

/// Cargo cannot watch a file that did not exist at the last compile.
fn prompt_recompile(folder: &Path) {
    for root in ["src/main.rs", "src/lib.rs"] {
        // At worst the file is first read after the next edit.
        let _ = std::fs::File::options()
            .append(true)
            .open(folder.join(root))
            .and_then(|file| file.set_modified(SystemTime::now()));
    }
}

/// A body may well panic on empty input. The finding says so, and the usual report would only alarm.
fn quietly<T>(work: impl FnOnce() -> T) -> T {
    let usual = std::panic::take_hook();
    std::panic::set_hook(Box::new(|_| {}));
    let value = work();
    std::panic::set_hook(usual);
    value
}

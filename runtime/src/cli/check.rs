//! `check` and `schema`: what can be known of a pipeline without its data.

use std::path::{Path, PathBuf};
use std::time::{Instant, SystemTime};

use lakeform_syntax::schemas::{self, Datasets};
use polars::prelude::{Field, Schema};
use serde_json::json;

use super::Exit;
use super::args::{CheckArguments, SchemaArguments};
use super::build::seed_files;
use super::output::{Output, error_json, note};
use crate::build::{Finding, Graph, Schemas, Selection};
use crate::client::Client;
use crate::client::config;
use crate::disk;
use crate::error::{About, Result, bail, error};
use crate::schema::{parse_type, spell_type, widen};
use crate::text::{self, Table};
use crate::transform::{Role, WriteMode};

pub(super) fn check(arguments: &CheckArguments, mut client: Client, out: &mut Output) -> Result<Exit> {
    let (started, graph, scope) = (Instant::now(), Graph::registered()?, &arguments.scope);
    let selection = Selection::of(&graph, &scope.targets, !scope.only)?;
    let skipped = if arguments.skip.is_empty() {
        Default::default()
    } else {
        Selection::of(&graph, &arguments.skip, false)?.named
    };
    client.set_text_parameters(&scope.parameters);
    let mut known = read_file(&file_path())?.unwrap_or_default();
    known.extend(stored(&client, &graph)?);

    let (mut entries, mut unchecked, mut mistakes) = (Vec::new(), Table::new(["NOT CHECKED", "WHY"]), 0);
    let findings = quietly(|| client.start_build().rehearse(&graph, &selection, &skipped, &mut known));
    for (transform, finding) in &findings {
        let mut entry = json!({ "transform": transform.full_name(), "file": transform.file, "line": transform.line, "outcome": "sound" });
        match finding {
            Finding::Sound => {}
            Finding::Mistake(error) => {
                note(format_args!("error: {error}"));
                (entry["outcome"], entry["error"]) = (json!("failed"), error_json(error));
                mistakes += 1;
            }
            Finding::Unchecked(why) => {
                unchecked.row([&transform.short_name(), why.lines().next().unwrap_or_default()]);
                (entry["outcome"], entry["reason"]) = (json!("unchecked"), json!(why));
            }
        }
        entries.push(entry);
    }
    let sound = findings.iter().filter(|(_, finding)| matches!(finding, Finding::Sound)).count();
    let left_out = findings.len() - sound - mistakes;
    let listing = if left_out > 0 { format!("{unchecked}\n") } else { String::new() };
    let elapsed = text::duration(started.elapsed());
    let summary = format!("{listing}{sound} sound, {mistakes} failed, {left_out} not checked, in {elapsed}");
    out.verdict(mistakes == 0, || json!({ "transforms": entries }), || summary)
}

pub(super) fn schema(arguments: &SchemaArguments, client: &Client, out: &mut Output) -> Result<()> {
    let (graph, path) = (Graph::registered()?, file_path());
    // Writing it anew is the way out of a broken file.
    let old = if arguments.check { read_file(&path)? } else { read_file(&path).unwrap_or_default() };
    let new = spell(&current(client, &graph, old.clone().unwrap_or_default())?);
    let before = old.as_ref().map(spell).unwrap_or_default();
    let mut changed: Vec<&String> =
        before.keys().chain(new.keys()).filter(|dataset| before.get(*dataset) != new.get(*dataset)).collect();
    changed.sort();
    changed.dedup();

    let is_current = old.is_some() && changed.is_empty();
    if arguments.check && !is_current {
        let what = if old.is_some() {
            format!("out of date for {}", lakeform_syntax::suggest::quoted(&changed))
        } else {
            "missing".to_owned()
        };
        bail!(Schema, "{} is {what}; run `schema`, and check the file in", path.display());
    }
    if !is_current {
        let is_new = !path.exists();
        disk::write_whole(&path, |partial| std::fs::write(partial, schemas::print(&new)).at(partial))?;
        if is_new {
            prompt_recompile(disk::parent(&path));
        }
    }
    let verb = if is_current { "is up to date, with" } else { "now has" };
    out.result(
        || json!({ "path": path.to_string_lossy(), "datasets": new.len(), "changed": changed }),
        || format!("{} {verb} {}", path.display(), text::count(new.len() as u64, "dataset")),
    )
}

/// What the store says; then what the code would write; then what the file said of a dataset that is still used.
fn current(client: &Client, graph: &Graph, recorded: Schemas) -> Result<Schemas> {
    let (stored, used) = (stored(client, graph)?, graph.datasets());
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

fn stored(client: &Client, graph: &Graph) -> Result<Schemas> {
    client.schemas(graph, &if client.lake().is_ok() { seed_files(graph)? } else { Vec::new() })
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

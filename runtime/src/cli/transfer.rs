//! `import` and `export`.

use std::cell::RefCell;
use std::path::Path;

use serde_json::json;

use super::args::{ExportArguments, ImportArguments, Mode};
use super::output::{Output, note, warn};
use super::progress::Activity;
use crate::build::OutputReport;
use crate::client::{Client, Export, Import, Load, SourceOptions, Written};
use crate::database::{ExportMode, Exported};
use crate::error::{Result, bail};
use crate::formats::Formulas;
use crate::location::Address;
use crate::store::DatasetKind;
use crate::text;
use crate::transform::{Condition, Sequence};

/// `sales.orders +3 rows`.
pub(super) fn describe_output(output: &OutputReport) -> String {
    let amount = match output.files_written {
        0 => text::count(output.rows_written, "row"),
        files => text::count(files, "file"),
    };
    match (output.changed, output.appended) {
        (false, _) => format!("{} unchanged", output.dataset),
        (true, false) if output.rows_removed > output.rows_written => {
            format!("{} {amount}, {} removed", output.dataset, text::number(output.rows_removed))
        }
        (true, true) => format!("{} +{amount}", output.dataset),
        (true, false) => format!("{} {amount}", output.dataset),
    }
}

/// `3 rows written, 1 removed`.
pub(super) fn describe_export(written: u64, removed: u64) -> String {
    let removed = if removed > 0 { format!(", {} removed", text::number(removed)) } else { String::new() };
    format!("{} written{removed}", text::count(written, "row"))
}

pub(super) fn warn_of_password(given: &Path) {
    if given.to_str().and_then(Address::recognise).is_some_and(|address| address.spells_out_password()) {
        warn(
            "other users can see a password in a command's arguments; write `${VARIABLE}` in single quotes, or name a connection",
        );
    }
}

pub(super) fn import(arguments: ImportArguments, client: &Client, out: &mut Output) -> Result<()> {
    let ImportArguments {
        handle,
        paths,
        mode,
        keys,
        sequence_by,
        delete_when,
        files,
        again,
        table,
        query,
        version,
        timeout,
        on_schema_change,
        reading,
    } = arguments;
    paths.iter().for_each(|path| warn_of_password(path));
    if !sequence_by.is_empty() && mode != Some(Mode::Merge) {
        bail!(InvalidArgument, "`--sequence-by` orders the rows of a merge; add `--mode merge`");
    }
    let merge = (mode == Some(Mode::Merge))
        .then(|| Sequence { by: sequence_by, delete_when: delete_when.map(Condition::Sql) });
    let load = Load { options: reading.into(), again, ..Load::default() };
    let activity = Activity::measured(format!("importing into {handle}"), load.progress.clone());
    let import = Import {
        handle,
        paths,
        folder: Default::default(),
        source: SourceOptions {
            table,
            query,
            version,
            timeout,
            progress: load.progress.clone(),
            ..SourceOptions::default()
        },
        mode: mode.map(Into::into),
        keys,
        on_schema_change,
        merge,
        rows: (!files).then_some(load),
    };
    let Written { report, warnings, detected } = client.import(import)?;
    drop(activity);
    detected.iter().for_each(note);
    warnings.iter().for_each(warn);
    let mut json = json!(report);
    json["warnings"] = json!(warnings);
    out.result(|| json, || describe_output(&report))
}

pub(super) fn export(
    ExportArguments { dataset, path, table, mode, changes, format, apply, escape_formulas }: &ExportArguments,
    client: &Client,
    out: &mut Output,
) -> Result<()> {
    let formulas = if *escape_formulas { Formulas::Escape } else { Formulas::Keep };
    let warnings = RefCell::new(Vec::new());
    let export = Export {
        dataset,
        is_feed: *changes,
        script: apply.as_deref(),
        formulas,
        warn: &|warning| warnings.borrow_mut().push(warning),
    };
    if let Some(table) = table {
        warn_of_password(path);
        let (database, mode) =
            (client.database_named(path, Path::new(""))?, mode.map_or(ExportMode::Create, Into::into));
        let activity = Activity::start(format!("exporting {dataset}"));
        let Exported { rows_written, rows_removed, is_incremental, .. } =
            client.export_to_database(&export, &database, &table.parse()?, mode)?;
        drop(activity);
        let json = || json!({ "dataset": dataset, "table": table, "rows": rows_written, "rows_removed": rows_removed, "is_incremental": is_incremental });
        return out.result(json, || {
            format!("{table} of {database}: {}", describe_export(rows_written, rows_removed))
        });
    }
    if let Some(address) = path.to_str().and_then(Address::recognise) {
        bail!(InvalidArgument, "{address} is no file; for a database, name its table with `--table`");
    }
    if path == Path::new("-") {
        if out.is_json() {
            bail!(
                InvalidArgument,
                "`--json` describes an export to a file; for rows as JSON, pass `--format json`"
            );
        }
        client.export_to(&export, format.as_deref().unwrap_or("csv"), out)?;
        warnings.take().iter().for_each(warn);
        return Ok(());
    }
    if format.is_some() {
        bail!(InvalidArgument, "`--format` is for `-`, standard output; a file's extension names its format");
    }
    let activity = Activity::start(format!("exporting {dataset}"));
    let (kind, count) = client.export(&export, path)?;
    drop(activity);
    warnings.take().iter().for_each(warn);
    let noun = if kind == DatasetKind::Table { "row" } else { "file" };
    let json = || json!({ "dataset": dataset, "path": path.to_string_lossy(), format!("{noun}s"): count });
    out.result(json, || format!("{} written to {}", text::count(count, noun), path.display()))
}

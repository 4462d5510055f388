//! `compact`, `audit` and `publish`.

use lakeform_syntax::suggest::quoted;
use serde_json::json;

use crate::cli::Exit;
use crate::cli::args::DryRun;
use crate::cli::output::Output;
use crate::cli::progress::Activity;
use crate::error::{Result, bail};
use crate::handle::Handle;
use crate::lake::{Audit, Compaction, Lake, Scrutiny};
use crate::text::{self, bytes, count};

pub(super) fn compact(
    mut handles: Vec<Handle>,
    sort_by: &[String],
    dry_run: DryRun,
    lake: &Lake,
    out: &mut Output,
) -> Result<()> {
    if handles.is_empty() {
        handles = lake.due_compactions()?.into_iter().map(|due| due.dataset).collect();
    }
    let compact = |handle| {
        let _activity = Activity::start(format!("compacting {handle}"));
        lake.compact(handle, sort_by, dry_run.into())
    };
    let done: Vec<Compaction> = handles.iter().map(compact).collect::<Result<_>>()?;
    let describe = |Compaction {
                        dataset,
                        files_before,
                        files,
                        rewritten_files,
                        rewritten_bytes,
                        deleted_rows,
                    }: &Compaction| {
        let folded = if *deleted_rows > 0 {
            format!(" without {}", count(*deleted_rows, "deleted row"))
        } else {
            String::new()
        };
        match rewritten_files {
            0 => format!("{dataset}: nothing to merge in {}", count(*files, "file")),
            _ => format!(
                "{dataset}: {} to {}, by rewriting {}{folded}",
                count(*files_before, "file"),
                text::number(*files),
                bytes(*rewritten_bytes)
            ),
        }
    };
    let text = if done.is_empty() {
        "No table is due".to_owned()
    } else {
        done.iter().map(describe).collect::<Vec<_>>().join("\n")
    };
    dry_run.report(out, json!({ "compactions": done }), text)
}

pub(super) fn audit(scrutiny: Scrutiny, lake: &Lake, out: &mut Output) -> Result<Exit> {
    let activity = Activity::start("auditing the lake".to_owned());
    let audit = lake.audit(scrutiny)?;
    drop(activity);
    let Audit { files, damaged, catalog, .. } = &audit;
    let mut lines: Vec<String> = catalog.iter().map(|problem| format!("The catalog: {problem}")).collect();
    lines.extend(damaged.iter().map(|file| {
        let when = if file.is_current { "" } else { " (only old snapshots have it)" };
        text::printable(&format!("`{}`: {} {}{when}", file.dataset, file.path, file.problem))
    }));
    let is_sound = lines.is_empty();
    let verdict = match lines.len() as u64 {
        0 => "no problem".to_owned(),
        problems => format!(
            "{}; restore from a backup, or roll back, reload or rebuild those datasets",
            count(problems, "problem")
        ),
    };
    lines.push(format!(
        "Checked the catalog and {} ({}): {verdict}",
        count(*files, "file"),
        bytes(audit.bytes)
    ));
    out.verdict(is_sound, || json!(audit), || lines.join("\n"))
}

pub(super) fn publish(mut handles: Vec<Handle>, lake: &Lake, out: &mut Output) -> Result<()> {
    if handles.is_empty() {
        handles = lake.published()?;
    }
    if handles.is_empty() {
        bail!(InvalidArgument, "no table is published yet; name one, as in `publish project.slug`");
    }
    let paths = handles
        .iter()
        .map(|table| Ok(lake.publish(table)?.display().to_string()))
        .collect::<Result<Vec<_>>>()?;
    let entries: Vec<_> = handles
        .iter()
        .zip(&paths)
        .map(|(table, path)| json!({ "dataset": table, "metadata": path }))
        .collect();
    out.result(|| json!({ "published": entries }), || paths.join("\n"))
}

pub(super) fn withdraw(handles: &[Handle], dry_run: DryRun, lake: &Lake, out: &mut Output) -> Result<()> {
    handles.iter().try_for_each(|table| lake.withdraw(table, dry_run.into()))?;
    let text = format!("Withdrawn: {}; a vacuum takes the metadata once it is old enough", quoted(handles));
    dry_run.report(out, json!({ "withdrawn": handles }), text)
}

//! `compact`, `vacuum`, `audit` and `publish`.

use chrono::TimeDelta;
use lakeform_syntax::suggest::quoted;
use serde_json::json;

use crate::cli::Exit;
use crate::cli::args::DryRun;
use crate::cli::output::Output;
use crate::cli::progress::Activity;
use crate::error::{Result, bail};
use crate::handle::Handle;
use crate::lake::{Audit, Compaction, HeldBy, Lake, Scrutiny, Vacuumed};
use crate::text::{self, bytes, count};

pub(super) fn compact(
    mut handles: Vec<Handle>,
    dry_run: DryRun,
    lake: &Lake,
    out: &mut Output,
) -> Result<()> {
    if handles.is_empty() {
        handles = lake.due_compactions()?.into_iter().map(|due| due.dataset).collect();
    }
    let compact = |handle| {
        let _activity = Activity::start(format!("compacting {handle}"));
        lake.compact(handle, dry_run.into())
    };
    let done: Vec<Compaction> = handles.iter().map(compact).collect::<Result<_>>()?;
    let describe =
        |Compaction { dataset, files_before, files, rewritten_files, rewritten_bytes }: &Compaction| {
            match rewritten_files {
                0 => format!("{dataset}: nothing to merge in {}", count(*files, "file")),
                _ => format!(
                    "{dataset}: {} to {}, by rewriting {}",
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

pub(super) fn vacuum(
    age: TimeDelta,
    history_age: Option<TimeDelta>,
    dry_run: DryRun,
    lake: &Lake,
    out: &mut Output,
) -> Result<()> {
    let done = lake.vacuum(age, history_age, dry_run.into())?;
    let Vacuumed { expired_snapshots, purged, files, orphans, held, .. } = &done;
    let orphans = if *orphans > 0 {
        format!(", {} of them left by interrupted writes", text::number(*orphans))
    } else {
        String::new()
    };
    let (snapshots, files) = (count(*expired_snapshots, "snapshot"), count(*files, "file"));
    let mut lines =
        vec![format!("{snapshots} expired, and {files} removed ({}){orphans}", bytes(done.bytes))];
    if !purged.is_empty() {
        lines.push(format!("Dropped for good: {}", quoted(purged)));
    }
    lines.extend(done.trimmed.iter().map(|trimmed| {
        format!(
            "{} and {} forgotten",
            count(trimmed.runs, "logged run"),
            count(trimmed.snapshots, "expired snapshot")
        )
    }));
    lines.extend(held.iter().map(|held| {
        let why = match &held.by {
            HeldBy::Checkpoint { output, branch } if branch.is_trunk() => {
                format!("the checkpoint of `{output}`, which is behind; build it, or drop it")
            }
            HeldBy::Checkpoint { output, branch } => format!(
                "the checkpoint of `{output}` on the branch `{branch}`; build it there, or delete the branch"
            ),
            HeldBy::Publication { name } => {
                format!("the Iceberg metadata of `{name}`; publish it again, or withdraw it")
            }
            HeldBy::Process => "a running process that is reading it".to_owned(),
        };
        format!("{} of `{}` is kept for {why}", bytes(held.bytes), held.dataset)
    }));
    dry_run.report(out, json!(done), lines.join("\n"))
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

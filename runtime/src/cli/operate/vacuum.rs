//! `vacuum`.

use lakeform_syntax::suggest::quoted;
use serde_json::json;

use crate::cli::args::DryRun;
use crate::cli::output::Output;
use crate::cli::progress::Activity;
use crate::error::Result;
use crate::lake::{HeldBy, Lake, Lingering, Place, Vacuum, Vacuumed};
use crate::text::{self, bytes, count};

pub(super) fn run(vacuum: Vacuum, dry_run: DryRun, lake: &Lake, out: &mut Output) -> Result<()> {
    let activity = Activity::start("vacuuming the lake".to_owned());
    let done = lake.vacuum(vacuum, dry_run.into())?;
    drop(activity);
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
    if done.erased_rows > 0 {
        let (rows, files) = (count(done.erased_rows, "deleted row"), count(done.rewritten_files, "file"));
        lines.push(format!("{rows} erased, by rewriting {files}"));
    }
    if done.erased_messages > 0 {
        lines.push(format!("The messages of {} erased", count(done.erased_messages, "logged run")));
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
        match held.bytes {
            0 => format!("Deleted rows of `{}` are kept for {why}", held.dataset),
            size => format!("{} of `{}` is kept for {why}", bytes(size), held.dataset),
        }
    }));
    lines.extend(done.lingering.iter().map(describe));
    dry_run.report(out, json!(done), lines.join("\n"))
}

fn describe(Lingering { dataset, place }: &Lingering) -> String {
    let name = dataset.as_ref().map(ToString::to_string).unwrap_or_default();
    let place = match place {
        Place::RecentSnapshots => {
            "its earlier snapshots, which are not old enough; `--older-than 0s` expires them".to_owned()
        }
        Place::Branch { branch } => {
            format!("the branch `{branch}`, which began before they went; delete the branch")
        }
        Place::Output { output, branch } if branch.is_trunk() => {
            format!("`{output}`, which was built from them; build it")
        }
        Place::Output { output, branch } => {
            format!(
                "`{output}` on the branch `{branch}`, which was built from them; build it there, or delete the branch"
            )
        }
        Place::Publication { name: published } => format!(
            "files that the Iceberg metadata of `{published}` names; run `compact {name}`, `publish {published}` and `vacuum`"
        ),
        Place::Process => {
            "files that a running process is reading or wrote; run `vacuum` again once it has ended"
                .to_owned()
        }
        Place::UnerasedFiles => "its data files, which `--no-erase` left as they are".to_owned(),
        Place::DamagedFile => "a damaged file, which cannot be rewritten; run `audit`".to_owned(),
        Place::OldCatalog { path } => {
            format!("the build log of {path}; delete that file once you will not go back to it")
        }
        Place::DatabaseLog => {
            "PostgreSQL's write-ahead log, replicas and backups, as bounds and messages, until those expire"
                .to_owned()
        }
        Place::DatabaseTables => {
            "PostgreSQL's tables, which were in use or are another role's; run `vacuum` again, as their owner"
                .to_owned()
        }
        Place::CatalogLog => {
            "the catalog's `-wal` file, which a running process is reading; run `vacuum` again".to_owned()
        }
    };
    let of = dataset.as_ref().map(|dataset| format!(" of `{dataset}`")).unwrap_or_default();
    format!("Deleted rows{of} may remain in {place}")
}

//! `history`: a dataset's snapshots, or the build log.

use std::time::Duration;

use serde_json::json;

use super::args::HistoryArguments;
use super::look::time;
use super::output::Output;
use crate::check::CheckOutcome;
use crate::client::Client;
use crate::error::Result;
use crate::lake::HistoryEntry;
use crate::store::{RunRecord, RunStatus};
use crate::text::{self, Table};

pub(super) fn run(
    HistoryArguments { handle, limit }: &HistoryArguments,
    client: &Client,
    out: &mut Output,
) -> Result<()> {
    match handle {
        Some(handle) => snapshots(&client.lake()?.history_of_loads(handle, *limit)?, out),
        None => build_log(&client.lake()?.runs(None, *limit)?, out),
    }
}

fn snapshots(snapshots: &[HistoryEntry], out: &mut Output) -> Result<()> {
    let mut table =
        Table::new(["SNAPSHOT", "WHEN (UTC)", "OPERATION", "ROWS WRITTEN", "ROWS", "FILES", "BY"])
            .align_right([0, 3, 4, 5]);
    for HistoryEntry { snapshot, imported } in snapshots {
        let by = match imported.as_slice() {
            [first, _, _, _, ..] => format!("{} {first} and {} more", snapshot.author, imported.len() - 1),
            few => format!("{} {}", snapshot.author, few.join(", ")),
        };
        let [written, rows, files] =
            [snapshot.added_rows, snapshot.size.rows, snapshot.size.files].map(text::number);
        let restores = snapshot.restores.map(|earlier| format!(" to {earlier}")).unwrap_or_default();
        let expired = if snapshot.is_expired { " (expired)" } else { "" };
        let operation = format!("{}{restores}{expired}", snapshot.operation.name());
        table.row([
            snapshot.id.to_string(),
            time(snapshot.created_at),
            operation,
            written,
            rows,
            files,
            by.trim_end().to_owned(),
        ]);
    }
    out.result(|| json!({ "snapshots": snapshots }), || table)
}

fn build_log(runs: &[RunRecord], out: &mut Output) -> Result<()> {
    let mut table = Table::new([
        "WHEN (UTC)",
        "BUILD",
        "TRANSFORM",
        "RESULT",
        "READ",
        "WROTE",
        "TIME",
        "CHECKS",
        "BY",
        "COMMIT",
        "WHY",
    ])
    .align_right(4..7);
    for run in runs {
        let result = match run.status {
            RunStatus::Built => "built",
            RunStatus::Aborted => "aborted",
            RunStatus::Failed => "failed",
        };
        let [read, wrote] = [&run.rows_read, &run.rows_written].map(|rows| text::number(rows.values().sum()));
        let why = run.error.as_deref().and_then(|error| error.lines().next()).unwrap_or(&run.reason);
        let elapsed = text::duration(Duration::from_millis(run.milliseconds));
        table.row([
            &time(run.started_at),
            &run.build,
            &run.transform,
            result,
            &read,
            &wrote,
            &elapsed,
            &checks(run),
            &run.origin.to_string(),
            &run.origin.short_commit(),
            why,
        ]);
    }
    let mut text = table.to_string();
    for run in runs {
        let lines = run.warnings.iter().filter_map(|warning| warning.lines().next()).map(text::printable);
        text.extend(
            lines.map(|line| format!("\nwarning: {} {}: {line}", time(run.started_at), run.transform)),
        );
    }
    out.result(|| json!({ "runs": runs }), || text)
}

/// `3 passed, 1 warned`.
fn checks(run: &RunRecord) -> String {
    let outcomes = [
        (CheckOutcome::Passed, "passed"),
        (CheckOutcome::Warned, "warned"),
        (CheckOutcome::Quarantined, "quarantined"),
        (CheckOutcome::Failed, "failed"),
    ];
    let counted = outcomes.into_iter().filter_map(|(outcome, word)| {
        let count = run.checks.iter().filter(|check| check.outcome == outcome).count();
        (count > 0).then(|| format!("{count} {word}"))
    });
    counted.collect::<Vec<_>>().join(", ")
}

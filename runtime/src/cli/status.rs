//! `status` and `build --dry-run`: what would run, and why.

use serde_json::json;

use super::args::BuildArguments;
use super::build::plan;
use super::output::Output;
use crate::client::{Client, DataFolder, SinkStatus, State, Status};
use crate::error::Result;
use crate::text::{self, Table};

pub(super) fn run(
    arguments: &BuildArguments,
    data: DataFolder,
    mut client: Client,
    out: &mut Output,
) -> Result<()> {
    client.set_text_parameters(&arguments.scope.parameters);
    let Status { imports, sources, transforms, sinks, orphans, compactions, too_old } =
        client.status(&plan(arguments, data)?)?;

    let mut table = Table::new(["STEP", "STATE", "WHY"]);
    for seed in &imports {
        table.row([seed.name(), "stale".into(), format!("it will be imported into `{}`", seed.handle)]);
    }
    for source in &sources {
        table.row([
            format!("pull {}", source.dataset),
            State::Pending.name().into(),
            format!("each build looks at {source}"),
        ]);
    }
    let mut entries = Vec::new();
    for step in transforms {
        entries.push(json!({ "transform": step.transform.full_name(), "state": step.state, "reason": step.reason, "last_error": step.last_error }));
        let failure = step.last_error.filter(|_| step.state != State::Refused);
        table.row([
            step.transform.short_name(),
            step.state.name().into(),
            why(&step.reason, failure.as_deref()),
        ]);
    }
    for SinkStatus { sink, state, reason, last_error } in &sinks {
        table.row([sink.step_name(), state.name().into(), why(reason, last_error.as_deref())]);
    }
    let mut lines = vec![table.to_string()];
    lines.extend(too_old.iter().map(|line| text::printable(line)));
    lines.extend(
        orphans
            .iter()
            .map(|output| format!("No transform produces `{output}` any more; `drop {output}` removes it")),
    );
    lines.extend(compactions.iter().map(|due| {
        let (before, after) = (text::number(due.files_before), text::number(due.files));
        match due.deleted_rows {
            0 => format!(
                "`{0}` has {before} files where {after} would do; `compact {0}` merges them",
                due.dataset
            ),
            rows => format!(
                "`{0}` stores {1} in {before} files; `compact {0}` folds them in",
                due.dataset,
                text::count(rows, "deleted row")
            ),
        }
    }));
    let imports: Vec<_> = imports.iter().map(|seed| &seed.handle).collect();
    let json = || json!({ "imports": imports, "sources": sources, "transforms": entries, "sinks": sinks, "orphans": orphans, "compactions_due": compactions, "too_old": too_old });
    out.result(json, || lines.join("\n"))
}

fn why(reason: &str, failure: Option<&str>) -> String {
    let failure =
        failure.map(|error| format!("its last run failed: {}", error.lines().next().unwrap_or_default()));
    Vec::from_iter([reason].into_iter().filter(|reason| !reason.is_empty()).chain(failure.as_deref()))
        .join("; ")
}

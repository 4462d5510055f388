//! `explain`: why one transform would run, what it would read and skip, and its plans.

use serde_json::json;

use super::args::ExplainArguments;
use super::build::plan;
use super::output::Output;
use crate::build::RunOutline;
use crate::client::{Client, DataFolder, State};
use crate::error::Result;
use crate::text::{self, Table};

pub(super) fn run(
    arguments: &ExplainArguments,
    data: DataFolder,
    mut client: Client,
    out: &mut Output,
) -> Result<()> {
    client.set_text_parameters(&arguments.parameters);
    let planned = plan(&arguments.as_build(), data)?;
    let ((transform, _), mut status) = (planned.only_target()?, client.status(&planned)?);
    // All the others are upstream of it.
    let Some(own) = status.transforms.pop() else { return Ok(()) };
    let outline =
        if own.state == State::Refused { RunOutline::default() } else { client.outline(&planned)? };
    let earlier = status
        .transforms
        .iter()
        .filter(|step| step.state != State::Fresh)
        .map(|step| step.transform.short_name());
    let pulls = status.sources.iter().map(|source| format!("pull {}", source.dataset));
    let earlier = Vec::from_iter(status.imports.iter().map(|seed| seed.name()).chain(pulls).chain(earlier));

    let reason = if own.reason.is_empty() { String::new() } else { format!(": {}", own.reason) };
    let mut parts = vec![format!("{} is {}{reason}", transform.located(), own.state.name())];
    if !earlier.is_empty() {
        parts.push(format!(
            "A build first does {}. What follows is for the inputs as they are now.",
            earlier.join(", ")
        ));
    }
    let mut inputs = Table::new(["INPUT", "A RUN READS", "ROWS READ", "ROWS SKIPPED", "COLUMNS SKIPPED"])
        .align_right(2..4);
    for input in &outline.inputs {
        let skipped = input.rows.zip(input.rows_read).map(|(rows, read)| rows.saturating_sub(read));
        let [read, skipped] =
            [input.rows_read, skipped].map(|rows| rows.map_or("unknown".to_owned(), text::number));
        let columns = match &input.columns_skipped {
            Some(names) if names.is_empty() => "none".to_owned(),
            names => names.as_ref().map_or("unknown".to_owned(), |names| names.join(", ")),
        };
        inputs.row([input.dataset.as_str(), &input.reads, &read, &skipped, &columns]);
    }
    parts.extend((!outline.inputs.is_empty()).then(|| inputs.to_string()));
    parts.extend(
        outline.plans.iter().map(|output| format!("The plan of {}:\n{}", output.dataset, output.plan)),
    );
    parts.extend(outline.without_plans.iter().map(|why| format!("It has no plan to show, since {why}")));
    let mut json = json!(outline);
    (json["transform"], json["state"]) = (json!(transform.full_name()), json!(own.state));
    (json["reason"], json["after"]) = (json!(own.reason), json!(earlier));
    out.result(|| json, || parts.join("\n\n"))
}

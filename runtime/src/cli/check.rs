//! `check` and `schema`: what can be known of a pipeline without its data.

use std::time::Instant;

use serde_json::json;

use super::Exit;
use super::args::{CheckArguments, SchemaArguments};
use super::output::{Output, error_json, note, warn};
use crate::build::{Finding, Graph, Rehearsal, Selection};
use crate::client::schema_file::{IfOutdated, Refreshed};
use crate::client::{Client, SeedFile};
use crate::error::Result;
use crate::text::{self, Table};

pub(super) fn check(arguments: &CheckArguments, mut client: Client, out: &mut Output) -> Result<Exit> {
    let (started, graph, scope) = (Instant::now(), Graph::registered()?, &arguments.scope);
    let selection = scope.selection(&graph)?;
    let skipped = if arguments.skip.is_empty() {
        Default::default()
    } else {
        Selection::of(&graph, &arguments.skip, false)?.named
    };
    let rehearsal = Rehearsal { skipped, assumes_pure: arguments.assume_pure };
    client.set_text_parameters(&scope.parameters);
    let findings = client.rehearse(&graph, &seeds(&client, &graph)?, &selection, &rehearsal, &warn)?;

    let (mut entries, mut unchecked, mut mistakes) = (Vec::new(), Table::new(["NOT CHECKED", "WHY"]), 0);
    let mut maintained = Table::new(["TRANSFORM", "MAINTAINED"]);
    for (transform, finding) in &findings {
        let mut entry = json!({ "transform": transform.full_name(), "file": transform.file, "line": transform.line, "outcome": "sound" });
        match finding {
            Finding::Sound => {}
            Finding::Maintained(obstacle) => {
                let verdict =
                    obstacle.as_ref().map_or("yes".to_owned(), |obstacle| format!("no, since {obstacle}"));
                maintained.row([transform.short_name(), verdict]);
                entry["can_be_maintained"] = json!(obstacle.is_none());
                if let Some(obstacle) = obstacle {
                    entry["reason"] = json!(obstacle.to_string());
                }
            }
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
    let sound = findings
        .iter()
        .filter(|(_, finding)| matches!(finding, Finding::Sound | Finding::Maintained(_)))
        .count();
    let left_out = findings.len() - sound - mistakes;
    let has_maintained = findings.iter().any(|(_, finding)| matches!(finding, Finding::Maintained(_)));
    let tables = [has_maintained.then_some(maintained), (left_out > 0).then_some(unchecked)];
    let listing: String = tables.into_iter().flatten().map(|table| format!("{table}\n")).collect();
    let elapsed = text::duration(started.elapsed());
    let summary = format!("{listing}{sound} sound, {mistakes} failed, {left_out} not checked, in {elapsed}");
    out.verdict(mistakes == 0, || json!({ "transforms": entries }), || summary)
}

pub(super) fn schema(arguments: &SchemaArguments, client: &Client, out: &mut Output) -> Result<()> {
    let graph = Graph::registered()?;
    let policy = if arguments.check { IfOutdated::Fail } else { IfOutdated::Rewrite };
    let Refreshed { path, datasets, changed, was_current } =
        client.refresh_schema_file(&graph, &seeds(client, &graph)?, policy, &warn)?;
    let verb = if was_current { "is up to date, with" } else { "now has" };
    out.result(
        || json!({ "path": path.to_string_lossy(), "datasets": datasets, "changed": changed }),
        || format!("{} {verb} {}", path.display(), text::count(datasets as u64, "dataset")),
    )
}

pub(super) fn seeds(client: &Client, graph: &Graph) -> Result<Vec<SeedFile>> {
    let seeds = client.seeds(graph)?;
    seeds.warnings.iter().for_each(warn);
    Ok(seeds.files)
}

//! `status` and `build --dry-run`: what would run, and why.

use serde_json::json;

use super::args::BuildArguments;
use super::build::{request, seed_files};
use super::output::Output;
use crate::build::{Forecast, Graph};
use crate::client::Client;
use crate::error::Result;
use crate::store::RunStatus;
use crate::text::Table;

pub(super) fn run(arguments: &BuildArguments, mut client: Client, out: &mut Output) -> Result<()> {
    let graph = Graph::registered()?;
    let request = request(&graph, arguments)?;
    client.set_text_parameters(&arguments.scope.parameters);
    let mut table = Table::new(["STEP", "STATE", "WHY"]);
    let mut pending = Vec::new();
    for seed in seed_files(&graph)?.into_iter().filter(|_| client.lake().is_ok()) {
        if client.seed_change(&seed)?.is_some() {
            table.row([seed.name(), "stale".into(), format!("it will be imported into `{}`", seed.handle)]);
            pending.push(seed.handle);
        }
    }

    let mut transforms = Vec::new();
    for (id, forecast) in client.start_build().explain(&request, pending.iter().cloned().collect())? {
        let transform = graph.transforms()[id];
        let (state, why) = match forecast {
            Forecast::Fresh(remark) => ("fresh", remark.unwrap_or_default()),
            Forecast::Stale(reason) => ("stale", reason),
            Forecast::After(source) => ("pending", format!("it runs if `{source}` changes")),
            Forecast::Waiting(source) => ("waiting", format!("`{source}` has no data yet")),
            Forecast::Refused(error) => ("refused", error.to_string()),
        };
        let last_run =
            client.lake().map_or(Ok(Vec::new()), |lake| lake.runs(Some(&transform.full_name()), 1))?.pop();
        let last_error = last_run.filter(|run| run.status == RunStatus::Failed).and_then(|run| run.error);
        transforms.push(json!({ "transform": transform.full_name(), "state": state, "reason": why, "last_error": last_error }));
        let failure = last_error
            .filter(|_| state != "refused")
            .map(|error| format!("its last run failed: {}", error.lines().next().unwrap_or_default()));
        let why: Vec<String> = [why].into_iter().filter(|why| !why.is_empty()).chain(failure).collect();
        table.row([transform.short_name(), state.into(), why.join("; ")]);
    }
    out.result(|| json!({ "imports": pending, "transforms": transforms }), || table)
}

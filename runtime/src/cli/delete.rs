//! `delete`.

use lakeform_syntax::suggest::quoted;
use serde_json::json;

use super::args::DeleteArguments;
use super::output::{Output, note};
use super::progress::Activity;
use crate::client::Client;
use crate::error::Result;
use crate::text;
use crate::transform::Condition;

pub(super) fn run(arguments: DeleteArguments, client: &Client, out: &mut Output) -> Result<()> {
    let DeleteArguments { handle, condition, dry_run } = arguments;
    let (condition, activity) =
        (Condition::Sql(condition), Activity::start(format!("deleting from {handle}")));
    let rows = match dry_run.dry_run {
        true => client.count_deleted(&handle, &condition, "--where")?,
        false => client.delete(&handle, &condition, "--where")?.rows_removed,
    };
    drop(activity);
    let downstream = client.lake().map_or(Ok(Vec::new()), |lake| lake.built_from(&handle))?;
    if rows > 0 && !downstream.is_empty() {
        note(format_args!(
            "These were built from `{handle}`, and may have copies of the rows: {}",
            quoted(&downstream)
        ));
    }
    let json = json!({ "dataset": handle, "rows_removed": rows, "downstream": downstream });
    dry_run.report(out, json, format!("{} deleted from {handle}", text::count(rows, "row")))
}

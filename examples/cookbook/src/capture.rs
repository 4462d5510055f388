//! Change capture: from a log of events to the present customers and their history, and on to a mart.
//!
//! The events may come late, twice or out of order. `docs/changes.md` walks through this recipe.

use lakeform::prelude::*;

#[incremental]
#[transform(
    events = Input("crm.events"),
    now = Output("crm.now", mode = merge, keys = ["id"], sequence_by = "at", delete_when = is_delete()),
    past = Output("crm.past", mode = history, keys = ["id"], sequence_by = "at", delete_when = is_delete(), protected = true),
)]
fn customers(events: IncrementalInput, now: IncrementalOutput, past: IncrementalOutput) -> Result<()> {
    // Unlike `added()`, this goes on after someone's events are erased from the log.
    let events = events.inserted().lazy()?;
    now.write_dataframe(events.clone())?;
    past.write_dataframe(events)
}

fn is_delete() -> Expr {
    col("op").eq(lit("D"))
}

#[incremental]
#[transform(now = Input("crm.now", columns = ["id", "email", "plan"]), paying = Output("crm.paying", keys = ["id"]))]
fn paying(now: IncrementalInput, paying: IncrementalOutput) -> Result<()> {
    paying.apply_changes(now.changes().lazy()?.filter(col("plan").neq(lit("free"))))
}

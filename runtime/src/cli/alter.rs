//! `alter`.

use serde_json::json;

use super::args::AlterArguments;
use super::output::{Output, note};
use crate::client::{Alteration, Client};
use crate::error::{About, ErrorKind, Result};
use crate::schema::parse_type;
use crate::text;

pub(super) fn run(arguments: AlterArguments, client: &Client, out: &mut Output) -> Result<()> {
    let AlterArguments { handle, column, rename, retype, allow_loss, force } = arguments;
    let dtype = retype.as_deref().map(parse_type).transpose().about("`--retype`");
    let dtype = dtype.map_err(|error| error.of_kind(ErrorKind::InvalidArgument))?;
    let report = client.alter(
        &handle,
        &Alteration { column, name: rename, dtype, allows_loss: allow_loss, is_forced: force },
    )?;
    note(
        "Before the next build, change the code that writes or reads the column, and alter each appended output that has it. \
         `check` and `lineage` find them.",
    );
    out.result(
        || json!(report),
        || format!("{handle} altered: {} written again", text::count(report.rows_written, "row")),
    )
}

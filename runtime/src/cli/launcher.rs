//! `launcher`.

use lakeform_syntax::suggest::quoted;
use serde_json::json;

use super::args::LauncherArguments;
use super::output::Output;
use crate::client::{config, launcher};
use crate::error::{Result, bail};
use crate::lake::Effect;

pub(super) fn run(arguments: &LauncherArguments, out: &mut Output) -> Result<()> {
    let folder = arguments.dir.clone().or_else(config::crate_folder).unwrap_or_else(|| ".".into());
    let names = launcher::write(&folder, if arguments.check { Effect::DryRun } else { Effect::Real })?;
    if arguments.check && !names.is_empty() {
        bail!(Conflict, "out of date: {}; run `launcher`, and commit what it writes", quoted(&names));
    }
    let text = if names.is_empty() {
        "The launcher is up to date.".to_owned()
    } else {
        format!("Wrote {}.", quoted(&names))
    };
    out.result(|| json!({ "written": names }), || text)
}

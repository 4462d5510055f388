//! `rename` and `drop`.

use lakeform_syntax::suggest::quoted;
use serde_json::json;

use crate::build::Graph;
use crate::cli::args::DryRun;
use crate::cli::output::{Output, warn};
use crate::error::Result;
use crate::handle::Handle;
use crate::lake::Lake;
use crate::transform::Descriptor;

/// These commands also work in a program whose graph is empty or broken.
fn transforms() -> Vec<&'static Descriptor> {
    Graph::registered().map(|graph| graph.transforms().to_vec()).unwrap_or_default()
}

fn warn_if_published(handle: &Handle, lake: &Lake, consequence: &str) -> Result<()> {
    if lake.published()?.contains(handle) {
        warn(format_args!("`{handle}` is published; {consequence}"));
    }
    Ok(())
}

pub(super) fn rename(
    from: &Handle,
    to: &Handle,
    dry_run: DryRun,
    lake: &Lake,
    out: &mut Output,
) -> Result<()> {
    lake.rename(from, to, dry_run.into())?;
    for transform in transforms()
        .iter()
        .filter(|transform| [transform.sources(), transform.outputs()].concat().contains(from))
    {
        warn(format_args!(
            "{} still names `{from}`; change it to `{to}` before the next build",
            transform.located()
        ));
    }
    warn_if_published(from, lake, &format!("run `publish {to}`, then `publish {from} --withdraw`"))?;
    dry_run.report(out, json!({ "renamed": from, "to": to }), format!("`{from}` is renamed to `{to}`"))
}

pub(super) fn drop(handle: &Handle, dry_run: DryRun, lake: &Lake, out: &mut Output) -> Result<()> {
    let branches = lake.drop_dataset(handle, dry_run.into())?;
    for transform in transforms() {
        let (name, is_incremental) = (transform.located(), transform.incremental.is_some());
        let mut siblings = transform.outputs();
        if siblings.extract_if(.., |output| output == handle).count() > 0 {
            let with = if siblings.is_empty() {
                String::new()
            } else {
                format!(", and recomputes {} with it", quoted(&siblings))
            };
            warn(format_args!("the next build of {name} makes `{handle}` afresh{with}"));
        } else if transform.sources().contains(handle) {
            let then =
                if is_incremental { ", and must start over if another dataset takes that name" } else { "" };
            warn(format_args!("{name} reads `{handle}`{then}"));
        }
    }
    warn_if_published(handle, lake, "the vacuum that takes it takes its metadata too")?;
    let also = if branches.is_empty() { String::new() } else { format!(", also on {}", quoted(&branches)) };
    let text =
        format!("`{handle}` is dropped{also}; `drop {handle} --undo` brings it back until a vacuum takes it");
    dry_run.report(out, json!({ "dropped": handle, "branches": branches }), text)
}

pub(super) fn recover(handle: &Handle, dry_run: DryRun, lake: &Lake, out: &mut Output) -> Result<()> {
    lake.recover(handle, dry_run.into())?;
    dry_run.report(out, json!({ "recovered": handle }), format!("`{handle}` is back, with its history"))
}

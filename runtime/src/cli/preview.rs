//! `preview`: a build on a sandbox, and the rows that it gives.

use serde_json::json;

use super::Exit;
use super::args::{PreviewArguments, ShowArguments};
use super::build::{self, Narrator};
use super::look::shown;
use super::output::{Output, note, warn};
use crate::build::TransformOutcome;
use crate::client::{Client, DataFolder};
use crate::error::Result;
use crate::handle::{Handle, Reference};

pub(super) fn run(
    PreviewArguments { run, limit }: &PreviewArguments,
    client: &Client,
    out: &mut Output,
) -> Result<Exit> {
    let planned = build::plan(&run.as_build(), DataFolder::Loaded)?;
    let (transform, outputs) = planned.only_target()?;
    let mut sandbox = client.sandbox()?;
    sandbox.set_text_parameters(&run.parameters);
    let head = |output: &Handle| sandbox.lake()?.snapshot(&Reference::to(output)).map(|head| head.id);
    let before = Vec::from_iter(outputs.iter().map(|output| head(output).ok()));
    let report = sandbox.build_as_planned(&planned, None, &mut Narrator::default())?;
    report.warnings.iter().filter(|warning| !planned.seeds.warnings.contains(warning)).for_each(warn);

    let steps = || report.transforms.iter().filter(|step| step.transform == transform.full_name());
    if let Some(TransformOutcome::Fresh { remark: Some(remark) }) = steps().next().map(|step| &step.outcome) {
        note(format_args!("It did not run: {remark}"));
    }
    let has_grown = |output: &Handle| {
        let written = steps().flat_map(|step| match &step.outcome {
            TransformOutcome::Ran(run) => run.outputs.as_slice(),
            _ => &[],
        });
        let mut changes =
            written.filter(|written| written.dataset == output.as_str() && written.changed).peekable();
        changes.peek().is_some() && changes.all(|change| change.appended)
    };
    let (mut texts, mut entries) = (Vec::new(), Vec::new());
    for (output, before) in outputs.iter().zip(before).filter(|_| report.is_success()) {
        let Ok(now) = head(output) else {
            texts.push(format!("{output} would have no data"));
            continue;
        };
        let before = before.filter(|_| has_grown(output));
        let view =
            sandbox.view(&before.map_or(output.to_string(), |before| format!("{output}@{before}..{now}")))?;
        let wanted =
            ShowArguments { dataset: output.to_string(), changes: false, limit: *limit, apply: None };
        let mut rows = shown(&wanted, &view, out.is_json())?;
        rows.json["is_appended"] = json!(before.is_some());
        texts.push(format!("{}{}", if before.is_some() { "Appended to " } else { "" }, rows.text));
        entries.push(rows.json);
    }
    let mut json = build::as_json(&report);
    json["outputs"] = entries.into();
    texts.insert(0, build::summary(&report));
    texts.push("Nothing was committed.".to_owned());
    out.verdict(report.is_success(), || json, || texts.join("\n\n"))
}

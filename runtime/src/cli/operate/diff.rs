//! `diff`.

use std::collections::BTreeSet;

use lakeform_syntax::suggest::quoted;
use serde_json::json;

use crate::cli::args::DiffArguments;
use crate::cli::output::Output;
use crate::client::Client;
use crate::client::diff::{Diff, Side};
use crate::error::{ErrorKind, Result};
use crate::handle::{Branch, Reference};
use crate::lake::Lake;
use crate::text::{self, Table};

pub(super) fn run(arguments: &DiffArguments, client: &Client, out: &mut Output) -> Result<()> {
    let DiffArguments { before, after, keys, limit } = arguments;
    let compare =
        |(before, after): &(Option<Reference>, Reference)| client.diff(before.as_ref(), after, keys, *limit);
    let diffs =
        pairs(before, after.as_deref(), client.lake()?)?.iter().map(compare).collect::<Result<Vec<_>>>()?;
    let text = || match diffs.as_slice() {
        [] => "The branches have the same datasets".to_owned(),
        diffs => diffs.iter().map(describe).collect::<Vec<_>>().join("\n\n"),
    };
    out.result(|| json!({ "diffs": diffs }), text)
}

fn pairs(first: &str, second: Option<&str>, lake: &Lake) -> Result<Vec<(Option<Reference>, Reference)>> {
    // A branch's name may have a dot, and then wins over a handle.
    let as_branch = |name: &str| match name
        .parse::<Branch>()
        .and_then(|branch| lake.require_branch(&branch).map(|()| branch))
    {
        Err(_) if name.contains('.') => Ok(None),
        known => known.map(Some),
    };
    Ok(match (as_branch(first)?, second.map(as_branch).transpose()?) {
        (Some(branch), None) => between_branches(lake, Branch::trunk(), branch)?,
        (Some(before), Some(Some(after))) => between_branches(lake, before, after)?,
        _ => match second {
            Some(second) => vec![(Some(first.parse()?), second.parse()?)],
            None => vec![implied(first.parse()?, lake)?],
        },
    })
}

fn on(branch: &Branch, dataset: &Reference) -> Reference {
    Reference { branch: Some(branch.clone()), ..dataset.clone() }
}

fn if_it_exists(lake: &Lake, reference: Reference) -> Result<Option<Reference>> {
    match lake.snapshot(&reference) {
        Err(missing) if missing.kind() == ErrorKind::NotFound => Ok(None),
        found => found.map(|_| Some(reference)),
    }
}

fn implied(given: Reference, lake: &Lake) -> Result<(Option<Reference>, Reference)> {
    let branch = given.branch.clone().unwrap_or_else(|| lake.branch().clone());
    if given.snapshot.is_some() {
        return Ok((Some(given.clone()), Reference { snapshot: None, after: None, ..given }));
    }
    if !branch.is_trunk() {
        return Ok((if_it_exists(lake, on(&Branch::trunk(), &given))?, on(&branch, &given)));
    }
    let history = lake.with_branch(branch).history(&given.handle, usize::MAX)?;
    let earlier = history.windows(2).find(|pair| pair[0].data != pair[1].data).map(|pair| pair[1].id);
    Ok((earlier.map(|id| Reference { snapshot: Some(id), ..given.clone() }), given))
}

fn between_branches(
    lake: &Lake,
    before: Branch,
    after: Branch,
) -> Result<Vec<(Option<Reference>, Reference)>> {
    let branches =
        lake.branches()?.into_iter().filter(|branch| branch.name == before || branch.name == after);
    let mut pairs = Vec::new();
    for dataset in
        branches.flat_map(|branch| branch.datasets).collect::<BTreeSet<_>>().iter().map(Reference::to)
    {
        match (if_it_exists(lake, on(&before, &dataset))?, if_it_exists(lake, on(&after, &dataset))?) {
            (old, Some(new)) => pairs.push((old, new)),
            // Shown on its own branch, as added there.
            (Some(old), None) => pairs.push((None, old)),
            (None, None) => {}
        }
    }
    Ok(pairs)
}

fn describe(diff: &Diff) -> String {
    let noun = if diff.after.is_table { "row" } else { "file" };
    let size = |side: &Side| {
        format!(
            "{} ({})",
            side.dataset,
            text::count(if side.is_table { side.rows } else { side.files }, noun)
        )
    };
    let mut lines = vec![format!("{} -> {}", size(&diff.before), size(&diff.after))];
    if diff.is_empty() {
        lines.push("No difference".to_owned());
        return lines.join("\n");
    }
    lines.extend(diff.columns.iter().map(|column| {
        text::printable(&match (&column.before, &column.after) {
            (Some(before), Some(after)) => {
                let caveat = if column.is_compared { "" } else { ", so its values are not compared" };
                format!("Column `{}` went from {before} to {after}{caveat}", column.name)
            }
            (None, Some(ty)) => format!("Column `{}` ({ty}) was added", column.name),
            _ => format!("Column `{}` was removed", column.name),
        })
    }));
    let [added, removed, changed] =
        [&diff.added, &diff.removed, &diff.changed].map(|rows| text::number(rows.count));
    lines.push(text::printable(&match diff.keys.as_slice() {
        [] => format!("{added} added and {removed} removed; `--keys` would tell changed rows from these"),
        keys => format!("By {}: {added} added, {removed} removed, {changed} changed", quoted(keys)),
    }));
    let columns: Vec<_> = diff
        .changed_columns
        .iter()
        .map(|(name, rows)| format!("`{name}` in {}", text::number(*rows)))
        .collect();
    let changed = text::printable(&format!("Changed ({})", columns.join(", ")));
    for (title, rows) in [("Added", &diff.added), ("Removed", &diff.removed), (&changed, &diff.changed)] {
        if rows.sample.height() > 0 {
            let part = if (rows.sample.height() as u64) < rows.count { ", such as" } else { "" };
            lines.push(format!("{title}{part}:\n{}", Table::of_frame(&rows.sample)));
        }
    }
    lines.join("\n")
}

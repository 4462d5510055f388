//! `graph`: the lineage, from the program alone.

use std::collections::BTreeMap;
use std::fmt::Write;

use serde_json::{Value, json};

use super::args::{GraphArguments, GraphFormat};
use super::output::Output;
use crate::build::{Graph, Selection};
use crate::error::Result;
use crate::transform::{Descriptor, Role};

pub(super) fn run(arguments: &GraphArguments, out: &mut Output) -> Result<()> {
    let graph = Graph::registered()?;
    let selection = Selection::of(&graph, &arguments.targets, true)?;
    let transforms: Vec<&Descriptor> = selection.all.iter().map(|&id| graph.transform(id)).collect();
    let render = || match arguments.format {
        GraphFormat::Text => text(&transforms),
        GraphFormat::Mermaid => mermaid(&transforms),
        GraphFormat::Json => format!("{:#}", json(&transforms)),
    };
    out.result(|| json(&transforms), render)
}

fn text(transforms: &[&Descriptor]) -> String {
    let mut lines = Vec::new();
    for transform in transforms {
        let incremental = match (&transform.incremental, &transform.maintained) {
            (Some(_), _) => " (incremental)",
            (_, Some(_)) => " (maintained)",
            _ => "",
        };
        lines.push(format!("{}{incremental}", transform.short_name()));
        for (role, verb) in [
            (Role::Connection, "lists "),
            (Role::Model, "loads "),
            (Role::Input, "reads "),
            (Role::Output, "writes"),
        ] {
            lines.extend(transform.with_role(role).map(|binding| format!("  {verb} {}", binding.dataset)));
        }
    }
    lines.join("\n")
}

/// Nodes are numbered, since Mermaid gives a meaning to dots, dashes and words such as `end`.
fn mermaid(transforms: &[&Descriptor]) -> String {
    let mut chart = "flowchart LR".to_owned();
    let mut datasets = BTreeMap::new();
    for (number, transform) in transforms.iter().enumerate() {
        let _ = write!(chart, "\n  t{number}[\"{}\"]", transform.short_name());
        for binding in transform.bindings {
            let next = datasets.len();
            let dataset =
                *datasets.entry((binding.dataset, binding.role == Role::Connection)).or_insert_with(|| {
                    let _ = write!(chart, "\n  d{next}[(\"{}\")]", binding.dataset);
                    next
                });
            let _ = match binding.role {
                Role::Output => write!(chart, "\n  t{number} --> d{dataset}"),
                _ => write!(chart, "\n  d{dataset} --> t{number}"),
            };
        }
    }
    chart
}

fn json(transforms: &[&Descriptor]) -> Value {
    let describe = |transform: &&Descriptor| {
        let handles = |role| transform.with_role(role).map(|binding| binding.dataset).collect::<Vec<_>>();
        json!({
            "transform": transform.full_name(),
            "file": transform.file,
            "line": transform.line,
            "semantic_version": transform.incremental.as_ref().map(|options| options.semantic_version),
            "is_auto": transform.maintained.is_some(),
            "inputs": handles(Role::Input),
            "models": handles(Role::Model),
            "connections": handles(Role::Connection),
            "outputs": handles(Role::Output),
        })
    };
    json!({ "transforms": transforms.iter().map(describe).collect::<Vec<_>>() })
}

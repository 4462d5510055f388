//! `graph`: the lineage, from the program and its settings alone.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use serde_json::{Value, json};

use super::args::{GraphArguments, GraphFormat};
use super::output::Output;
use crate::build::{Graph, Selection};
use crate::client::config::Config;
use crate::client::{DeclaredSource, Sink};
use crate::error::Result;
use crate::handle::Handle;
use crate::transform::{Descriptor, Role};

pub(super) fn run(arguments: &GraphArguments, out: &mut Output) -> Result<()> {
    let graph = Graph::registered()?;
    let selection = Selection::of(&graph, &arguments.targets, true)?.without(&graph, &arguments.exclude)?;
    let transforms: Vec<&Descriptor> = selection.all.iter().map(|&id| graph.transform(id)).collect();
    let Config { mut sources, mut sinks, .. } = Config::find()?;
    let is_shown = |dataset: &Handle| {
        let mut bindings = transforms.iter().flat_map(|transform| transform.bindings);
        arguments.targets.is_empty() || bindings.any(|binding| binding.dataset == dataset.as_str())
    };
    sources.retain(|source| is_shown(&source.dataset));
    sinks.retain(|sink| is_shown(&sink.dataset));
    let lineage = Lineage { sources, transforms, sinks, graph: &graph };
    let render = || match arguments.format {
        GraphFormat::Text => text(&lineage),
        GraphFormat::Mermaid => mermaid(&lineage),
        GraphFormat::Json => format!("{:#}", json(&lineage)),
    };
    out.result(|| json(&lineage), render)
}

struct Lineage<'a> {
    sources: Vec<DeclaredSource>,
    transforms: Vec<&'a Descriptor>,
    sinks: Vec<Sink>,
    graph: &'a Graph,
}

fn text(Lineage { sources, transforms, sinks, .. }: &Lineage) -> String {
    let mut lines =
        Vec::from_iter(sources.iter().map(|source| format!("source {source}\n  writes {}", source.dataset)));
    for transform in transforms {
        let incremental = match (&transform.incremental, &transform.maintained) {
            (Some(_), _) => " (incremental)",
            (_, Some(_)) => " (maintained)",
            _ => "",
        };
        let tags: String = transform.tags.iter().map(|tag| format!(" tag:{tag}")).collect();
        lines.push(format!("{}{incremental}{tags}", transform.short_name()));
        for (role, verb) in [
            (Role::Connection, "lists "),
            (Role::Model, "loads "),
            (Role::Input, "reads "),
            (Role::Output, "writes"),
        ] {
            lines.extend(transform.with_role(role).map(|binding| format!("  {verb} {}", binding.dataset)));
        }
    }
    lines.extend(sinks.iter().map(|sink| format!("sink {sink}\n  reads  {}", sink.dataset)));
    lines.join("\n")
}

/// Nodes are numbered, since Mermaid gives a meaning to dots, dashes and words such as `end`.
fn mermaid(Lineage { sources, transforms, sinks, .. }: &Lineage) -> String {
    let mut chart = "flowchart LR".to_owned();
    let mut datasets = BTreeMap::new();
    let mut node = |chart: &mut String, dataset: &str, is_connection: bool| {
        let next = datasets.len();
        *datasets.entry((dataset.to_owned(), is_connection)).or_insert_with(|| {
            let _ = write!(chart, "\n  d{next}[(\"{dataset}\")]");
            next
        })
    };
    for (number, transform) in transforms.iter().enumerate() {
        let _ = write!(chart, "\n  t{number}[\"{}\"]", transform.short_name());
        for binding in transform.bindings {
            let dataset = node(&mut chart, binding.dataset, binding.role == Role::Connection);
            let _ = match binding.role {
                Role::Output => write!(chart, "\n  t{number} --> d{dataset}"),
                _ => write!(chart, "\n  d{dataset} --> t{number}"),
            };
        }
    }
    let label = |text: String| -> String {
        let is_plain = |next: char| next.is_alphanumeric() || " ._-/".contains(next);
        text.chars()
            .map(|next| if is_plain(next) { next.to_string() } else { format!("#{};", u32::from(next)) })
            .collect()
    };
    for (number, source) in sources.iter().enumerate() {
        let dataset = node(&mut chart, source.dataset.as_str(), false);
        let _ = write!(chart, "\n  i{number}>\"{}\"] --> d{dataset}", label(source.to_string()));
    }
    for (number, sink) in sinks.iter().enumerate() {
        let dataset = node(&mut chart, sink.dataset.as_str(), false);
        let _ = write!(chart, "\n  d{dataset} --> s{number}>\"{}\"]", label(sink.to_string()));
    }
    chart
}

fn json(Lineage { sources, transforms, sinks, graph }: &Lineage) -> Value {
    let describe = |transform: &&Descriptor| {
        let handles = |role| transform.with_role(role).map(|binding| binding.dataset).collect::<Vec<_>>();
        json!({
            "transform": transform.full_name(),
            "description": transform.described(),
            "tags": transform.tags,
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
    let mut datasets = graph.descriptions();
    let shown = BTreeSet::from_iter(transforms.iter().flat_map(|transform| transform.outputs()));
    datasets.retain(|dataset, _| shown.contains(dataset));
    let transforms = Vec::from_iter(transforms.iter().map(describe));
    json!({ "sources": sources, "transforms": transforms, "datasets": datasets, "sinks": sinks })
}

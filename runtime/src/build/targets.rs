//! From the targets on a command line to the transforms that they mean.

use std::collections::BTreeSet;

use lakeform_syntax::suggest::{did_you_mean, quoted};

use super::{Graph, TransformId};
use crate::error::{Result, bail};
use crate::handle::Handle;

#[derive(Clone)]
pub(crate) struct Selection {
    /// The targets and what `+` added, to which `--force` and `--full-refresh` apply.
    pub named: BTreeSet<TransformId>,
    /// Those and their upstream, in the order to run them.
    pub all: BTreeSet<TransformId>,
}

impl Selection {
    /// No targets means every transform.
    pub fn of(graph: &Graph, targets: &[String], with_upstream: bool) -> Result<Self> {
        let mut named: BTreeSet<TransformId> =
            if targets.is_empty() { graph.ids().collect() } else { BTreeSet::new() };
        for target in targets {
            let name = target.strip_suffix('+').unwrap_or(target);
            let (producer, mut changed) = resolve(graph, name)?;
            named.extend(producer);
            if target.ends_with('+') {
                for (id, transform) in graph.ids().zip(graph.transforms()) {
                    if transform.sources().iter().any(|source| changed.contains(source)) {
                        named.insert(id);
                        changed.extend(transform.outputs());
                    }
                }
            }
        }
        let mut all = named.clone();
        for id in graph.ids().rev().filter(|_| with_upstream) {
            if all.contains(&id) {
                all.extend(graph.transform(id).sources().iter().filter_map(|source| graph.producer(source)));
            }
        }
        Ok(Self { named, all })
    }
}

/// The transform that a target names, if any, and the datasets that `+` follows from.
fn resolve(graph: &Graph, name: &str) -> Result<(Option<TransformId>, BTreeSet<Handle>)> {
    let (transforms, datasets) = (graph.transforms(), graph.datasets());
    if let Some(dataset) = datasets.iter().find(|dataset| dataset.as_str() == name) {
        return Ok((graph.producer(dataset), BTreeSet::from([dataset.clone()])));
    }
    let mut matches: Vec<TransformId> =
        graph.ids().filter(|&id| graph.transform(id).short_name() == name).collect();
    if matches.is_empty() {
        matches = graph
            .ids()
            .filter(|&id| format!("::{}", graph.transform(id).full_name()).ends_with(&format!("::{name}")))
            .collect();
    }
    match matches.as_slice() {
        &[id] => Ok((Some(id), graph.transform(id).outputs().into_iter().collect())),
        [] => {
            let mut known: Vec<&str> = datasets.iter().map(Handle::as_str).collect();
            known.extend(transforms.iter().map(|transform| transform.name));
            let near = did_you_mean(name, known);
            let advice = if near.is_empty() { "; `graph` lists them" } else { &near };
            bail!(InvalidArgument, "`{name}` is not a transform or a dataset of this pipeline{advice}")
        }
        several => {
            let names = quoted(several.iter().map(|&id| graph.transform(id).full_name()));
            bail!(InvalidArgument, "`{name}` could be any of {names}; give one of those")
        }
    }
}

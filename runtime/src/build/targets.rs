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
            let (producers, changed) = resolve(graph, name)?;
            named.extend(producers);
            if target.ends_with('+') {
                named.extend(graph.downstream_of(changed));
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

    /// What is upstream of an excluded transform stays in.
    pub fn without(mut self, graph: &Graph, excluded: &[String]) -> Result<Self> {
        if !excluded.is_empty() {
            let excluded = Self::of(graph, excluded, false)?.named;
            (self.named, self.all) = (&self.named - &excluded, &self.all - &excluded);
        }
        Ok(self)
    }
}

/// The transforms that a target names, and the datasets that `+` follows from.
fn resolve(graph: &Graph, name: &str) -> Result<(Vec<TransformId>, BTreeSet<Handle>)> {
    let (transforms, datasets) = (graph.transforms(), graph.datasets());
    // A module may be called `tag`.
    if let Some(tag) = name.strip_prefix("tag:").filter(|tag| !tag.starts_with(':')) {
        let tagged = Vec::from_iter(graph.ids().filter(|&id| graph.transform(id).tags.contains(&tag)));
        if tagged.is_empty() {
            let near = did_you_mean(tag, transforms.iter().flat_map(|transform| transform.tags).copied());
            bail!(InvalidArgument, "no transform has the tag `{tag}`{near}");
        }
        let outputs = tagged.iter().flat_map(|&id| graph.transform(id).outputs()).collect();
        return Ok((tagged, outputs));
    }
    if let Some(dataset) = datasets.iter().find(|dataset| dataset.as_str() == name) {
        return Ok((Vec::from_iter(graph.producer(dataset)), BTreeSet::from([dataset.clone()])));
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
        &[id] => Ok((vec![id], graph.transform(id).outputs().into_iter().collect())),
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

//! Whether the outputs' checkpoint is this transform's to go on from, with its datasets in the same roles.

use std::collections::BTreeMap;

use lakeform_syntax::suggest::quoted;

use super::freshness::{checkpoint_of, is_cumulative};
use super::{Build, Graph, PinnedBindings};
use crate::error::{Error, Result, bail, error};
use crate::store::{Checkpoint, DatasetId};
use crate::transform::{Binding, Descriptor, Role, WriteMode};

fn authors(pins: &PinnedBindings) -> impl Iterator<Item = (&crate::handle::Handle, &str)> {
    pins.outputs.iter().filter_map(|(handle, pin)| Some((handle, checkpoint_of(pin)?.author.as_deref()?)))
}

/// A crate or a function may be renamed, but both at once is most likely another program.
pub(super) fn require_own_outputs(transform: &Descriptor, pins: &PinnedBindings) -> Result<()> {
    let own = transform.full_name();
    let is_foreign = |author: &str| {
        author.split("::").next() != own.split("::").next()
            && author.rsplit("::").next() != Some(transform.name)
    };
    if let Some((output, author)) = authors(pins).find(|(_, author)| is_foreign(author)) {
        bail!(
            Conflict,
            "`{output}` was last written by `{author}`, and this is `{own}`, of another program. Give one of them \
             another dataset or, if this one succeeds it, run `build {} --take-over`",
            transform.short_name()
        );
    }
    Ok(())
}

/// The dataset of each binding that has one.
pub(super) fn bound_datasets(transform: &Descriptor, pins: &PinnedBindings) -> BTreeMap<String, DatasetId> {
    let datasets = transform.bindings.iter().filter(|binding| binding.role != Role::Connection);
    datasets.filter_map(|one| Some((one.name.to_owned(), pins.of(&one.handle())?.dataset.clone()))).collect()
}

/// The bindings that now have a dataset which another one had.
pub(super) fn swapped(
    transform: &Descriptor,
    pins: &PinnedBindings,
    last: &Checkpoint,
) -> Vec<&'static Binding> {
    let now = bound_datasets(transform, pins);
    let is_swapped = |binding: &&Binding| match (last.bindings.get(binding.name), now.get(binding.name)) {
        (Some(old), Some(new)) => old != new && last.bindings.values().any(|other| other == new),
        _ => false,
    };
    transform.bindings.iter().filter(is_swapped).collect()
}

pub(super) fn describe_swap(swapped: &[&Binding]) -> String {
    format!("the datasets of {} were swapped", quoted(swapped.iter().map(|binding| binding.name)))
}

impl Build<'_> {
    /// Fails if the run would add to rows that were made with the datasets in other roles.
    pub(super) fn require_same_roles(&self, transform: &Descriptor, pins: &PinnedBindings) -> Result<()> {
        let last = pins.outputs.iter().find_map(|(_, pin)| checkpoint_of(pin));
        let Some(last) = last.filter(|last| last.semantic_version == transform.semantic_version()) else {
            return Ok(());
        };
        let swapped = swapped(transform, pins, last);
        let keeps_others_rows =
            |one: &&Binding| one.role == Role::Output && transform.mode_of(one) != WriteMode::Replace;
        if !swapped.is_empty() && (is_cumulative(transform, last) || swapped.iter().any(keeps_others_rows)) {
            bail!(
                NeedsFullRefresh,
                "{}, and its outputs keep rows from before. Swap them back or, to start over, {}",
                describe_swap(&swapped),
                self.store.rules().how_to_replace_output(&transform.short_name())
            );
        }
        Ok(())
    }

    /// Says so if another transform of this program left the outputs, as after `rename`s that swap two.
    pub(super) fn written_by_neighbour(
        &self,
        graph: &Graph,
        transform: &Descriptor,
        pins: &PinnedBindings,
        is_taken_over: bool,
    ) -> Result<Option<String>> {
        let own = transform.full_name();
        let neighbour = authors(pins).filter(|(_, author)| *author != own).find_map(|(output, author)| {
            Some((output, graph.transforms().iter().find(|other| other.full_name() == author)?))
        });
        let Some((output, neighbour)) = neighbour else {
            return Ok(None);
        };
        let reason = format!("`{output}` was last written by `{}`", neighbour.short_name());
        let Some(last) = pins.of(output).and_then(|pin| pin.checkpoint.as_deref()) else {
            return Ok(Some(reason));
        };
        let keeps_rows = [WriteMode::Append, WriteMode::Upsert].map(|mode| transform.declares_mode(mode));
        if !keeps_rows.contains(&true) && !is_cumulative(neighbour, last) {
            return Ok(Some(reason));
        }
        // One of a function's outputs may move to a new function, and go on there.
        if !is_taken_over && neighbour.outputs().len() >= last.output_count {
            return Err(self.mixed_rows(transform, &reason));
        }
        Ok(None)
    }

    /// `reason` names the output, and the neighbour that wrote it.
    pub(super) fn mixed_rows(&self, transform: &Descriptor, reason: &str) -> Error {
        let name = transform.short_name();
        error!(
            NeedsFullRefresh,
            "{reason}, and rows from before would be lost or mixed up. If two outputs were swapped, swap them \
             back; if this transform succeeds that one, run `build {name} --take-over`; to start over, {}",
            self.store.rules().how_to_replace_output(&name)
        )
    }
}

//! What the attributes declare. Generated code builds these, and nothing else may.
#![allow(missing_docs)]

use std::num::NonZeroUsize;

use polars::prelude::Expr;

use super::{Call, Condition, MergeRule, Returned, Sequence, WriteMode};
use crate::check::Check;
use crate::error::{ErrorSubject, Result};
use crate::handle::Handle;
use crate::row::{Contract, Row, Slot};
use crate::schema::SchemaPolicy;

pub struct Descriptor {
    pub name: &'static str,
    pub module: &'static str,
    pub file: &'static str,
    pub line: u32,
    pub kind: Kind,
    /// The quarantines come last.
    pub bindings: &'static [Binding],
    /// As its doc comments have it. It may be empty.
    pub description: &'static str,
    pub tags: &'static [&'static str],
    /// Whether its author vouches that its body does nothing but write its outputs.
    pub is_pure: bool,
    pub incremental: Option<IncrementalOptions>,
    /// Of `#[incremental(auto)]`. Its body and its outputs are those of a transform that is not incremental.
    pub maintained: Option<MaintainedOptions>,
    pub code_version: Option<u32>,
    /// Whether its body may be called just to see its plans.
    pub allows_fingerprint: bool,
    pub body: fn(&Call) -> Result<Returned>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Frames,
    Handles,
    Train,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Input,
    Output,
    Model,
    Connection,
}

pub struct Binding {
    pub name: &'static str,
    pub role: Role,
    pub dataset: &'static str,
    pub columns: &'static [&'static str],
    pub order_by: &'static [&'static str],
    pub chunk_size: Option<NonZeroUsize>,
    pub transaction_limit: Option<NonZeroUsize>,
    pub split: Option<Split>,
    /// An upsert, if there is a `merge`.
    pub mode: Option<WriteMode>,
    pub merge: Option<DeclaredMerge>,
    pub is_protected: bool,
    pub keys: &'static [&'static str],
    pub schema: Option<DeclaredRow>,
    pub checks: fn() -> Vec<Check>,
    /// Whether it is there only for a `references` check. The body never sees such a binding.
    pub is_implied: bool,
    /// The name of the output whose bad rows this one takes. The body never sees such a binding.
    pub quarantine_of: Option<&'static str>,
    pub on_schema_change: Option<SchemaPolicy>,
    pub description: &'static str,
}

/// The options of `mode = merge` or `mode = history`.
pub struct DeclaredMerge {
    pub mode: MergeMode,
    pub sequence_by: &'static [&'static str],
    pub track: &'static [&'static str],
    pub delete_when: Option<fn() -> Expr>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MergeMode {
    Merge,
    History,
}

/// Which parts of an input the body treats independently.
#[derive(Clone, Copy, Debug)]
pub enum Split {
    Rows,
    By(&'static [&'static str]),
}

/// The struct of `schema = R`.
pub struct DeclaredRow {
    name: &'static str,
    slots: fn() -> Vec<Slot>,
    descriptions: &'static [&'static str],
}

impl DeclaredRow {
    pub const fn of<R: Row>() -> Self {
        Self { name: R::NAME, slots: R::slots, descriptions: R::DESCRIPTIONS }
    }
}

pub struct IncrementalOptions {
    pub semantic_version: u32,
    pub on_rewrite: OnRewrite,
    pub require_incremental: bool,
    pub snapshot_inputs: &'static [&'static str],
}

pub struct MaintainedOptions {
    pub is_required: bool,
    pub is_pure: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OnRewrite {
    Fail,
    Rebuild,
}

/// Ties the module beside a function to its descriptor.
pub trait Declared {
    fn descriptor() -> &'static Descriptor;
}

pub struct Registration(pub fn() -> &'static Descriptor);

inventory::collect!(Registration);

impl Descriptor {
    /// With its module path, which makes it unique.
    pub(crate) fn full_name(&self) -> String {
        format!("{}::{}", self.module, self.name)
    }

    /// Without the crate's name, which the transforms of a pipeline mostly share.
    pub(crate) fn short_name(&self) -> String {
        match self.module.split_once("::") {
            Some((_, modules)) => format!("{modules}::{}", self.name),
            None => self.name.to_owned(),
        }
    }

    /// The name with its place in the source, for messages.
    pub(crate) fn located(&self) -> String {
        format!("`{}` ({}:{})", self.short_name(), self.file, self.line)
    }

    pub(crate) fn subject(&self) -> ErrorSubject {
        ErrorSubject::Transform { full_name: self.full_name(), located: self.located() }
    }

    pub(crate) fn with_role(&self, role: Role) -> impl Iterator<Item = &'static Binding> + use<> {
        self.bindings.iter().filter(move |binding| binding.role == role)
    }

    /// Those of the program, in the linker's order.
    pub(crate) fn all() -> impl Iterator<Item = &'static Self> {
        inventory::iter::<Registration>.into_iter().map(|entry| entry.0())
    }

    /// By its binding's name, or by its handle.
    pub(crate) fn input_named(&self, name: &str) -> Option<&'static Binding> {
        self.with_role(Role::Input).find(|input| input.name == name || input.dataset == name)
    }

    /// The datasets and models that it reads, each once.
    pub(crate) fn sources(&self) -> Vec<Handle> {
        let mut sources = Vec::new();
        for binding in
            self.bindings.iter().filter(|binding| matches!(binding.role, Role::Input | Role::Model))
        {
            if !sources.contains(&binding.handle()) {
                sources.push(binding.handle());
            }
        }
        sources
    }

    pub(crate) fn outputs(&self) -> Vec<Handle> {
        self.with_role(Role::Output).map(Binding::handle).collect()
    }

    /// Whether the body can read it, and not only a check.
    pub(crate) fn body_reads(&self, source: &Handle) -> bool {
        self.bindings.iter().any(|binding| !binding.is_implied && binding.dataset == source.as_str())
    }

    pub(crate) fn is_quarantine(&self, dataset: &Handle) -> bool {
        self.bindings
            .iter()
            .any(|binding| binding.quarantine_of.is_some() && binding.dataset == dataset.as_str())
    }

    /// The models that it loads or trains.
    pub(crate) fn models(&self) -> Vec<Handle> {
        let trained = self.with_role(Role::Output).filter(|_| self.kind == Kind::Train);
        self.with_role(Role::Model).chain(trained).map(Binding::handle).collect()
    }

    pub(crate) fn split_input(&self) -> Option<(&'static Binding, Split)> {
        self.bindings.iter().find_map(|binding| Some((binding, binding.split?)))
    }

    /// Whether a run builds on what the last one left, be it by the author's logic or by Lakeform's.
    pub(crate) fn goes_on_from_last_run(&self) -> bool {
        self.incremental.is_some() || self.maintained.is_some()
    }

    pub(crate) fn semantic_version(&self) -> Option<u32> {
        self.incremental.as_ref().map(|options| options.semantic_version)
    }

    /// As its bindings have it. A body can choose otherwise.
    pub(crate) fn declares_mode(&self, mode: WriteMode) -> bool {
        self.with_role(Role::Output).any(|output| self.mode_of(output) == mode)
    }

    pub(crate) fn mode_of(&self, output: &Binding) -> WriteMode {
        output.mode.unwrap_or(if self.incremental.is_some() { WriteMode::Append } else { WriteMode::Replace })
    }
}

impl Binding {
    pub const fn quarantine(name: &'static str, dataset: &'static str, of: &'static str) -> Self {
        Self {
            name,
            role: Role::Output,
            dataset,
            columns: &[],
            order_by: &[],
            chunk_size: None,
            transaction_limit: None,
            split: None,
            // A run that must keep its old rows chooses to append.
            mode: Some(WriteMode::Replace),
            merge: None,
            is_protected: false,
            is_implied: false,
            keys: &[],
            schema: None,
            checks: Vec::new,
            quarantine_of: Some(of),
            on_schema_change: Some(SchemaPolicy::Allow),
            description: "Rows that broke a check. The column `_reason` names it.",
        }
    }

    /// Each column of `schema = R`, with its doc comments.
    pub(crate) fn column_comments(&self) -> impl Iterator<Item = (&'static str, &'static str)> + use<> {
        let comments = self.schema.as_ref().map_or(&[][..], |row| row.descriptions);
        self.contract().into_iter().flat_map(|contract| contract.columns()).zip(comments.iter().copied())
    }

    pub(crate) fn contract(&self) -> Option<Contract> {
        self.schema.as_ref().map(|row| Contract::new(row.name, (row.slots)()))
    }

    /// The options that bear on the rows, but for the checks and `delete_when`.
    pub(crate) fn options(&self) -> String {
        let Self { role, columns, order_by, chunk_size, transaction_limit, split, keys, schema, .. } = self;
        let slots = schema.as_ref().map(|row| (row.slots)());
        let merge = self.merge.as_ref().map(|merge| (merge.mode, merge.sequence_by, merge.track));
        format!("{:?}", (role, columns, order_by, chunk_size, transaction_limit, split, keys, slots, merge))
    }

    pub(crate) fn merge_rule(&self) -> Option<MergeRule> {
        let DeclaredMerge { mode, sequence_by, track, delete_when } = self.merge.as_ref()?;
        let [by, track] =
            [sequence_by, track].map(|names| names.iter().map(|&name| name.to_owned()).collect());
        let sequence = Sequence { by, delete_when: delete_when.map(|make| Condition::Expr(make())) };
        Some(match mode {
            _ if sequence_by.is_empty() => MergeRule::States { track },
            MergeMode::Merge => MergeRule::Latest(sequence),
            MergeMode::History => MergeRule::Versions(sequence),
        })
    }

    /// A history has more columns than the rows that are written to it.
    pub(crate) fn is_history(&self) -> bool {
        self.merge.as_ref().is_some_and(|merge| merge.mode == MergeMode::History)
    }

    /// A history of states rests on when each was seen.
    pub(crate) fn can_be_recomputed(&self) -> bool {
        self.merge.as_ref().is_none_or(|merge| !merge.sequence_by.is_empty())
    }

    pub(crate) fn handle(&self) -> Handle {
        Handle::checked_at_compile_time(self.dataset)
    }
}

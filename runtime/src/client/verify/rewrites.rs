//! Replays upserts, deletes and replaces, for a transform that reads the change feed.
//!
//! Every state is made of the real input's own rows, or of their values under other keys, so it is one that the
//! transform could meet.

use std::collections::BTreeSet;
use std::sync::Arc;

use polars::prelude::*;

use super::feed::ReplayedInput;
use super::schedule::Dice;
use super::{Replays, StandIns, VerifyOptions, outputs_of, require_same, run_in_full, run_to_the_end};
use crate::build::{Build, Ran};
use crate::client::Client;
use crate::engine::{self, Bitmap, column};
use crate::error::Result;
use crate::plan::RowOrder;
use crate::schema::TableSchema;
use crate::store::{Base, Change, ListedBy, ListedRows, Removal, Store, TableChange, write_parts};
use crate::text::{self, Table};
use crate::transform::Descriptor;

/// What is done to an input before a run.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Rewrite {
    /// Adds some of what it lacks.
    Append,
    /// Gives some keys the values of others. Without keys, or without a pair, it appends.
    Upsert,
    Delete,
    /// With another choice of the real rows.
    Replace,
}

/// Each kind follows a run, and one run follows two.
const STEPS: [&[Rewrite]; 7] = {
    use Rewrite::*;
    [&[Append], &[Upsert], &[Delete], &[Append, Upsert], &[Replace], &[Upsert, Delete], &[Delete, Append]]
};

impl Client {
    /// Compares with a full run after every step, since a later step could hide a row that was wrongly kept.
    pub(super) fn replay_rewrites(
        &self,
        transform: &Descriptor,
        sources: &[ReplayedInput],
        whole: &Ran,
        options: &VerifyOptions,
        dice: &mut Dice,
        replays: &mut Replays,
    ) -> Result<()> {
        let lake = self.scratch()?;
        let build = lake.start_replay();
        let (rewritten, fixed): (Vec<_>, Vec<_>) =
            sources.iter().partition(|source| whole.feeds_followed.contains(&source.handle));
        fixed.iter().try_for_each(|source| source.feed(build.store, 0..source.length))?;
        let mut inputs: Vec<RewrittenInput> = rewritten.into_iter().map(RewrittenInput::new).collect();
        let names = inputs.iter().map(|input| input.source.handle.to_string());
        let mut story = Table::new(["RUN".to_owned()].into_iter().chain(names)).align_right([0]);
        for (number, rewrites) in (1..).zip(STEPS) {
            let mut cells = vec![number.to_string()];
            for input in &mut inputs {
                let done = rewrites.iter().map(|rewrite| input.apply(*rewrite, build.store, dice));
                cells.push(done.collect::<Result<Vec<_>>>()?.join(", then "));
            }
            story.row(cells);
            let full = self.scratch()?;
            let full = Build { info: build.info.clone(), ..full.start_full_run() };
            // A state that no full run takes, as for a check on the whole input, says nothing about this one.
            let Ok((_, expected)) =
                run_in_full(&full, transform, &lake.sources(transform, &StandIns::new())?)
            else {
                continue;
            };
            let story = format!("The replay, with seed {}:\n{story}", options.seed);
            let ran = run_to_the_end(&build, transform)
                .map_err(|cause| cause.with_note(format_args!("A full run succeeds. {story}")))?;
            let found = outputs_of(&build, transform)?;
            require_same(
                transform,
                options,
                &found,
                &expected,
                "how its input was updated and deleted from",
                &story,
            )?;
            replays.runs += 2;
            replays.incremental_runs += u64::from(ran.report.is_incremental);
        }
        Ok(())
    }
}

/// An input in a scratch lake, and which of the real rows or files it has.
struct RewrittenInput<'a> {
    source: &'a ReplayedInput,
    is_held: Vec<bool>,
}

impl<'a> RewrittenInput<'a> {
    fn new(source: &'a ReplayedInput) -> Self {
        Self { source, is_held: vec![false; source.length as usize] }
    }

    /// Returns what it did, in words.
    fn apply(&mut self, rewrite: Rewrite, store: &dyn Store, dice: &mut Dice) -> Result<String> {
        let keys = self.source.keys();
        let can_upsert = !keys.is_empty() && self.is_held.iter().filter(|held| **held).count() > 1;
        let rewrite = if rewrite == Rewrite::Upsert && !can_upsert { Rewrite::Append } else { rewrite };
        let (verb, among) = match rewrite {
            Rewrite::Append => ("appended", Some(false)),
            Rewrite::Upsert => ("upserted", Some(true)),
            Rewrite::Delete => ("deleted", Some(true)),
            Rewrite::Replace => ("put in the place of all", None),
        };
        // The first two that qualify are taken in turn, so that a small input sees each kind too.
        let (mut seen, odds) = (0, if rewrite == Rewrite::Delete { 1 } else { 2 });
        let is_chosen = |held: &bool| {
            let qualifies = among.is_none_or(|wanted| *held == wanted);
            seen += usize::from(qualifies);
            qualifies && (seen <= odds || dice.below(3) < odds as u64)
        };
        let chosen: Bitmap = self.is_held.iter().map(is_chosen).collect();
        for (held, is_chosen) in self.is_held.iter_mut().zip(&chosen) {
            *held = if is_chosen { rewrite != Rewrite::Delete } else { *held && rewrite != Rewrite::Replace };
        }
        let scratch = store.scratch()?;
        let change = match self.source.files() {
            None => self.table_change(rewrite, &chosen, store, scratch.path())?,
            Some(names) => {
                let names = chosen.true_idx_iter().map(|at| names[at].clone());
                let (written, base): (Vec<_>, _) = match rewrite {
                    Rewrite::Delete => (Vec::new(), Base::KeepExcept(names.collect())),
                    Rewrite::Replace => (names.collect(), Base::Discard),
                    _ => (names.collect(), Base::KeepExcept(BTreeSet::new())),
                };
                self.source.files_change(&written, base, scratch.path())?
            }
        };
        self.source.commit(store, change)?;
        Ok(format!("{} {} {verb}", text::number(chosen.set_bits() as u64), self.source.noun()))
    }

    fn table_change(
        &self,
        rewrite: Rewrite,
        chosen: &Bitmap,
        store: &dyn Store,
        scratch: &std::path::Path,
    ) -> Result<Change> {
        let (columns, keys) = (self.source.contents.schema()?.unwrap_or_default(), self.source.keys());
        let schema = Arc::new(TableSchema::new(&columns, &keys, None)?);
        let real = engine::chosen_rows(self.source.contents.scan(&[])?, &columns, chosen.clone());
        let listed = match keys.as_slice() {
            [] => ListedRows::new(ListedBy::WholeRows, columns.clone(), real.clone()),
            keys => ListedRows::new(ListedBy::Keys, columns.try_project(keys)?, real.clone()),
        };
        let without = |listed| Base::KeepExcept(Removal { matching: None, listed });
        let (rows, base) = match rewrite {
            Rewrite::Append => (real, without(None)),
            Rewrite::Replace => (real, Base::Discard),
            Rewrite::Delete => (real.limit(0), without(Some(listed))),
            Rewrite::Upsert => {
                // Of the present values, so that a column which is unique stays so.
                let held = store.open(&crate::handle::Reference::to(&self.source.handle))?.scan(&[])?;
                let values = columns.iter_names().filter(|name| !keys.iter().any(|key| key == *name));
                let rows = engine::collect(listed.casualties(held))?.lazy();
                (
                    rows.with_columns(values.map(|name| column(name).reverse()).collect::<Vec<_>>()),
                    without(Some(listed)),
                )
            }
        };
        let parts = write_parts(rows, &schema, scratch)?;
        Ok(Change::Table(Box::new(TableChange {
            schema,
            base,
            parts,
            order: RowOrder::Fixed,
            tombstones: Vec::new(),
        })))
    }
}

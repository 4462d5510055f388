//! From a tree of relations to a Polars plan.
//!
//! A subquery that reads the query around it is run once for all of that query's rows. Its *domain* is a frame with
//! each value of the columns that it reads there. Every step of the subquery carries those columns along, and groups,
//! joins and limits within each value. The result is then joined back by them.

mod conditions;
mod frame;
mod join;
mod join_order;
mod partitions;

use std::collections::HashMap;

use polars::prelude::*;

use self::conditions::{conjuncts, pulled_up, reads_only, rejects_nulls};
use self::frame::{Frame, SpareValues};
use self::join_order::JoinGraph;
use self::partitions::window;
use super::relation::{ColumnTypes, JoinKind, Relation, Step};
use super::scalar::{ColumnId, IdSource, Scalar};
use crate::error::{Result, bail};

/// Polars plans a table each time that it is read, so names that build on each other can double its work.
const MAX_SCANS: usize = 2000;

struct Lowering<'a> {
    ids: &'a IdSource,
    /// By the address of each `Step::Shared`.
    readers: HashMap<usize, usize>,
    shared: HashMap<usize, Frame>,
    steps: usize,
}

/// The rows of `relation`, with these names and values.
pub fn plan(relation: &Relation, outputs: &[(ColumnId, Scalar)], ids: &IdSource) -> Result<LazyFrame> {
    let mut lowering = Lowering { ids, readers: HashMap::new(), shared: HashMap::new(), steps: 0 };
    lowering.count_readers(relation);
    let frame = lowering.lower(relation, Vec::new(), None)?;
    Ok(lowering.project(frame, outputs).plan)
}

fn stacked(mut frames: Vec<Frame>) -> Result<Frame> {
    if frames.len() == 1 {
        return Ok(frames.remove(0));
    }
    Ok(Frame {
        plan: concat(
            frames.iter().map(|frame| frame.plan.clone()).collect::<Vec<_>>(),
            UnionArgs::default(),
        )?,
        columns: frames[0].columns.clone(),
        rows: frames.iter().map(|frame| frame.rows).sum(),
        unfiltered_rows: frames.iter().map(|frame| frame.unfiltered_rows).sum(),
        is_repeatable: frames.iter().all(|frame| frame.is_repeatable),
        scans: frames.iter().map(|frame| frame.scans).sum(),
        sources: Vec::new(),
    })
}

fn domain_ids(domain: Option<&Frame>) -> Vec<ColumnId> {
    domain.iter().flat_map(|domain| domain.columns.keys().cloned()).collect()
}

/// Takes out the filters that need no more than `input` and the domain.
fn passing(filters: &mut Vec<Scalar>, input: &ColumnTypes, domain: Option<&Frame>) -> Vec<Scalar> {
    let is_there = |id: &ColumnId| {
        input.contains_key(id) || domain.is_some_and(|domain| domain.columns.contains_key(id))
    };
    let mut has_kept = false;
    // One that can fail stays behind any other, which may be there to guard it.
    let goes = |filter: &mut Scalar| {
        let goes = filter.reads().iter().all(is_there) && (filter.is_native() || !has_kept);
        has_kept |= !goes;
        goes
    };
    filters.extract_if(.., goes).collect()
}

impl Lowering<'_> {
    fn count_readers(&mut self, relation: &Relation) {
        let readers = self.readers.entry(relation.address()).or_default();
        *readers += 1;
        if *readers == 1 {
            relation.step.inputs().into_iter().for_each(|input| self.count_readers(input));
        }
    }

    /// The rows of `relation` that pass `filters`, for each value of `domain`.
    fn lower(&mut self, relation: &Relation, filters: Vec<Scalar>, domain: Option<&Frame>) -> Result<Frame> {
        let frame = self.inner_joins(JoinGraph::of(relation)?, filters, domain)?;
        self.steps += 1;
        if frame.scans > MAX_SCANS || self.steps > 20 * MAX_SCANS {
            bail!(
                InvalidArgument,
                "the query would read its tables over {MAX_SCANS} times; store a part as a dataset"
            );
        }
        Ok(frame)
    }

    /// The same, for what is not a filter or a plain inner join.
    fn step(
        &mut self,
        relation: &Relation,
        mut filters: Vec<Scalar>,
        domain: Option<&Frame>,
    ) -> Result<Frame> {
        let within = domain_ids(domain);
        let frame = match &relation.step {
            Step::Table { plan, rows } => Frame {
                plan: plan.clone(),
                columns: relation.columns.clone(),
                rows: *rows as f64,
                unfiltered_rows: *rows as f64,
                is_repeatable: crate::plan::is_repeatable(plan),
                scans: 1,
                sources: Vec::new(),
            },
            Step::Shared(input) if domain.is_some() => self.lower(input, Vec::new(), domain)?,
            Step::Shared(_) if let Some(frame) = self.shared.get(&relation.address()) => frame.clone(),
            Step::Shared(input) => {
                let frame = self.lower(input, Vec::new(), None)?;
                let frame = if self.readers.get(&relation.address()) == Some(&1) {
                    frame
                } else {
                    frame.repeatable()
                };
                self.shared.entry(relation.address()).or_insert(frame).clone()
            }
            Step::Filter { .. } => return self.lower(relation, filters, domain),
            Step::Compute { input, values } => {
                self.lower(input, passing(&mut filters, &input.columns, domain), domain)?.compute(values)
            }
            Step::Join { kind: JoinKind::Left, left, right, on }
                if filters.iter().any(|filter| rejects_nulls(filter, &right.columns)) =>
            {
                return self.lower(
                    &left.clone().join(JoinKind::Inner, right.clone(), on.clone()),
                    filters,
                    domain,
                );
            }
            Step::Join { kind: JoinKind::Full, left, right, on } => {
                let (left, right) =
                    (self.lower(left, Vec::new(), domain)?, self.lower(right, Vec::new(), domain)?);
                self.join(JoinKind::Full, left, right, conjuncts(on)?)?
            }
            Step::Join { kind, left, right, on } => self.sided_join(
                *kind,
                [left, right],
                conjuncts(on)?,
                passing(&mut filters, &left.columns, domain),
                domain,
            )?,
            Step::Group { input, keys, reductions } => {
                let input = self.lower(input, Vec::new(), domain)?;
                self.group(input, keys, reductions, domain)?
            }
            Step::Window { input, id, call } => {
                window(self.lower(input, Vec::new(), domain)?, id, call, &within)?
            }
            Step::Union { ids, arms } => {
                let mut frames = Vec::new();
                for (arm, values) in arms {
                    let frame = self.lower(arm, Vec::new(), domain)?;
                    let carried = within.iter().map(|id| (id.clone(), frame.column(id)));
                    let outputs: Vec<_> =
                        ids.iter().cloned().zip(values.iter().cloned()).chain(carried).collect();
                    frames.push(self.project(frame, &outputs));
                }
                stacked(frames)?
            }
            Step::Distinct { input, keys } => {
                let frame = self.lower(input, Vec::new(), domain)?;
                let subset = keys.iter().chain(&within).map(|id| frame.key(id)).collect();
                let is_repeatable = frame.is_repeatable && input.columns.keys().all(|id| keys.contains(id));
                Frame { rows: frame.rows / 2.0, is_repeatable, sources: frame.as_sources(), ..frame }
                    .map(|plan| plan.unique_stable_generic(Some(subset), UniqueKeepStrategy::First))
            }
            Step::Sort { input, keys } => {
                let frame = self.lower(input, passing(&mut filters, &input.columns, domain), domain)?;
                // With one key, Polars filters the scan by the rows that it has kept so far, which can panic.
                let keys = if keys.len() == 1 { [&keys[..], keys].concat() } else { keys.clone() };
                let options = SortMultipleOptions::new()
                    .with_order_descending_multi(keys.iter().map(|(_, key)| key.is_descending))
                    .with_nulls_last_multi(keys.iter().map(|(_, key)| key.has_nulls_last))
                    .with_maintain_order(true);
                let by: Vec<Expr> =
                    keys.iter().map(|(id, _)| frame.key(id).alias(self.ids.fresh("key"))).collect();
                frame.map(|plan| plan.sort_by_exprs(by, options))
            }
            Step::Limit { input, offset, count } => {
                let frame = self.lower(input, Vec::new(), domain)?;
                self.limit(frame, *offset, *count, &within)?
            }
            Step::Unnest { input, lists } => {
                let mut frame = self.lower(input, Vec::new(), domain)?;
                frame.columns.extend(relation.columns.clone());
                let lists = Selector::ByName { names: lists.clone().into(), strict: true };
                Frame { sources: Vec::new(), ..frame }.map(|plan| {
                    plan.explode(lists, ExplodeOptions { empty_as_null: false, keep_nulls: false })
                })
            }
        };
        Ok(frame.filter(filters))
    }

    /// A join whose right side may read the left.
    fn sided_join(
        &mut self,
        kind: JoinKind,
        [left, right]: [&Relation; 2],
        mut on: Vec<Scalar>,
        filters: Vec<Scalar>,
        domain: Option<&Frame>,
    ) -> Result<Frame> {
        let frame = self.lower(left, filters, domain)?;
        let Some((right, pulled)) = pulled_up(right, left) else {
            let spare =
                if right.may_fail_on.is_empty() { SpareValues::Harmless } else { SpareValues::MayFail };
            let (frame, values) = frame.with_domain(&right.free, spare);
            let matches = self.lower(right, Vec::new(), Some(&values))?;
            let rows =
                if matches!(kind, JoinKind::Semi | JoinKind::Anti) { frame.rows * 0.3 } else { frame.rows };
            return Ok(Frame { rows, ..self.join(kind, frame, matches, on)? });
        };
        on.extend(pulled);
        let own = on.extract_if(.., |condition| reads_only(condition, &right.columns)).collect();
        let matches = self.lower(&right, own, domain.filter(|_| !right.free.is_empty()))?;
        let is_test = matches!(kind, JoinKind::Semi | JoinKind::Anti);
        let matches = if is_test { self.narrowed(matches, &frame, &on)? } else { matches };
        self.join(kind, frame, matches, on)
    }

    fn project(&self, frame: Frame, outputs: &[(ColumnId, Scalar)]) -> Frame {
        // A selection of constants alone would have one row.
        let (mut added, mut names) = (Vec::new(), Vec::new());
        for (name, value) in outputs {
            let id = value.as_column().cloned();
            names.push((
                id.unwrap_or_else(|| added.push_mut((self.ids.fresh(name), value.clone())).0.clone()),
                name.clone(),
            ));
        }
        frame.compute(&added).renamed(&names)
    }
}

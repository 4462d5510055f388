//! The steps that look at many rows at once, and so work within each value of a domain: groups, limits and windows.

use polars::prelude::*;

use super::frame::{Frame, columns};
use super::{Lowering, domain_ids};
use crate::error::Result;
use crate::sql::relation::{ColumnTypes, JoinKind, Reduction, WindowCall, WindowFunction};
use crate::sql::scalar::{ColumnId, Scalar};

/// Polars sets room aside for all the rows that a sort is to keep.
const MAX_TOP_ROWS: u64 = 100_000;

impl Lowering<'_> {
    pub(super) fn group(
        &self,
        mut input: Frame,
        keys: &[ColumnId],
        reductions: &[(ColumnId, Reduction)],
        domain: Option<&Frame>,
    ) -> Result<Frame> {
        let (mut held, mut results): (Vec<(Scalar, ColumnId)>, _) = (Vec::new(), Vec::new());
        for (id, reduction) in reductions {
            let mut inputs = Vec::new();
            for value in &reduction.inputs {
                // Polars finds no common parts inside closures.
                let known =
                    |part: &Scalar| held.iter().find(|(own, _)| own == part).map(|(_, id)| part.held_in(id));
                let rest = value.replaced(&|part| {
                    known(part).filter(|_| part == value || part.as_constant().is_none())
                })?;
                let column = rest.as_column().cloned().unwrap_or_else(|| self.ids.fresh("input"));
                if rest.as_column().is_none() {
                    input = input.compute(&[(column.clone(), rest)]);
                    held.push((value.clone(), column.clone()));
                }
                inputs.push(Expr::Column(column));
            }
            results.push((reduction.build)(&inputs).alias(id.clone()));
        }
        let all_keys = [keys, &domain_ids(domain)].concat();
        let mut types: ColumnTypes =
            all_keys.iter().map(|id| (id.clone(), input.column(id).dtype().clone())).collect();
        types.extend(reductions.iter().map(|(id, reduction)| (id.clone(), reduction.dtype.clone())));
        let rows = if all_keys.is_empty() { 1.0 } else { (input.rows / 4.0).max(2.0) };
        let grouped = Frame {
            plan: match all_keys.is_empty() {
                // Polars drops the one row if none of its columns is read, unless one is a range.
                true => input.plan.select(
                    [
                        results,
                        vec![int_range(lit(0), lit(1), 1, DataType::Int32).alias(self.ids.fresh("row"))],
                    ]
                    .concat(),
                ),
                false => input.plan.group_by(columns(&all_keys)).agg(results),
            },
            columns: types,
            rows,
            unfiltered_rows: if all_keys.is_empty() { 1.0 } else { rows.max(input.unfiltered_rows / 4.0) },
            is_repeatable: input.is_repeatable
                && !reductions.iter().any(|(_, reduction)| reduction.follows_order),
            scans: input.scans,
            sources: Vec::new(),
        };
        let Some(domain) = domain.filter(|_| keys.is_empty()) else { return Ok(grouped) };
        // A value that has no rows still has its one group.
        let all = self.join(JoinKind::Left, domain.clone(), grouped, Vec::new())?;
        let counts = reductions.iter().filter(|(_, reduction)| reduction.is_count);
        let zeros = counts
            .map(|(id, _)| Ok((id.clone(), Scalar::call("coalesce", [all.column(id), Scalar::whole(0)])?)));
        let zeros = zeros.collect::<Result<Vec<_>>>()?;
        Ok(Frame { rows: domain.rows, unfiltered_rows: domain.unfiltered_rows, ..all.compute(&zeros) })
    }

    pub(super) fn limit(
        &self,
        frame: Frame,
        offset: u64,
        count: Option<u64>,
        within: &[ColumnId],
    ) -> Result<Frame> {
        let most = (IdxSize::MAX as usize).min(i64::MAX as usize) as u64;
        let (offset, end) =
            (offset.min(most), count.map_or(most, |count| offset.saturating_add(count).min(most)));
        if (offset, end) == (0, most) {
            return Ok(frame);
        }
        let is_sorted = frame.plan.logical_plan.into_iter().any(|step| matches!(step, DslPlan::Sort { .. }));
        let place = self.ids.fresh("place");
        let is_kept = Expr::Column(place.clone()).is_between(lit(offset), lit(end), ClosedInterval::Left);
        let plan = match frame.plan.clone() {
            plan if !within.is_empty() => {
                let partition: Vec<Expr> = within.iter().map(|id| frame.key(id)).collect();
                plan.with_column(int_range(lit(0), len(), 1, IDX_DTYPE).over(partition)?.alias(place))
                    .filter(is_kept)
            }
            plan if is_sorted && end > MAX_TOP_ROWS => plan.with_row_index(place, None).filter(is_kept),
            plan => plan.slice(offset as i64, (end - offset) as IdxSize),
        };
        let rows = if within.is_empty() { frame.rows.min((end - offset) as f64) } else { frame.rows };
        Ok(Frame { plan, rows, is_repeatable: false, sources: Vec::new(), ..frame })
    }
}

pub fn window(mut frame: Frame, id: &ColumnId, call: &WindowCall, within: &[ColumnId]) -> Result<Frame> {
    let partition: Vec<Expr> = within.iter().chain(&call.partition).map(|id| frame.key(id)).collect();
    frame.sources = frame.as_sources();
    let expr = match &call.function {
        WindowFunction::Reduced(reduction) => {
            frame.is_repeatable &= !reduction.follows_order;
            let reduced = (reduction.build)(&reduction.inputs.iter().map(Scalar::expr).collect::<Vec<_>>());
            if partition.is_empty() { reduced } else { reduced.over(partition)? }
        }
        WindowFunction::OfLists(reduction) => (reduction.build)(&[reduction.inputs[0].expr()]),
        WindowFunction::Ordered { plan, arguments, keys } => {
            frame.is_repeatable = false;
            let mut plan = plan.clone();
            plan.window.partitions = partition.len();
            let origin = format!("{:?} {} {:?} {:?}", plan.window, plan.offset, plan.offsets, plan.dtype);
            let inputs =
                columns(arguments).into_iter().chain(partition).chain(keys.iter().map(|id| frame.key(id)));
            crate::plan::vouch_for_closures(plan.into_expr(inputs), &origin)
        }
    };
    frame.columns.insert(id.clone(), call.dtype().clone());
    Ok(frame.map(|plan| plan.with_column(expr.alias(id.clone()))))
}

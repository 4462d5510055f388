//! Runs Polars plans. Its half-internal structs are used here and nowhere else.

#[cfg(feature = "arrow")]
mod arrow_export;
mod arrow_import;
mod arrow_types;
mod batches;
mod bounds;
mod clock;
mod compare;
mod environment;
mod files;
mod footer;
mod foreign;
mod masks;
mod near;
mod parts;
mod sort;
mod sparse;
mod splice;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::thread::{Scope, ScopedJoinHandle};

use polars::prelude::*;

#[cfg(feature = "arrow")]
pub(crate) use self::arrow_export::to_record_batch;
#[cfg(any(feature = "adbc", feature = "delta", feature = "iceberg"))]
pub(crate) use self::arrow_import::from_arrow_schema;
#[cfg(any(feature = "arrow", feature = "delta", feature = "iceberg"))]
pub(crate) use self::arrow_import::from_record_batch;
pub(crate) use self::batches::{FrameStream, Rechunked, Stream};
#[cfg(any(feature = "scripts", feature = "sql"))]
pub(crate) use self::clock::now;
pub(crate) use self::clock::with_clock;
pub(crate) use self::compare::{RowsDigest, row_hashes, unmatched};
#[cfg(feature = "server")]
pub(crate) use self::environment::machine_memory_bytes;
pub use self::environment::prepare_polars;
pub use self::files::parquet_options;
pub(crate) use self::files::{ParquetScan, null_count_type, scan_ipc, write_ipc, write_parquet};
pub(crate) use self::footer::{ColumnIndex, footer_note, footer_rows, judge_column_index, read_footer};
pub(crate) use self::foreign::{ForeignParquet, scan_copied, scan_foreign_ipc};
pub(crate) use self::masks::{Bitmap, MutableBitmap, chosen_rows, is_chosen, marked_rows, narrowed};
pub(crate) use self::near::{Vicinity, near};
pub(crate) use self::parts::{PartWriter, ROW_GROUP_ROWS};
pub(crate) use self::sort::Sorted;
pub(crate) use self::sparse::{collect_picked, to_keep};
pub(crate) use self::splice::splice;
use crate::error::{Result, caught};
use crate::plan::{self, RowOrder};

/// Long chains of expressions recurse deeply in Polars. Untouched stack costs nothing.
pub(crate) const STACK_BYTES: usize = 256 << 20;

/// As many as Polars computes on.
pub(crate) fn threads() -> usize {
    polars_config::config().max_threads()
}

/// Polars grows its stack when less than a margin is left. Unoptimised, one of its frames can pass
/// the default margin, so a deep plan would crash on any thread.
fn widen_stack_margin() {
    recursive::set_stack_allocation_size(recursive::get_stack_allocation_size().max(16 << 20));
    recursive::set_minimum_stack_size(recursive::get_minimum_stack_size().max(1 << 20));
}

/// Runs `work` on a thread of its own, and turns a panic into an error.
pub(crate) fn on_own_thread<T: Send>(name: &str, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    std::thread::scope(|scope| caught(spawn_in(scope, name, work)?.join()))
}

/// Starts a thread on which plans can run.
pub(crate) fn spawn_in<'scope, T: Send + 'scope>(
    scope: &'scope Scope<'scope, '_>,
    name: &str,
    work: impl FnOnce() -> T + Send + 'scope,
) -> Result<ScopedJoinHandle<'scope, T>> {
    widen_stack_margin();
    Ok(std::thread::Builder::new().name(name.to_owned()).stack_size(STACK_BYTES).spawn_scoped(scope, work)?)
}

/// Turns a panic into an error. Polars blocks on its own runtime, which a Tokio thread may not do.
pub(crate) fn guarded<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    widen_stack_margin();
    if tokio::runtime::Handle::try_current().is_ok() {
        return on_own_thread("lakeform", work);
    }
    caught(catch_unwind(AssertUnwindSafe(work)))
}

pub(crate) fn schema_of(plan: &LazyFrame) -> Result<SchemaRef> {
    let mut plan = plan.clone();
    guarded(move || Ok(plan.collect_schema()?))
}

pub(crate) fn collect(plan: LazyFrame) -> Result<DataFrame> {
    guarded(|| run(plan))
}

fn run(mut plan: LazyFrame) -> Result<DataFrame> {
    plan::repair(&mut plan.logical_plan);
    let flags = plan::safe_optimizations(std::slice::from_ref(&plan))?;
    Ok(plan.with_optimizations(flags).collect_with_engine(Engine::Streaming)?.unwrap_single())
}

/// The plan as it would be run, for people.
pub(crate) fn explain(mut plan: LazyFrame) -> Result<String> {
    guarded(|| {
        plan::repair(&mut plan.logical_plan);
        let flags = plan::safe_optimizations(std::slice::from_ref(&plan))?;
        Ok(plan.with_optimizations(flags).explain(true)?)
    })
}

pub(crate) fn count(plan: LazyFrame) -> Result<u64> {
    let counted = collect(plan.select([len().cast(DataType::UInt64).alias("rows")]))?;
    Ok(counted.column("rows")?.u64()?.get(0).unwrap_or(0))
}

/// Runs sinks as one query, so that what they have in common is read and computed once.
pub(crate) fn run_sinks(mut sinks: Vec<LazyFrame>) -> Result<()> {
    if sinks.is_empty() {
        return Ok(());
    }
    guarded(|| {
        sinks.iter_mut().for_each(|sink| plan::repair(&mut sink.logical_plan));
        let flags = plan::safe_optimizations(&sinks)?;
        let plans = sinks.into_iter().map(|sink| sink.logical_plan).collect();
        Ok(LazyFrame::collect_all_with_engine(plans, Engine::Streaming, flags).map(drop)?)
    })
}

/// The column of exactly this name. `col` would read `*` and `^..$` as patterns.
pub(crate) fn column(name: &str) -> Expr {
    Expr::Column(name.into())
}

pub(crate) fn columns(names: &[impl AsRef<str>]) -> Vec<Expr> {
    names.iter().map(|name| column(name.as_ref())).collect()
}

/// A join that keeps the order of its left side, and so streams that and holds the right.
pub(crate) fn in_left_order(how: JoinType) -> JoinArgs {
    JoinArgs { maintain_order: MaintainOrderJoin::Left, ..JoinArgs::new(how) }
}

/// The rows of `plans`, which all have `schema`, one after the other.
pub(crate) fn chain(mut plans: Vec<LazyFrame>, schema: &Schema) -> Result<LazyFrame> {
    Ok(match plans.len() {
        0 => DataFrame::empty_with_schema(schema).lazy(),
        1 => plans.remove(0),
        _ => concat(plans, UnionArgs::default())?,
    })
}

pub(crate) fn row_order(plan: &LazyFrame) -> Result<RowOrder> {
    guarded(|| plan::row_order(plan))
}

/// What an expression's answer rests on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reach {
    /// Each row alone, so it is the same on any part of a table.
    Row,
    /// Other rows too, as for a window.
    Neighbours,
    /// It is one value for the whole table.
    Table,
}

pub(crate) fn reach(expression: &Expr, schema: &Schema) -> Result<Reach> {
    use polars_plan::plans::{is_elementwise_rec, is_scalar_ae};
    let plan = DataFrame::empty_with_schema(schema).lazy().select([expression.clone()]);
    guarded(|| {
        let plan = plan.to_alp()?;
        let all =
            |holds: fn(_, _) -> bool| plan.root().exprs().all(|expr| holds(expr.node(), &plan.expr_arena));
        Ok(match (all(is_elementwise_rec), all(is_scalar_ae)) {
            (true, _) => Reach::Row,
            (false, true) => Reach::Table,
            (false, false) => Reach::Neighbours,
        })
    })
}

/// The frame, if `plan` is nothing but a frame in memory.
pub(crate) fn in_memory(plan: &LazyFrame) -> Option<DataFrame> {
    match &plan.logical_plan {
        DslPlan::DataFrameScan { df, .. } => Some(DataFrame::clone(df)),
        _ => None,
    }
}

/// Whether all that `plan` reads is already in memory, as for `chunk.lazy().filter(..)`.
pub(crate) fn reads_no_file(plan: &LazyFrame) -> bool {
    !plan.logical_plan.into_iter().any(|step| matches!(step, DslPlan::Scan { .. }))
}

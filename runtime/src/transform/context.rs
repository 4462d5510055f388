//! What a body can ask about its run.

use std::collections::HashMap;
use std::sync::Arc;

use chrono::{DateTime, Utc};
use lakeform_syntax::suggest::near_or_choices;
use polars::prelude::{DataFrame, IntoLazy, LazyFrame, Schema};
use serde::de::DeserializeOwned;

use super::{RunState, TransformInput};
use crate::engine;
use crate::error::{Result, bail};
use crate::sealed::Sealed;
use crate::sql::{NamedTable, Query};

/// What a parameter named `ctx` receives.
#[derive(Clone)]
pub struct TransformContext {
    pub(crate) run: Arc<RunState>,
    pub(crate) is_incremental: bool,
}

impl TransformContext {
    /// Whether this run continues from a checkpoint. It is false for a first run, for one that
    /// starts over, and without `#[incremental]`.
    pub fn is_incremental(&self) -> bool {
        self.is_incremental
    }

    /// A parameter, from `lakeform.toml`, then `TRANSFORM_PARAMETERS`, then `--param`; the last wins.
    /// A missing one is `None` for an `Option`, and otherwise an error.
    pub fn parameter<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        let remedy = format!("pass `--param {name}=VALUE`, or set it under `[parameters]` in lakeform.toml");
        self.run.notes().asked.names.insert(name.to_owned());
        self.run.build.parameters.get(name, &remedy)
    }

    /// All the parameters, as a struct or a map.
    pub fn parameters<T: DeserializeOwned>(&self) -> Result<T> {
        self.run.notes().asked.all = true;
        self.run.build.parameters.get_all()
    }

    /// The build's id, such as `build.58d2bddbad62`.
    pub fn build_id(&self) -> &str {
        &self.run.build.id
    }

    /// When the build started. Every transform of a build gets the same value.
    pub fn now(&self) -> DateTime<Utc> {
        self.run.build.now
    }

    /// Makes the run succeed and commit nothing, whatever it writes before or after. The checkpoint
    /// stays, so the next run sees the same rows again.
    pub fn abort(&self) {
        self.run.notes().is_aborted = true;
    }

    /// Plans one `SELECT` over the named views or frames and nothing else.
    pub fn sql<'a>(
        &self,
        query: &str,
        tables: impl IntoIterator<Item = (&'a str, impl SqlTable)>,
    ) -> Result<LazyFrame> {
        let mut tables: HashMap<&str, _> = tables.into_iter().collect();
        let mut names: Vec<&str> = tables.keys().copied().collect();
        names.sort_unstable();
        let query = Query::parse(query)?;
        let table = |name: &str| match tables.remove(name) {
            Some(table) => self.sized(table.known_rows(Sealed), table.into_plan(Sealed)?),
            None => bail!(
                NotFound,
                "the query reads `{name}`, which was not passed to `sql`{}",
                near_or_choices(name, names.iter().copied())
            ),
        };
        engine::with_clock(self.now(), || query.plan(table))
    }

    /// A plan does not say how many rows it has. It is taken to have as many as the view that shares most of its
    /// columns, so that a placeholder gets the same order of joins as the input that it stands for.
    fn sized(&self, known_rows: Option<u64>, plan: LazyFrame) -> Result<NamedTable> {
        const UNKNOWN_ROWS: u64 = 10_000;
        let (schema, notes) = (engine::schema_of(&plan)?, self.run.notes());
        let likeness = |view: &Schema| {
            (view.iter_names().filter(|name| schema.contains(name)).count(), std::cmp::Reverse(view.len()))
        };
        let nearest = notes
            .view_sizes
            .iter()
            .filter(|(view, _)| likeness(view).0 > 0)
            .max_by_key(|(view, _)| likeness(view));
        let rows = known_rows
            .or_else(|| engine::in_memory(&plan).map(|frame| frame.height() as u64))
            .or(nearest.map(|(_, rows)| *rows));
        Ok(NamedTable { plan, rows: rows.unwrap_or(UNKNOWN_ROWS) })
    }
}

impl std::fmt::Debug for TransformContext {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "TransformContext({})", self.build_id())
    }
}

/// What [`TransformContext::sql`] can query: a view or a frame. To mix the two, pass `view.lazy()?`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be queried",
    note = "pass a `LazyFrame`, a `DataFrame` or a view, such as `events.added()`"
)]
pub trait SqlTable {
    #[doc(hidden)]
    fn into_plan(self, _: Sealed) -> Result<LazyFrame>;

    #[doc(hidden)]
    fn known_rows(&self, _: Sealed) -> Option<u64> {
        None
    }
}

impl SqlTable for LazyFrame {
    fn into_plan(self, _: Sealed) -> Result<LazyFrame> {
        Ok(self)
    }
}

impl SqlTable for DataFrame {
    fn into_plan(self, _: Sealed) -> Result<LazyFrame> {
        Ok(self.lazy())
    }
}

impl SqlTable for TransformInput {
    fn known_rows(&self, _: Sealed) -> Option<u64> {
        self.count().ok()
    }

    fn into_plan(self, _: Sealed) -> Result<LazyFrame> {
        self.lazy()
    }
}

impl<T: SqlTable + Clone> SqlTable for &T {
    fn known_rows(&self, _: Sealed) -> Option<u64> {
        T::known_rows(self, Sealed)
    }

    fn into_plan(self, _: Sealed) -> Result<LazyFrame> {
        self.clone().into_plan(Sealed)
    }
}

//! A frame's columns while steps are applied to it.
//!
//! Each new column has a private name until one last select. So a rename or a drop adds nothing to
//! the plan, and steps that do not depend on each other share one stage of it.

use std::collections::HashSet;

use lakeform_syntax::script::MAX_STEPS;
use lakeform_syntax::spark::{Mistake, Place};
use polars::prelude::{DataType, Expr, LazyFrame, PlSmallStr, Schema};

use super::resolve::{Binding, Scope};
use super::{Expression, ExpressionForm, listed};
use crate::engine;
use crate::error::{Error, ErrorKind, Result, bail};

/// Polars walks a plan by recursion, and a much deeper one overflows a thread's default stack.
const MAX_STAGES: usize = 1000;

pub(super) struct Columns {
    scope: Scope,
    /// Each stage uses only the input and the stages before it.
    stages: Vec<Vec<Expr>>,
    /// What the last stage makes.
    newest: HashSet<PlSmallStr>,
    mistakes: Vec<String>,
}

impl Columns {
    pub fn plan(frame: LazyFrame, steps: usize, edit: impl FnOnce(&mut Self) + Send) -> Result<LazyFrame> {
        if steps > MAX_STEPS {
            bail!(InvalidArgument, "there are at most {MAX_STEPS} steps");
        }
        let schema = engine::schema_of(&frame)?;
        let scope = Scope::of(&schema);
        engine::on_own_thread("lakeform-plan", || {
            let mut columns =
                Self { scope, stages: Vec::new(), newest: HashSet::new(), mistakes: Vec::new() };
            edit(&mut columns);
            if !columns.mistakes.is_empty() {
                return Err(listed(ErrorKind::Schema, columns.mistakes));
            }
            if columns.stages.len() > MAX_STAGES {
                bail!(
                    InvalidArgument,
                    "at most {MAX_STAGES} steps can wait for an earlier one's result; split them between two transforms"
                );
            }
            let named: Vec<Expr> = columns
                .scope
                .columns
                .iter()
                .map(|column| engine::column(&column.source).alias(column.name.clone()))
                .collect();
            Ok(columns.stages.into_iter().fold(frame, LazyFrame::with_columns).select(named))
        })
    }

    pub fn has(&self, name: &str) -> bool {
        self.scope.named(name).next().is_some()
    }

    /// A column whose value is wrong still gets its name, so that later steps add no noise.
    pub fn compute(&mut self, name: &str, value: &Expression, number: usize) -> Binding {
        let source: PlSmallStr = format!("\0{number}").into();
        let computed =
            self.lower(name, value, number).map_err(|mistakes| self.mistakes.extend(mistakes)).ok();
        let dtype = computed.map(|(expr, dtype)| {
            let needs_newest =
                expr.into_iter().any(|part| matches!(part, Expr::Column(used) if self.newest.contains(used)));
            if needs_newest || self.stages.is_empty() {
                self.stages.push(Vec::new());
                self.newest.clear();
            }
            self.newest.insert(source.clone());
            if let Some(stage) = self.stages.last_mut() {
                stage.push(expr.alias(source.clone()));
            }
            dtype
        });
        Binding::new(name, source, dtype)
    }

    fn lower(
        &self,
        name: &str,
        Expression(value): &Expression,
        number: usize,
    ) -> Result<(Expr, DataType), Vec<String>> {
        match value {
            ExpressionForm::Polars(expr) => self.lower_polars(expr).map_err(|error| {
                error.into_iter().map(|error| format!("step {number} (`{name}`): {error}")).collect()
            }),
            ExpressionForm::Spark { parsed, origin, .. } => {
                let describe = |mistake: Mistake| match origin {
                    Some(origin) => Mistake { at: mistake.at.within(*origin), ..mistake }.to_string(),
                    None => format!("step {number} (`{name}`), {mistake}"),
                };
                let place =
                    origin.map_or_else(|| format!("step {number}"), |origin| format!("line {}", origin.line));
                let lower = |node| self.scope.lower(node, format!("{place} (`{name}`)"));
                let lowered = parsed.as_ref().map_err(Vec::clone).and_then(lower);
                lowered.map_err(|mistakes| mistakes.into_iter().map(describe).collect())
            }
        }
    }

    /// The error is `None` if it only follows from an earlier one.
    fn lower_polars(&self, expr: &Expr) -> Result<(Expr, DataType), Option<Error>> {
        let mut used = Schema::default();
        let bound = expr.clone().try_map_expr(|part| match part {
            Expr::Column(name) if !name.is_empty() => {
                let exact = self.scope.columns.iter().find(|column| column.name == name);
                let column = exact
                    .map_or_else(|| self.scope.column(&name), Ok)
                    .map_err(|problem| crate::error::through_polars(Error::msg(problem)))?;
                used.insert(
                    column.source.clone(),
                    column.dtype.clone().unwrap_or(DataType::Unknown(Default::default())),
                );
                Ok(Expr::Column(column.source.clone()))
            }
            Expr::Selector(_) => Err(crate::error::through_polars(Error::msg(
                "a step makes one column, so name the columns that it uses with `col`",
            ))),
            other => Ok(other),
        });
        let bound = bound.map_err(Error::from)?;
        if used.iter_values().any(DataType::is_unknown) {
            return Err(None);
        }
        let probe = polars::prelude::IntoLazy::lazy(polars::prelude::DataFrame::empty_with_schema(&used))
            .select([bound.clone()]);
        let dtype = engine::schema_of(&probe)?
            .iter_values()
            .next()
            .cloned()
            .ok_or_else(|| Error::msg("it gives no column"))?;
        Ok((bound, dtype))
    }

    /// An existing column keeps its place, and takes the new spelling.
    pub fn put(&mut self, column: Binding) {
        let at = self.scope.named(&column.name).map(|(at, _)| at).next();
        self.remove(&column.name);
        self.scope.columns.insert(at.unwrap_or(self.scope.columns.len()), column);
    }

    pub fn remove(&mut self, name: &str) {
        let folded = name.to_lowercase();
        self.scope.columns.retain(|column| column.folded != folded);
    }

    pub fn rename(&mut self, old: &str, new: &str, at: Option<Place>, number: usize) {
        let matches: Vec<usize> = self.scope.named(old).map(|(position, _)| position).collect();
        let is_taken = self.scope.named(new).any(|(position, _)| !matches.contains(&position));
        match *matches {
            [] => {}
            [only] if !is_taken => {
                let Binding { source, dtype, .. } = self.scope.columns[only].clone();
                self.scope.columns[only] = Binding::new(new, source, dtype);
            }
            _ => {
                let problem = format!(
                    "renaming `{old}` would give two columns named `{new}`; drop or rename one first"
                );
                self.mistakes.push(at.map_or_else(
                    || format!("step {number}: {problem}"),
                    |at| Mistake::new(at, &problem).to_string(),
                ));
            }
        }
    }

    pub fn keep_only(&mut self, columns: Vec<Binding>) {
        let mut seen = HashSet::new();
        let repeated = columns.iter().filter(|column| !seen.insert(&column.folded));
        self.mistakes.extend(
            repeated.map(|column| format!("there are two columns named `{}`; rename one", column.name)),
        );
        self.scope.columns = columns;
    }
}

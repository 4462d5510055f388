//! Ordered column operations, whose expressions are Polars' or Spark's.

mod columns;
mod resolve;

use std::path::Path;

use lakeform_syntax::script::{self, Operation};
use lakeform_syntax::spark::{Mistake, Node, Place};
use polars::prelude::{Expr, IntoLazy, LazyFrame, Schema};

use self::columns::Columns;
use crate::error::{About, Error, Result, bail, error};
use crate::{disk, engine};

/// A column's new value: a Polars `Expr`, or Spark SQL text. Both convert into this.
#[derive(Clone, Debug)]
pub struct Expression(ExpressionForm);

#[derive(Clone, Debug)]
enum ExpressionForm {
    Polars(Expr),
    Spark { text: String, parsed: Result<Node, Vec<Mistake>>, origin: Option<Place> },
}

impl From<Expr> for Expression {
    fn from(expr: Expr) -> Self {
        Self(ExpressionForm::Polars(expr))
    }
}

impl From<String> for Expression {
    fn from(text: String) -> Self {
        let parsed = engine::on_own_thread("lakeform-plan", || Ok(lakeform_syntax::spark::parse(&text)));
        let parsed = parsed.unwrap_or_else(|error| Err(vec![Mistake::new(Place::START, error)]));
        Self(ExpressionForm::Spark { text, parsed, origin: None })
    }
}

impl From<&str> for Expression {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

#[derive(Clone, Debug)]
struct ColumnStep {
    name: String,
    action: Action,
    /// Where a script has it.
    at: Option<Place>,
}

#[derive(Clone, Debug)]
enum Action {
    AddOrReplace(Expression),
    AddIfMissing(Expression),
    Drop,
    RenameTo(String),
}

/// Column operations that are applied in order, each seeing the one before. Names match in any
/// letter case, as in Spark.
///
/// ```
/// use lakeform::prelude::*;
///
/// let tidy = SchemaTransform::new().add_or_replace("total", "round(Price * qty)").rename("qty", "units").drop("price");
/// let orders = tidy.apply(df!("price" => [1.25], "qty" => [2])?)?.collect()?;
/// assert_eq!(orders, df!("units" => [2], "total" => [3.0])?);
/// # Result::<()>::Ok(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct SchemaTransform {
    steps: Vec<ColumnStep>,
    /// Only if the compiler's check and this one disagree.
    failure: Option<Error>,
}

impl SchemaTransform {
    /// No steps.
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads the text of Prophecy's Advanced Import. The error lists every mistake, with its place.
    pub fn parse(script: &str) -> Result<Self> {
        let steps = engine::on_own_thread("lakeform-plan", || {
            script::parse(script)
                .map_err(|mistakes| listed(crate::error::ErrorKind::InvalidArgument, mistakes))
        })?;
        let step = |script::ScriptLine { operation, name }| {
            let spark = |field: script::Field, node| {
                Expression(ExpressionForm::Spark {
                    text: field.text,
                    parsed: Ok(node),
                    origin: Some(field.at),
                })
            };
            let action = match operation {
                Operation::AddOrReplace(field, node) => Action::AddOrReplace(spark(field, node)),
                Operation::AddIfMissing(field, node) => Action::AddIfMissing(spark(field, node)),
                Operation::Drop => Action::Drop,
                Operation::RenameTo(new) => Action::RenameTo(new.text),
            };
            ColumnStep { name: name.text, action, at: Some(name.at) }
        };
        Ok(Self { steps: steps.into_iter().map(step).collect(), failure: None })
    }

    /// The steps as text that [`parse`](Self::parse) reads back. A Polars `Expr` has no such text.
    pub fn to_script(&self) -> Result<String> {
        let line = |ColumnStep { name, action, .. }: &ColumnStep| {
            let (operation, last) = match action {
                Action::AddOrReplace(Expression(ExpressionForm::Spark { text, .. })) => {
                    ("addrep", Some(text))
                }
                Action::AddIfMissing(Expression(ExpressionForm::Spark { text, .. })) => {
                    ("missing", Some(text))
                }
                Action::RenameTo(new) => ("rename", Some(new)),
                Action::Drop => ("drop", None),
                _ => bail!(
                    Unsupported,
                    "the step for `{name}` is a Polars expression, which a script cannot hold; write it in Spark SQL"
                ),
            };
            let fields: Vec<&str> = [name].into_iter().chain(last).map(String::as_str).collect();
            script::line(operation, &fields).ok_or_else(|| {
                error!(Unsupported, "the step for `{name}` has text that a script cannot quote")
            })
        };
        self.steps.iter().map(line).collect()
    }

    fn then(mut self, name: impl Into<String>, action: Action) -> Self {
        self.steps.push(ColumnStep { name: name.into(), action, at: None });
        self
    }

    /// Adds a column at the end, or replaces the one of that name where it stands.
    pub fn add_or_replace(self, name: impl Into<String>, value: impl Into<Expression>) -> Self {
        self.then(name, Action::AddOrReplace(value.into()))
    }

    /// Adds a column unless there is one of that name. It never fills nulls.
    pub fn add_if_missing(self, name: impl Into<String>, value: impl Into<Expression>) -> Self {
        self.then(name, Action::AddIfMissing(value.into()))
    }

    /// Removes a column, if there is one of that name.
    pub fn drop(self, name: impl Into<String>) -> Self {
        self.then(name, Action::Drop)
    }

    /// Renames a column, if there is one of that name. The new name must be free.
    pub fn rename(self, old: impl Into<String>, new: impl Into<String>) -> Self {
        self.then(old, Action::RenameTo(new.into()))
    }

    /// Plans the steps over a frame, and reads no data. The error lists every step that is wrong.
    pub fn apply(&self, frame: impl IntoLazy) -> Result<LazyFrame> {
        self.failure.clone().map_or(Ok(()), Err)?;
        Columns::plan(frame.lazy(), self.steps.len(), |columns| {
            for (number, ColumnStep { name, action, at }) in (1..).zip(&self.steps) {
                match action {
                    Action::AddIfMissing(_) if columns.has(name) => {}
                    Action::AddOrReplace(value) | Action::AddIfMissing(value) => {
                        let column = columns.compute(name, value, number);
                        columns.put(column);
                    }
                    Action::Drop => columns.remove(name),
                    Action::RenameTo(new) => columns.rename(name, new, *at, number),
                }
            }
        })
    }
}

/// One select, in which every expression sees the input and none sees another's result.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Reformat {
    columns: Vec<(String, Expression)>,
}

impl Reformat {
    /// No columns.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a column to the result, which has only those that are added.
    pub fn column(mut self, name: impl Into<String>, value: impl Into<Expression>) -> Self {
        self.columns.push((name.into(), value.into()));
        self
    }

    /// Plans the select over a frame, and reads no data. The error lists every column that is wrong.
    pub fn apply(&self, frame: impl IntoLazy) -> Result<LazyFrame> {
        Columns::plan(frame.lazy(), self.columns.len(), |columns| {
            let computed = (1..)
                .zip(&self.columns)
                .map(|(number, (name, value))| columns.compute(name, value, number))
                .collect();
            columns.keep_only(computed);
        })
    }
}

/// A Spark SQL expression as a Polars `Expr` over a frame of this schema, with Spark's answers.
pub fn spark_expr(text: &str, schema: &Schema) -> Result<Expr> {
    let scope = resolve::Scope::of(schema);
    engine::on_own_thread("lakeform-plan", || {
        let node = lakeform_syntax::spark::parse(text)
            .map_err(|mistakes| listed(crate::error::ErrorKind::InvalidArgument, mistakes))?;
        let lowered = scope.lower(&node, format!("`{text}`"));
        Ok(lowered.map_err(|mistakes| listed(crate::error::ErrorKind::Schema, mistakes))?.0.alias(text))
    })
}

/// Passes rows through the column script in a file. Each line of an error names the file.
pub(crate) fn apply_script(path: &Path, rows: LazyFrame) -> Result<LazyFrame> {
    let applied = disk::read_text(path).and_then(|text| SchemaTransform::parse(&text)?.apply(rows));
    applied
        .map_err(|error| {
            Error::new(error.kind(), error.to_string().replace('\n', &format!("\n{}: ", path.display())))
        })
        .at(path)
}

fn listed(kind: crate::error::ErrorKind, mistakes: Vec<impl ToString>) -> Error {
    Error::new(kind, mistakes.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n"))
}

/// What `schema_transform!` expands to.
#[doc(hidden)]
pub fn checked_script(script: &str) -> SchemaTransform {
    SchemaTransform::parse(script)
        .unwrap_or_else(|error| SchemaTransform { steps: Vec::new(), failure: Some(error) })
}

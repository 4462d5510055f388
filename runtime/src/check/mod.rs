//! Rules that the rows of an input or an output must keep.

pub(crate) mod difference;
mod judge;

use std::fmt::{self, Debug};
use std::ops::{Bound, RangeBounds};

use polars::prelude::{Expr, Literal, lit};
use serde::{Deserialize, Serialize};

pub(crate) use self::judge::{SAMPLE_ROWS, Subject, Verdict, sample};
use crate::sealed::Sealed;

/// A rule for `checks = [..]` on an `Input` or an `Output`. Breaking it fails the run, which then
/// commits nothing, unless it only [`warn`](Self::warn)s or [`quarantine`](Self::quarantine)s.
///
/// As in SQL, a null passes every rule but [`not_null`](Self::not_null).
#[derive(Clone)]
#[must_use]
pub struct Check {
    rule: Rule,
    name: String,
    consequence: Consequence,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Consequence {
    Fail,
    Warn,
    Quarantine,
}

#[derive(Clone)]
enum Rule {
    NotNull(Vec<String>),
    Unique(Vec<String>),
    OneOf { column: String, values: Vec<Expr> },
    Range { column: String, low: Bound<Expr>, high: Bound<Expr> },
    Pattern { column: String, regex: String },
    References { columns: Vec<String>, input: String, theirs: Vec<String> },
    RowCount(Bound<u64>, Bound<u64>),
    Expr(Expr),
}

impl Check {
    fn new(rule: Rule, name: String) -> Self {
        Self { rule, name, consequence: Consequence::Fail }
    }

    /// None of these columns is null.
    pub fn not_null(columns: impl ColumnNames) -> Self {
        let columns = columns.into_names(Sealed);
        Self::new(Rule::NotNull(columns.clone()), format!("not_null({})", columns.join(", ")))
    }

    /// No two rows are equal in all these columns, whichever runs wrote them.
    pub fn unique(columns: impl ColumnNames) -> Self {
        let columns = columns.into_names(Sealed);
        Self::new(Rule::Unique(columns.clone()), format!("unique({})", columns.join(", ")))
    }

    /// The column has only these values.
    pub fn one_of(column: &str, values: impl IntoIterator<Item = impl Literal>) -> Self {
        let values = values.into_iter().map(lit).collect();
        Self::new(Rule::OneOf { column: column.to_owned(), values }, format!("one_of({column})"))
    }

    /// The column is within a range, such as `0..=120` or `0.0..`. NaN is within none.
    pub fn range<T: Literal + Clone>(column: &str, range: impl RangeBounds<T> + Debug) -> Self {
        let [low, high] = [range.start_bound(), range.end_bound()].map(|bound| bound.cloned().map(lit));
        Self::new(Rule::Range { column: column.to_owned(), low, high }, format!("range({column}, {range:?})"))
    }

    /// The whole of each text matches a regular expression.
    pub fn pattern(column: &str, regex: &str) -> Self {
        let rule = Rule::Pattern { column: column.to_owned(), regex: regex.to_owned() };
        Self::new(rule, format!("pattern({column}, {regex})"))
    }

    /// Each value of `columns` is among those of `their_columns` in another dataset, which is named by its
    /// handle or its binding. A handle that is written out in the attribute needs no binding and no parameter.
    pub fn references(columns: impl ColumnNames, input: &str, their_columns: impl ColumnNames) -> Self {
        let (columns, theirs) = (columns.into_names(Sealed), their_columns.into_names(Sealed));
        let name = format!("references({} -> {input}: {})", columns.join(", "), theirs.join(", "));
        Self::new(Rule::References { columns, input: input.to_owned(), theirs }, name)
    }

    /// The whole table has a number of rows in a range, such as `1..`.
    pub fn row_count(range: impl RangeBounds<u64> + Debug) -> Self {
        let rule = Rule::RowCount(range.start_bound().cloned(), range.end_bound().cloned());
        Self::new(rule, format!("row_count({range:?})"))
    }

    /// A condition is never false: on each row, or on the whole table if it aggregates.
    pub fn expr(condition: Expr) -> Self {
        Self::new(Rule::Expr(condition.clone()), condition.to_string())
    }

    /// Makes a breach a warning, and lets the run commit.
    pub fn warn(self) -> Self {
        Self { consequence: Consequence::Warn, ..self }
    }

    /// Sends the rows that break it to the `Output`'s `quarantine` dataset, and lets the others commit.
    ///
    /// The rule must judge each row alone, as `unique` and `row_count` do not.
    pub fn quarantine(self) -> Self {
        Self { consequence: Consequence::Quarantine, ..self }
    }

    /// For `references`: the other input's name, and its columns.
    pub(crate) fn referenced(&self) -> Option<(&str, &[String])> {
        match &self.rule {
            Rule::References { input, theirs, .. } => Some((input, theirs)),
            _ => None,
        }
    }

    /// Those of its own table that it reads.
    pub(crate) fn columns(&self) -> Vec<String> {
        match &self.rule {
            Rule::NotNull(columns) | Rule::Unique(columns) | Rule::References { columns, .. } => {
                columns.clone()
            }
            Rule::OneOf { column, .. } | Rule::Range { column, .. } | Rule::Pattern { column, .. } => {
                vec![column.clone()]
            }
            Rule::RowCount(..) => Vec::new(),
            Rule::Expr(condition) => polars_plan::utils::expr_to_leaf_column_names(condition)
                .iter()
                .map(ToString::to_string)
                .collect(),
        }
    }

    pub(crate) fn quarantines(&self) -> bool {
        self.consequence == Consequence::Quarantine
    }

    /// What messages and the build log call it.
    pub fn named(self, name: impl Into<String>) -> Self {
        Self { name: name.into(), ..self }
    }

    /// All that decides its verdict: in words, and in the expressions that words would not tell apart.
    pub(crate) fn definition(&self) -> (String, Vec<Expr>) {
        let (rule, expressions) = match &self.rule {
            Rule::NotNull(columns) => (format!("not_null {columns:?}"), Vec::new()),
            Rule::Unique(columns) => (format!("unique {columns:?}"), Vec::new()),
            Rule::OneOf { column, values } => (format!("one_of {column:?}"), values.clone()),
            Rule::Range { column, low, high } => {
                let limits = [low, high].into_iter().filter_map(|bound| match bound {
                    Bound::Included(limit) | Bound::Excluded(limit) => Some(limit.clone()),
                    Bound::Unbounded => None,
                });
                let kinds = [low, high].map(|bound| bound.as_ref().map(drop));
                (format!("range {column:?} {kinds:?}"), limits.collect())
            }
            Rule::Pattern { column, regex } => (format!("pattern {column:?} {regex:?}"), Vec::new()),
            Rule::References { columns, input, theirs } => {
                (format!("references {columns:?} {input:?} {theirs:?}"), Vec::new())
            }
            Rule::RowCount(low, high) => (format!("row_count {low:?} {high:?}"), Vec::new()),
            Rule::Expr(condition) => ("expr".to_owned(), vec![condition.clone()]),
        };
        let consequence = match self.consequence {
            Consequence::Fail => "fail".to_owned(),
            Consequence::Warn => "warn".to_owned(),
            // Its name is in the rows.
            Consequence::Quarantine => format!("quarantine {:?}", self.name),
        };
        (format!("{rule} {consequence}"), expressions)
    }

    pub(crate) fn report(&self, dataset: &str, verdict: &Verdict) -> CheckReport {
        let (outcome, failing_rows) = match verdict {
            Verdict::Kept => (CheckOutcome::Passed, 0),
            Verdict::Broken { rows, .. } if self.consequence == Consequence::Warn => {
                (CheckOutcome::Warned, *rows)
            }
            Verdict::Broken { rows, .. } if self.quarantines() => (CheckOutcome::Quarantined, *rows),
            Verdict::Broken { rows, .. } => (CheckOutcome::Failed, *rows),
        };
        CheckReport { dataset: dataset.to_owned(), check: self.name.clone(), outcome, failing_rows }
    }
}

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

impl Debug for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Check({self})")
    }
}

/// One column's name, or an array of names.
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not name columns",
    label = "pass `\"id\"` or `[\"a\", \"b\"]`"
)]
pub trait ColumnNames {
    #[doc(hidden)]
    fn into_names(self, _: Sealed) -> Vec<String>;
}

impl ColumnNames for &str {
    fn into_names(self, _: Sealed) -> Vec<String> {
        vec![self.to_owned()]
    }
}

impl<const N: usize> ColumnNames for [&str; N] {
    fn into_names(self, _: Sealed) -> Vec<String> {
        self.map(str::to_owned).into()
    }
}

/// What one check found in one run.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CheckReport {
    /// The handle of the input or output.
    pub dataset: String,
    /// The check's name.
    pub check: String,
    /// Whether it was kept.
    pub outcome: CheckOutcome,
    /// The rows that break it; zero for a rule about the table as a whole.
    pub failing_rows: u64,
}

/// Whether a check was kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum CheckOutcome {
    /// It was.
    Passed,
    /// It was not, and it only warns.
    Warned,
    /// It was not, so the run failed.
    Failed,
    /// It was not, and the rows that broke it went to the quarantine.
    Quarantined,
}

#[doc(hidden)]
pub fn checks(given: impl IntoIterator<Item = Check>) -> Vec<Check> {
    given.into_iter().collect()
}

//! Finds the rows that break a check, reading no more of them than its rule needs.

use std::ops::{Bound, RangeBounds};

use polars::prelude::*;

use super::{Check, Rule};
use crate::engine::{self, Reach};
use crate::error::{Result, bail, error};
use crate::schema::{require_columns, type_name};
use crate::text::{self, Table};

pub(crate) const SAMPLE_ROWS: IdxSize = 5;

/// The first few rows of `offenders`, or `None` if there are none.
pub(crate) fn sample(offenders: LazyFrame) -> Result<Option<Table>> {
    let rows = engine::collect(offenders.limit(SAMPLE_ROWS))?;
    Ok((rows.height() > 0).then(|| Table::of_frame(&rows)))
}

/// The table that a check judges.
pub(crate) trait Subject {
    /// `None` if it has never had columns.
    fn schema(&self) -> Result<Option<Schema>>;

    fn count(&self) -> Result<u64>;

    fn all_rows(&self) -> Result<LazyFrame>;

    /// The rows that no earlier run has judged.
    fn new_rows(&self) -> Result<LazyFrame>;

    /// Another input of the transform, and whether it has only grown since the last run.
    fn input(&self, name: &str, columns: &[String]) -> Result<(LazyFrame, bool)>;
}

pub(crate) enum Verdict {
    Kept,
    /// `how` is worded to follow the check's name.
    Broken {
        rows: u64,
        how: String,
    },
}

impl Check {
    /// Adds the column `flag` to `rows`, true where a row breaks the rule. The rows keep their order.
    pub(crate) fn flag(
        &self,
        rows: LazyFrame,
        schema: &Schema,
        flag: &str,
        subject: &dyn Subject,
    ) -> Result<LazyFrame> {
        if let Rule::References { columns, input, theirs } = &self.rule {
            let Parents { rows: parents, left, right, .. } =
                parents(subject, schema, columns, input, theirs)?;
            let names = Vec::from_iter((0..right.len()).map(|at| format!("{flag} {at}")));
            let keys = Vec::from_iter(right.into_iter().zip(&names).map(|(key, name)| key.alias(name)));
            let how =
                JoinArgs { coalesce: JoinCoalesce::KeepColumns, ..engine::in_left_order(JoinType::Left) };
            let is_orphan = none_null(&left).and(none_null(&engine::columns(&names)).not());
            let joined = rows.join(
                parents.select(keys).unique(None, UniqueKeepStrategy::Any),
                left,
                engine::columns(&names),
                how,
            );
            return Ok(joined.with_column(is_orphan.alias(flag)));
        }
        let condition = condition(&self.rule, schema)?.unwrap_or(lit(true));
        if matches!(self.rule, Rule::Unique(_) | Rule::RowCount(..))
            || engine::reach(&condition, schema)? != Reach::Row
        {
            bail!(
                Schema,
                "it does not judge each row alone, so no row is the bad one; remove `.quarantine()`"
            );
        }
        Ok(rows.with_column(condition.not().fill_null(lit(false)).alias(flag)))
    }

    pub(crate) fn judge(&self, subject: &dyn Subject) -> Result<Verdict> {
        if let Rule::RowCount(low, high) = self.rule {
            let count = subject.count()?;
            let how = format!("is broken: the table has {}", text::count(count, "row"));
            return Ok(if (low, high).contains(&count) {
                Verdict::Kept
            } else {
                Verdict::Broken { rows: 0, how }
            });
        }
        let Some(schema) = subject.schema()? else {
            return Ok(Verdict::Kept);
        };
        let offenders = match &self.rule {
            Rule::Unique(columns) => repeated(subject.all_rows()?, &named(&schema, columns)?),
            Rule::References { columns, input, theirs } => orphans(subject, &schema, columns, input, theirs)?,
            rule => {
                let Some(condition) = condition(rule, &schema)? else {
                    return Ok(Verdict::Kept);
                };
                match engine::reach(&condition, &schema)? {
                    Reach::Row => subject.new_rows()?.filter(condition.not()),
                    Reach::Neighbours => subject.all_rows()?.filter(condition.not()),
                    Reach::Table => {
                        let is_broken = engine::count(
                            subject.all_rows()?.select([condition.alias("kept")]).filter(col("kept").not()),
                        )? > 0;
                        let how = "is false for the table".to_owned();
                        return Ok(if is_broken { Verdict::Broken { rows: 0, how } } else { Verdict::Kept });
                    }
                }
            }
        };
        let rows = engine::count(offenders.clone())?;
        if rows == 0 {
            return Ok(Verdict::Kept);
        }
        let lead = if rows as usize > SAMPLE_ROWS as usize { ", such as" } else { "" };
        let shown = sample(offenders)?.unwrap_or_default();
        Ok(Verdict::Broken {
            rows,
            how: format!("is broken by {}{lead}:\n{shown}", text::count(rows, "row")),
        })
    }
}

fn named(schema: &Schema, columns: &[String]) -> Result<Vec<Expr>> {
    if columns.is_empty() {
        bail!(Schema, "it names no column");
    }
    require_columns(schema, columns, "checks")?;
    // Categories compare as their text, whichever enum they are of.
    let comparable = |name: &String| match schema.get(name) {
        Some(DataType::Categorical(..) | DataType::Enum(..)) => engine::column(name).cast(DataType::String),
        _ => engine::column(name),
    };
    Ok(columns.iter().map(comparable).collect())
}

fn none_null(columns: &[Expr]) -> Expr {
    columns.iter().map(|column| column.clone().is_not_null()).reduce(Expr::and).unwrap_or(lit(true))
}

/// What a good row makes true or null. `None` for a column that has only ever been null.
fn condition(rule: &Rule, schema: &Schema) -> Result<Option<Expr>> {
    let name = match rule {
        Rule::NotNull(columns) => return Ok(Some(none_null(&named(schema, columns)?))),
        Rule::Expr(condition) => {
            let result =
                engine::schema_of(&DataFrame::empty_with_schema(schema).lazy().select([condition.clone()]))?;
            return match result.iter_values().collect::<Vec<_>>().as_slice() {
                [DataType::Boolean] => Ok(Some(condition.clone())),
                _ => bail!(Schema, "it must give one column of true or false; end it with a comparison"),
            };
        }
        Rule::OneOf { column, .. } | Rule::Range { column, .. } | Rule::Pattern { column, .. } => column,
        Rule::Unique(_) | Rule::References { .. } | Rule::RowCount(..) => return Ok(None),
    };
    let column = named(schema, std::slice::from_ref(name))?.remove(0);
    let dtype = schema.try_get(name)?;
    Ok(Some(match rule {
        _ if dtype.is_null() => return Ok(None),
        Rule::OneOf { values, .. } => any(values, &column).or(column.is_null()),
        Rule::Range { low, high, .. } => {
            let within = |bound: &Bound<Expr>,
                          open: fn(Expr, Expr) -> Expr,
                          closed: fn(Expr, Expr) -> Expr| match bound {
                Bound::Included(value) => Some(closed(column.clone(), value.clone())),
                Bound::Excluded(value) => Some(open(column.clone(), value.clone())),
                Bound::Unbounded => None,
            };
            let is_number = dtype.is_float().then(|| column.clone().is_not_nan());
            let parts = [within(low, Expr::gt, Expr::gt_eq), within(high, Expr::lt, Expr::lt_eq), is_number];
            return Ok(parts.into_iter().flatten().reduce(Expr::and));
        }
        Rule::Pattern { regex, .. } => {
            regex::Regex::new(regex).map_err(|cause| error!(Query, "{cause}"))?;
            if !(dtype.is_string() || dtype.is_categorical() || dtype.is_enum()) {
                bail!(Schema, "`{name}` is {}, and a pattern needs text", type_name(dtype));
            }
            column.str().contains(lit(format!(r"\A(?:{regex})\z")), true)
        }
        _ => return Ok(None),
    }))
}

/// A balanced tree, so that a long list is not a deep expression.
fn any(values: &[Expr], column: &Expr) -> Expr {
    match values {
        [] => lit(false),
        [only] => column.clone().eq(only.clone()),
        _ => {
            let (left, right) = values.split_at(values.len() / 2);
            any(left, column).or(any(right, column))
        }
    }
}

fn repeated(rows: LazyFrame, keys: &[Expr]) -> LazyFrame {
    const COUNT: &str = "\0lakeform count";
    let repeats =
        rows.clone().group_by(keys).agg([len().alias(COUNT)]).filter(engine::column(COUNT).gt(lit(1)));
    // A null key matches nothing in a join, which is how it passes.
    rows.join(repeats, keys, keys, JoinArgs::new(JoinType::Semi)).sort_by_exprs(keys, Default::default())
}

fn orphans(
    subject: &dyn Subject,
    schema: &Schema,
    columns: &[String],
    input: &str,
    theirs: &[String],
) -> Result<LazyFrame> {
    let Parents { rows: parents, has_only_grown, left, right } =
        parents(subject, schema, columns, input, theirs)?;
    // An old row can only have lost its match if the other input lost rows.
    let rows = if has_only_grown { subject.new_rows()? } else { subject.all_rows()? };
    Ok(rows.filter(none_null(&left)).join(parents, left, right, JoinArgs::new(JoinType::Anti)))
}

/// The rows that `references` looks in, and the keys of both sides in one type.
struct Parents {
    rows: LazyFrame,
    has_only_grown: bool,
    left: Vec<Expr>,
    right: Vec<Expr>,
}

fn parents(
    subject: &dyn Subject,
    schema: &Schema,
    columns: &[String],
    input: &str,
    theirs: &[String],
) -> Result<Parents> {
    if columns.len() != theirs.len() {
        bail!(Schema, "it needs as many columns on each side");
    }
    let (parents, has_only_grown) = subject.input(input, theirs)?;
    let their_schema = engine::schema_of(&parents)?;
    let (mut left, mut right) = (named(schema, columns)?, named(&their_schema, theirs)?);
    for (at, (ours, their)) in columns.iter().zip(theirs).enumerate() {
        let (held, other) = (schema.try_get(ours)?, their_schema.try_get(their)?);
        let Some(common) = crate::schema::common_type(held, other) else {
            bail!(
                Schema,
                "`{ours}` is {}, and `{their}` of `{input}` is {}; cast one",
                type_name(held),
                type_name(other)
            );
        };
        let common = if common.is_categorical() || common.is_enum() { DataType::String } else { common };
        (left[at], right[at]) = (left[at].clone().cast(common.clone()), right[at].clone().cast(common));
    }
    Ok(Parents { rows: parents, has_only_grown, left, right })
}

//! Text in a CSV file that a spreadsheet would run as a formula.

use polars::prelude::*;

use super::excerpt;
use crate::engine;
use crate::error::Result;

/// What becomes of such text.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Formulas {
    Keep,
    /// An apostrophe goes before it.
    Escape,
}

fn is_text(dtype: &DataType) -> bool {
    dtype.is_string() || dtype.is_categorical() || dtype.is_enum()
}

pub(super) fn escaped(rows: LazyFrame) -> Result<LazyFrame> {
    const STARTS: &str = r"^(\s*[=+\-@]|[\t\r])";
    let starts = regex::Regex::new(STARTS).map_err(crate::error::Error::other)?;
    let escape = |(name, dtype): (&PlSmallStr, &DataType)| {
        let mut values = engine::column(name);
        if is_text(dtype) {
            values = values.cast(DataType::String).str().replace(lit(STARTS), lit("'${1}"), false);
        }
        values.alias(starts.replace(name, "'${1}").as_ref())
    };
    let columns: Vec<Expr> = engine::schema_of(&rows)?.iter().map(escape).collect();
    Ok(rows.select(columns))
}

/// Names the first such text among the names and values of `rows`.
pub(super) fn warning(rows: &DataFrame) -> Result<Option<String>> {
    // A signed number or a lone dash runs nothing.
    let would_run = |text: &&str| match text.trim_start().as_bytes() {
        [b'=' | b'@', _, ..] => true,
        [b'+' | b'-', rest @ ..] => !rest.iter().all(|byte| byte.is_ascii_digit() || b".,".contains(byte)),
        _ => false,
    };
    for column in rows.columns() {
        let texts = is_text(column.dtype()).then(|| column.cast(&DataType::String)).transpose()?;
        let texts = texts.as_ref().map(Column::str).transpose()?;
        let mut all = std::iter::once(column.name().as_str())
            .chain(texts.iter().flat_map(|texts| texts.iter().flatten()));
        if let Some(text) = all.find(would_run) {
            return Ok(Some(format!(
                "column `{}` has text that a spreadsheet would run as a formula, such as `{}`; for a spreadsheet, \
                 export .xlsx or pass `--escape-formulas`",
                excerpt(column.name()),
                excerpt(text)
            )));
        }
    }
    Ok(None)
}

//! Gives stored text another type, by the rules of an import.

use polars::prelude::{DataType, Series};

use super::moments::DateOrder;
use super::{Cell, ColumnBuilder, ColumnPlan, DecimalMark, Vocabulary};
use crate::error::{Result, bail};
use crate::formats::excerpt;
use crate::schema::type_name;

/// An empty text, or a word such as `NA`, becomes null.
pub(crate) fn parse_texts(texts: &Series, dtype: &DataType) -> Result<Series> {
    let values = texts.str()?;
    let read = |order| {
        let (name, vocabulary) =
            (texts.name().to_string(), Vocabulary { nulls: [].into(), pattern: None, mark: None });
        let plan = ColumnPlan {
            name,
            dtype: dtype.clone(),
            is_given: true,
            mark: DecimalMark::Point,
            order,
            vocabulary,
        };
        let mut column = ColumnBuilder::new(&plan, values.len())?;
        let cells = values.iter().map(|text| Cell { text: text.unwrap_or_default(), is_quoted: false });
        if let Err((at, _)) = column.extend(cells) {
            let (text, wanted) = (excerpt(values.get(at).unwrap_or_default()), type_name(dtype));
            bail!(
                InvalidData,
                "`{text}` in `{}` cannot become {wanted}; correct or delete such rows",
                plan.name
            );
        }
        column.finish()
    };
    let [one, other] = DateOrder::BOTH.map(read);
    let one = one?;
    if !one.equals_missing(&other?) {
        bail!(
            InvalidData,
            "`{}` has dates in which the day or the month may come first; import them again with `--date-format`",
            texts.name()
        );
    }
    Ok(one)
}

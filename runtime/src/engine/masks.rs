//! Picks a plan's rows by their numbers.

use polars::prelude::*;
pub(crate) use polars_arrow::bitmap::{Bitmap, MutableBitmap};

use crate::error::{Result, through_polars};
use crate::plan::ROW_IN_FILES;

/// True where `mask` has the bit that the column [`ROW_IN_FILES`] numbers. It is asked for at each batch.
pub(crate) fn is_chosen(mask: impl Fn() -> Result<Bitmap> + Send + Sync + 'static) -> Expr {
    let choose = move |numbers: Column| {
        let (mask, name) = (mask().map_err(through_polars)?, numbers.name().clone());
        let numbers = numbers.idx()?;
        // They ascend, so the ends tell whether any is skipped. Polars also calls this on bounds, which may be null.
        let whole_run = numbers.first().zip(numbers.last()).filter(|&(first, last)| {
            !numbers.has_nulls()
                && last.checked_sub(first).is_some_and(|span| span as usize + 1 == numbers.len())
                && (last as usize) < mask.len()
        });
        let chosen: BooleanChunked = match whole_run {
            Some((first, _)) => {
                BooleanChunked::from_bitmap(name.clone(), mask.sliced(first as usize, numbers.len()))
            }
            None => numbers.iter().map(|number| mask.get(number? as usize)).collect(),
        };
        Ok(chosen.with_name(name).into_column())
    };
    super::column(ROW_IN_FILES).map(choose, |_, field| Ok(Field::new(field.name.clone(), DataType::Boolean)))
}

/// The rows of `plan` whose bits are set. It must give its rows in the same order each time.
pub(crate) fn chosen_rows(plan: LazyFrame, schema: &Schema, mask: Bitmap) -> LazyFrame {
    const ROW: &str = "\0lakeform row";
    if mask.unset_bits() == 0 {
        return plan;
    }
    let is_chosen = is_chosen(move || Ok(mask.clone())).map_expr(|part| match part {
        Expr::Column(_) => super::column(ROW),
        other => other,
    });
    let columns = schema.iter_names().map(|name| super::column(name));
    plan.with_row_index(ROW, None).filter(is_chosen).select(columns.collect::<Vec<_>>())
}

/// `mask`, with those of its set bits cleared for which `within` has a clear one.
pub(crate) fn narrowed(mask: &Bitmap, within: &mut impl Iterator<Item = bool>) -> Bitmap {
    let mut narrowed = MutableBitmap::from_len_zeroed(mask.len());
    mask.true_idx_iter().zip(within).for_each(|(at, is_set)| narrowed.set(at, is_set));
    narrowed.freeze()
}

//! Picks a plan's rows by their numbers.

use polars::prelude::*;
pub(crate) use polars_arrow::bitmap::{Bitmap, MutableBitmap};

use crate::error::{Result, through_polars};
use crate::plan::MASKED_ROW;

/// True where `mask` has the bit that the column [`MASKED_ROW`] gives. It is asked for at each batch.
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
    super::column(MASKED_ROW).map(choose, |_, field| Ok(Field::new(field.name.clone(), DataType::Boolean)))
}

/// The rows of `plan` whose bits are set. It must give its rows in the same order each time.
pub(crate) fn chosen_rows(plan: LazyFrame, schema: &Schema, mask: Bitmap) -> LazyFrame {
    if mask.unset_bits() == 0 {
        return plan;
    }
    let (plan, is_set) = numbered(plan, mask);
    plan.filter(is_set).select(schema.iter_names().map(|name| super::column(name)).collect::<Vec<_>>())
}

/// `plan` with one more column, which `mark` makes from each row's bit.
pub(crate) fn marked_rows(plan: LazyFrame, mask: Bitmap, mark: impl FnOnce(Expr) -> Expr) -> LazyFrame {
    if mask.unset_bits() == 0 || mask.set_bits() == 0 {
        return plan.with_column(mark(lit(mask.unset_bits() == 0)));
    }
    let (plan, is_set) = numbered(plan, mask);
    plan.with_column(mark(is_set)).drop(by_name([MASKED_ROW], true, false))
}

fn numbered(plan: LazyFrame, mask: Bitmap) -> (LazyFrame, Expr) {
    (plan.with_row_index(MASKED_ROW, None), is_chosen(move || Ok(mask.clone())))
}

/// `mask`, with those of its set bits cleared for which `within` has a clear one.
pub(crate) fn narrowed(mask: &Bitmap, within: &mut impl Iterator<Item = bool>) -> Bitmap {
    let mut narrowed = MutableBitmap::from_len_zeroed(mask.len());
    mask.true_idx_iter().zip(within).for_each(|(at, is_set)| narrowed.set(at, is_set));
    narrowed.freeze()
}

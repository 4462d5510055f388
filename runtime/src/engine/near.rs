//! A cheap filter that passes all the rows with some values, and by which a scan can skip files and row groups.
//!
//! Polars pushes no join's keys into a scan, and prunes by a long `is_in` only through its least and greatest value.

use polars::prelude::*;

use crate::error::Result;

/// Each costs a comparison or two for every row that is read.
const MAX_RANGES: usize = 48;

/// For each of some columns, with the type that it must have, a condition.
#[derive(Clone, Default)]
pub(crate) struct Vicinity(Vec<(Field, Expr)>);

impl Vicinity {
    /// The first few columns whose bounds can help.
    pub fn columns_among(stored: &Schema) -> Schema {
        const MAX_COLUMNS: usize = 4;
        stored.iter_fields().filter(|field| is_ordered(&field.dtype)).take(MAX_COLUMNS).collect()
    }

    /// `rows` have such columns only.
    pub fn of(rows: &DataFrame) -> Result<Self> {
        let condition = |values: &Series| Ok((values.field().into_owned(), near(values)?));
        super::guarded(|| rows.materialized_column_iter().map(condition).collect()).map(Self)
    }

    /// A column that has another type in `schema` is not filtered.
    pub fn filter(&self, plan: LazyFrame, schema: &Schema) -> LazyFrame {
        let usable = self.0.iter().filter(|(field, _)| schema.get(&field.name) == Some(&field.dtype));
        usable.fold(plan, |plan, (_, condition)| plan.filter(condition.clone()))
    }
}

fn is_ordered(dtype: &DataType) -> bool {
    use DataType::*;
    matches!(dtype, Int8 | Int16 | Int32 | Int64 | Date | Datetime(..) | Decimal(..) | String)
}

/// True for each of `values`, in the column of their name, and for as few others as is cheap.
pub(crate) fn near(values: &Series) -> Result<Expr> {
    let column = || super::column(values.name());
    let sorted = values.drop_nulls().sort(SortOptions::default())?.unique_stable()?;
    let value = |at: usize| {
        Ok::<_, PolarsError>(lit(Scalar::new(sorted.dtype().clone(), sorted.get(at)?.into_static())))
    };
    let starts: Vec<usize> =
        if sorted.len() <= MAX_RANGES { (0..sorted.len()).collect() } else { starts_after_gaps(&sorted)? };
    let mut ranges = Vec::from_iter(values.has_nulls().then(|| column().is_null()));
    for (&first, end) in starts.iter().zip(starts.iter().skip(1).copied().chain([sorted.len()])) {
        ranges.push(match end - first {
            1 => column().eq(value(first)?),
            _ => column().gt_eq(value(first)?).and(column().lt_eq(value(end - 1)?)),
        });
    }
    Ok(ranges.into_iter().reduce(Expr::or).unwrap_or(lit(false)))
}

/// The first place, and each that follows a gap which is a good part of the whole span.
fn starts_after_gaps(sorted: &Series) -> Result<Vec<usize>> {
    if sorted.dtype().is_string() {
        return Ok(vec![0]);
    }
    let numbers = sorted.to_physical_repr().cast(&DataType::Float64)?;
    let numbers: Vec<f64> = numbers.f64()?.iter().flatten().collect();
    let (span, gap_before) =
        (numbers[numbers.len() - 1] - numbers[0], |at: usize| numbers[at] - numbers[at - 1]);
    let mut starts =
        Vec::from_iter((1..numbers.len()).filter(|&at| gap_before(at) > span / MAX_RANGES as f64));
    // Ranges that leave out little would cost more than they skip.
    if starts.iter().map(|&at| gap_before(at)).sum::<f64>() < span / 2.0 {
        starts.clear();
    }
    starts.insert(0, 0);
    Ok(starts)
}

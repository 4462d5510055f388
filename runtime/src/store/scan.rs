//! Reads many of a table's files as one, without their deleted rows.

use std::mem::discriminant;
use std::sync::{Arc, OnceLock};

use polars::prelude::*;

use super::{Part, RowMask, bounds};
use crate::engine::{self, Bitmap, MutableBitmap, ParquetScan, Vicinity};
use crate::error::Result;
use crate::plan::MASKED_ROW;
use crate::schema::{TableSchema, conform};

/// Up to this many files whose rows must be numbered get a scan each, so that one which is skipped is not opened.
/// More share their scans, which then open every file to count its rows.
pub(crate) const MAX_LONE_SCANS: usize = 32;
/// So that the rows of one scan can be numbered in 32 bits.
const MAX_NUMBERED_ROWS: u64 = 1 << 31;

/// A column that a scan adds, to say where each row lies.
#[derive(Clone, Copy)]
pub(crate) enum Provenance<'a> {
    /// The path of its file.
    Path(&'a str),
    /// Its place among all the rows that the files store, deleted ones included.
    Position(&'a str),
}

#[derive(Clone, Copy)]
pub(crate) struct PartScan<'a> {
    pub schema: &'a TableSchema,
    /// Rows outside it may be left out.
    pub near: Option<&'a Vicinity>,
    pub provenance: Option<Provenance<'a>>,
}

/// Reads `parts` in order, as `schema`.
pub(crate) fn scan_parts(parts: &[Part], schema: &TableSchema) -> Result<LazyFrame> {
    PartScan { schema, near: None, provenance: None }.of(parts)
}

impl PartScan<'_> {
    pub fn of(&self, parts: &[Part]) -> Result<LazyFrame> {
        let wanted = self.with_provenance(self.schema.logical()?);
        let (mut plans, mut rows_before) = (Vec::new(), 0);
        for run in self.runs(parts) {
            let (plan, stored) = self.of_run(run, rows_before, parts.len() > 1)?;
            plans.push(conform(plan, &self.with_provenance(stored), &wanted));
            rows_before += run.iter().map(Part::stored_rows).sum::<u64>();
        }
        engine::chain(plans, &wanted)
    }

    fn with_provenance(&self, mut schema: Schema) -> Schema {
        schema.extend(self.provenance.map(|provenance| match provenance {
            Provenance::Path(name) => Field::new(name.into(), DataType::String),
            Provenance::Position(name) => Field::new(name.into(), DataType::UInt64),
        }));
        schema
    }

    fn is_numbered(&self, part: &Part) -> bool {
        !matches!(part.mask, RowMask::All) || matches!(self.provenance, Some(Provenance::Position(_)))
    }

    /// The neighbours that one scan can read.
    fn runs<'a>(&self, parts: &'a [Part]) -> Vec<&'a [Part]> {
        let numbered = parts.iter().filter(|part| self.is_numbered(part)).count();
        let mut rows = 0;
        let go_together = |one: &Part, next: &Part| {
            rows += one.stored_rows();
            let has_room = match numbered {
                ..=MAX_LONE_SCANS => !self.is_numbered(one) && !self.is_numbered(next),
                _ => rows + next.stored_rows() <= MAX_NUMBERED_ROWS,
            };
            let is_together = has_room && self.are_scanned_alike(one, next);
            rows *= u64::from(is_together);
            is_together
        };
        parts.chunk_by(go_together).collect()
    }

    /// One scan reads all the files that differ from the table only by lacking some of its columns.
    fn are_scanned_alike(&self, one: &Part, other: &Part) -> bool {
        discriminant(&one.location) == discriminant(&other.location)
            && (has_same_columns(one, other)
                || (self.schema.includes(&one.schema) && self.schema.includes(&other.schema)))
    }

    /// With the types that the plan has.
    fn of_run(&self, run: &[Part], rows_before: u64, may_skip_files: bool) -> Result<(LazyFrame, Schema)> {
        let (stored, missing_columns) = if run.iter().all(|part| has_same_columns(part, &run[0])) {
            (run[0].schema.stored()?, MissingColumnsPolicy::Raise)
        } else {
            (self.schema.stored()?, MissingColumnsPolicy::Insert)
        };
        let is_numbered = run.iter().any(|part| self.is_numbered(part));
        let statistics = (may_skip_files && run.iter().any(|part| part.bounds.is_some())).then(|| {
            let mut columns = stored.clone();
            columns.extend(is_numbered.then(|| Field::new(MASKED_ROW.into(), IDX_DTYPE)));
            bounds::as_statistics(run, &columns)
        });
        let has_statistics = statistics.is_some();
        let scan = ParquetScan {
            schema: Some(Arc::new(stored.clone())),
            path_column: match self.provenance {
                Some(Provenance::Path(name)) => Some(name),
                _ => None,
            },
            row_index: is_numbered.then_some(MASKED_ROW),
            missing_columns,
            statistics: statistics.transpose()?,
        };
        let mut plan = scan.of(&run.iter().map(|part| part.location.clone()).collect::<Vec<_>>())?;
        if let Some(near) = self.near {
            plan = near.filter(plan, &stored);
        }
        if run.iter().any(|part| !matches!(part.mask, RowMask::All)) {
            plan = masked(plan, run)?;
        }
        if let Some(Provenance::Position(name)) = self.provenance {
            let position = engine::column(MASKED_ROW).cast(DataType::UInt64) + lit(Scalar::from(rows_before));
            plan = plan.with_column(position.alias(name));
        }
        // Polars folds a user's `with_row_index` into a bare scan, and then looks for that column's bounds.
        if is_numbered || has_statistics {
            let names = self.with_provenance(stored.clone());
            plan = plan.select(names.iter_names().map(|name| engine::column(name)).collect::<Vec<_>>());
        }
        Ok((plan, stored))
    }
}

fn has_same_columns(one: &Part, other: &Part) -> bool {
    Arc::ptr_eq(&one.schema, &other.schema) || one.schema.has_columns_of(&other.schema)
}

/// Whether so few rows are chosen that it pays to pick them out.
pub(crate) fn is_sparse(chosen: u64, among: u64) -> bool {
    chosen < among / 4
}

/// Delete files are read when the first rows are.
fn masked(mut plan: LazyFrame, run: &[Part]) -> Result<LazyFrame> {
    let (parts, mask) = (run.to_vec(), OnceLock::new());
    let mask = move || mask.get_or_init(|| joined_masks(&parts)).clone();
    if run.iter().all(|part| matches!(part.mask, RowMask::Chosen(_))) {
        let chosen = mask()?;
        if is_sparse(chosen.set_bits() as u64, chosen.len() as u64) {
            let numbers = chosen.true_idx_iter().map(|number| number as IdxSize).collect();
            plan = plan.filter(engine::near(&IdxCa::from_vec(MASKED_ROW.into(), numbers).into_series())?);
        }
    }
    Ok(plan.filter(engine::is_chosen(mask)))
}

fn joined_masks(parts: &[Part]) -> Result<Bitmap> {
    let mut joined = MutableBitmap::new();
    for part in parts {
        joined.extend_from_bitmap(&part.live_rows()?);
    }
    Ok(joined.freeze())
}

//! Keys are unique and non-null, in every mode.

use lakeform_syntax::suggest::quoted;
use polars::prelude::*;

use super::WrittenDraft;
use crate::check::{SAMPLE_ROWS, sample};
use crate::engine;
use crate::error::{Result, bail};
use crate::store::{ListedBy, ListedRows};
use crate::transform::WriteMode;

impl WrittenDraft {
    /// Judges the table as it would become, reading only its key columns unless something is wrong.
    pub(super) fn check_keys(&self) -> Result<()> {
        let Some(written) = self.rows.scan()?.filter(|_| !self.keys().is_empty()) else {
            return Ok(());
        };
        let old_keys_hold =
            self.base().is_none_or(|base| base.recorded_schema().is_some_and(|old| old.keys == self.keys()));
        if !old_keys_hold {
            let plans =
                self.survivors(&written, self.keys(), None)?.into_iter().chain([written.plan]).collect();
            return require_unique(
                engine::chain(plans, &written.schema)?,
                self.keys(),
                "the table as it would become",
            );
        }
        if self.rows.count() == 0 {
            return Ok(());
        }
        require_unique(written.plan.clone(), self.keys(), "the rows written")?;
        let new =
            ListedRows::new(ListedBy::Keys, written.schema.try_project(self.keys())?, written.plan.clone());
        // `apply_changes` has taken out the keys that it writes.
        if self.mode.get() != WriteMode::Upsert
            && (self.rows.has_plain_write || self.rows.has_swapped())
            && let Some(old) = self.survivors(&written, self.keys(), Some(&new))?
        {
            let clashes = new.casualties(old.select(engine::columns(self.keys())));
            if let Some(clashes) = sample(clashes)? {
                bail!(
                    InvalidData,
                    "the table already has rows with these keys ({}); leave them out, or upsert to replace them\n{clashes}",
                    quoted(self.keys())
                );
            }
        }
        Ok(())
    }
}

pub(super) fn require_unique(rows: LazyFrame, keys: &[String], place: &str) -> Result<()> {
    const COUNT: &str = "\0lakeform count";
    let (keys, names) = (engine::columns(keys), quoted(keys));
    let has_null = keys.iter().map(|key| key.clone().is_null()).fold(lit(false), Expr::or);
    if let Some(rows) = sample(rows.clone().filter(has_null))? {
        bail!(InvalidData, "the key ({names}) is null in {place}; fill it, or filter those rows out\n{rows}");
    }
    let repeated =
        rows.clone().group_by(&keys).agg([len().alias(COUNT)]).filter(engine::column(COUNT).gt(lit(1)));
    let repeated = engine::collect(repeated.select(&keys).limit(SAMPLE_ROWS))?;
    if repeated.height() > 0 {
        let offenders = rows.join(repeated.lazy(), &keys, &keys, JoinArgs::new(JoinType::Semi));
        let offenders =
            sample(offenders.sort_by_exprs(&keys, SortMultipleOptions::default()))?.unwrap_or_default();
        bail!(
            InvalidData,
            "the key ({names}) is repeated in {place}; keep one row for each key\n{offenders}"
        );
    }
    Ok(())
}

//! Takes some of the rows that a run has written from one draft to another.

use polars::prelude::LazyFrame;

use super::{Draft, SharedDraft};
use crate::engine;
use crate::error::{Result, bail};
use crate::store::write_parts;
use crate::transform::WriteMode;

impl SharedDraft {
    /// `bad` goes to `quarantine`. `good`, if given, takes the place of the written rows. The body has returned.
    pub fn send_to_quarantine(
        &self,
        bad: LazyFrame,
        good: Option<LazyFrame>,
        quarantine: &Self,
    ) -> Result<()> {
        let is_merging = self.is_merging();
        let (order, appends) = self.with(|draft| match draft {
            Draft::Written(draft) if draft.rows.has_listed && !draft.rows.parts.is_empty() => bail!(
                Unsupported,
                "a quarantine cannot take rows out of what `apply_changes` or `delete_keys` has changed; quarantine in an earlier transform"
            ),
            Draft::Written(draft) => Ok((draft.rows.order(), !is_merging && draft.net_mode().appends())),
            Draft::Blank(_) => bail!(Panic, "nothing was written"),
        })?;
        // Such a run's bad rows never come again, so the earlier ones stay.
        let is_cumulative = appends || self.run().notes().has_read_past;
        let given = engine::schema_of(&bad)?;
        quarantine.with(|draft| {
            if is_cumulative {
                draft.set_mode(WriteMode::Append)?;
            }
            let (parts, sink) = draft.begin()?.plan_write(bad, &given, order)?;
            engine::run_sinks(vec![sink])?;
            parts.written().map(|parts| draft.begun().add_parts(parts))
        })?;
        self.with(|draft| {
            let rows = &mut draft.begun().rows;
            if let Some((good, schema)) = good.zip(rows.schema.clone()) {
                rows.parts = write_parts(good, &schema, self.run().scratch())?;
            }
            Ok(())
        })
    }
}

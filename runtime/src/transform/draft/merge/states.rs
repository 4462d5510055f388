//! A history of whole states: what differs from the current versions begins or ends at the build's time.

use polars::prelude::*;

use super::{Merge, VALID_FROM, VALID_TO};
use crate::engine::{self, column};
use crate::error::{Result, bail};
use crate::schema::{conform, row_identity};
use crate::transform::draft::keys::require_unique;

const CONTENT: &str = "\0lakeform content";

pub(super) fn instant_type() -> DataType {
    DataType::Datetime(TimeUnit::Microseconds, Some(TimeZone::UTC))
}

impl Merge<'_> {
    pub(super) fn keep_states(mut self, track: &[String]) -> Result<()> {
        require_unique(self.written.plan.clone(), self.identity, "the rows written")?;
        let stored = self.table.old_rows(&self.columns, &[], None)?;
        let now = self.instant(stored.as_ref())?;
        let state = conform(self.written.plan.clone(), &self.written.schema, &self.columns)
            .with_column(now.clone().alias(VALID_FROM));
        let Some(stored) = stored else {
            return self.write(state);
        };

        let mut compared = self.payload(true);
        compared.retain(|name, _| {
            track.is_empty() || track.iter().chain(self.identity).any(|tracked| tracked == name)
        });
        let [state, current] = [state, stored.filter(column(VALID_TO).is_null())]
            .map(|rows| rows.with_column(row_identity(&compared).alias(CONTENT)));
        let only_in = |one: &LazyFrame, other: &LazyFrame| {
            let in_order = engine::in_left_order(JoinType::Anti);
            one.clone().join(
                other.clone().select([column(CONTENT)]),
                [column(CONTENT)],
                [column(CONTENT)],
                in_order,
            )
        };
        let ended = engine::collect_picked(only_in(&current, &state))?.lazy();
        let changed = vec![ended.with_column(now.alias(VALID_TO)), only_in(&state, &current)];
        self.write(engine::chain(changed, &Schema::default())?)
    }

    /// The build's time. Its runs share that, so each after the first takes the microsecond after the last change.
    fn instant(&self, stored: Option<&LazyFrame>) -> Result<Expr> {
        /// So many runs of one build are allowed for. A change that is later still shows a wrong clock.
        const MAX_MICROSECONDS_AHEAD: i64 = 100_000;
        let clock = self.table.target.run.build.now;
        let mut instant = clock.timestamp_micros();
        if let Some(stored) = stored {
            let ends = [VALID_FROM, VALID_TO].map(|end| column(end).cast(DataType::Int64).max());
            for last in engine::collect(stored.clone().select(ends))?.columns() {
                instant = instant.max(last.i64()?.get(0).map_or(instant, |last| last.saturating_add(1)));
            }
        }
        if instant.saturating_sub(clock.timestamp_micros()) > MAX_MICROSECONDS_AHEAD {
            bail!(
                InvalidData,
                "it has versions from after {clock}, the time of this build; correct the clock, or build later"
            );
        }
        let instant = Scalar::new_datetime(instant, TimeUnit::Microseconds, Some(TimeZone::UTC));
        Ok(lit(instant).cast(self.columns.try_get(VALID_FROM)?.clone()))
    }
}

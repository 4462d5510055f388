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
        let clock = self.table.target.run.build.now;
        let now =
            lit(Scalar::new_datetime(clock.timestamp_micros(), TimeUnit::Microseconds, Some(TimeZone::UTC)));
        let now = now.cast(self.columns.try_get(VALID_FROM)?.clone());
        let state = conform(self.written.plan.clone(), &self.written.schema, &self.columns)
            .with_column(now.clone().alias(VALID_FROM));
        let Some(stored) = self.table.old_rows(&self.columns, &[], None)? else {
            return self.write(state);
        };
        if engine::count(
            stored.clone().filter(column(VALID_FROM).gt(now.clone()).or(column(VALID_TO).gt(now.clone()))),
        )? > 0
        {
            bail!(
                InvalidData,
                "it has versions from after {clock}, the time of this build; correct the clock, or build later"
            );
        }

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
        // A version that began at this very time was never the state at any.
        let is_momentary = column(VALID_FROM).eq(now.clone());
        let momentary = engine::collect(ended.clone().filter(is_momentary.clone()))?;
        if momentary.height() > 0 {
            self.table.remove_keys(momentary.clone().lazy(), momentary.schema())?;
        }
        let ended = ended.filter(is_momentary.not()).with_column(now.alias(VALID_TO));
        let changed = engine::chain(vec![ended, only_in(&state, &current)], &Schema::default())?;
        self.write(changed)
    }
}

//! `[age]`: how old a source's newest data may be. Each build judges it, since a silent source makes no transform run.

use std::time::Duration;

use chrono::{DateTime, Utc};
use polars::prelude::{DataType, TimeUnit};
use serde::Deserialize;

use super::{Client, PlannedBuild};
use crate::engine;
use crate::error::{About, Result, bail, error};
use crate::handle::{Handle, Reference};
use crate::schema::{require_columns, type_name};
use crate::text::parse_duration;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct AgeEntry {
    column: Option<String>,
    warn_after: Option<String>,
    fail_after: Option<String>,
}

#[derive(Clone)]
pub(crate) struct AgeRule {
    pub dataset: Handle,
    /// Without one, the age is that of the last load.
    column: Option<String>,
    warn_after: Option<Limit>,
    fail_after: Option<Limit>,
}

#[derive(Clone)]
struct Limit {
    written: String,
    length: Duration,
}

/// A warning, if there is one.
type AgeVerdict = Result<Option<String>>;

impl AgeRule {
    pub(super) fn new(
        dataset: Handle,
        AgeEntry { column, warn_after, fail_after }: AgeEntry,
    ) -> Result<Self> {
        if warn_after.is_none() && fail_after.is_none() {
            bail!(InvalidArgument, "the age of `{dataset}` has no limit; add `warn_after` or `fail_after`");
        }
        let limit = |written: String| match parse_duration(&written) {
            Ok(length) => Ok(Limit { written, length }),
            Err(advice) => Err(error!(InvalidArgument, "the age of `{dataset}`: {advice}")),
        };
        let (warn_after, fail_after) =
            (warn_after.map(limit).transpose()?, fail_after.map(limit).transpose()?);
        Ok(Self { dataset, column, warn_after, fail_after })
    }
}

impl Client {
    pub(super) fn judge_ages(&self, planned: &PlannedBuild) -> Result<Vec<(&AgeRule, AgeVerdict)>> {
        if let Some(AgeRule { dataset, .. }) =
            self.ages.iter().find(|rule| planned.graph.producer(&rule.dataset).is_some())
        {
            bail!(
                InvalidArgument,
                "lakeform.toml has an age for `{dataset}`, which a transform writes; name its source"
            );
        }
        let rules = self.ages.iter().filter(|rule| planned.concerns(&rule.dataset));
        Ok(rules.map(|rule| (rule, self.for_one_task().judge_age(rule))).collect())
    }

    fn judge_age(&self, AgeRule { dataset, column, warn_after, fail_after }: &AgeRule) -> AgeVerdict {
        let newest = match column {
            Some(column) => self.newest_value(dataset, column),
            None => self.lake().and_then(|lake| lake.loaded_at(dataset)).map(Some),
        };
        let (newest, now) =
            (newest.about(format_args!("the age of `{dataset}`"))?, self.clock.unwrap_or_else(Utc::now));
        let age = newest.map_or(Duration::MAX, |newest| (now - newest).to_std().unwrap_or_default());
        let found = match (column, newest.map(|newest| newest.format("%Y-%m-%d %H:%M:%S UTC"))) {
            (Some(column), Some(newest)) => format!("its newest `{column}` is {newest}"),
            (None, Some(newest)) => format!("it was last loaded at {newest}"),
            (_, None) => "no row has a time".to_owned(),
        };
        let breach = |limit: &Option<Limit>| {
            let limit = limit.as_ref().filter(|limit| age > limit.length)?;
            Some(format!("`{dataset}` is older than {}: {found}; look at what loads it", limit.written))
        };
        breach(fail_after)
            .map_or_else(|| Ok(breach(warn_after)), |message| Err(error!(CheckFailed, "{message}")))
    }

    /// A time with no zone is taken to be in UTC, and a date to be its first instant.
    fn newest_value(&self, dataset: &Handle, column: &str) -> Result<Option<DateTime<Utc>>> {
        let (table, wanted) = (self.open(&Reference::to(dataset))?, [column.to_owned()]);
        let schema = table.schema()?.unwrap_or_default();
        require_columns(&schema, &wanted, "column")?;
        let zone = match schema.try_get(column)? {
            DataType::Datetime(_, zone) => zone.clone(),
            DataType::Date | DataType::Null => None,
            other => {
                bail!(Schema, "`{column}` is {}; name a column of dates or timestamps", type_name(other))
            }
        };
        let milliseconds = engine::column(column)
            .cast(DataType::Datetime(TimeUnit::Milliseconds, zone))
            .cast(DataType::Int64);
        let newest = engine::collect(table.scan(&wanted)?.select([milliseconds.max()]))?;
        Ok(newest.column(column)?.i64()?.get(0).and_then(DateTime::from_timestamp_millis))
    }
}

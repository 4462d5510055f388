//! `mode = merge` and `mode = history`.
//!
//! What the body writes is only gathered. Once it has returned, those rows are set against the table's rows that have
//! their keys, and the difference is written as an upsert.

mod events;
mod states;
mod tombstones;

use polars::prelude::*;

use super::{BlankDraft, Draft, DraftTarget, Keys, ModeChoice, WrittenDraft};
use crate::engine;
use crate::error::{Result, bail};
use crate::plan::RowOrder;
use crate::schema::require_columns;
use crate::store::{DatasetKind, Nothing, Table};
use crate::transform::{Condition, WriteMode};

const VALID_FROM: &str = "valid_from";
const VALID_TO: &str = "valid_to";

/// What the rows that are written stand for, and what the table keeps of them.
#[derive(Clone)]
pub(crate) enum MergeRule {
    /// Events, of which it keeps each key's last.
    Latest(Sequence),
    /// Events, of which it keeps all.
    Versions(Sequence),
    /// The whole present state, of which it keeps each that differs in these columns, or else in any.
    States { track: Vec<String> },
}

/// What orders the events of one key, and which of them are deletes.
#[derive(Clone)]
pub(crate) struct Sequence {
    pub by: Vec<String>,
    pub delete_when: Option<Condition>,
}

impl MergeRule {
    pub fn needs_tombstones(&self) -> bool {
        matches!(self, Self::Latest(events) | Self::Versions(events) if events.delete_when.is_some())
    }

    /// The table's keys, given the columns that identify what it has versions of.
    fn table_keys(&self, identity: &[String]) -> Vec<String> {
        match self {
            Self::Latest(_) => identity.to_vec(),
            Self::Versions(sequence) => [identity, &sequence.by].concat(),
            Self::States { .. } => [identity, &[VALID_FROM.to_owned()]].concat(),
        }
    }

    /// The table's columns, given those of the rows that are written.
    fn table_columns(&self, identity: &[String], given: &Schema) -> Result<Schema> {
        if identity.is_empty() {
            bail!(InvalidArgument, "a merge matches rows by key; give the import `--keys`");
        }
        require_columns(given, identity, "keys")?;
        let span = match self {
            Self::Latest(sequence) => return sequence.require_in(identity, given).map(|()| given.clone()),
            Self::Versions(sequence) => {
                sequence.require_in(identity, given)?;
                given.try_get(&sequence.by[0])?.clone()
            }
            Self::States { track } => {
                require_columns(given, track, "track").map(|()| states::instant_type())?
            }
        };
        let mut columns = given.clone();
        for name in [VALID_FROM, VALID_TO] {
            if columns.insert(name.into(), span.clone()).is_some() {
                bail!(
                    Schema,
                    "a history adds the column `{name}`, which its rows have already; rename or drop it"
                );
            }
        }
        Ok(columns)
    }
}

impl Sequence {
    fn require_in(&self, identity: &[String], given: &Schema) -> Result<()> {
        require_columns(given, &self.by, "sequence_by")?;
        if let Some(both) = self.by.iter().find(|name| identity.contains(name)) {
            bail!(
                InvalidArgument,
                "`{both}` is a key, so it cannot order the rows of one key; take it out of `sequence_by`"
            );
        }
        let is_nested = |name: &&String| given.get(name).is_some_and(DataType::is_nested);
        if let Some(name) = identity.iter().chain(&self.by).find(is_nested) {
            bail!(
                Schema,
                "`{name}` is a list or a struct, which cannot be a key or a sequence here; name its parts"
            );
        }
        Ok(())
    }
}

/// An output whose rows are still being gathered.
pub(super) struct PendingMerge {
    pub rule: MergeRule,
    pub target: DraftTarget,
}

/// One merge under way.
struct Merge<'a> {
    table: &'a mut WrittenDraft,
    /// The columns that identify what the table has versions of.
    identity: &'a [String],
    /// The table's, once it holds the written ones.
    columns: Schema,
    written: Table,
}

impl PendingMerge {
    /// Where the body's rows are gathered: a table of their own, with no past and no keys.
    pub fn gathering(&self) -> DraftTarget {
        DraftTarget { pin: None, keys: Keys::Declared(Vec::new()), ..self.target.clone() }
    }

    /// The draft of the output itself.
    pub fn resolve(self, gathered: Draft) -> Result<Draft> {
        let Self { rule, target } = self;
        let (identity, contract) = (target.keys.names().to_vec(), target.contract.clone());
        let target =
            DraftTarget { keys: Keys::Declared(rule.table_keys(&identity)), contract: None, ..target };
        require_fit(&rule, &target)?;
        let mut draft = Draft::Blank(BlankDraft { target, mode: ModeChoice::Declared(WriteMode::Upsert) });
        let Some(written) = written_rows(gathered, draft.target())? else {
            return Ok(draft);
        };
        let columns = rule.table_columns(&identity, &written.schema)?;
        let table = draft.begin()?;
        let columns = table.make_room_for(&columns)?.logical()?;
        let merge = Merge { table, identity: &identity, columns, written };
        match &rule {
            MergeRule::Latest(sequence) => merge.keep_latest(sequence),
            MergeRule::Versions(sequence) => merge.keep_versions(sequence),
            MergeRule::States { track } => merge.keep_states(track),
        }?;
        draft.begun().target.contract = contract;
        Ok(draft)
    }
}

/// A history can only go on from one of the same form.
fn require_fit(rule: &MergeRule, target: &DraftTarget) -> Result<()> {
    let Some(old) = target.previous() else {
        return Ok(());
    };
    if old.kind() != DatasetKind::Table {
        bail!(
            Unsupported,
            "it is a file dataset, and a merge works on tables; replace it with `--full-refresh`"
        );
    }
    if matches!(rule, MergeRule::Latest(_)) || old.is_empty()? {
        return Ok(());
    }
    let keys = old.recorded_schema().map(|schema| schema.keys.clone()).unwrap_or_default();
    let has_spans = old.schema()?.is_some_and(|held| held.contains(VALID_FROM) && held.contains(VALID_TO));
    if !has_spans || !(keys.is_empty() || keys == target.keys.names()) {
        bail!(
            NeedsFullRefresh,
            "it holds rows that are no history by these `keys` and this `sequence_by`; put them back as they were, or \
             start over with `--full-refresh`"
        );
    }
    Ok(())
}

/// `None` if the body wrote nothing at all. A stream with no frames is no rows, of the table's columns.
fn written_rows(gathered: Draft, target: &DraftTarget) -> Result<Option<Table>> {
    let Draft::Written(gathered) = gathered else {
        return Ok(None);
    };
    if gathered.files.is_some() {
        bail!(
            InvalidArgument,
            "a merge or a history takes rows, and this wrote files; choose another `mode`"
        );
    }
    if let Some(rows) = gathered.rows.scan()? {
        return Ok(Some(rows));
    }
    let Some(mut schema) = crate::store::Contents::schema(&Nothing { like: target.previous() })? else {
        return Ok(None);
    };
    if target.keys.names().last().is_none_or(|last| last != VALID_FROM) {
        return Ok(None);
    }
    schema.retain(|name, _| name != VALID_FROM && name != VALID_TO);
    Ok(Some(Table { plan: DataFrame::empty_with_schema(&schema).lazy(), schema, rows: Some(0) }))
}

impl Merge<'_> {
    /// Upserts rows that have at least the table's columns.
    fn write(&mut self, rows: LazyFrame) -> Result<()> {
        let rows =
            rows.select(self.columns.iter_names().map(|name| engine::column(name)).collect::<Vec<_>>());
        let (parts, sink) = self.table.plan_write(rows, &self.columns, RowOrder::Fixed)?;
        engine::run_sinks(vec![sink])?;
        self.table.add_parts(parts.written()?);
        Ok(())
    }

    /// The table's columns that the body's rows can have.
    fn payload(&self, is_history: bool) -> Schema {
        let mut payload = self.columns.clone();
        payload.retain(|name, _| !is_history || (name != VALID_FROM && name != VALID_TO));
        payload
    }
}

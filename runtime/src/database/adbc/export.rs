//! An export, as one transaction.
//!
//! A sync stores, in that same transaction, a mark of the state that it reached. So after a kill or a lost reply the
//! table and its mark still agree, and the next sync goes on from whichever state that is.

use super::dialect::WritingDialect;
use super::other;
use super::session::{Access, Session, Sql};
use super::target::Target;
use crate::database::{Database, ExportMode, Exported, SuppliedChange, Supply, SyncMark, TableName};
use crate::engine;
use crate::error::{About, Result, bail};

const MARKS_TABLE: &str = "_lakeform_syncs";

pub(super) type Supplier<'a> = &'a dyn Fn(Option<&SyncMark>) -> Result<Supply>;

impl Database {
    /// `supply` is given the mark that the last sync left.
    pub fn export(&self, table: &TableName, mode: ExportMode, supply: Supplier) -> Result<Exported> {
        let session = Session::open(self, Access::Write).about(self)?;
        let written = match session.dialect.writer() {
            Some(dialect) => write(&session, dialect, table, mode, supply),
            None => other::write(&session, table, mode, supply),
        };
        let if_unknown = match mode {
            ExportMode::Append => "look at the table's rows before you append again",
            _ => "doing it again is safe",
        };
        let commit = |done: Exported| {
            if done.is_committed { session.commit(if_unknown).map(|()| done) } else { Ok(done) }
        };
        written.and_then(commit).about(format_args!("table {table}"))
    }
}

pub(super) fn require_mode(mode: ExportMode, exists: bool) -> Result<()> {
    if exists && mode == ExportMode::Create {
        bail!(
            InvalidArgument,
            "it exists; say what to do with it: `--mode replace`, `--mode append` or `--mode sync`"
        );
    }
    Ok(())
}

fn write(
    session: &Session,
    dialect: &dyn WritingDialect,
    name: &TableName,
    mode: ExportMode,
    supply: Supplier,
) -> Result<Exported> {
    dialect.require_names(&Vec::from_iter(name.schema.iter().chain([&name.table]).map(String::as_str)))?;
    let name = &dialect.resolve(session, name)?;
    let is_sync = matches!(mode, ExportMode::Sync | ExportMode::SyncOwnTable);
    let exists = dialect.find(session, name)?.is_some();
    require_mode(mode, exists)?;
    // An append's role may have no right to lock, and two appends do not clash.
    if exists && mode != ExportMode::Append {
        dialect.lock(session, name)?;
    }
    let found = if exists { dialect.find(session, name)? } else { None };
    let marks = Marks::read(session, dialect, name, is_sync)?;
    let is_of_table =
        |(_, table): &&(SyncMark, String)| found.as_ref().is_some_and(|found| found.identity == *table);
    let mark = marks.row.as_ref().filter(is_of_table).map(|(mark, _)| mark);
    let Supply { rows, keys, mark: reached, change } = supply(mark.filter(|_| is_sync))?;

    let target = Target::fit(session, dialect, (name, found), &*engine::schema_of(&rows)?, &keys)?;
    if mode == ExportMode::SyncOwnTable
        && mark.is_none_or(|mark| mark.dataset != reached.dataset)
        && target.has_rows()?
    {
        bail!(
            Conflict,
            "it has rows that no sync of this dataset put there; to replace them, run `export` once with `--mode sync`"
        );
    }
    let mut done = Exported { is_committed: true, ..Exported::default() };
    match change.map(|change| remove(&target, change, &mut done)).transpose()?.flatten() {
        Some(_) if mark == Some(&reached) => {
            return Ok(Exported { is_incremental: true, ..Exported::default() });
        }
        Some((_, 0)) => done.is_incremental = true,
        Some((inserted, _)) => (done.rows_written, done.is_incremental) = (target.insert(inserted)?, true),
        None => {
            if exists && mode != ExportMode::Append {
                done.rows_removed += target.delete_all()?;
            }
            done.rows_written = target.insert(rows)?;
        }
    }
    // Any other export leaves a state that no sync can go on from.
    match mark {
        _ if is_sync => marks.write(&reached, &target.identity)?,
        Some(mark) => marks.write(&SyncMark { snapshot: String::new(), ..mark.clone() }, &target.identity)?,
        None => {}
    }
    Ok(done)
}

/// Deletes the removed rows, and returns the inserted ones. `None` if the table must be written whole: it has lost rows
/// that it should have, or had more copies of a row than were removed.
fn remove(
    target: &Target,
    change: SuppliedChange,
    done: &mut Exported,
) -> Result<Option<(polars::prelude::LazyFrame, u64)>> {
    let SuppliedChange { removed: (removed, count), inserted, keys, earlier_rows } = change;
    if target.has_rows()? != (earlier_rows > 0) {
        return Ok(None);
    }
    let deleted = if count == 0 { Some(0) } else { target.delete(removed, &keys)? };
    done.rows_removed = deleted.unwrap_or(0);
    Ok((deleted == Some(count)).then_some(inserted))
}

/// The table of marks, which is in the target's schema, and the target's row there.
struct Marks<'a> {
    session: &'a Session,
    dialect: &'a dyn WritingDialect,
    name: TableName,
    exists: bool,
    target: String,
    /// With the identity that the table had.
    row: Option<(SyncMark, String)>,
}

impl<'a> Marks<'a> {
    /// Unless they are needed, marks that belong to another role are passed over.
    fn read(
        session: &'a Session,
        dialect: &'a dyn WritingDialect,
        target: &TableName,
        are_needed: bool,
    ) -> Result<Self> {
        let name = TableName { table: MARKS_TABLE.to_owned(), ..target.clone() };
        let (exists, target) = (dialect.find(session, &name)?.is_some(), dialect.fold(&target.table));
        let select = format!(
            "SELECT dataset, snapshot, snapshot_time, target_id FROM {name} WHERE target = {}",
            dialect.placeholder(1)
        );
        let is_open = exists && (are_needed || dialect.may_edit(session, &name)?);
        let row = if is_open { session.texts(Sql::with(select, &[&target])?)?.pop() } else { None };
        let row = row.map(|[dataset, snapshot, snapshot_time, table]| {
            (SyncMark { dataset, snapshot, snapshot_time }, table)
        });
        Ok(Self { session, dialect, name, exists, target, row })
    }

    fn write(&self, SyncMark { dataset, snapshot, snapshot_time }: &SyncMark, table: &str) -> Result<()> {
        let Self { session, dialect, name, target, .. } = self;
        if !self.exists {
            let columns =
                "target text PRIMARY KEY, target_id text, dataset text, snapshot text, snapshot_time text";
            session.execute(format!("CREATE TABLE IF NOT EXISTS {name} ({columns})"))?;
        }
        let values = [1, 2, 3, 4, 5].map(|number| dialect.placeholder(number));
        session.execute(Sql::with(format!("DELETE FROM {name} WHERE target = {}", values[0]), &[target])?)?;
        let insert = format!(
            "INSERT INTO {name} (target, target_id, dataset, snapshot, snapshot_time) VALUES ({})",
            values.join(", ")
        );
        session.execute(Sql::with(insert, &[target, table, dataset, snapshot, snapshot_time])?).map(drop)
    }
}

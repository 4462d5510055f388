//! A dataset into a database's table.

use std::cell::RefCell;
use std::path::Path;

use super::{Client, Export};
use crate::database::{Database, ExportMode, Exported, SuppliedChange, Supply, SyncMark, TableName};
use crate::error::{ErrorKind, Result, bail};
use crate::handle::{Reference, SnapshotId};
use crate::lake::Snapshot;
use crate::reshape::apply_script;
use crate::store::{Contents, DatasetKind};
use crate::transform::ConnectionPlace;

fn mark_of(snapshot: &Snapshot) -> SyncMark {
    let snapshot_time = snapshot.created_at.to_rfc3339_opts(chrono::SecondsFormat::Millis, true);
    SyncMark { dataset: snapshot.dataset.0.clone(), snapshot: snapshot.id.to_string(), snapshot_time }
}

fn keys_of(contents: &dyn Contents) -> Vec<String> {
    contents.recorded_schema().map(|schema| schema.keys.clone()).unwrap_or_default()
}

impl Client {
    /// A connection's name, or a URL.
    pub(crate) fn database_named(&self, given: &Path, folder: &Path) -> Result<Database> {
        match self.place_named(given, folder)? {
            ConnectionPlace::Database(database) => Ok(database),
            ConnectionPlace::Folder(_) => bail!(
                InvalidArgument,
                "a `table` is in a database; give one's name under `[connections]`, or a URL such as postgresql://host/name or sqlite://file.db"
            ),
        }
    }

    pub(crate) fn export_to_database(
        &self,
        export: &Export,
        database: &Database,
        table: &TableName,
        mode: ExportMode,
    ) -> Result<Exported> {
        let Export { dataset, is_feed, script, .. } = *export;
        if mode == ExportMode::Sync {
            let reference: Reference = dataset.parse()?;
            if is_feed || script.is_some() || reference.after.is_some() {
                bail!(
                    InvalidArgument,
                    "`sync` makes a table equal to a dataset, so it takes no range, `--changes` or `--apply`"
                );
            }
            return self.sync(&reference, database, table, mode).map(|(done, _)| done);
        }
        let view = if is_feed { self.changes(dataset)? } else { self.view(dataset)? };
        let (rows, keys) = match script {
            Some(script) => (apply_script(script, view.lazy()?)?, Vec::new()),
            None => (view.lazy()?, keys_of(&*view.contents()?)),
        };
        let supply = |_: Option<&SyncMark>| {
            Ok(Supply { rows: rows.clone(), keys: keys.clone(), mark: SyncMark::default(), change: None })
        };
        database.export(table, mode, &supply)
    }

    /// Also returns the snapshot that the table now equals.
    pub(super) fn sync(
        &self,
        dataset: &Reference,
        database: &Database,
        table: &TableName,
        mode: ExportMode,
    ) -> Result<(Exported, Snapshot)> {
        let (client, lake) = (self.for_one_task(), self.lake()?);
        let (reached, feeds) = (RefCell::new(lake.snapshot(dataset)?), RefCell::new(Vec::new()));
        if reached.borrow().kind != DatasetKind::Table {
            bail!(InvalidArgument, "`{dataset}` is no table, so it cannot be synced; export it to a folder");
        }
        let at = |id: SnapshotId| Reference { snapshot: Some(id), ..dataset.clone() };
        let supply = |mark: Option<&SyncMark>| {
            let head = lake.snapshot(dataset)?;
            let contents = client.open(&at(head.id))?;
            let earlier =
                mark.and_then(|mark| lake.snapshot(&at(SnapshotId(mark.snapshot.parse().ok()?))).ok());
            let mut change = None;
            if let Some(earlier) = earlier.filter(|earlier| Some(&mark_of(earlier)) == mark) {
                let feed = match self.store().feed(&at(earlier.id), &at(head.id)) {
                    // A vacuum has just expired it.
                    Err(error) if error.kind() == ErrorKind::NotFound => None,
                    feed => feed?.ok(),
                };
                if let Some(feed) = feed {
                    let side = |side: &dyn Contents| Result::<_>::Ok((side.scan(&[])?, side.count()?));
                    let (removed, inserted, keys) =
                        (side(&*feed.removed)?, side(&*feed.inserted)?, feed.keys.clone());
                    change =
                        Some(SuppliedChange { removed, inserted, keys, earlier_rows: earlier.size.rows });
                    // It keeps its files from a vacuum.
                    feeds.borrow_mut().push(feed);
                }
            }
            let supply =
                Supply { rows: contents.scan(&[])?, keys: keys_of(&*contents), mark: mark_of(&head), change };
            reached.replace(head);
            Ok(supply)
        };
        let done = database.export(table, mode, &supply).map_err(|error| self.store().diagnose(error))?;
        Ok((done, reached.into_inner()))
    }
}

//! An import of a database's table or query.
//!
//! With `since`, the rows in the window are told from new ones by the dataset's own. So the mark can be given up whenever
//! it is in doubt, as after a rollback: all rows are then fetched and compared.

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Pulling, digest_of};
use crate::database::{Cursor, Database, Fetch, Relation};
use crate::disk::Digest;
use crate::engine;
use crate::error::{Result, bail};
use crate::store::{Contents, Table};
use crate::transform::absent_keys;

#[derive(Serialize, Deserialize)]
struct Mark {
    /// Of the database's address, the cursor and the columns. The position holds only while they stay.
    circumstances: Digest,
    from: Option<i64>,
    /// Those that every row of the dataset has had from the source.
    complete_columns: Vec<String>,
}

impl Pulling<'_> {
    pub(super) fn pull_relation(&self, database: &Database, relation: &Relation) -> Result<()> {
        let (fetch, definition) =
            (Fetch { relation, columns: &[], from: None }, digest_of(relation.identity()?));
        let Some(cursor) = &self.options.since else {
            self.record(definition, ());
            // A command's query may order its rows.
            let keeps_order = matches!(relation, Relation::Query(..)) && !self.options.is_declared;
            return if keeps_order {
                self.write(database.read(fetch)?)
            } else {
                self.write_difference(database.read(fetch)?)
            };
        };
        if self.held().is_some() && self.last.as_ref().is_some_and(|last| last.definition != definition) {
            bail!(
                NeedsFullRefresh,
                "its rows came from another table or query, and `since` would add to them; put that back, build once \
                 without `since`, or start over with `drop {}`",
                self.output.draft.handle()
            );
        }
        let mark = self.pull_since(database, fetch, cursor, self.recorded(&definition))?;
        self.record(definition, mark);
        Ok(())
    }

    fn pull_since(
        &self,
        database: &Database,
        fetch: Fetch,
        cursor: &Cursor,
        last: Option<Mark>,
    ) -> Result<Mark> {
        let columns = database.columns(fetch)?;
        let (scale, names) =
            (cursor.scale(&columns)?, Vec::from_iter(columns.iter_names().map(ToString::to_string)));
        let circumstances =
            digest_of(json!([database.address.fill()?.without_credentials(), cursor.column, scale, names]));
        let from = last
            .as_ref()
            .filter(|last| self.is_in_step && last.circumstances == circumstances)
            .and_then(|last| last.from);
        if self.options.compares_keys {
            self.delete_absent_keys(database, fetch)?;
        }
        let rows = database.read(Fetch { from: from.map(|from| (cursor.column.as_str(), from)), ..fetch })?;
        let rows =
            cursor.window(Table::spooled(cursor.requiring_values(rows), self.scratch())?.plan, scale, from);
        let next = from.max(cursor.next_start(rows.clone(), scale)?);
        let Some(held) = self.held() else {
            self.output.write_dataframe(rows)?;
            return Ok(Mark { circumstances, from: next, complete_columns: names });
        };

        // Without keys a row cannot be updated, so one that has only gained a column is no new row.
        let held_columns = held.schema()?.unwrap_or_default();
        let was_complete = |name: &String| {
            !self.keys.is_empty() || last.as_ref().is_none_or(|last| last.complete_columns.contains(name))
        };
        let compared = Vec::from_iter(
            names.iter().filter(|name| held_columns.contains(name) && was_complete(name)).cloned(),
        );
        let is_upserted_whole = !self.keys.is_empty() && compared.len() < names.len();
        if !is_upserted_whole && !compared.contains(&cursor.column) {
            bail!(
                NeedsFullRefresh,
                "its earlier rows lack `{}`; start over with `drop {}`",
                cursor.column,
                self.output.draft.handle()
            );
        }
        let seen = if is_upserted_whole {
            Vec::new()
        } else {
            Cursor::hashes(cursor.window(held.scan(&[])?, scale, from), &compared)?
        };
        let new = Table::of(Cursor::unseen(rows, &compared, &seen)?)?;
        if !new.is_empty()? {
            self.output.write_dataframe(new.plan)?;
        }
        Ok(Mark {
            circumstances,
            from: next,
            complete_columns: if self.keys.is_empty() { compared } else { names },
        })
    }

    fn delete_absent_keys(&self, database: &Database, fetch: Fetch) -> Result<()> {
        let Some(held) = self.held() else { return Ok(()) };
        let present = Table::spooled(database.read(Fetch { columns: &self.keys, ..fetch })?, self.scratch())?;
        let absent = engine::collect(absent_keys(
            held.scan(&self.keys)?.select(engine::columns(&self.keys)),
            present.plan,
        )?)?;
        if absent.height() == 0 { Ok(()) } else { self.output.delete_keys(absent) }
    }
}

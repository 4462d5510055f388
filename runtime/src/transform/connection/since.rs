//! The rows past a mark. The mark goes into the checkpoint, and the hashes of its window into hidden state.

use std::sync::Arc;

use polars::prelude::*;

use super::TransformConnection;
use crate::database::{Cursor, Database, Fetch};
use crate::disk::Digest;
use crate::engine;
use crate::error::{Error, Result, bail, error};
use crate::schema::TableSchema;
use crate::store::{CursorMark, Part, Table, scan_parts, write_parts};

const HASH_COLUMN: &str = "hash";

/// A mark, with the files of the rows in its window that have been delivered.
#[derive(Clone)]
pub(crate) struct Pull {
    pub mark: CursorMark,
    pub delivered: Vec<Part>,
}

/// What `since` has to go on from.
#[derive(Clone)]
pub(crate) enum EarlierPulls {
    /// `check` is calling the body, and no row is read.
    Rehearsal {
        is_incremental: bool,
    },
    /// The run starts over.
    None,
    /// With how to start over.
    Some(Vec<Pull>, String),
    Refused(Error),
}

impl EarlierPulls {
    pub fn of_plain_transform() -> Error {
        error!(InvalidArgument, "`since` goes on from the last run; put `#[incremental]` on the function")
    }
}

fn hash_schema() -> Result<Arc<TableSchema>> {
    TableSchema::new(&Schema::from_iter([Field::new(HASH_COLUMN.into(), DataType::Binary)]), &[], None)
        .map(Arc::new)
}

pub(super) fn pull(
    connection: &TransformConnection,
    database: &Database,
    fetch: Fetch,
    cursor: &Cursor,
) -> Result<Table> {
    let TransformConnection { handle, run, earlier, .. } = connection;
    let mut columns = fetch.columns.to_vec();
    columns.extend((!columns.is_empty() && !columns.contains(&cursor.column)).then(|| cursor.column.clone()));
    let (shown, fetch) = (fetch.columns, Fetch { columns: &columns, ..fetch });
    let as_asked = |plan: LazyFrame| {
        Table::of(if shown.is_empty() { plan } else { plan.select(engine::columns(shown)) })
    };

    let source = Digest::of_bytes(
        serde_json::json!([handle, fetch.relation.identity()?, cursor.column]).to_string().as_bytes(),
    );
    let (last, remedy) = match earlier {
        EarlierPulls::Refused(error) => return Err(error.clone()),
        EarlierPulls::Rehearsal { is_incremental: false } => return Err(EarlierPulls::of_plain_transform()),
        EarlierPulls::Rehearsal { .. } => {
            let schema = database.columns(fetch)?;
            return cursor.scale(&schema).and_then(|_| as_asked(Table::empty(schema).plan));
        }
        EarlierPulls::None => (None, ""),
        EarlierPulls::Some(pulls, remedy) => match pulls.iter().find(|pull| pull.mark.source == source) {
            Some(last) => (Some(last), remedy.as_str()),
            None => bail!(
                NeedsFullRefresh,
                "no earlier run read {} since `{}`, with this text and these parameters, so all its rows would come as new; {remedy}",
                fetch.relation,
                cursor.column
            ),
        },
    };
    let from = last.and_then(|last| last.mark.from);
    let mut stream =
        database.read(Fetch { from: from.map(|from| (cursor.column.as_str(), from)), ..fetch })?;
    let scale = cursor.scale(&stream.schema)?;
    if let Some(Pull { mark, delivered }) = last {
        if mark.scale != scale {
            bail!(NeedsFullRefresh, "`{}` has another type than its mark; {remedy}", cursor.column);
        }
        if let Some(lost) =
            mark.columns.iter().find(|name| !delivered.is_empty() && !stream.schema.contains(name))
        {
            bail!(
                NeedsFullRefresh,
                "the last run read `{lost}` too, without which its rows cannot be told from new ones; {remedy}"
            );
        }
    }
    stream = cursor.requiring_values(stream);
    let names = Vec::from_iter(stream.schema.iter_names().map(ToString::to_string));
    let rows = cursor.window(Table::spooled(stream, run.scratch())?.plan, scale, from);
    if last.is_some_and(|last| !last.delivered.is_empty()) && engine::count(rows.clone())? == 0 {
        run.warn(format!(
            "{} of `{handle}` has no row left at its mark; if it was reset, or is in another database now, {remedy}",
            fetch.relation
        ));
    }
    let new = match last {
        Some(last) => Cursor::unseen(rows.clone(), &last.mark.columns, &read_hashes(&last.delivered)?)?,
        None => rows.clone(),
    };

    // Rows before the last start are forgotten, so a wider overlap cannot reach back to them.
    let from = from.max(cursor.next_start(rows.clone(), scale)?);
    let delivered = write_hashes(Cursor::hashes(cursor.window(rows, scale, from), &names)?, run.scratch())?;
    let digests = delivered.iter().filter_map(|part| part.digest.clone()).collect();
    let (new, mut notes) = (as_asked(new)?, run.notes());
    if notes.pulls.iter().any(|pull| pull.mark.source == source) {
        bail!(
            InvalidArgument,
            "this run has already read {} since `{}`; keep that view, and read it again",
            fetch.relation,
            cursor.column
        );
    }
    notes.pulls.push(Pull {
        mark: CursorMark { source, scale, from, columns: names, delivered: digests },
        delivered,
    });
    Ok(new)
}

/// Sorted, so that a run which finds nothing new writes the same file, and makes no snapshot.
fn write_hashes(mut hashes: Vec<u128>, scratch: &std::path::Path) -> Result<Vec<Part>> {
    hashes.sort_unstable();
    let hashes = BinaryChunked::from_iter_values(
        HASH_COLUMN.into(),
        hashes.iter().map(|hash| hash.to_be_bytes().to_vec()),
    );
    write_parts(hashes.into_series().into_frame().lazy(), &hash_schema()?, scratch)
}

fn read_hashes(parts: &[Part]) -> Result<Vec<u128>> {
    let hashes = engine::collect(scan_parts(parts, &*hash_schema()?)?)?;
    let hash = |bytes: Option<&[u8]>| Some(u128::from_be_bytes(bytes?.try_into().ok()?));
    let hashes: Option<_> = hashes.column(HASH_COLUMN)?.binary()?.iter().map(hash).collect();
    hashes.ok_or_else(|| {
        error!(Damaged, "the hashes of the rows at its mark are damaged; start over with `--full-refresh`")
    })
}

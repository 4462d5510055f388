//! Rows from and to databases. All that needs a driver is in `adbc`.

#[cfg_attr(not(feature = "adbc"), path = "without_adbc.rs")]
mod adbc;
mod cursor;
mod instants;
mod name;

use std::fmt;
use std::path::PathBuf;

use polars::prelude::{DataFrame, LazyFrame};

pub use self::cursor::Overlap;
pub(crate) use self::cursor::{Cursor, CursorScale};
pub(crate) use self::name::TableName;
use crate::error::Result;
use crate::location::Address;

/// Where a database is. Each read and each export connects anew, and is one transaction.
#[derive(Clone)]
pub(crate) struct Database {
    pub address: Address,
    /// What the path of a database that is a file starts from.
    #[cfg_attr(not(feature = "adbc"), expect(dead_code))]
    pub folder: PathBuf,
}

impl fmt::Display for Database {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.address.fmt(f)
    }
}

#[derive(Clone)]
pub(crate) enum Relation {
    Table(TableName),
    /// With one row of parameters.
    Query(String, DataFrame),
}

impl Relation {
    /// Equal for the same table, or for the same text and values.
    pub fn identity(&self) -> Result<serde_json::Value> {
        Ok(match self {
            Self::Table(name) => serde_json::json!({ "table": name.to_string() }),
            Self::Query(text, values) => {
                let values =
                    if values.width() == 0 { Vec::new() } else { crate::schema::stable_hashes(values)? };
                serde_json::json!([Vec::from_iter(text.split_whitespace()), values])
            }
        })
    }
}

impl fmt::Display for Relation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Table(name) => write!(f, "table {name}"),
            Self::Query(..) => f.write_str("the query"),
        }
    }
}

/// What to read.
#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "adbc"), expect(dead_code))]
pub(crate) struct Fetch<'a> {
    pub relation: &'a Relation,
    /// None means all.
    pub columns: &'a [String],
    /// A cursor column, and the least position wanted. Rows before it may come too, and those with a null do.
    pub from: Option<(&'a str, i64)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ExportMode {
    /// Refused if the table exists.
    Create,
    Replace,
    Append,
    Sync,
    /// As `Sync`, but refused if the table has rows and was not last synced from this dataset.
    SyncOwnTable,
}

#[derive(Clone, Default, PartialEq)]
pub(crate) struct SyncMark {
    /// Its id in the lake.
    pub dataset: String,
    /// Empty if the table has since had another export.
    pub snapshot: String,
    /// A copy of a lake may give the same id to another snapshot, but not in the same millisecond.
    pub snapshot_time: String,
}

/// What an export writes. It is asked for once the table is locked, so that of two exports the later has the later rows.
#[cfg_attr(not(feature = "adbc"), expect(dead_code))]
pub(crate) struct Supply {
    pub rows: LazyFrame,
    pub keys: Vec<String>,
    /// What `rows` are. A sync stores it in the database, and the next one is told it.
    pub mark: SyncMark,
    /// From the state that the table was left in, if that is still known.
    pub change: Option<SuppliedChange>,
}

#[cfg_attr(not(feature = "adbc"), expect(dead_code))]
pub(crate) struct SuppliedChange {
    pub removed: (LazyFrame, u64),
    pub inserted: (LazyFrame, u64),
    /// What identifies a removed row. With none, all its columns do.
    pub keys: Vec<String>,
    pub earlier_rows: u64,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Exported {
    pub rows_written: u64,
    pub rows_removed: u64,
    /// Whether it wrote only a change, or nothing.
    pub is_incremental: bool,
    /// False if the table already had this state.
    #[cfg_attr(not(feature = "adbc"), expect(dead_code))]
    pub is_committed: bool,
}

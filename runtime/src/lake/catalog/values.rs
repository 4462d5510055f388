//! How our types are kept in SQLite's.

use chrono::{DateTime, Utc};
use rusqlite::types::{FromSql, FromSqlError, FromSqlResult, ToSqlOutput, ValueRef};
use rusqlite::{Result, ToSql};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::files::FileRole;
use super::ids::{FileId, FilePosition, LineId, SchemaId};
use crate::disk::Digest;
use crate::handle::{Branch, FilePath, Handle, SnapshotId};
use crate::store::{CheckpointId, DatasetId, DatasetKind, MoveId, Operation};

/// A value kept as JSON text.
pub(super) struct Json<T>(pub T);

impl<T: Serialize> ToSql for Json<T> {
    fn to_sql(&self) -> Result<ToSqlOutput<'_>> {
        let text = serde_json::to_string(&self.0);
        text.map(Into::into).map_err(|cause| rusqlite::Error::ToSqlConversionFailure(cause.into()))
    }
}

impl<T: DeserializeOwned> FromSql for Json<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        serde_json::from_str(value.as_str()?).map(Self).map_err(FromSqlError::other)
    }
}

/// Milliseconds since 1970.
pub(super) struct Instant(pub DateTime<Utc>);

impl ToSql for Instant {
    fn to_sql(&self) -> Result<ToSqlOutput<'_>> {
        Ok(self.0.timestamp_millis().into())
    }
}

impl FromSql for Instant {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        let millis = value.as_i64()?;
        DateTime::from_timestamp_millis(millis).map(Self).ok_or(FromSqlError::OutOfRange(millis))
    }
}

macro_rules! kept_as_text {
    ($($name:ty => |$value:ident| $text:expr),* $(,)?) => {$(
        impl ToSql for $name {
            fn to_sql(&self) -> Result<ToSqlOutput<'_>> {
                let $value = self;
                Ok($text.into())
            }
        }

        impl FromSql for $name {
            fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
                serde_json::from_value(value.as_str()?.into()).map_err(FromSqlError::other)
            }
        }
    )*};
}

kept_as_text! {
    Handle => |handle| handle.as_str(),
    Branch => |branch| branch.as_str(),
    FilePath => |path| path.as_str(),
    Digest => |digest| digest.0.as_str(),
    DatasetId => |id| id.0.as_str(),
    DatasetKind => |kind| kind.name(),
    FileRole => |role| role.name(),
    Operation => |operation| operation.name(),
}

macro_rules! kept_as_integer {
    ($($name:ty),*) => {$(
        impl ToSql for $name {
            fn to_sql(&self) -> Result<ToSqlOutput<'_>> {
                self.0.to_sql()
            }
        }

        impl FromSql for $name {
            fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
                value.as_i64().map(Self)
            }
        }
    )*};
}

kept_as_integer!(CheckpointId, FileId, FilePosition, LineId, MoveId, SchemaId, SnapshotId);

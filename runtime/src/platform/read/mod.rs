//! Reading from the platform. Whatever is large goes through a file on disk.

mod connection;
mod folder;
mod query;
mod table;

pub(super) use self::connection::RemoteConnection;
pub(super) use self::folder::RemoteFolder;
pub(super) use self::query::Spool;
pub(crate) use self::query::TAKES_PARQUET;
pub(super) use self::table::RemoteTable;

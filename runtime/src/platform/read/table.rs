//! A table, read by one statement: pages could shift under a concurrent write.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use polars::prelude::{DataFrame, DataType, IntoLazy, LazyFrame, Schema};

use super::Spool;
use crate::engine;
use crate::error::{Result, bail, error};
use crate::platform::http::Reply;
use crate::schema::{Listed, TableSchema};
use crate::store::{Contents, DatasetKind};

pub struct RemoteTable {
    spool: Spool,
    /// `project.slug[:branch][@snapshots]`. Its parts are checked, so it holds no quote.
    name: String,
    schema: Schema,
    keys: Vec<String>,
    count: OnceLock<u64>,
    /// What has been downloaded, with its columns.
    downloads: Mutex<Vec<(Vec<String>, LazyFrame)>>,
}

impl RemoteTable {
    /// Asks for the columns, which also shows that the server will answer for this name.
    pub fn open(spool: &Spool, name: String, keys: &[String]) -> Reply<Self> {
        let columns_of = |rows| {
            Reply::Ok(engine::schema_of(&spool.query(&format!("SELECT * FROM '{name}' LIMIT {rows}"))?)?)
        };
        // A server may answer a result of no rows with no bytes, and so with no columns.
        let schema =
            columns_of(0).and_then(|schema| if schema.is_empty() { columns_of(1) } else { Ok(schema) })?;
        let (count, downloads) = Default::default();
        Ok(Self {
            spool: spool.clone(),
            name,
            schema: Arc::unwrap_or_clone(schema),
            keys: keys.to_vec(),
            count,
            downloads,
        })
    }

    fn count_now(&self) -> Result<u64> {
        let counted =
            engine::collect(self.spool.query(&format!("SELECT COUNT(*) AS n FROM '{}'", self.name))?)?;
        let counts =
            counted.column("n").ok().map(|counts| counts.strict_cast(&DataType::UInt64)).transpose()?;
        let count = counts.and_then(|counts| counts.u64().ok()?.iter().next()?);
        count.ok_or_else(|| error!(Remote, "the server gave no row count"))
    }

    fn download(&self, columns: &[String]) -> Result<LazyFrame> {
        // Names that SQL cannot spell, or that dialects read differently, come with all the others.
        let is_plain = |name: &String| !name.is_empty() && !name.contains(['\0', '\\']);
        let is_narrowed = columns.len() < self.schema.len() && columns.iter().all(is_plain);
        let before = self.count()?;
        let rows = self
            .spool
            .query(&crate::sql::select_whole(&self.name, if is_narrowed { columns } else { &[] }))?;
        // The server may have a ceiling that it does not announce.
        let received = engine::count(rows.clone())?;
        if received < before && received < self.count_now()? {
            bail!(
                Remote,
                "the server sent {received} of its {before} rows, or the table changed meanwhile; run again"
            );
        }
        let found = engine::schema_of(&rows)?;
        if found.is_empty() {
            return Ok(DataFrame::empty_with_schema(&self.schema).lazy().select(engine::columns(columns)));
        }
        if self.schema.is_empty() || columns.iter().any(|name| found.get(name) != self.schema.get(name)) {
            bail!(Conflict, "its columns changed during this run, to {}; run again", Listed(&found));
        }
        Ok(rows.select(engine::columns(columns)))
    }
}

impl Contents for RemoteTable {
    fn kind(&self) -> DatasetKind {
        DatasetKind::Table
    }

    fn schema(&self) -> Result<Option<Schema>> {
        Ok(Some(self.schema.clone()))
    }

    fn scan(&self, wanted: &[String]) -> Result<LazyFrame> {
        let all = || self.schema.iter_names().map(ToString::to_string).collect();
        let wanted: Vec<String> = if wanted.is_empty() { all() } else { wanted.to_vec() };
        let mut downloads = self.downloads.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, rows)) =
            downloads.iter().find(|(held, _)| wanted.iter().all(|name| held.contains(name)))
        {
            return Ok(rows.clone().select(engine::columns(&wanted)));
        }
        let rows = self.download(&wanted)?;
        downloads.push((wanted, rows.clone()));
        Ok(rows)
    }

    fn head(&self, rows: u32) -> Result<LazyFrame> {
        Ok(self.spool.query(&format!("SELECT * FROM '{}' LIMIT {rows}", self.name))?)
    }

    fn count(&self) -> Result<u64> {
        match self.count.get() {
            Some(count) => Ok(*count),
            None => self.count_now().map(|count| *self.count.get_or_init(|| count)),
        }
    }

    fn has_only_iceberg_types(&self) -> bool {
        true
    }

    fn recorded_schema(&self) -> Option<Arc<TableSchema>> {
        TableSchema::new(&self.schema, &self.keys, None).ok().map(Arc::new)
    }
}

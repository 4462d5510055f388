//! SQL text: a user's query as a plan, and the statements that go to a server.

#[cfg(feature = "sql")]
mod bind;
#[cfg(feature = "sql")]
mod functions;
#[cfg(feature = "sql")]
mod handles;
#[cfg(feature = "sql")]
mod lower;
#[cfg(feature = "sql")]
mod query;
#[cfg(feature = "sql")]
mod relation;
#[cfg(feature = "sql")]
mod scalar;
#[cfg(feature = "sql")]
mod syntax;
#[cfg(not(feature = "sql"))]
mod without_sql;

#[cfg(not(feature = "sql"))]
pub(crate) use self::without_sql::{Query, with_handles};
#[cfg(feature = "sql")]
pub(crate) use self::{handles::with_handles, query::Query};

/// What a query reads under one name.
#[cfg_attr(not(feature = "sql"), allow(dead_code))]
pub(crate) struct NamedTable {
    pub plan: polars::prelude::LazyFrame,
    /// Only the order of joins follows from this, so it may be a guess.
    pub rows: u64,
}

/// The statement that reads all the rows of `table`, which holds no quote. No `columns` means all.
pub(crate) fn select_whole(table: &str, columns: &[impl AsRef<str>]) -> String {
    let quoted: Vec<_> =
        columns.iter().map(|name| format!("\"{}\"", name.as_ref().replace('"', "\"\""))).collect();
    let selection = if quoted.is_empty() { "*".to_owned() } else { quoted.join(", ") };
    // A `LIMIT` lifts the server's cap. This is the most rows that a frame can hold.
    format!(
        "SELECT {selection} FROM '{table}' LIMIT {}",
        (polars::prelude::IdxSize::MAX as usize).min(i64::MAX as usize)
    )
}

//! A condition on rows, from a program or from the command line.

use polars::prelude::{DataFrame, DataType, Expr, IntoLazy, Schema};

use crate::engine;
use crate::error::{About, Result, bail};
use crate::sql::Query;

#[derive(Clone)]
pub(crate) enum Condition {
    Expr(Expr),
    /// The text of a `WHERE`, whose meaning depends on the columns' types.
    Sql(String),
}

impl Condition {
    /// For rows of `schema`, each judged alone. `purpose` names where it was given.
    pub fn on(&self, schema: &Schema, purpose: &str) -> Result<Expr> {
        let bind = || {
            let condition = match self {
                Self::Expr(condition) => condition.clone(),
                Self::Sql(text) => Query::condition(text, schema)?,
            };
            let result =
                engine::schema_of(&DataFrame::empty_with_schema(schema).lazy().select([condition.clone()]))?;
            if !result.iter_values().eq([&DataType::Boolean]) {
                bail!(Schema, "it must give one column of true or false; end it with a comparison");
            }
            if engine::reach(&condition, schema)? != engine::Reach::Row {
                bail!(
                    InvalidArgument,
                    "it must judge each row alone; compute an aggregate first and pass it with `lit(..)`"
                );
            }
            Ok(condition)
        };
        bind().about(format_args!("`{purpose}`"))
    }
}

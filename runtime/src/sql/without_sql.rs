//! What a program without the feature `sql` answers.

use polars::prelude::LazyFrame;

use crate::error::{Error, Result};
use crate::handle::Reference;

pub(crate) enum Query {}

impl Query {
    pub fn parse(_: &str) -> Result<Self> {
        Err(Error::without_feature("sql", "run SQL"))
    }

    pub fn condition(_: &str, _: &polars::prelude::Schema) -> Result<polars::prelude::Expr> {
        Err(Error::without_feature("sql", "read a condition in SQL"))
    }

    pub fn plan(&self, _: impl FnMut(&str) -> Result<super::NamedTable>) -> Result<LazyFrame> {
        match *self {}
    }
}

pub(crate) fn with_handles(_: &str, _: impl Fn(Reference) -> Result<String>) -> Result<String> {
    Err(Error::without_feature("sql", "read SQL"))
}

//! What a program without the feature `scripts` has. The public names stay, so that the compiler's
//! complaint about a use of one comes with the feature to add.

use std::path::Path;

use polars::prelude::LazyFrame;

use crate::error::{Error, Result};

macro_rules! switched_off {
    ($($item:item)*) => {$(
        #[doc(hidden)]
        #[deprecated = "it is switched off; in Cargo.toml, add \"scripts\" to the `features` of `lakeform`"]
        $item
    )*};
}

switched_off! {
    pub enum Expression {}
    pub enum Reformat {}
    pub enum SchemaTransform {}
    pub fn spark_expr() {}
}

pub(crate) fn apply_script(_: &Path, _: LazyFrame) -> Result<LazyFrame> {
    Err(Error::without_feature("scripts", "apply a column script"))
}

//! What a program without the feature `excel` answers.

use std::path::Path;

use polars::prelude::LazyFrame;

use super::SheetText;
use super::options::Settings;
use super::source::SourceFile;
use crate::error::{Error, Result};

pub(super) fn as_text(_: &SourceFile, _: &Settings, _: &Path, _: &dyn Fn(String)) -> Result<SheetText> {
    Err(Error::without_feature("excel", "read workbooks"))
}

pub(super) fn write_workbook(_: LazyFrame, _: &Path) -> Result<u64> {
    Err(Error::without_feature("excel", "write workbooks"))
}

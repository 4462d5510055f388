//! What a program without the feature `excel` answers.

use std::path::Path;

use super::source::SourceFile;
use crate::error::{Error, Result};

pub(super) fn as_text(
    _: &SourceFile,
    _: Option<&str>,
    _: &Path,
    _: &dyn Fn(String),
) -> Result<(SourceFile, String)> {
    Err(Error::without_feature("excel", "read workbooks"))
}

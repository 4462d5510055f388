//! What a program without the feature `s3` answers.

use std::ops::Range;
use std::path::Path;

use polars::io::cloud::CloudOptions;

use super::{Found, Object};
use crate::error::{Error, Result};

impl Object {
    pub fn require_support(&self) -> Result<()> {
        Err(Error::without_feature("s3", format_args!("use {self}")))
    }

    pub fn scan_options(&self) -> Result<CloudOptions> {
        self.require_support().map(|()| CloudOptions::default())
    }

    pub fn head(&self) -> Result<Option<Found>> {
        self.require_support().map(|()| None)
    }

    pub(super) fn read(&self, _: Range<u64>, _: Option<String>) -> Result<Vec<u8>> {
        self.require_support().map(|()| Vec::new())
    }

    pub fn list(&self) -> Result<Vec<Found>> {
        self.require_support().map(|()| Vec::new())
    }

    pub fn upload(&self, _: &Path) -> Result<()> {
        self.require_support()
    }

    pub fn remove(&self) -> Result<()> {
        self.require_support()
    }
}

//! What a program without the feature `adbc` answers.

use polars::prelude::Schema;

use super::{Database, ExportMode, Exported, Fetch, Supply, SyncMark, TableName};
use crate::engine::FrameStream;
use crate::error::{Error, Result};

impl Database {
    fn refusal(&self) -> Error {
        Error::without_feature("adbc", format_args!("use {self}"))
    }

    pub fn columns(&self, _: Fetch) -> Result<Schema> {
        Err(self.refusal())
    }

    pub fn read(&self, _: Fetch) -> Result<FrameStream> {
        Err(self.refusal())
    }

    pub fn export(
        &self,
        _: &TableName,
        _: ExportMode,
        _: &dyn Fn(Option<&SyncMark>) -> Result<Supply>,
    ) -> Result<Exported> {
        Err(self.refusal())
    }
}

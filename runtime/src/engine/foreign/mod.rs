//! Parquet and Arrow files that other programs wrote.

mod ipc;
mod legacy_timestamps;
mod parquet;
mod relabel;

use polars::prelude::*;
use polars_plan::dsl::DslBuilder;

pub(crate) use self::ipc::scan_foreign_ipc;
pub(crate) use self::parquet::ForeignParquet;
use super::files::{literal_paths, shield_wide_integers};
use crate::error::Result;

/// A plan over a copy of `batches`, which have `schema`. Polars' engine can stream only from files.
/// The copy has no name, and goes with the last plan that reads it.
pub(crate) fn scan_copied(
    batches: impl Iterator<Item = Result<DataFrame>> + Send,
    schema: &Schema,
) -> Result<LazyFrame> {
    let file = tempfile::tempfile()?;
    super::guarded(|| {
        let writer = ParquetWriter::new(&file).with_compression(ParquetCompression::Lz4Raw);
        let mut writer = writer.with_statistics(StatisticsOptions::empty()).batched(schema)?;
        for batch in batches {
            writer.write_batch(batch?.rechunk_mut())?;
        }
        Ok(writer.finish()?)
    })?;
    let scan =
        DslBuilder::scan_parquet(ScanSources::Files([file].into()), Default::default(), literal_paths())?;
    Ok(shield_wide_integers(scan.build().into(), schema))
}

//! Cleans a table of any size with ordinary Rust, one chunk in memory at a time.

use lakeform::prelude::*;

#[incremental]
#[transform(visits = Input("web.visits", chunk_size = 100_000), clean = Output("web.visits_clean"))]
fn clean_visits(visits: IncrementalInput, clean: IncrementalOutput) -> Result<()> {
    clean.write_dataframes(visits.added().iter_dataframes().map(|chunk| tidy(chunk?)))
}

/// Drops the visits with no address, and the tracking parameters from the others.
fn tidy(mut chunk: DataFrame) -> Result<DataFrame> {
    let addresses = chunk.column("url")?.str()?.iter();
    let plain: StringChunked =
        addresses.map(|url| Some(url?.trim().split('?').next()?.to_lowercase())).collect();
    let is_known = plain.is_not_null();
    chunk.with_column(plain.with_name("url".into()).into_column())?;
    Ok(chunk.filter(&is_known)?)
}

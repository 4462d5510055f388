//! Takes each picture in a drop folder once. A connection has no history, so a log remembers.

use std::collections::HashSet;

use lakeform::prelude::*;

#[incremental]
#[transform(
    share = Connection("ops.drop-folder"),
    scans = Output("ops.scans"),
    log = Output("ops.ingest_log", mode = upsert, keys = ["path"]),
)]
fn ingest(
    share: TransformConnection,
    scans: IncrementalOutput,
    log: IncrementalOutput,
    ctx: TransformContext,
) -> Result<()> {
    let columns = [("path", DataType::String), ("bytes", DataType::Int64)];
    let logged = log.previous().schema(columns).columns(["path", "bytes"]).dataframe()?;
    let done: HashSet<_> =
        logged.column("path")?.str()?.iter().zip(logged.column("bytes")?.i64()?.iter()).collect();

    let (source, target) = (share.filesystem(), scans.filesystem());
    let mut new = source.glob("**/*.png")?;
    // By size too, so that a file which was still being copied is taken again.
    new.retain(|file| !done.contains(&(Some(file.path.as_str()), Some(file.size as i64))));
    for file in &new {
        std::io::copy(&mut source.open(&file.path)?, &mut target.create(&file.path)?)?;
    }

    // The files and the log are one commit, so neither can get ahead of the other.
    let entries = df!(
        "path" => new.iter().map(|file| file.path.as_str()).collect::<Vec<_>>(),
        "bytes" => new.iter().map(|file| file.size as i64).collect::<Vec<_>>(),
    )?;
    log.write_dataframe(entries.lazy().with_column(lit(ctx.build_id()).alias("build")))
}

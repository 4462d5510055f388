//! Takes each picture in a drop folder once. A connection has no history, so a log remembers.

use std::collections::HashSet;

use lakeform::prelude::*;

#[incremental]
#[transform(
    share = Connection("ops.drop-folder"),
    scans = Output("ops.scans"),
    log = Output("ops.ingest_log", keys = ["path"]),
)]
fn ingest(
    share: TransformConnection,
    scans: IncrementalOutput,
    log: IncrementalOutput,
    ctx: TransformContext,
) -> Result<()> {
    let logged = log.previous().schema(["path"]).columns(["path"]).dataframe()?;
    let done: HashSet<&str> = logged.column("path")?.str()?.iter().flatten().collect();

    let (source, target) = (share.filesystem(), scans.filesystem());
    let mut new = source.glob("**/*.png")?;
    new.retain(|file| !done.contains(file.path.as_str()));
    for file in &new {
        std::io::copy(&mut source.open(&file.path)?, &mut target.create(&file.path)?)?;
    }

    // The files and the log are one commit, so neither can get ahead of the other.
    let entries = df!(
        "path" => new.iter().map(|file| file.path.as_str()).collect::<Vec<_>>(),
        "bytes" => new.iter().map(|file| file.size).collect::<Vec<_>>(),
    )?;
    log.write_dataframe(entries.lazy().with_column(lit(ctx.build_id()).alias("build")))
}

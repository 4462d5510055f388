//! A connection, and a transform that ends as its parameter says.

use std::path::Path;
use std::time::{Duration, Instant};

use lakeform::prelude::*;

#[incremental]
#[transform(inbox = Connection("ops.inbox"), copies = Output("ops.copies"))]
fn copy_inbox(inbox: TransformConnection, copies: IncrementalOutput) -> Result<()> {
    for file in inbox.filesystem().glob("**")? {
        copies.filesystem().write(&file.path, inbox.filesystem().read(&file.path)?)?;
    }
    Ok(())
}

#[transform(gate = Output("ops.gate"))]
fn gate(ctx: TransformContext, gate: TransformOutput) -> Result<()> {
    match ctx.parameter::<Option<String>>("gate")?.as_deref() {
        Some("fail") => return Err(Error::msg("the gate is shut")),
        Some("abort") => ctx.abort(),
        Some("silent") => return Ok(()),
        Some("wait") => {
            std::fs::write("waiting", "")?;
            let started = Instant::now();
            while Path::new("waiting").exists() && started.elapsed() < Duration::from_secs(120) {
                std::thread::sleep(Duration::from_millis(10));
            }
        }
        _ => {}
    }
    gate.write_dataframe(df!("build" => [ctx.build_id()]))
}

#[transform_df(gate = Input("ops.gate"), after = Output("ops.after"))]
fn after_gate(gate: LazyFrame) -> LazyFrame {
    gate
}

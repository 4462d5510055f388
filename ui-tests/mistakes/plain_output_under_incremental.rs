use lakeform::prelude::*;

#[incremental]
#[transform(rows = Input("p.rows"), out = Output("p.out"))]
fn copy(_rows: IncrementalInput, _out: TransformOutput) {}

fn main() {}

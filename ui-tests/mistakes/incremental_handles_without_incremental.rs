use lakeform::prelude::*;

#[transform(rows = Input("p.rows"), out = Output("p.out"))]
fn copy(_rows: IncrementalInput, _out: IncrementalOutput) {}

fn main() {}

use lakeform::prelude::*;

#[transform(
    a = Output("p.a", mode = merge),
    b = Output("p.b", mode = upsert, keys = ["id"], sequence_by = "at", delete_when = col("gone")),
    c = Output("p.c", mode = history, keys = ["id"], delete_when = col("gone"), protected = false),
    d = Output("p.d", mode = history, keys = ["id"], sequence_by = ["at", "id"], track = ["plan"]),
    e = Output("p.e", mode = merge, keys = ["id"], sequence_by = "at", delete_when = "op = 'D'"),
)]
fn options(_a: TransformOutput, _b: TransformOutput, _c: TransformOutput, _d: TransformOutput, _e: TransformOutput) {}

#[transform(out = Output("p.out", mode = merge, keys = ["id"], sequence_by = "at", delete_when = true))]
fn no_expression(_out: TransformOutput) {}

#[transform_df(rows = Input("p.rows"), out = Output("p.changes"))]
fn not_incremental(Changed(rows): Changed<LazyFrame>) -> LazyFrame {
    rows
}

#[transform_df(rows = Input("p.rows"), out = Output("p.wiped", protected = true))]
fn replaced(rows: LazyFrame) -> LazyFrame {
    rows
}

fn main() {}

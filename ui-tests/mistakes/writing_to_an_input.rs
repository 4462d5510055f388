use lakeform::prelude::*;

#[transform(share = Connection("p.share"), out = Output("p.out"))]
fn tidy(share: TransformConnection, _out: TransformOutput) -> Result<()> {
    share.filesystem().delete("old.pdf")
}

fn main() {}

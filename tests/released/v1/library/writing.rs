//! Each way to write an output.

use lakeform::arrow::array::{ArrayRef, Int64Array, RecordBatch};
use lakeform::prelude::*;

use crate::support::*;

#[derive(Row)]
struct Id {
    id: i64,
}

#[test]
fn every_writable_type_is_written() -> Result<()> {
    #[transform(out = Output("t.out"))]
    fn everything(out: TransformOutput) -> Result<()> {
        let (borrowed, array) = (with_ids(&[3]), std::sync::Arc::new(Int64Array::from(vec![4])) as ArrayRef);
        out.write_dataframe(with_ids(&[1]))?;
        out.write_dataframe(with_ids(&[2]).lazy())?;
        out.write_dataframe(&borrowed)?;
        out.write_dataframe(RecordBatch::try_from_iter([("id", array)])?)?;
        out.write_dataframe(vec![Id { id: 5 }])?;
        out.write_dataframe([Id { id: 6 }])?;
        out.write_dataframe(Rows::new([Ok(Id { id: 7 })]))?;
        out.write_dataframe(Ok::<_, String>(with_ids(&[8])))?;
        out.write_dataframes([Some(with_ids(&[9])), None, Some(with_ids(&[10]))])
    }
    let client = Client::temporary()?;
    append(&client, "t.out", &[99]);
    everything::run(&client)?;
    assert_eq!(ids(&client, "t.out"), (1..=10).collect::<Vec<_>>());
    Ok(())
}

#[test]
fn a_body_chooses_its_mode_or_swaps_some_rows() -> Result<()> {
    #[transform(grown = Output("t.grown"), swapped = Output("t.swapped"))]
    fn edit(grown: TransformOutput, swapped: TransformOutput) -> Result<()> {
        grown.set_mode(WriteMode::Append)?;
        grown.write_dataframe(with_ids(&[2]))?;
        swapped.replace_where(col("id").gt(lit(1)), with_ids(&[7]))
    }
    let client = Client::temporary()?;
    append(&client, "t.grown", &[1]);
    append(&client, "t.swapped", &[1, 2, 3]);
    edit::run(&client)?;
    assert_eq!(ids(&client, "t.grown"), [1, 2]);
    assert_same_rows(client.read("t.swapped"), with_ids(&[1, 7]));
    Ok(())
}

//! An incremental transform that reads its own output.

use lakeform::arrow::datatypes as arrow;
use lakeform::prelude::*;

use crate::support::*;

#[test]
pub fn a_schema_shapes_the_empty_previous_of_a_first_run_only() -> Result<()> {
    #[incremental]
    #[transform(log = Output("p.log"))]
    fn shapes(log: IncrementalOutput) -> Result<()> {
        let (previous, typed) = (log.previous(), df!("path" => [0i32; 0])?);
        if log.has_previous()? {
            assert_same(&previous.schema(["path"]).columns(["id"]).dataframe()?, &with_ids([1]));
            return Ok(());
        }
        assert_same(
            &previous.schema(["path", "other"]).columns(["path"]).dataframe()?,
            &df!("path" => [""; 0])?,
        );
        let from_arrow = arrow::Schema::new(vec![arrow::Field::new("path", arrow::DataType::Int32, false)]);
        let like_a_frame = df!("path" => [1i32])?;
        for view in [
            previous.schema([("path", DataType::Int32)]),
            previous.schema(typed.schema()),
            previous.schema(&like_a_frame),
            previous.schema(from_arrow),
        ] {
            assert_same(&view.dataframe()?, &typed);
        }
        assert_eq!(previous.dataframe()?.shape(), (0, 0));
        log.write_dataframe(df!("id" => [1i64], "path" => ["a"]))
    }
    #[incremental]
    #[transform(out = Output("p.out"))]
    fn forgets_the_schema(out: IncrementalOutput) -> Result<()> {
        out.write_dataframe(out.previous().lazy()?.select([col("n")]))
    }
    let client = client();
    shapes::run(&client)?;
    shapes::run(&client)?;
    assert_fails(
        forgets_the_schema::run(&client),
        ErrorKind::Schema,
        &["`p.out` has no columns yet", ".schema("],
    );
    Ok(())
}

#[test]
pub fn a_returned_frame_can_depend_on_the_output_s_previous_and_mode() -> Result<()> {
    #[incremental]
    #[transform_df(rows = Input("p.in"), distinct = Output("p.distinct"))]
    fn only_unseen(rows: LazyFrame, distinct: IncrementalOutput) -> Result<LazyFrame> {
        let seen = distinct.previous().schema([("id", DataType::Int64)]).lazy()?;
        Ok(rows.unique(None, UniqueKeepStrategy::Any).anti_join(seen, col("id"), col("id")))
    }
    #[incremental]
    #[transform_df(rows = Input("p.in"), total = Output("p.total"))]
    fn recount(rows: LazyFrame, total: IncrementalOutput) -> Result<LazyFrame> {
        total.set_mode(WriteMode::Replace)?;
        Ok(rows.select([col("id").sum()]))
    }
    let client = client();
    for batch in [[1, 1], [1, 2]] {
        append(&client, "p.in", batch);
        assert_eq!([only_unseen::run(&client)?.warnings, recount::run(&client)?.warnings].concat(), [""; 0]);
    }
    assert_eq!((ids(&client, "p.distinct"), ids(&client, "p.total")), (vec![1, 2], vec![5]));
    Ok(())
}

#[test]
pub fn current_has_this_run_s_writes_under_append_and_under_replace() -> Result<()> {
    #[incremental]
    #[transform(out = Output("p.out"))]
    fn grow(out: IncrementalOutput, ctx: TransformContext) -> Result<()> {
        if ctx.parameter("replace")? {
            out.set_mode(WriteMode::Replace)?;
        }
        let before = out.previous().count()?;
        out.write_dataframe(with_ids([10]))?;
        out.write_dataframe(out.current().lazy()?.select([col("id").sum()]))?;
        assert_eq!(out.previous().count()?, before);
        Ok(())
    }
    let client = client();
    for (replace, expected) in [(false, &[10, 10][..]), (false, &[10, 10, 10, 30]), (true, &[10, 10])] {
        grow::run(&client.with_parameter("replace", replace)?)?;
        assert_eq!(ids(&client, "p.out"), expected);
    }
    Ok(())
}

#[test]
fn added_streams_with_columns_and_order_and_previous_gains_new_columns() -> Result<()> {
    #[incremental]
    #[transform(rows = Input("p.in"), out = Output("p.out"))]
    fn stream(rows: IncrementalInput, out: IncrementalOutput) -> Result<()> {
        assert_eq!(rows.previous().dataframe()?.schema(), rows.added().dataframe()?.schema());
        out.write_dataframes(rows.added().columns(["id"]).order_by(["id"]).chunk_size(1).iter_dataframes())
    }
    let client = client();
    append(&client, "p.in", [9, 8]);
    stream::run(&client)?;
    client.write("p.in", df!("id" => [2i64, 1], "new" => ["x", "y"]), WriteMode::Append)?;
    stream::run(&client)?;
    assert_same(&client.read("p.out")?, &with_ids([8, 9, 1, 2]));
    Ok(())
}

//! The features that add a type, a format, or an operation on frames.

use std::io::{Cursor, Write};

use lakeform::polars::frame::PivotColumnNaming;
use lakeform::polars::sql::SQLContext;
use lakeform::prelude::*;

use crate::support::*;

fn lazy(ids: &[i64]) -> LazyFrame {
    with_ids(ids).lazy()
}

#[test]
fn joins() -> PolarsResult<()> {
    let other = df!("at" => [2_i64], "v" => ["x"])?.lazy();
    let (left, matched) = (|| lazy(&[1, 3]), df!("id" => [3_i64], "at" => [2_i64], "v" => ["x"])?);
    let join = || left().join_builder().with(other.clone());

    // asof_join
    let asof = join().left_on([col("id")]).right_on([col("at")]).how(JoinType::AsOf(Box::default())).finish();
    assert_same_rows(asof.drop_nulls(None), &matched);
    // cross_join
    assert_eq!(left().cross_join(left(), None).collect()?.height(), 4);
    // iejoin
    let _: IEJoinOptions = Default::default();
    assert_same_rows(join().join_where(vec![col("id").gt(col("at"))]), &matched);
    // semi_anti_join
    assert_same_rows(left().semi_join(lazy(&[1]), col("id"), col("id")), with_ids(&[1]));
    assert_same_rows(left().anti_join(lazy(&[1]), col("id"), col("id")), with_ids(&[3]));
    Ok(())
}

#[test]
fn reshaping() -> PolarsResult<()> {
    let long = df!("id" => [1_i64, 1], "key" => ["a", "b"], "v" => [10, 20])?;

    // diagonal_concat
    let stacked = concat_lf_diagonal([lazy(&[1]), long.clone().lazy()], UnionArgs::default())?;
    assert_eq!(stacked.collect()?.shape(), (3, 3));
    // dynamic_group_by
    let (every, offset) = (Duration::parse("2i"), Duration::parse("0i"));
    let windows = DynamicGroupOptions { every, period: every, offset, ..Default::default() };
    let counted = lazy(&[0, 1, 2]).group_by_dynamic(col("id"), [], windows).agg([len()]);
    assert_same_rows(counted, df!("id" => [0_i64, 2], "len" => [2_u32, 1]));
    // partition_by
    assert_eq!(long.partition_by_stable(["key"], true)?.len(), 2);
    // rows
    assert_eq!(long.get_row(1)?.0[2], AnyValue::Int32(20));
    // pivot
    let (keys, naming) = (Arc::new(long.select(["key"])?), PivotColumnNaming::Auto);
    let wide = long.lazy().pivot(
        cols(["key"]),
        keys,
        cols(["id"]),
        cols(["v"]),
        element().sum(),
        true,
        "_".into(),
        naming,
    );
    assert_same_rows(wide, df!("id" => [1_i64], "a" => [10], "b" => [20]));
    // zip_with
    let mask = BooleanChunked::new("".into(), [true, false]);
    let zipped = Series::new("id".into(), [1_i64, 2]).zip_with(&mask, &Series::new("".into(), [8_i64, 9]))?;
    assert_eq!(ids_of(&zipped.into_frame()), [1, 9]);
    Ok(())
}

#[test]
fn engines() -> PolarsResult<()> {
    // lazy, streaming
    assert_eq!(ids_of(&lazy(&[1]).collect_with_engine(Engine::Streaming)?.unwrap_single()), [1]);
    // performant, by which it has `cse`
    assert_same_rows(lazy(&[1]).with_comm_subplan_elim(true).with_comm_subexpr_elim(true), with_ids(&[1]));
    // meta
    assert_eq!(col("a").alias("b").meta().output_name()?, "b");
    // fmt
    assert!(with_ids(&[4711]).to_string().contains("4711"));
    // sql
    let mut context = SQLContext::new();
    context.register("t", lazy(&[1, 2]));
    assert_same_rows(context.execute("SELECT id FROM t WHERE id > 1"), with_ids(&[2]));
    Ok(())
}

#[test]
fn formats() -> PolarsResult<()> {
    let mut frame = with_ids(&[1, 2]);
    macro_rules! round_trip {
        ($writer:ident, $reader:ident) => {{
            let mut bytes = Vec::new();
            $writer::new(&mut bytes).finish(&mut frame)?;
            assert_frames_equal($reader::new(Cursor::new(bytes)).finish(), &frame);
        }};
    }
    // csv, ipc, ipc_streaming, parquet
    round_trip!(CsvWriter, CsvReader);
    round_trip!(IpcWriter, IpcReader);
    round_trip!(IpcStreamWriter, IpcStreamReader);
    round_trip!(ParquetWriter, ParquetReader);
    // json
    let mut lines = Vec::new();
    JsonWriter::new(&mut lines).with_json_format(JsonFormat::Json).finish(&mut frame)?;
    assert_frames_equal(JsonReader::new(Cursor::new(lines)).finish(), &frame);
    // decompress
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packed.write_all(b"id\n1\n2\n")?;
    assert_frames_equal(CsvReader::new(Cursor::new(packed.finish()?)).finish(), &frame);
    Ok(())
}

/// dtype-full
#[test]
fn types() -> Result<()> {
    let (id, unit) = (|| col("id"), TimeUnit::Microseconds);
    let plain = [
        DataType::Int8,
        DataType::Int16,
        DataType::Int128,
        DataType::UInt8,
        DataType::UInt16,
        DataType::UInt128,
        DataType::Float16,
        DataType::Decimal(10, 2),
        DataType::Date,
        DataType::Datetime(unit, None),
        DataType::Duration(unit),
        DataType::Time,
    ];
    let mut columns = plain.map(|dtype| id().cast(dtype)).to_vec();
    columns.push(id().cast(DataType::String).cast(DataType::from_categories(Categories::global())));
    columns.push(id().implode(true).list().to_array(1));
    columns.push(as_struct(vec![id()]));
    let named: Vec<Expr> =
        columns.into_iter().enumerate().map(|(at, expr)| expr.alias(format!("c{at}"))).collect();
    let (frame, client) = (lazy(&[1]).select(named).collect()?, Client::temporary()?);
    client.write("t.types", &frame, WriteMode::Replace)?;
    assert_frames_equal(client.read("t.types"), &frame);
    Ok(())
}

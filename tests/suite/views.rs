//! Large datasets: reading less, reading in chunks, and Arrow.

use std::sync::Arc;

use lakeform::arrow::array::{Array, AsArray, Int64Array, RecordBatch, RecordBatchReader, StringArray};
use lakeform::arrow::datatypes::{self, Int64Type};
use lakeform::prelude::*;

use crate::schema::every_type;
use crate::support::*;

fn events(client: &Client) {
    let frame = df!("id" => [3i64, 1, 2, 5, 4], "rank" => [Some(2), None, Some(1), Some(2), Some(1)], "wide" => ["x"; 5]).unwrap();
    for batch in [frame.slice(0, 3), frame.slice(3, 2)] {
        client.write("p.events", batch, WriteMode::Append).unwrap();
    }
}

fn chunk_ids(chunks: impl IntoIterator<Item = Result<DataFrame>>) -> Vec<Vec<i64>> {
    chunks.into_iter().map(|chunk| integers(&chunk.unwrap(), "id")).collect()
}

#[test]
pub fn options_on_the_binding_shape_frames_and_chunks() -> Result<()> {
    #[transform_df(events = Input("p.events", columns = ["id"], chunk_size = 100_000, order_by = "id"), out = Output("p.slim"))]
    fn slim(events: DataFrame) -> DataFrame {
        events
    }
    #[transform(events = Input("p.events", columns = ["id"], chunk_size = 2, order_by = ["rank"]), out = Output("p.out"))]
    fn chunked(events: TransformInput, _out: TransformOutput) {
        assert_eq!(
            chunk_ids(events.iter_dataframes()),
            [vec![2, 4], vec![3, 5], vec![1]],
            "ties keep their order, nulls last"
        );
        assert_eq!(events.iter_dataframes().next().unwrap().unwrap(), with_ids([2, 4]));
        assert_eq!(events.dataframe().unwrap(), with_ids([2, 4, 3, 5, 1]));
        assert_eq!(
            chunk_ids(events.order_by(["id"]).chunk_size(4).iter_dataframes()),
            [vec![1, 2, 3, 4], vec![5]]
        );
    }
    let client = client();
    events(&client);
    slim::run(&client)?;
    chunked::run(&client)?;
    assert_same(&client.read("p.slim")?, &with_ids(1..=5));
    Ok(())
}

#[test]
pub fn a_mistake_in_a_view_is_reported_by_the_read() -> Result<()> {
    let client = client();
    events(&client);
    let view = client.view("p.events")?;
    assert_fails(
        view.columns(["rnak"]).dataframe(),
        ErrorKind::Schema,
        &["`p.events`", "did you mean `rank`?"],
    );
    assert_fails(
        view.order_by(["rnak"]).iter_dataframes().next().unwrap(),
        ErrorKind::Schema,
        &["`order_by`"],
    );
    assert_fails(view.columns(["id"]).columns(["rank"]).dataframe(), ErrorKind::Schema, &["not among"]);
    assert_fails(view.columns(["id", "id"]).dataframe(), ErrorKind::InvalidArgument, &["twice"]);
    assert_fails(view.chunk_size(0).dataframe(), ErrorKind::InvalidArgument, &["at least one row"]);
    assert_fails(view.filesystem().ls(""), ErrorKind::InvalidArgument, &["it is a table"]);
    Ok(())
}

#[test]
fn ordered_chunks_of_a_table_too_large_for_one_sort_are_in_order() -> Result<()> {
    let rows = 200_000i64;
    let frame = with_ids(0..rows).lazy().with_columns([
        (col("id") * lit(7919) % lit(1000))
            .cast(DataType::String)
            .cast(DataType::from_categories(Categories::global()))
            .alias("key"),
        (col("id") % lit(3)).alias("second"),
    ]);
    let client = client();
    client.write("p.big", frame, WriteMode::Replace)?;
    let view = client.view("p.big")?.order_by(["key", "second"]).chunk_size(30_000);
    let chunks = chunk_ids(view.iter_dataframes());
    assert_eq!(chunks.iter().map(Vec::len).collect::<Vec<_>>(), [[30_000; 6].as_slice(), &[20_000]].concat());
    let mut expected: Vec<i64> = (0..rows).collect();
    expected.sort_by_cached_key(|id| ((id * 7919 % 1000).to_string(), id % 3));
    assert!(chunks.concat() == expected);
    assert!(integers(&view.dataframe()?, "id") == expected);
    Ok(())
}

#[test]
fn chunks_stream_from_an_input_to_one_file() -> Result<()> {
    #[transform(big = Input("p.events"), result = Output("p.clean"))]
    fn in_chunks(big: TransformInput, result: TransformOutput) -> Result<()> {
        let chunks = big.chunk_size(1).order_by(["id"]).iter_dataframes();
        result.write_dataframes(
            chunks.map(|chunk| chunk.map(|chunk| chunk.lazy().filter(col("rank").is_not_null()))),
        )
    }
    let project = Project::new();
    let client = project.client();
    events(&client);
    append(&client, "p.clean", [0]);
    in_chunks::run(&client)?;
    assert_eq!(integers(&client.read("p.clean")?, "id"), [2, 3, 4, 5]);
    assert_eq!(project.json("history p.clean")["snapshots"][0]["files"], 1);
    Ok(())
}

#[test]
pub fn no_chunks_empty_the_output_on_replace_and_leave_it_on_append() -> Result<()> {
    #[transform(replaced = Output("p.replaced"), appended = Output("p.appended", mode = append))]
    fn none(replaced: TransformOutput, appended: TransformOutput) -> Result<()> {
        replaced.write_dataframes(Vec::<DataFrame>::new())?;
        appended.write_dataframes(Vec::<DataFrame>::new())
    }
    let client = client();
    append(&client, "p.replaced", [1]);
    append(&client, "p.appended", [1]);
    none::run(&client)?;
    assert_same(&client.read("p.replaced")?, &with_ids([]));
    assert_eq!(ids(&client, "p.appended"), [1]);
    assert_eq!(client.view("p.replaced")?.iter_dataframes().count(), 0);
    Ok(())
}

#[test]
fn an_error_or_panic_midway_never_looks_like_the_end() -> Result<()> {
    #[incremental]
    #[transform(events = Input("p.events", chunk_size = 1), out = Output("p.out"))]
    fn stream(events: IncrementalInput, out: IncrementalOutput, ctx: TransformContext) -> Result<()> {
        let chunks = events.added().iter_dataframes().enumerate();
        match ctx.parameter::<String>("how")?.as_str() {
            "error" => out.write_dataframes(
                chunks.map(|(at, chunk)| if at == 3 { Err(Error::msg("chunk 3")) } else { chunk }),
            ),
            "panic" => out
                .write_dataframes(chunks.map(|(at, chunk)| if at == 3 { panic!("chunk 3") } else { chunk })),
            _ => out.write_dataframes(events.added().iter_dataframes().flatten()),
        }
    }
    let project = Project::new();
    let client = project.client();
    append(&client, "p.events", [1, 2]);
    let first = project.data_files();
    append(&client, "p.events", [3, 4]);
    let run = |how| stream::run(&client.with_parameter("how", how)?);
    assert_fails(run("error"), ErrorKind::Other, &["chunk 3"]);
    assert_fails(run("panic"), ErrorKind::Panic, &["chunk 3"]);

    let second = project.data_files().into_iter().find(|file| !first.contains(file)).unwrap();
    let whole = std::fs::read(&second)?;
    std::fs::write(&second, vec![b'x'; whole.len()])?;
    assert_mentions(&run("ignore errors").unwrap_err().to_string(), &["`p.events`"]);
    std::fs::write(&second, whole)?;
    run("ignore errors")?;
    assert_eq!(ids(&client, "p.out"), [1, 2, 3, 4]);
    Ok(())
}

#[test]
pub fn batches_can_be_walked_once_per_epoch_or_left_early() -> Result<()> {
    let client = client();
    events(&client);
    let batches = client.view("p.events")?.batches(2);
    for _epoch in 0..2 {
        assert_eq!(chunk_ids(&batches), [vec![3, 1], vec![2, 5], vec![4]]);
    }
    assert_eq!(chunk_ids(batches.iter().take(1)), [[3, 1]]);
    Ok(())
}

#[test]
fn counting_reads_no_data() -> Result<()> {
    let project = Project::new();
    events(&project.client());
    project.data_files().iter().try_for_each(std::fs::remove_file)?;
    let view = project.client().view("p.events")?;
    assert_eq!((view.count()?, view.is_empty()?), (5, false));
    Ok(())
}

#[test]
fn to_parquet_reuses_only_a_whole_file_of_the_same_data() -> Result<()> {
    let project = Project::new();
    let (client, path, link) = (project.client(), project.path("cache/events.parquet"), project.path("link"));
    events(&client);
    let was_reused = |view: TransformInput, rows| -> Result<bool> {
        // A hard link keeps the old bytes if the file is swapped for a new one.
        let _ = std::fs::remove_file(&link);
        std::fs::hard_link(&path, &link)?;
        assert_eq!(view.to_parquet(&path)?, rows);
        assert_same(&ParquetReader::new(std::fs::File::open(&path)?).finish()?, &view.dataframe()?);
        Ok(path.metadata()?.modified()? == link.metadata()?.modified()?
            && std::fs::read(&path)? == std::fs::read(&link)?)
    };
    assert_eq!(client.view("p.events")?.to_parquet(&path)?, 5);
    assert!(was_reused(client.view("p.events")?, 5)?);
    assert!(!was_reused(client.view("p.events")?.columns(["id"]), 5)?);
    append(&client, "p.events", [6]);
    assert!(!was_reused(client.view("p.events")?.columns(["id"]), 6)?);
    let whole = std::fs::read(&path)?;
    std::fs::write(&path, &whole[..whole.len() / 2])?;
    assert!(!was_reused(client.view("p.events")?.columns(["id"]), 6)?);
    overwrite(&client, "p.events", []);
    assert!(!was_reused(client.view("p.events")?, 0)?);
    assert_eq!(files_under(&project.path("cache")).len(), 1);
    Ok(())
}

#[test]
pub fn arrow_batches_go_in_and_out() -> Result<()> {
    #[transform(events = Input("p.events", chunk_size = 2), out = Output("p.out"))]
    fn through_arrow(events: TransformInput, out: TransformOutput) -> Result<()> {
        let reader = events.record_batches()?;
        assert_eq!(reader.schema().field(1).data_type(), &datatypes::DataType::LargeUtf8);
        out.write_dataframes(reader)
    }
    let columns: [(&str, Arc<dyn Array>); 2] = [
        ("id", Arc::new(Int64Array::from(vec![Some(0), Some(1), None, Some(3), Some(4)]))),
        ("name", Arc::new(StringArray::from(vec![Some("z"), None, Some("b"), Some("c"), Some("z")]))),
    ];
    let client = client();
    client.write("p.events", RecordBatch::try_from_iter(columns)?.slice(1, 3), WriteMode::Replace)?;
    through_arrow::run(&client)?;
    assert_same(
        &client.read("p.out")?,
        &df!("id" => [Some(1i64), None, Some(3)], "name" => [None, Some("b"), Some("c")])?,
    );
    let last = client.view("p.out")?.chunk_size(2).record_batches()?.last().unwrap()?;
    assert_eq!(last.column(0).as_primitive::<Int64Type>().values(), &[3]);

    client.write("p.events", last.slice(0, 0), WriteMode::Replace)?;
    let mut empty = client.view("p.events")?.record_batches()?;
    assert!(empty.schema() == last.schema() && empty.next().is_none());
    Ok(())
}

#[test]
fn every_type_that_arrow_has_survives_the_bridge_in_slices() -> Result<()> {
    let (client, all) = (client(), every_type());
    let (wide, shared): (Vec<Column>, Vec<Column>) =
        all.into_columns().into_iter().partition(|column| format!("{:?}", column.dtype()).contains("Int128"));
    client.write("p.wide", DataFrame::new(3, wide), WriteMode::Replace)?;
    assert_mentions(
        &client.view("p.wide")?.record_batches().err().unwrap().to_string(),
        &["column `flat 4`"],
    );

    let shared = DataFrame::new(3, shared)?;
    client.write("p.all", shared.clone(), WriteMode::Replace)?;
    for batch in client.view("p.all")?.chunk_size(2).record_batches()? {
        let batch = batch?;
        batch.columns().iter().try_for_each(|array| array.to_data().validate_full())?;
        for row in 0..batch.num_rows() {
            client.write("p.back", batch.slice(row, 1), WriteMode::Append)?;
        }
    }
    for (found, expected) in client.read("p.back")?.columns().iter().zip(shared.columns()) {
        assert!(
            found.dtype() == expected.dtype() && found.equals_missing(expected),
            "{found:?} is not {expected:?}"
        );
    }
    Ok(())
}

//! Each way to read a view.

use lakeform::arrow::array::{AsArray, RecordBatchReader};
use lakeform::arrow::datatypes as arrow_types;
use lakeform::prelude::*;

use crate::support::*;

fn chunked(chunks: impl IntoIterator<Item = Result<DataFrame>>) -> Vec<Vec<i64>> {
    chunks.into_iter().map(|chunk| ids_of(&chunk.unwrap())).collect()
}

#[test]
fn a_view_is_narrowed_ordered_and_streamed() -> Result<()> {
    let client = Client::temporary()?;
    client.write("t.t", df!("id" => [3_i64, 1, 2], "v" => ["c", "a", "b"]), WriteMode::Replace)?;
    let view = client.view("t.t")?.order_by(["v"]).columns(["id"]).chunk_size(2);
    assert_eq!((view.count()?, view.is_empty()?), (3, false));
    assert_frames_equal(view.dataframe(), with_ids(&[1, 2, 3]));
    assert_frames_equal(view.lazy(), with_ids(&[1, 2, 3]));
    assert_eq!(chunked(view.iter_dataframes()), [vec![1, 2], vec![3]]);

    let batches = view.batches(1);
    for walk in [chunked(batches.iter()), chunked(&batches), chunked(batches)] {
        assert_eq!(walk, [[1], [2], [3]]);
    }

    let mut reader = view.record_batches()?;
    assert_eq!(reader.schema().field(0).name(), "id");
    let batch = reader.next().unwrap()?;
    assert_eq!(batch.column(0).as_primitive::<arrow_types::Int64Type>().values().to_vec(), [1, 2]);

    let project = Project::empty();
    assert_eq!(view.to_parquet(project.path("t.parquet"))?, 3);
    let file = std::fs::File::open(project.path("t.parquet"))?;
    assert_frames_equal(ParquetReader::new(file).finish(), with_ids(&[1, 2, 3]));
    Ok(())
}

#[test]
fn an_empty_view_takes_any_form_of_schema() -> Result<()> {
    #[incremental]
    #[transform(out = Output("t.out"))]
    fn first_run(out: IncrementalOutput) -> Result<()> {
        let (previous, empty) = (out.previous(), with_ids(&[]));
        let field = arrow_types::Field::new("id", arrow_types::DataType::Int64, true);
        let views = [
            previous.schema([("id", DataType::Int64)]),
            previous.schema(Schema::clone(empty.schema())),
            previous.schema(empty.schema().clone()),
            previous.schema(empty.schema()),
            previous.schema(empty.clone()),
            previous.schema(arrow_types::Schema::new(vec![field])),
        ];
        views.iter().for_each(|view| assert_frames_equal(view.dataframe(), &empty));
        assert_eq!(previous.schema(["name"]).dataframe()?.dtypes(), [DataType::String]);
        Ok(())
    }
    first_run::run(&Client::temporary()?).map(drop)
}

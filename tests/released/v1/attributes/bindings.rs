//! The options of `Input` and `Output`, and the types that they arrive as.

use lakeform::prelude::*;

use crate::support::*;

#[derive(Row)]
struct Id {
    id: i64,
}

#[test]
fn an_input_is_narrowed_ordered_and_chunked() -> Result<()> {
    const COLUMNS: [&str; 1] = ["id"];
    const ROWS: usize = 2;

    #[transform(
        listed = Input("t.in", columns = ["id"], order_by = ["v", "id"], chunk_size = 2),
        lone = Input("t.in", columns = "id", order_by = "v", chunk_size = ROWS),
        constant = Input("t.in", columns = COLUMNS, order_by = COLUMNS, chunk_size = 2),
        out = Output("t.out"),
    )]
    fn first_chunks(
        listed: TransformInput,
        lone: TransformInput,
        constant: TransformInput,
        out: TransformOutput,
    ) -> Result<()> {
        out.write_dataframes([listed, lone, constant].map(|view| view.iter_dataframes().next()))
    }
    let client = Client::temporary()?;
    client.write("t.in", df!("id" => [1_i64, 3, 2], "v" => ["c", "a", "b"]), WriteMode::Replace)?;
    first_chunks::run(&client)?;
    assert_frames_equal(client.read("t.out"), with_ids(&[3, 2, 3, 2, 1, 2]));
    Ok(())
}

#[test]
fn inputs_arrive_as_frames_or_rows_and_outputs_have_modes() -> Result<()> {
    #[transform_df(
        lazy = Input("t.in"),
        eager = Input("t.in"),
        gathered = Input("t.in"),
        stream = Input("t.in"),
        replaced = Output("t.replaced", mode = replace),
        appended = Output("t.appended", mode = append),
        upserted = Output("t.upserted", mode = upsert, keys = ["id"]),
        quoted = Output("t.quoted", mode = "upsert", keys = "id"),
    )]
    fn fan_out(
        stream: Rows<Id>,
        gathered: Vec<Id>,
        eager: DataFrame,
        lazy: LazyFrame,
    ) -> fan_out::Outputs<LazyFrame, DataFrame, Vec<Id>, Rows<Id>> {
        fan_out::Outputs { replaced: lazy, appended: eager, upserted: gathered, quoted: stream }
    }
    let client = Client::temporary()?;
    for given in [[1, 2], [2, 3]] {
        client.write("t.in", with_ids(&given), WriteMode::Replace)?;
        fan_out::run(&client)?;
    }
    assert_eq!((ids(&client, "t.replaced"), ids(&client, "t.appended")), (vec![2, 3], vec![1, 2, 2, 3]));
    assert_same_rows(client.read("t.upserted"), with_ids(&[1, 2, 3]));
    assert_same_rows(client.read("t.quoted"), with_ids(&[1, 2, 3]));
    Ok(())
}

#[test]
fn an_output_is_held_to_its_schema_and_keys() -> Result<()> {
    #[transform_df(rows = Input("t.in"), out = Output("t.out", schema = Id, keys = ["id"]))]
    fn held(rows: LazyFrame) -> LazyFrame {
        rows
    }
    let client = Client::temporary()?;
    let run = |frame| client.write("t.in", frame, WriteMode::Replace).and_then(|_| held::run(&client));
    run(df!("id" => [1_i32]))?;
    assert_eq!(kind(run(df!("id" => [1], "extra" => [2]))), Some(ErrorKind::Schema));
    assert_eq!(kind(run(df!("id" => [2, 2]))), Some(ErrorKind::InvalidData));
    assert_frames_equal(client.read("t.out"), with_ids(&[1]));
    Ok(())
}

#[test]
fn verify_tells_a_right_split_from_a_wrong_one() -> Result<()> {
    const GROUP: [&str; 1] = ["id"];
    macro_rules! distinct {
        ($name:ident, $($split:tt)*) => {
            #[transform_df(rows = Input("t.in", split = $($split)*), out = Output("t.out"))]
            fn $name(rows: LazyFrame) -> LazyFrame {
                rows.unique_stable(None, UniqueKeepStrategy::First)
            }
        };
    }
    distinct!(by_rows, rows);
    distinct!(by_names, by("id", "v"));
    distinct!(by_constant, by(GROUP));

    let client = Client::temporary()?;
    client.write("t.in", df!("id" => [1, 2, 1, 2], "v" => [0, 0, 0, 0]), WriteMode::Replace)?;
    assert_eq!(by_rows::run(&client)?.rows_written(), 2);
    assert_eq!(kind(by_rows::verify(&client)), Some(ErrorKind::InvalidData));
    by_names::verify(&client)?;
    by_constant::verify(&client)
}

//! Transforms that are split: tried in this process by `verify`, and run on Spark.

mod cluster;
mod spark;

use lakeform::prelude::*;

use crate::support::*;

/// Most rows are of one user, and some are of none.
fn events(ids: std::ops::Range<i64>) -> DataFrame {
    let user = |id: i64| (id % 10 != 9).then_some(if id % 10 < 7 { 0 } else { id % 37 });
    df!("id" => ids.clone().collect::<Vec<_>>(), "user" => ids.map(user).collect::<Vec<_>>()).unwrap()
}

fn with_events() -> Client {
    let client = Client::temporary().unwrap();
    for batch in [0..70, 70..71, 71..200] {
        client.write("s.events", events(batch), WriteMode::Append).unwrap();
    }
    client
}

#[transform_df(events = Input("s.events", split = rows), users = Output("s.users"))]
fn needs_its_groups(events: LazyFrame) -> LazyFrame {
    events.group_by([col("user")]).agg([len()])
}

#[transform_df(events = Input("s.events", split = by("user"), columns = ["id", "user"]), ranked = Output("s.ranked"))]
fn has_its_groups(events: LazyFrame) -> PolarsResult<LazyFrame> {
    Ok(events.with_column(col("id").cum_sum(false).over([col("user")])?.alias("so_far")))
}

#[transform_df(events = Input("s.events", split = by("usr")), out = Output("s.out"))]
fn misspelt(events: LazyFrame) -> LazyFrame {
    events
}

/// Each task needs the old rows of its own users, and no others.
#[incremental]
#[transform(events = Input("s.events", split = by("user")), counts = Output("s.counts"))]
fn recounts(events: IncrementalInput, counts: IncrementalOutput) -> Result<()> {
    counts.set_mode(WriteMode::Replace)?;
    counts.write_dataframe(events.current().lazy()?.group_by([col("user")]).agg([len()]))
}

#[incremental]
#[transform_df(events = Input("s.events", split = rows), copy = Output("s.copy", mode = replace))]
fn copies_all(events: LazyFrame) -> LazyFrame {
    events
}

#[transform(events = Input("s.events", split = rows), out = Output("s.files"))]
fn writes_files(events: TransformInput, out: TransformOutput) -> Result<()> {
    out.filesystem().write("count.txt", events.count()?.to_string())
}

#[transform(events = Input("s.events", split = rows), notes = Input("s.notes"), model = Model("s.model"), out = Output("s.noted"))]
fn reads_files(
    events: TransformInput,
    notes: TransformInput,
    model: TransformModel,
    out: TransformOutput,
    ctx: TransformContext,
) -> Result<()> {
    let bytes = [notes.filesystem().read("a")?, std::fs::read(model.path().join("b"))?].concat();
    let note = format!("{bytes:?} {} {}", ctx.parameter::<u32>("n")?, ctx.now());
    out.write_dataframe(events.lazy()?.with_column(lit(note).alias("note")))
}

#[test]
fn verify_tells_a_right_split_from_a_wrong_one() -> Result<()> {
    let client = with_events();
    assert_fails(
        needs_its_groups::verify(&client),
        ErrorKind::InvalidData,
        &["`s.users` depends on how its input is split", "Correct `split`"],
    );
    assert_fails(misspelt::run(&client), ErrorKind::Schema, &["`split` names `usr`", "did you mean `user`"]);
    assert_fails(writes_files::verify(&client), ErrorKind::Unsupported, &["`s.files`", "remove its `split`"]);
    has_its_groups::verify(&client)
}

#[test]
fn every_view_of_an_incremental_input_is_split_alike() -> Result<()> {
    let client = with_events();
    recounts::verify(&client)?;
    copies_all::verify(&client)
}

#[test]
fn files_models_parameters_and_the_clock_reach_every_task() -> Result<()> {
    let client = with_events().with_parameter("n", 7)?;
    client.write_files("s.notes", [("a", "x")], WriteMode::Replace)?;
    client.write_files("s.model", [("b", "y")], WriteMode::Replace)?;
    reads_files::verify(&client)
}

#[incremental]
#[transform_df(typed = Input("s.typed", split = by("key")), copy = Output("s.typed_copy", mode = replace))]
fn by_any_type(typed: LazyFrame) -> PolarsResult<LazyFrame> {
    Ok(typed.with_column(len().over([col("group")])?.alias("n")))
}

#[test]
fn a_key_of_any_type_keeps_its_group_together() -> Result<()> {
    let once = crate::schema::every_type().with_row_index("group".into(), None)?;
    let all = as_struct(once.get_column_names().into_iter().map(|name| col(name.clone())).collect());
    let is_awkward =
        |dtype: &DataType| matches!(dtype, DataType::Int128 | DataType::Float64 | DataType::Categorical(..));
    let awkward = once
        .columns()
        .iter()
        .filter(|column| is_awkward(column.dtype()))
        .map(|column| col(column.name().clone()));
    for key in awkward.chain([all]) {
        let client = Client::temporary()?;
        let keyed = once.clone().lazy().select([col("group"), key.clone().alias("key")]);
        client.write("s.typed", concat([keyed.clone(), keyed], UnionArgs::default())?, WriteMode::Replace)?;
        by_any_type::verify(&client).unwrap_or_else(|error| panic!("{key}: {error}"));
    }
    Ok(())
}

//! Checkpoints: each row is read once, or the run is refused.

use std::sync::OnceLock;

use lakeform::prelude::*;

use crate::support::*;

#[incremental]
#[transform_df(rows = Input("t.in"), out = Output("t.out"))]
fn copy(Added(rows): Added<LazyFrame>) -> LazyFrame {
    rows
}

#[incremental(semantic_version = 2)]
#[transform_df(rows = Input("t.in"), out = Output("t.out"))]
fn negate(Added(rows): Added<LazyFrame>) -> LazyFrame {
    rows.select([-col("id")])
}

#[incremental]
#[transform_df(rows = Input("t.in"), out = Output("t.out"), second = Output("t.second"))]
fn copy_twice(Added(rows): Added<LazyFrame>) -> copy_twice::Outputs<LazyFrame> {
    copy_twice::Outputs { out: rows.clone(), second: rows }
}

#[test]
fn the_three_views_split_the_input_at_the_checkpoint() -> Result<()> {
    #[incremental]
    #[transform(rows = Input("t.in"), log = Output("t.log"))]
    fn watch(rows: IncrementalInput, log: IncrementalOutput, ctx: TransformContext) -> Result<()> {
        let views = [rows.previous(), rows.added(), rows.current()]
            .map(|view| integers(&view.dataframe().unwrap(), "id"));
        log.write_dataframe(df!("seen" => [format!("{} {views:?}", ctx.is_incremental())]))
    }
    let client = client();
    append(&client, "t.in", [1]);
    watch::run(&client)?;
    append(&client, "t.in", [2]);
    append(&client, "t.in", [3]);
    watch::run(&client)?;
    watch::run(&client)?;
    let seen = ["false [[], [1], [1]]", "true [[1], [2, 3], [1, 2, 3]]", "true [[1, 2, 3], [], [1, 2, 3]]"];
    assert_same(&client.read("t.log")?, &df!("seen" => seen)?);
    Ok(())
}

#[test]
fn a_row_that_lands_during_a_run_is_read_once_by_the_next() -> Result<()> {
    static CLIENT: OnceLock<Client> = OnceLock::new();
    #[incremental]
    #[transform(rows = Input("t.in"), out = Output("t.out"))]
    fn racing(rows: IncrementalInput, out: IncrementalOutput) -> Result<()> {
        append(CLIENT.get().unwrap(), "t.in", [2]);
        assert_eq!(rows.current().count()?, 1);
        out.write_dataframe(rows.added().lazy())
    }
    let project = Project::new();
    let client = CLIENT.get_or_init(|| project.client());
    append(client, "t.in", [1]);
    racing::run(client)?;
    assert_eq!(ids(client, "t.out"), [1]);
    copy::run(client)?;
    assert_eq!(ids(client, "t.out"), [1, 2]);
    Ok(())
}

#[test]
fn the_checkpoint_moves_only_on_success_and_survives_a_new_name() -> Result<()> {
    #[incremental]
    #[transform(rows = Input("t.in"), out = Output("t.out"))]
    fn fails(rows: IncrementalInput, out: IncrementalOutput) -> Result<()> {
        out.write_dataframe(rows.added().lazy())?;
        Err(Error::msg("too late"))
    }
    #[incremental]
    #[transform_df(renamed = Input("t.in"), result = Output("t.out"))]
    fn under_another_name(Added(renamed): Added<DataFrame>) -> DataFrame {
        renamed
    }
    let client = client();
    append(&client, "t.in", [1]);
    copy::run(&client)?;
    append(&client, "t.in", [2]);
    assert_fails(fails::run(&client), ErrorKind::Other, &["too late"]);
    assert!(under_another_name::run(&client)?.is_incremental);
    assert_eq!(ids(&client, "t.out"), [1, 2]);
    Ok(())
}

#[test]
fn a_run_that_writes_nothing_still_consumes_its_rows() -> Result<()> {
    #[incremental]
    #[transform(rows = Input("t.in"), out = Output("t.out"))]
    fn skip(_rows: IncrementalInput, _out: IncrementalOutput) {}
    let client = client();
    append(&client, "t.in", [1]);
    skip::run(&client)?;
    append(&client, "t.in", [2]);
    copy::run(&client)?;
    assert_eq!(ids(&client, "t.out"), [2]);
    Ok(())
}

#[test]
fn another_semantic_version_starts_over_in_either_direction() -> Result<()> {
    #[incremental(semantic_version = 3)]
    #[transform(rows = Input("t.in"), out = Output("t.out"))]
    fn writes_nothing(rows: IncrementalInput, out: IncrementalOutput) -> Result<()> {
        assert!(rows.previous().is_empty()? && !out.has_previous()? && rows.added().count()? == 2);
        Ok(())
    }
    let client = client();
    append(&client, "t.in", [1]);
    copy::run(&client)?;
    append(&client, "t.in", [2]);
    assert!(!negate::run(&client)?.is_incremental);
    assert_eq!(ids(&client, "t.out"), [-2, -1]);
    copy::run(&client)?;
    assert_eq!(ids(&client, "t.out"), [1, 2]);
    writes_nothing::run(&client)?;
    assert_same(&client.read("t.out")?, &with_ids([]));
    Ok(())
}

#[test]
fn rows_with_no_checkpoint_are_neither_appended_to_nor_wiped() -> Result<()> {
    #[transform_df(rows = Input("t.in"), out = Output("t.out"))]
    fn not_incremental(rows: LazyFrame) -> LazyFrame {
        rows
    }
    let ways_in: [fn(&Client); 3] = [
        |client| append(client, "t.out", [1]),
        |client| drop(not_incremental::run(client).unwrap()),
        |client| {
            negate::run(client).unwrap();
            overwrite(client, "t.out", [1]);
        },
    ];
    for way_in in ways_in {
        let client = client();
        append(&client, "t.in", [1]);
        way_in(&client);
        for run in [copy::run, negate::run] {
            assert_fails(
                run(&client),
                ErrorKind::NeedsFullRefresh,
                &["`t.out` holds data", "--full-refresh"],
            );
        }
        assert_eq!(ids(&client, "t.out"), [1]);
    }
    Ok(())
}

#[test]
fn an_output_that_is_new_or_was_left_behind_is_refused() -> Result<()> {
    let client = client();
    append(&client, "t.in", [1]);
    copy::run(&client)?;
    assert_fails(
        copy_twice::run(&client),
        ErrorKind::NeedsFullRefresh,
        &["`t.second` is a new output", "--full-refresh"],
    );

    let client = self::client();
    append(&client, "t.in", [1]);
    copy_twice::run(&client)?;
    append(&client, "t.in", [2]);
    copy::run(&client)?;
    assert_eq!(ids(&client, "t.out"), [1, 2], "dropping an output is fine");
    assert_fails(
        copy_twice::run(&client),
        ErrorKind::NeedsFullRefresh,
        &["`t.second` was not left by the same run"],
    );
    Ok(())
}

#[test]
fn a_new_input_starts_from_its_beginning_and_a_returning_one_where_it_was() -> Result<()> {
    #[incremental]
    #[transform_df(a = Input("t.in"), b = Input("t.more"), out = Output("t.out"))]
    fn both(Added(a): Added<LazyFrame>, Added(b): Added<LazyFrame>) -> PolarsResult<LazyFrame> {
        concat([a, b], UnionArgs::default())
    }
    let client = client();
    append(&client, "t.in", [1]);
    append(&client, "t.more", [10]);
    copy::run(&client)?;
    both::run(&client)?;
    append(&client, "t.more", [20]);
    copy::run(&client)?;
    both::run(&client)?;
    assert_eq!(ids(&client, "t.out"), [1, 10, 20]);
    Ok(())
}

#[test]
fn added_fails_after_a_rewrite_and_names_it_and_the_ways_out() -> Result<()> {
    #[incremental]
    #[transform(rows = Input("t.in"), out = Output("t.out", mode = replace))]
    fn whole(rows: IncrementalInput, out: IncrementalOutput) -> Result<()> {
        assert_eq!(rows.previous().dataframe()?, with_ids([1]));
        out.write_dataframe(rows.current().lazy())
    }
    let client = client();
    append(&client, "t.in", [1]);
    copy::run(&client)?;
    overwrite(&client, "t.in", [2]);
    append(&client, "t.in", [3]);
    let phrases = [
        "`t.in`",
        "was replaced in snapshot 3",
        "--full-refresh",
        "semantic_version",
        "on_rewrite",
        "current()",
    ];
    assert_fails(copy::run(&client), ErrorKind::NeedsFullRefresh, &phrases);
    whole::run(&client)?;
    assert_eq!(ids(&client, "t.out"), [2, 3]);
    Ok(())
}

#[test]
fn the_same_rows_again_are_no_rewrite() -> Result<()> {
    let client = client();
    append(&client, "t.in", [3, 1]);
    append(&client, "t.in", [2]);
    copy::run(&client)?;
    assert!(!client.write("t.in", with_ids([3, 1, 2]), WriteMode::Replace)?.changed);
    client.write("t.in", with_ids([2, 1, 3]).lazy().sort(["id"], Default::default()), WriteMode::Replace)?;
    assert_eq!(integers(&client.read("t.in")?, "id"), [1, 2, 3]);
    append(&client, "t.in", [4]);
    assert_eq!(copy::run(&client)?.rows_read(), 1);
    assert_eq!(ids(&client, "t.out"), [1, 2, 3, 4]);
    Ok(())
}

#[test]
fn rows_that_only_look_alike_are_a_change() -> Result<()> {
    let client = client();
    let frames = [
        df!("a" => [Some(1), Some(2), Some(2)], "b" => ["x", "y", "y"])?,
        df!("a" => [Some(1), Some(1), Some(2)], "b" => ["x", "x", "y"])?,
        df!("a" => [Some(1), Some(1), Some(2)], "b" => ["x", "y", "x"])?,
        df!("a" => [Some(1), Some(1), None], "b" => ["x", "y", "x"])?,
        df!("a" => [Some(1), Some(1), Some(0)], "b" => ["x", "y", "x"])?,
        df!("a" => [Some(1), Some(1), Some(0)], "c" => ["x", "y", "x"])?,
    ];
    for frame in frames {
        assert!(client.write("t.in", frame.clone(), WriteMode::Replace)?.changed);
        assert_same(&client.read("t.in")?, &frame);
    }
    Ok(())
}

#[test]
fn whole_frames_under_incremental_append_and_warn() -> Result<()> {
    #[incremental]
    #[transform_df(rows = Input("t.in"), out = Output("t.whole"))]
    fn whole(rows: LazyFrame) -> LazyFrame {
        rows
    }
    let client = client();
    append(&client, "t.in", [1]);
    whole::run(&client)?;
    assert_mentions(&whole::run(&client)?.warnings.concat(), &["appends the old rows again", "Added"]);
    assert_eq!(ids(&client, "t.whole"), [1, 1]);
    assert_eq!(copy::run(&client)?.warnings, [""; 0]);
    Ok(())
}

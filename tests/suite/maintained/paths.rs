//! Which way a run goes, and what it says of that.

use super::*;

fn sums(rows: LazyFrame) -> LazyFrame {
    rows.group_by([col("id")]).agg([col("v").sum()])
}

fn shaped(rows: LazyFrame, ctx: &TransformContext) -> Result<LazyFrame> {
    let factor = ctx.parameter::<Option<i64>>("factor")?.unwrap_or(1);
    let doubled = col("v").map(move |values| Ok(values * factor), |_, field| Ok(field.clone()));
    Ok(match ctx.parameter::<Option<String>>("shape")?.as_deref() {
        None => sums(rows).with_column(col("v") * lit(factor)),
        Some("rows") => rows.filter(col("v").gt(lit(0))),
        Some("sorted") => rows.sort(["v", "id"], Default::default()),
        Some("closure") => sums(rows.with_column(doubled)),
        Some("collects") => rows.clone().filter(col("v").lt(lit(rows.collect()?.height() as i64))),
        Some("shifted") => rows.with_column(col("v").shift(lit(1)).fill_null(lit(0))),
        Some("lists") => {
            rows.with_column(col("v").over_with_options(Some([col("id")]), None, WindowMapping::Join)?)
        }
        Some("stable") => {
            let halves = [0, 1].map(|rest| rows.clone().filter((col("v") % lit(2)).eq(lit(rest))));
            concat(halves, UnionArgs::default())?
                .sort(["id"], SortMultipleOptions::new().with_maintain_order(true))
        }
        Some("sliced") => rows.sort(["id"], SortMultipleOptions { limit: Some(2), ..Default::default() }),
        Some("limited") => rows.limit(2),
        Some("latest") => rows.unique_stable(Some(cols(["id"])), UniqueKeepStrategy::Last),
        Some(_) => rows.with_column(col("v").shuffle(Some(1))),
    })
}

#[incremental(auto)]
#[transform_df(rows = Input("a.rows"), ignored = Input("a.ignored"), out = Output("a.out"))]
fn free(rows: LazyFrame, _ignored: LazyFrame, ctx: TransformContext) -> Result<LazyFrame> {
    shaped(rows, &ctx)
}

#[incremental(auto, require_incremental = true)]
#[transform_df(rows = Input("a.rows"), out = Output("a.required"))]
fn required(rows: LazyFrame, ctx: TransformContext) -> Result<LazyFrame> {
    shaped(rows, &ctx)
}

#[incremental(auto, pure = true)]
#[transform_df(rows = Input("a.rows"), out = Output("a.vouched"))]
fn vouched(rows: LazyFrame, ctx: TransformContext) -> Result<LazyFrame> {
    shaped(rows, &ctx)
}

#[incremental]
#[transform_df(out = Input("a.out"), log = Output("a.log"))]
fn reader(Added(out): Added<LazyFrame>) -> LazyFrame {
    out
}

fn lake(shape: Option<&str>, rows: DataFrame) -> Client {
    let client = Client::temporary().unwrap().with_parameter("shape", shape).unwrap();
    client.write("a.rows", rows, WriteMode::Append).unwrap();
    append(&client, "a.ignored", [1]);
    client
}

fn add(client: &Client, rows: impl IntoIterator<Item = (i64, i64)>) {
    client.write("a.rows", pairs(rows), WriteMode::Append).unwrap();
}

#[test]
fn its_commit_is_the_smallest_change() -> Result<()> {
    let client = lake(None, pairs([(1, 1), (1, 2), (2, 5), (3, 7)]));
    assert_in_full(free::run(&client), &["in full"]);
    reader::run(&client)?;

    add(&client, [(4, 1), (3, 0)]);
    client.write("a.ignored", df!("other" => ["columns"]), WriteMode::Replace)?;
    let report = assert_maintained(free::run(&client));
    assert_eq!((report.rows_read(), report.rows_written(), report.outputs[0].appended), (2, 1, true));
    assert_eq!(reader::run(&client)?.rows_read(), 1);

    // Only the hidden count of the group changes.
    client.delete_where("a.rows", col("v").eq(lit(0)))?;
    assert!(!assert_maintained(free::run(&client)).outputs[0].changed);
    assert_eq!(reader::run(&client)?.rows_read(), 0);

    client.delete_where("a.rows", col("v").gt(lit(1)))?;
    let output = &assert_maintained(free::run(&client)).outputs[0];
    assert_eq!((output.rows_written, output.rows_removed), (1, 3));
    assert_eq!(pairs_of(&client, "a.out"), [(1, 1), (4, 1)]);
    Ok(())
}

#[test]
fn another_plan_starts_over_by_itself() -> Result<()> {
    let client = lake(None, pairs([(1, 1), (1, 2)]));
    free::run(&client)?;
    let client = client.with_parameter("factor", 10)?;
    assert_in_full(free::run(&client), &["its plan is not the last run's"]);
    add(&client, [(1, 4)]);
    assert_maintained(free::run(&client));
    assert_eq!(pairs_of(&client, "a.out"), [(1, 70)]);

    client.write("a.rows", df!("id" => [1i64], "v" => [1i64], "new" => [true]), WriteMode::Append)?;
    assert_in_full(free::run(&client), &["an input's columns"]);
    assert_eq!(pairs_of(&client, "a.out"), [(1, 80)]);
    Ok(())
}

#[test]
fn what_cannot_be_maintained_runs_in_full_or_is_refused_with_the_way_out() {
    for (shape, phrases) in [
        ("closure", ["its plan has a closure", "`pure = true`"]),
        ("collects", ["its body reads or streams rows", "keep the plan lazy"]),
        ("shifted", ["shift", "partition it with `over`"]),
        ("limited", ["a limit that is not", "a transform of its own"]),
        ("sliced", ["in the options of a sort", "`limit`"]),
        ("shuffled", ["a random step", "`hash` of a key"]),
    ] {
        let client = lake(Some(shape), pairs([(1, 1), (2, 1)]));
        for _ in 0..2 {
            assert_in_full(free::run(&client), &phrases);
            assert_eq!(ids(&client, "a.out"), [1, 2]);
        }
        assert_fails(required::run(&client), ErrorKind::Unsupported, &phrases);
    }
}

#[test]
fn a_full_run_after_one_that_kept_no_state_says_so() -> Result<()> {
    let client = lake(Some("closure"), pairs([(1, 1)]));
    free::run(&client)?;
    assert_in_full(free::run(&client.with_parameter("shape", "rows")?), &["its last run kept no state"]);
    Ok(())
}

#[test]
fn a_pure_closure_is_maintained_until_a_parameter_that_it_may_hold_changes() -> Result<()> {
    let client = lake(Some("closure"), pairs([(1, 1)])).with_parameter("factor", 2)?;
    vouched::run(&client)?;
    add(&client, [(1, 2)]);
    assert_maintained(vouched::run(&client));
    assert_eq!(pairs_of(&client, "a.vouched"), [(1, 6)]);
    let client = client.with_parameter("factor", 3)?;
    assert_in_full(vouched::run(&client), &["a parameter"]);
    assert_eq!(pairs_of(&client, "a.vouched"), [(1, 9)]);
    Ok(())
}

#[test]
fn cost_chooses_a_full_run_unless_that_is_forbidden() -> Result<()> {
    let client = lake(None, pairs((0..120_000).map(|at| (at % 2, 1))));
    free::run(&client)?;
    required::run(&client)?;
    add(&client, (0..1000).map(|_| (0, 1)));
    assert_maintained(free::run(&client));
    add(&client, (0..60_000).map(|_| (1, 1)));
    assert_in_full(free::run(&client), &["cheaper", "about 33%"]);
    assert_maintained(required::run(&client));
    for output in ["a.out", "a.required"] {
        assert_eq!(pairs_of(&client, output), [(0, 61_000), (1, 120_000)]);
    }

    let client = client.with_parameter("shape", "sorted")?;
    free::run(&client)?;
    add(&client, [(7, 0)]);
    assert_in_full(free::run(&client), &["cheaper", "a sort"]);
    Ok(())
}

#[incremental(auto)]
#[transform_df(rows = Input("a.rows"), out = Output("a.matched"))]
fn matched(rows: LazyFrame) -> LazyFrame {
    rows.clone()
        .semi_join(rows.filter(col("v").gt(lit(0))), col("id"), col("id"))
        .select([col("id").count(), col("v").sum()])
}

#[test]
fn cost_tells_a_band_of_removed_rows_from_as_many_scattered_ones() -> Result<()> {
    let client = lake(None, pairs((0..1_000_000).map(|id| (id, 1))));
    matched::run(&client)?;
    client.delete_where("a.rows", col("id").lt(lit(100)))?;
    assert_maintained(matched::run(&client));
    client.delete_where("a.rows", (col("id") % lit(10_000)).eq(lit(500)))?;
    assert_in_full(matched::run(&client), &["cheaper", "scattered"]);
    assert_eq!(pairs_of(&client, "a.matched"), [(999_800, 999_800)]);
    Ok(())
}

#[test]
fn an_edited_output_is_computed_again() -> Result<()> {
    let client = lake(Some("rows"), pairs([(1, 1), (2, 1)]));
    free::run(&client)?;
    client.delete_where("a.out", col("id").eq(lit(1)))?;
    add(&client, [(3, 1)]);
    assert_in_full(free::run(&client), &["`a.out` was edited"]);
    assert_eq!(ids(&client, "a.out"), [1, 2, 3]);
    Ok(())
}

#[test]
fn a_row_that_only_moves_counts_where_order_does() -> Result<()> {
    let client = lake(Some("latest"), pairs([(1, 1), (1, 2)]));
    free::run(&client)?;
    client.delete_where("a.rows", col("v").eq(lit(1)))?;
    add(&client, [(1, 1)]);
    assert_maintained(free::run(&client));
    assert_eq!(pairs_of(&client, "a.out"), [(1, 1)]);

    client.write("a.rows", pairs([(1, 1), (1, 2)]), WriteMode::Replace)?;
    assert_in_full(free::run(&client), &["`a.rows` was put in another order"]);
    assert_eq!(pairs_of(&client, "a.out"), [(1, 2)]);
    Ok(())
}

#[incremental(auto)]
#[transform_df(
    rows = Input("a.rows"),
    out = Output("a.judged", keys = ["id"], checks = [Check::range("v", ..10).warn(), Check::range("v", ..100)]),
)]
fn judged(rows: LazyFrame) -> LazyFrame {
    rows
}

#[test]
fn checks_and_keys_judge_the_whole_output() -> Result<()> {
    let client = lake(None, pairs([(1, 50)]));
    judged::run(&client)?;
    add(&client, [(2, 1)]);
    assert_mentions(&assert_maintained(judged::run(&client)).warnings.concat(), &["50"]);
    add(&client, [(3, 500)]);
    assert_fails(judged::run(&client), ErrorKind::CheckFailed, &["500"]);
    client.delete_where("a.rows", col("id").eq(lit(3)))?;
    add(&client, [(1, 2)]);
    assert_fails(judged::run(&client), ErrorKind::InvalidData, &["is repeated"]);
    client.delete_where("a.rows", col("v").eq(lit(50)))?;
    assert_eq!(assert_maintained(judged::run(&client)).warnings, [""; 0]);
    assert_eq!(pairs_of(&client, "a.judged"), [(1, 2), (2, 1)]);
    Ok(())
}

#[test]
fn a_window_that_gives_lists_rests_on_order() -> Result<()> {
    let client = lake(Some("lists"), pairs([(1, 1), (1, 2)]));
    free::run(&client)?;
    client.write("a.rows", pairs([(1, 2), (1, 1)]), WriteMode::Replace)?;
    assert_in_full(free::run(&client), &["another order"]);
    Ok(())
}

#[test]
fn a_stable_sort_keeps_its_ties_in_order() -> Result<()> {
    let client = lake(Some("stable"), pairs([(1, 1), (1, 2)]));
    free::run(&client)?;
    add(&client, [(1, 4)]);
    assert_maintained(free::run(&client));
    assert_eq!(integers(&client.read("a.out")?, "v"), [2, 4, 1]);

    client.write("a.rows", pairs([(1, 4), (1, 1), (1, 2)]), WriteMode::Replace)?;
    assert_in_full(free::run(&client), &["another order"]);
    assert_eq!(integers(&client.read("a.out")?, "v"), [4, 2, 1]);
    Ok(())
}

#[incremental(auto)]
#[transform_df(rows = Input("a.rows"), small = Output("a.small"), large = Output("a.large"))]
fn halves(rows: LazyFrame) -> halves::Outputs<LazyFrame> {
    let small = rows.clone().filter(col("v").lt(lit(5))).sort(["id"], Default::default());
    halves::Outputs { small, large: rows.filter(col("v").gt_eq(lit(5))) }
}

#[test]
fn outputs_that_were_swapped_or_put_out_of_order_are_computed_again() -> Result<()> {
    let project = Project::new();
    let client = project.client();
    add(&client, [(1, 2), (2, 1), (3, 9)]);
    halves::run(&client)?;
    for names in ["a.small a.other", "a.large a.small", "a.other a.large"] {
        project.ok(&format!("rename {names}"));
    }
    assert_in_full(halves::run(&client), &["was left by another binding"]);
    assert_eq!((ids(&client, "a.small"), ids(&client, "a.large")), (vec![1, 2], vec![3]));

    project.ok("compact a.small --sort-by v");
    assert_in_full(halves::run(&client), &["`a.small` was edited"]);
    assert_eq!(ids_in_order(&client, "a.small"), [1, 2]);
    Ok(())
}

//! `verify` as a function, and the assertions for unit tests.

use std::sync::atomic::{AtomicI64, Ordering};

use lakeform::VerifyOptions;
use lakeform::prelude::*;

use crate::support::*;

fn totals(rows: LazyFrame) -> LazyFrame {
    rows.group_by([col("user")]).agg([col("amount").sum()])
}

#[incremental]
#[transform_df(events = Input("t.events"), sums = Output("t.sums"))]
fn sum_each_batch(Added(events): Added<LazyFrame>) -> LazyFrame {
    totals(events)
}

#[incremental]
#[transform(events = Input("t.events", transaction_limit = 1), sums = Output("t.sums", mode = replace))]
fn sum_with_previous(events: IncrementalInput, sums: IncrementalOutput) -> Result<()> {
    let mut new = totals(events.added().lazy()?);
    let old = sums.previous().schema(new.collect_schema()?).lazy()?;
    sums.write_dataframe(totals(concat([old, new], UnionArgs::default())?))
}

#[incremental]
#[transform_df(events = Input("t.events", columns = ["id"]), distinct = Output("t.distinct"))]
fn unique_each_batch(Added(events): Added<LazyFrame>) -> LazyFrame {
    events.unique(None, UniqueKeepStrategy::Any)
}

#[incremental]
#[transform_df(events = Input("t.events", columns = ["id"]), distinct = Output("t.distinct", mode = upsert, keys = ["id"]))]
fn unique_by_upsert(Added(events): Added<LazyFrame>) -> LazyFrame {
    events.unique(None, UniqueKeepStrategy::Any)
}

#[incremental]
#[transform_df(events = Input("t.events"), users = Input("t.users"), joined = Output("t.joined"))]
fn join_the_new(Added(events): Added<LazyFrame>, Added(users): Added<LazyFrame>) -> LazyFrame {
    events.inner_join(users, col("user"), col("id"))
}

#[incremental]
#[transform(events = Input("t.events"), users = Input("t.users"), joined = Output("t.joined"))]
fn join_rightly(events: IncrementalInput, users: IncrementalInput, joined: IncrementalOutput) -> Result<()> {
    joined.write_dataframe(events.join_added(&users, ["user"], ["id"]))
}

#[incremental]
#[transform_df(events = Input("t.events"), users = Input("t.users"), joined = Output("t.joined"))]
fn look_up(Added(events): Added<LazyFrame>, users: LazyFrame, ctx: TransformContext) -> LazyFrame {
    events
        .inner_join(users, col("user"), col("id"))
        .with_column(lit(ctx.now().timestamp_micros()).alias("at"))
}

/// One id repeats, on neighbouring rows.
fn fed(client: Client) -> Client {
    let rows = 0..500i64;
    let events = df!(
        "id" => rows.clone().map(|row| if row == 321 { 320 } else { row }).collect::<Vec<_>>(),
        "user" => rows.clone().map(|row| row % 3).collect::<Vec<_>>(),
        "amount" => rows.map(|row| 0.1 * row as f64).collect::<Vec<_>>(),
    );
    client.write("t.events", events, WriteMode::Replace).unwrap();
    overwrite(&client, "t.users", [0, 1, 2]);
    client
}

#[test]
fn the_three_classic_mistakes_are_caught_with_any_seed() {
    let client = fed(client());
    for seed in 0..3 {
        let options = VerifyOptions::new().seed(seed);
        let phrases = [
            "`t.sums` depends on how its input arrives",
            "only in the replay",
            &format!("seed {seed}"),
            "rows 1 to",
        ];
        assert_fails(sum_each_batch::verify_with(&client, &options), ErrorKind::InvalidData, &phrases);
        let phrases = ["1 row only in the replay:", "320"];
        assert_fails(unique_each_batch::verify_with(&client, &options), ErrorKind::InvalidData, &phrases);
        let phrases = ["500 rows only in the full run, such as", "t.users"];
        assert_fails(join_the_new::verify_with(&client, &options), ErrorKind::InvalidData, &phrases);
    }
    let message = || sum_each_batch::verify(&client).unwrap_err().to_string();
    assert_eq!(message().split("The replay").nth(1), message().split("The replay").nth(1));
}

#[test]
pub fn their_corrected_forms_pass_and_the_store_is_untouched() -> Result<()> {
    let client = fed(client());
    sum_with_previous::verify(&client)?;
    unique_by_upsert::verify(&client)?;
    join_rightly::verify(&client)?;
    look_up::verify(&client)?;
    assert_fails(client.read("t.joined"), ErrorKind::NotFound, &[]);
    Ok(())
}

#[test]
fn an_output_can_be_ignored_by_its_right_name() -> Result<()> {
    let client = fed(client());
    let ignoring = |handle| sum_each_batch::verify_with(&client, &VerifyOptions::new().ignore(handle));
    assert_fails(ignoring("t.sum"), ErrorKind::InvalidArgument, &["did you mean `t.sums`?"]);
    ignoring("t.sums")
}

static WATERMARK: AtomicI64 = AtomicI64::new(-1);

/// Its memory is outside the commit, so a failed run loses rows.
#[incremental]
#[transform_df(users = Input("t.users"), copy = Output("t.copy"))]
fn remember_elsewhere(Added(users): Added<DataFrame>, ctx: TransformContext) -> Result<LazyFrame> {
    let newest = users.column("id")?.i64()?.max().unwrap_or(-1);
    let seen = if ctx.is_incremental() {
        WATERMARK.fetch_max(newest, Ordering::SeqCst)
    } else {
        WATERMARK.swap(newest, Ordering::SeqCst).min(-1)
    };
    Ok(users.lazy().filter(col("id").gt(lit(seen))))
}

#[incremental]
#[transform_df(users = Input("t.users"), copy = Output("t.copy"))]
fn expect_rows(Added(users): Added<DataFrame>) -> Result<DataFrame> {
    (users.height() > 0).then_some(users).ok_or_else(|| Error::msg("no rows"))
}

#[test]
fn failed_runs_and_empty_slices_are_part_of_the_replay() {
    let client = fed(client());
    let caught = (0..4)
        .find_map(|seed| remember_elsewhere::verify_with(&client, &VerifyOptions::new().seed(seed)).err());
    assert_mentions(&caught.unwrap().to_string(), &["only in the full run", "(made to fail)"]);
    assert_fails(
        expect_rows::verify(&client),
        ErrorKind::Other,
        &["no rows", "A full run succeeds", "nothing"],
    );
}

#[incremental]
#[transform(files = Input("t.files"), copies = Output("t.copies"), sizes = Output("t.sizes"))]
fn copy_files(files: IncrementalInput, copies: IncrementalOutput, sizes: IncrementalOutput) -> Result<()> {
    let new = files.added().filesystem();
    for file in new.glob("**")? {
        copies.filesystem().write(&file.path, new.read(&file.path)?)?;
    }
    sizes.filesystem().write("count", new.glob("**")?.len().to_string())
}

#[test]
fn file_datasets_are_replayed_by_file() -> Result<()> {
    let client = client();
    client.write_files("t.files", [("a", "1"), ("b/c", "2")], WriteMode::Replace)?;
    assert_fails(copy_files::verify(&client), ErrorKind::InvalidData, &["`t.sizes`", "files 1 to 1"]);
    copy_files::verify_with(&client, &VerifyOptions::new().ignore("t.sizes"))
}

#[test]
fn the_clock_can_be_set() -> Result<()> {
    let client = fed(client()).with_clock("2030-01-01T00:00:00Z".parse().unwrap());
    look_up::run(&client)?;
    assert_eq!(integers(&client.read("t.joined")?, "at")[0], 1_893_456_000_000_000);
    Ok(())
}

fn panic_of(assertion: fn()) -> String {
    *std::panic::catch_unwind(assertion).unwrap_err().downcast::<String>().unwrap()
}

#[test]
fn assertions_pass_over_noise_and_show_any_other_difference() {
    assert_same_rows(
        df!("a" => [0.1 + 0.2, 0.3, f64::NAN], "b" => [Some(1.0), Some(2.0), None]),
        df!("b" => [None, Some(2.0), Some(1.0)], "a" => [f64::NAN, 0.1 + 0.2, 0.3]),
    );
    let repeated =
        panic_of(|| assert_same_rows(df!("a" => ["x", "x", "null"]), df!("a" => [Some("x"), None])));
    assert_mentions(
        &repeated,
        &["2 rows only in the found frame:\na\nstr\nx\nnull", "1 row only in the expected"],
    );
    assert_mentions(&panic_of(|| assert_same_rows(df!("a" => [1.0]), df!("a" => [1.000001]))), &["1.000001"]);
    assert_mentions(
        &panic_of(|| assert_same_rows(df!("a" => [1]), df!("a" => [1i64]))),
        &["a: i32", "a: i64"],
    );
    assert_mentions(
        &panic_of(|| assert_frames_equal(with_ids([1, 2]), with_ids([2, 1]))),
        &["another order, from row 1"],
    );
}

//! One run: what it reads, what it writes, and that it commits all or nothing.

use std::sync::atomic::{AtomicUsize, Ordering};

use lakeform::prelude::*;

use crate::support::*;

#[transform_df(rows = Input("t.in"), out = Output("t.out"))]
fn copy(rows: LazyFrame) -> LazyFrame {
    rows
}

/// `id` as it is, with `watch` called on each batch as the plan runs.
fn watched(watch: impl Fn(&Column) + Send + Sync + 'static) -> Expr {
    col("id").map(
        move |batch| {
            watch(&batch);
            Ok(batch)
        },
        |_, field| Ok(field.clone()),
    )
}

#[test]
pub fn a_returned_frame_replaces_and_none_writes_nothing() -> Result<()> {
    #[transform_df(rows = Input("t.in"), out = Output("t.out"))]
    fn nothing(_rows: DataFrame) -> Option<DataFrame> {
        None
    }
    let client = client();
    for batch in [[1, 2], [3, 4]] {
        overwrite(&client, "t.in", batch);
        assert_eq!(copy::run(&client)?.rows_written(), 2);
    }
    assert!(!nothing::run(&client)?.outputs[0].changed);
    assert_eq!(ids(&client, "t.out"), [3, 4]);
    Ok(())
}

#[test]
fn outputs_may_differ_in_type() -> Result<()> {
    #[transform_df(rows = Input("t.in"), a = Output("t.a"), b = Output("t.b"), c = Output("t.c"))]
    fn mixed(rows: LazyFrame) -> Result<mixed::Outputs<LazyFrame, DataFrame, Option<LazyFrame>>> {
        Ok(mixed::Outputs { c: None, b: with_ids([9]), a: rows })
    }
    let client = client();
    append(&client, "t.in", [1]);
    mixed::run(&client)?;
    assert_eq!((ids(&client, "t.a"), ids(&client, "t.b")), (vec![1], vec![9]));
    assert_fails(client.read("t.c"), ErrorKind::NotFound, &["`t.c` has no data yet"]);
    Ok(())
}

#[test]
fn several_outputs_share_one_scan_and_are_never_collected_whole() -> Result<()> {
    const ROWS: usize = 1_000_000;
    static SEEN: AtomicUsize = AtomicUsize::new(0);
    static LARGEST: AtomicUsize = AtomicUsize::new(0);
    #[transform_df(rows = Input("t.in"), low = Output("t.low"), high = Output("t.high"))]
    fn halves(rows: LazyFrame) -> halves::Outputs<LazyFrame> {
        let rows = rows.with_column(watched(|batch| {
            SEEN.fetch_add(batch.len(), Ordering::Relaxed);
            LARGEST.fetch_max(batch.len(), Ordering::Relaxed);
        }));
        halves::Outputs {
            low: rows.clone().filter(col("id").lt(lit(10))),
            high: rows.filter(col("id").gt_eq(lit(10))),
        }
    }
    let client = client();
    append(&client, "t.in", 0..ROWS as i64);
    assert_eq!(halves::run(&client)?.rows_written(), ROWS as u64);
    assert_eq!(SEEN.load(Ordering::Relaxed), ROWS);
    assert!(LARGEST.load(Ordering::Relaxed) <= ROWS / 2, "a batch had {LARGEST:?} rows");
    Ok(())
}

#[test]
fn filters_and_selections_reach_the_scan_across_schema_versions() -> Result<()> {
    let client = client();
    client.write("t.in", df!("id" => [1i64], "wide" => ["a"], "small" => [1u32]), WriteMode::Append)?;
    client.write(
        "t.in",
        df!("id" => [2i64], "wide" => ["b"], "small" => [2u32], "new" => [0.5]),
        WriteMode::Append,
    )?;
    client.write("t.in", df!("id" => [3i64], "small" => [-3i64]), WriteMode::Append)?;
    let plan = client.view("t.in")?.lazy()?.filter(col("id").gt(lit(1))).select([col("id")]).explain(true)?;
    let scans = plan.matches("SCAN").count();
    assert!(scans > 1, "{plan}");
    assert_eq!(["SELECTION", "PROJECT 1/"].map(|pushed| plan.matches(pushed).count()), [scans; 2], "{plan}");
    Ok(())
}

#[test]
pub fn a_failure_after_some_writes_commits_none_of_them() {
    #[transform(rows = Input("t.in"), a = Output("t.a"), b = Output("t.b"))]
    fn fails(rows: TransformInput, a: TransformOutput, b: TransformOutput) -> Result<()> {
        a.write_dataframe(rows.lazy()?)?;
        b.write_dataframe(rows.lazy()?.select([col("idd")]))
    }
    #[transform(a = Output("t.a"))]
    fn panics(a: TransformOutput) {
        a.write_dataframe(with_ids([7])).unwrap();
        panic!("tripped at {}", 7);
    }
    #[transform_df(rows = Input("t.in"), a = Output("t.a"))]
    fn plan_panics(rows: LazyFrame) -> LazyFrame {
        rows.with_column(watched(|_| panic!("inside the plan")))
    }
    #[transform(a = Output("t.a"))]
    fn ignores_the_error(a: TransformOutput) {
        let _ = a.write_dataframe(with_ids([7]));
        let _ = a.write_dataframe(df!("id" => ["text"]));
    }

    let client = client();
    append(&client, "t.in", [1]);
    append(&client, "t.a", [0]);
    assert_fails(fails::run(&client), ErrorKind::Schema, &["fails` (", "transforms.rs:", "`t.b`", "idd"]);
    assert_fails(panics::run(&client), ErrorKind::Panic, &["panics", "tripped at 7"]);
    assert_fails(plan_panics::run(&client), ErrorKind::Panic, &["plan_panics", "inside the plan"]);
    assert_fails(ignores_the_error::run(&client), ErrorKind::Schema, &["`t.a`", "column `id`"]);
    assert_eq!(ids(&client, "t.a"), [0]);
    assert_fails(client.read("t.b"), ErrorKind::NotFound, &[]);
}

#[test]
pub fn a_run_replaces_once_and_its_later_writes_add() -> Result<()> {
    #[transform(out = Output("t.out"))]
    fn twice(out: TransformOutput) -> Result<()> {
        out.write_dataframe(with_ids([1]))?;
        std::thread::scope(|scope| {
            for id in 2..6 {
                let out = &out;
                scope.spawn(move || out.write_dataframe(with_ids([id])));
            }
        });
        Ok(())
    }
    let client = client();
    append(&client, "t.out", [0]);
    twice::run(&client)?;
    assert_eq!(ids(&client, "t.out"), [1, 2, 3, 4, 5]);
    Ok(())
}

#[test]
pub fn a_missing_input_suggests_the_near_one() {
    let client = client();
    append(&client, "t.inn", [1]);
    assert_fails(
        copy::run(&client),
        ErrorKind::NotFound,
        &["copy", "no dataset `t.in`", "did you mean `t.inn`?"],
    );
}

#[test]
fn an_empty_table_keeps_its_columns_and_writes_no_file() -> Result<()> {
    let project = Project::new();
    let (client, empty) = (project.client(), df!("id" => [0i64; 0], "day" => [0.5; 0])?);
    client.write("t.in", empty.clone(), WriteMode::Replace)?;
    copy::run(&client)?;
    assert_same(&client.read("t.out")?, &empty);
    assert!(project.data_files().is_empty());
    Ok(())
}

#[test]
pub fn a_plan_outlives_its_view_and_later_commits() -> Result<()> {
    let client = client();
    append(&client, "t.in", [1]);
    let plan = client.view("t.in")?.lazy()?;
    overwrite(&client, "t.in", [2]);
    assert_eq!(plan.collect()?, with_ids([1]));
    Ok(())
}

#[test]
pub fn everything_works_inside_a_tokio_runtime() -> Result<()> {
    for mut builder in
        [tokio::runtime::Builder::new_current_thread(), tokio::runtime::Builder::new_multi_thread()]
    {
        let client = client();
        builder.build()?.block_on(async {
            client.upsert("t.in", with_ids([2, 1]), ["id"]).unwrap();
            client.upsert("t.in", with_ids([2]), ["id"]).unwrap();
            copy::run(&client).unwrap();
            assert_eq!(ids(&client, "t.out"), [1, 2]);
            assert_eq!(
                client
                    .view("t.out")
                    .unwrap()
                    .order_by(["id"])
                    .chunk_size(1)
                    .iter_dataframes()
                    .flatten()
                    .count(),
                2
            );
        });
    }
    Ok(())
}

//! Random events in random batches, against DuckDB's window functions over all of them.

use std::process::Command;

use proptest::prelude::RngExt;
use proptest::test_runner::TestRng;

use super::*;

#[incremental]
#[transform_df(
    events = Input("g.events"),
    now = Output("g.now", mode = merge, keys = ["region", "id"], sequence_by = ["at", "n"], delete_when = col("gone")),
    past = Output("g.past", mode = history, keys = ["region", "id"], sequence_by = ["at", "n"], delete_when = col("gone")),
)]
fn capture(Added(events): Added<LazyFrame>) -> capture::Outputs<LazyFrame> {
    capture::Outputs { now: events.clone(), past: events }
}

/// What an event says follows from its key and its sequence, so one that comes twice is no tie.
fn batch(random: &mut TestRng, salt: u32, ids: u32) -> DataFrame {
    let rows = random.random_range(0..12);
    let mut draw = |below: u32| Vec::from_iter((0..rows).map(|_| random.random_range(0..below)));
    let drawn = df!("region" => draw(2), "id" => draw(ids), "at" => draw(6), "n" => draw(2)).unwrap();
    let mixed = ["region", "id", "at", "n"]
        .map(col)
        .into_iter()
        .fold(lit(salt).cast(DataType::Int64), |mixed, part| {
            (mixed * lit(7919) + part.cast(DataType::Int64) + lit(1)) % lit(1009)
        });
    let kind = || mixed.clone() % lit(7);
    let columns = [
        (lit("r") + col("region").cast(DataType::String)).alias("region"),
        (col("at").cast(DataType::Int64) * lit(1_000_000))
            .cast(DataType::Datetime(TimeUnit::Microseconds, None)),
        when(kind().eq(lit(0))).then(lit(NULL)).otherwise(kind().lt(lit(3))).alias("gone"),
        when(kind().eq(lit(3))).then(lit(NULL)).otherwise(mixed.clone() % lit(3)).alias("v"),
        when(kind().eq(lit(4))).then(lit(f64::NAN)).otherwise(lit(0.5)).alias("x"),
    ];
    drawn.lazy().with_columns(columns).collect().unwrap()
}

#[test]
#[ignore = "needs Python"]
fn merge_and_history_give_what_duckdb_does() {
    let (states, mut count) = (Project::new(), 0);
    for_seeds(20, |random| {
        let project = project();
        let (client, salt, ids) = (project.client(), random.random_range(0..1000), random.random_range(1..6));
        for _ in 0..random.random_range(2..14) {
            for _ in 0..random.random_range(1..3) {
                client.write("g.events", batch(random, salt, ids), WriteMode::Append).unwrap();
            }
            capture::run(&client).unwrap();
            match random.random_range(0..12) {
                0 => _ = project.ok("compact g.now g.past"),
                1 => _ = project.ok("vacuum --older-than 0s"),
                // Refused if a vacuum came before.
                2 if project.run("rollback g.events --downstream").code == Some(0) => continue,
                _ => {}
            }
            for table in ["events", "now", "past"] {
                let path = states.path(&format!("{count}-{table}.parquet"));
                let mut rows = client.read(&format!("g.{table}")).unwrap();
                ParquetWriter::new(std::fs::File::create(path).unwrap()).finish(&mut rows).unwrap();
            }
            count += 1;
        }
    });
    let mut compare = Command::new(python_tool("python"));
    compare.arg(workspace().join("tests/python/merge_and_history.py")).arg(count.to_string());
    assert_eq!(
        Finished::of(compare.current_dir(states.path(""))).succeeded().trim(),
        format!("{count} states agree")
    );
}

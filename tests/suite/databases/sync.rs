//! After any history, and any fault, a synced table equals its dataset.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use proptest::prelude::RngExt;
use proptest::test_runner::TestRng;

use super::*;

const SYNC: &str = "export app.rows app.db --table t --mode sync";

#[track_caller]
fn assert_equal(db: &Connected, story: &str) {
    assert_eq!(
        sorted_lines(&db.sql("SELECT id, v, s FROM t")),
        rows_in(db, "app.rows", "id, v, s"),
        "{story}"
    );
}

fn some_rows(random: &mut TestRng) -> DataFrame {
    let first = random.random_range(0..30_i64);
    let ids = Vec::from_iter(first..first + random.random_range(1..8));
    let mut values =
        || Vec::from_iter(ids.iter().map(|_| Some(random.random_range(0..4_i64)).filter(|value| *value > 0)));
    let texts =
        Vec::from_iter(values().iter().map(|value| value.map(|value| ["", "a", "A", "a "][value as usize])));
    df!("v" => values(), "s" => texts, "id" => ids).unwrap()
}

/// Returns whether the next sync may have to write every row.
fn change(db: &Connected, random: &mut TestRng, has_keys: bool, story: &mut String) -> bool {
    let (client, rows, choice) = (db.client(), some_rows(random), random.random_range(0..12));
    *story += &format!(" {choice}");
    match choice {
        0..5 if has_keys => _ = client.upsert("app.rows", rows, ["id"]).unwrap(),
        0..5 => _ = client.write("app.rows", rows, WriteMode::Append).unwrap(),
        5..8 => {
            _ = client
                .delete_where("app.rows", (col("id") % lit(4)).eq(lit(random.random_range(0..4))))
                .unwrap()
        }
        8 => _ = client.write("app.rows", rows, WriteMode::Replace).unwrap(),
        9 => _ = db.ok("compact app.rows"),
        10 => {
            let history = db.json("history app.rows");
            let snapshots = history["snapshots"].as_array().unwrap();
            db.project.run(&format!(
                "rollback app.rows --to {}",
                snapshots[random.random_range(0..snapshots.len())]["snapshot"]
            ));
        }
        _ => _ = db.ok("vacuum --older-than 0s"),
    }
    // Without keys, a replace or a rollback may take one of two equal rows.
    choice == 11 || (!has_keys && matches!(choice, 8 | 10))
}

#[test]
#[ignore = "needs the databases"]
fn a_table_equals_its_dataset_after_every_step_of_a_random_history() {
    for db in Connected::to_each() {
        let mut has_keys = false;
        for_seeds(2, |random| {
            has_keys = !has_keys;
            let _ = std::fs::remove_dir_all(db.path(".lakeform"));
            db.sql("DROP TABLE IF EXISTS t");
            let (first, mut story) = (some_rows(random), db.url.clone());
            _ = if has_keys {
                db.client().upsert("app.rows", first, ["id"])
            } else {
                db.client().write("app.rows", first, WriteMode::Append)
            };
            assert_eq!(db.json(SYNC)["is_incremental"], false);
            for _ in 0..12 {
                let causes = Vec::from_iter(
                    (0..random.random_range(1..4)).map(|_| change(&db, random, has_keys, &mut story)),
                );
                story += " sync";
                assert!(db.json(SYNC)["is_incremental"] == true || causes.contains(&true), "{story}");
                assert_equal(&db, &story);
            }
        });
    }
}

#[test]
#[ignore = "needs the databases"]
fn a_table_that_is_not_as_the_last_sync_left_it_is_written_whole() {
    let rows = |ids: &[i64]| df!("id" => ids, "v" => ids, "s" => vec!["x"; ids.len()]);
    for db in Connected::to_each() {
        let sync = |cause: &str, is_incremental: bool| {
            assert_eq!(db.json(SYNC)["is_incremental"], is_incremental, "{cause}");
            assert_equal(&db, cause);
        };
        put(&db, rows(&[1, 1, 2, 3]));
        sync("the first", false);
        sync("nothing", true);
        put(&db, rows(&[1, 2, 3]));
        sync("one of two copies", false);
        db.sql("DELETE FROM t WHERE id = 2");
        put(&db, rows(&[1, 4]));
        sync("a row to remove is missing", false);
        db.sql("DELETE FROM t");
        sync("it was emptied", false);
        db.sql("DROP TABLE t");
        sync("it was dropped", false);
        db.ok("export app.rows app.db --table t --mode append");
        sync("an append", false);
        put(&db, rows(&[5]));
        db.ok("vacuum --older-than 0s");
        sync("its snapshot expired", false);
        std::fs::remove_dir_all(db.path(".lakeform")).unwrap();
        (6..11).for_each(|id| put(&db, rows(&[id])));
        sync("another lake", false);
        db.client().write("app.rows", df!("id" => [11_i64], "new" => [1.5]), WriteMode::Append).unwrap();
        sync("a new column", true);
        assert_eq!(db.sql("SELECT id FROM t WHERE \"new\" = 1.5"), "11\n");
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_sync_survives_a_connection_that_is_cut_after_any_message() {
    let db = Connected::to_postgres();
    let left = Arc::new(AtomicI64::new(0));
    let counter = left.clone();
    let url = Postgres::url_at(cutting_proxy(db.postgres().port, move |_| {
        counter.fetch_sub(1, Ordering::SeqCst) == 0
    }));
    let (client, mut unknown) = (db.client(), 0);
    let row = |id: i64| df!("id" => [id], "v" => [id], "s" => ["x"]);
    put(&db, row(-1));
    db.ok(SYNC);
    for message in 0.. {
        let before = db.sql("SELECT * FROM t");
        client.write("app.rows", row(message), WriteMode::Append).unwrap();
        client.delete_where("app.rows", col("id").lt(lit(message))).unwrap();
        left.store(message, Ordering::SeqCst);
        let cut = db.project.run(&format!("export app.rows {url} --table t --mode sync"));
        assert!([before, format!("{message}|{message}|x\n")].contains(&db.sql("SELECT * FROM t")), "{cut:?}");
        assert!(matches!(cut.code, Some(0 | 1)), "{cut:?}");
        unknown += usize::from(cut.stderr.contains("outcome unknown"));
        assert_eq!(db.json(SYNC)["is_incremental"], true);
        assert_equal(&db, &cut.stderr);
        if left.load(Ordering::SeqCst) >= 0 {
            break;
        }
    }
    assert_eq!(unknown, 1);
}

#[test]
#[ignore = "needs the databases"]
fn syncs_at_the_same_time_apply_a_change_once() {
    for db in [Connected::to_postgres(), Connected::to_sqlite()] {
        for id in 0..4_i64 {
            db.client()
                .write("app.rows", df!("id" => [id], "v" => [id], "s" => ["x"]), WriteMode::Append)
                .unwrap();
            let racers = if id == 0 { 1 } else { 4 };
            std::thread::scope(|scope| (0..racers).for_each(|_| _ = scope.spawn(|| db.ok(SYNC))));
            assert_equal(&db, &db.url);
        }
    }
}

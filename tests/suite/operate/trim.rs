use lakeform::prelude::*;

use super::*;

const TRIM: &str = "vacuum --older-than 0s --trim-history 0s";

fn rows_in_catalog(project: &Project) -> i64 {
    let catalog = rusqlite::Connection::open(project.path(".lakeform/catalog.sqlite")).unwrap();
    let tables =
        ["runs", "moves", "snapshots", "checkpoints", "checkpoint_inputs", "checkpoint_outputs", "imports"];
    let count =
        |table| catalog.query_row(&format!("SELECT count(*) FROM {table}"), [], |row| row.get::<_, i64>(0));
    tables.into_iter().map(|table| count(table).unwrap()).sum()
}

#[test]
fn a_trimmed_catalog_is_no_larger_for_a_longer_past() {
    let [short, long] = [3, 12].map(|builds| {
        // Only even ids come, so `app.odd` moves its checkpoint and nothing else.
        let project = built((0..builds).map(|at| 2 * at..2 * at + 1));
        project.ok("compact app.events app.even");
        // The checkpoint holds the small files until it moves on.
        append(&project.client(), "app.events", [2 * builds]);
        project.ok("build count");
        assert_eq!(project.json("vacuum --older-than 0s --trim-history 1h")["trimmed"]["runs"], 0);
        let before = rows_in_catalog(&project);
        assert_mentions(&project.ok(&format!("{TRIM} --dry-run")), &["logged runs and", "forgotten"]);
        assert_eq!(rows_in_catalog(&project), before);
        project.ok(TRIM);
        let after = rows_in_catalog(&project);

        project.run("rollback app.even").failed(1, &["a vacuum has expired"]);
        assert_eq!(project.build("count"), "split=fresh count=fresh");
        append(&project.client(), "app.events", [101]);
        assert_eq!(project.json("build split")["runs"][0]["inputs"][0]["rows_read"], 1);
        project.ok("rollback app.events --downstream");
        assert_eq!(split_ids(&project), Vec::from_iter((0..=builds).map(|at| 2 * at)));
        project.ok("audit");
        after
    });
    assert_eq!(short, long);
}

#[test]
fn a_reader_that_is_behind_loses_no_row_and_misses_no_rewrite() {
    for is_rewritten in [false, true] {
        let project = built([0..2, 2..4]);
        if is_rewritten {
            overwrite(&project.client(), "app.events", [3]);
        }
        (4..8).for_each(|id| append(&project.client(), "app.events", [id]));
        project.ok("compact app.events");
        project.ok(TRIM);
        if is_rewritten {
            project.run("build split").failed(1, &["--full-refresh"]);
        } else {
            project.ok("build split");
            assert_eq!(split_ids(&project), range(0..8));
        }
    }
}

#[test]
fn an_import_is_remembered_for_as_long_as_its_rows_are_there() {
    let project = Project::new();
    (1..=5).for_each(|id| project.write(&format!("{id}.csv"), format!("id\n{id}\n")));
    let import = |id, mode| project.run(&format!("import p.t {id}.csv --mode {mode}"));
    for (id, mode) in [(1, "append"), (2, "replace"), (3, "append"), (4, "append")] {
        import(id, mode).succeeded();
    }
    project.ok("rollback p.t");
    import(5, "append").succeeded();
    append(&project.client(), "p.t", [6]);
    project.ok("compact p.t");
    assert_ne!(project.json(TRIM)["trimmed"]["snapshots"], 0);
    (1..=5).for_each(|id| drop(import(id, "append")));
    assert_eq!(ids(&project.client(), "p.t"), [1, 2, 3, 4, 5, 6]);
}

#[test]
fn a_rollback_still_passes_over_a_run_whose_input_was_undone() -> Result<()> {
    #[transform_df(source = Input("undone.source"), first = Output("undone.first"))]
    fn first(source: LazyFrame) -> LazyFrame {
        source.limit(1)
    }
    let project = Project::new();
    let client = project.client();
    let load = |id| {
        append(&client, "undone.source", [id]);
        first::run(&client).map(drop)
    };
    load(1)?;
    load(2)?;
    project.ok("rollback undone.source");
    project.ok("vacuum --older-than 0s");
    load(3)?;
    project.ok("vacuum --older-than 1h --trim-history 0s");
    project.ok("rollback undone.source --downstream");
    assert_eq!([ids(&client, "undone.source"), ids(&client, "undone.first")], [[1], [1]]);
    Ok(())
}

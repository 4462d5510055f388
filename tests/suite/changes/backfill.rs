//! Backfills, and outputs that are protected from starting over.

use super::*;

fn sell(project: &Project, ids: std::ops::Range<i64>) {
    let sales =
        with_ids(ids).lazy().with_columns([(col("id") % lit(3)).alias("day"), lit(10i64).alias("amount")]);
    project.client().write("shop.sales", sales, WriteMode::Append).unwrap();
}

fn taxes(project: &Project) -> Vec<i64> {
    integers(&sorted(project.client().read("shop.taxed").unwrap(), "id"), "tax")
}

#[test]
fn a_backfill_swaps_a_range_and_leaves_the_checkpoint() {
    let project = project();
    sell(&project, 0..6);
    project.ok("build log");
    sell(&project, 6..9);

    let done = run_with(&project, "build shop.taxed --param rate=2 --backfill", "day between 1 and 1");
    assert_mentions(&done.stderr, &["`shop.sales` as of the last build"]);
    done.succeeded();
    assert_eq!(taxes(&project), [10, 20, 10, 10, 20, 10]);
    assert_eq!(project.sql("SELECT sum(tax) AS tax FROM 'shop.days'"), "tax\n60\n");
    assert_eq!(project.status_of("log"), "stale: `shop.taxed` changed");

    project.ok("build log --param rate=3");
    assert_eq!(taxes(&project), [10, 20, 10, 10, 20, 10, 30, 30, 30]);
    let updates = "SELECT id, tax, _change_type AS kind FROM 'shop.log' WHERE _change_type <> 'insert' ORDER BY id, tax";
    let expected = "id,tax,kind\n1,10,update_preimage\n1,20,update_postimage\n4,10,update_preimage\n4,20,update_postimage\n";
    assert_eq!(project.sql(updates), expected);

    run_with(&project, "build tax --param rate=4 --backfill", "day = 0").succeeded();
    assert_eq!(project.sql("SELECT sum(tax) AS tax FROM 'shop.days' WHERE day = 0"), "tax\n120\n");
    project.ok("rollback shop.taxed");
    assert_eq!(taxes(&project), [10, 20, 10, 10, 20, 10, 30, 30, 30]);
    assert_eq!(project.build("tax --param rate=3"), "tax=fresh");
}

#[test]
fn a_backfill_that_cannot_be_right_is_refused() {
    let project = project();
    let backfill =
        |arguments: &str, range: &str| run_with(&project, &format!("build {arguments} --backfill"), range);
    sell(&project, 0..6);
    backfill("tax", "day = 1").failed(1, &["no checkpoint", "run `build tax` before"]);
    project.ok("build tax");
    backfill("tax --param rate=100", "day = 1").failed(1, &["range(tax"]);
    backfill("tax", "id = 1").failed(1, &["`shop.days`", "`--backfill`", "id"]);
    backfill("tax+", "day = 1").failed(2, &["one target"]);
    backfill("tax --full-refresh", "day = 1").failed(2, &["choose one"]);
    // The row would leave its range, and its old form would stay.
    backfill("shop.taxed --param rate=2", "tax = 20").failed(1, &["already has rows with these keys"]);
    project.ok("delete shop.sales --where id=1");
    backfill("tax", "day = 1")
        .failed(1, &["`shop.sales` had rows or files deleted", "run `build tax` before"]);
    assert_eq!(taxes(&project), [10; 6]);
    append(&project.client(), "crm.events", [1]);
    backfill("crm.now", "true").failed(1, &["`crm.now` remembers deletes"]);

    project.client().write("app.users", df!("id" => [1], "email" => ["a@b"]), WriteMode::Replace).unwrap();
    backfill("remember", "true").failed(1, &["`#[incremental]`"]);
}

#[test]
fn a_protected_output_starts_over_only_when_told() {
    let project = project();
    let client = project.client();
    for email in ["a@b", "c@d"] {
        client.write("app.users", df!("id" => [1], "email" => [email]), WriteMode::Replace).unwrap();
        project.ok(if email == "a@b" { "build remember --full-refresh" } else { "build remember" });
    }
    project
        .run("build remember --full-refresh")
        .failed(1, &["`app.seen` is protected", "--full-refresh --discard-history"]);
    assert_mentions(&project.ok("build remember --full-refresh --dry-run"), &["refused", "is protected"]);
    project.run("build --full-refresh --discard-history").failed(2, &["needs a target"]);
    assert_eq!(ids(&client, "app.seen"), [1, 1]);
    project.ok("build remember --full-refresh --discard-history");
    assert_eq!(ids(&client, "app.seen"), [1]);
}

#[incremental]
#[transform_df(rows = Input("p.rows"), kept = Output("p.kept", protected = true))]
fn first(Added(rows): Added<LazyFrame>) -> LazyFrame {
    rows
}

#[incremental(semantic_version = 2)]
#[transform_df(rows = Input("p.rows"), kept = Output("p.kept", protected = true))]
fn second(Added(rows): Added<LazyFrame>) -> LazyFrame {
    rows
}

#[incremental(on_rewrite = "rebuild")]
#[transform_df(rows = Input("p.rows"), kept = Output("p.kept", protected = true))]
fn rebuilding(Added(rows): Added<LazyFrame>) -> LazyFrame {
    rows
}

#[test]
fn neither_a_new_version_nor_a_rewrite_wipes_it() -> Result<()> {
    let client = Client::temporary()?;
    append(&client, "p.rows", [1, 2]);
    first::run(&client)?;
    overwrite(&client, "p.rows", [3]);
    for run in [second::run, rebuilding::run] {
        assert_fails(
            run(&client),
            ErrorKind::NeedsFullRefresh,
            &["`p.kept` is protected", "--discard-history"],
        );
    }
    assert_eq!(ids(&client, "p.kept"), [1, 2]);
    Ok(())
}

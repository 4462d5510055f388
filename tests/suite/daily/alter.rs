//! `alter`, against a map of the table's rows.

use std::collections::BTreeMap;

use super::*;

/// Readers that find the altered column by its place, as if their code had followed each change.
fn by_place(rows: LazyFrame) -> LazyFrame {
    rows.select([col("id"), nth(1).as_expr().cast(DataType::Int64).alias("v")])
}

#[incremental]
#[transform_df(rows = Input("a.rows"), copy = Output("a.appended"))]
fn appended(Added(rows): Added<LazyFrame>) -> LazyFrame {
    by_place(rows)
}

#[incremental]
#[transform(rows = Input("a.rows"), copy = Output("a.followed", keys = ["id"]))]
fn followed(rows: IncrementalInput, copy: IncrementalOutput) -> Result<()> {
    let value = nth(1).as_expr().cast(DataType::Int64).alias("v");
    copy.apply_changes(rows.changes().lazy()?.select([col("id"), value, col("_change_type")]))
}

#[incremental(auto)]
#[transform_df(rows = Input("a.rows"), copy = Output("a.maintained"))]
fn maintained(rows: LazyFrame) -> LazyFrame {
    by_place(rows)
}

fn pairs(client: &Client, dataset: &str, column: &str) -> BTreeMap<i64, i64> {
    let rows = client.read(dataset).unwrap();
    let pairs = BTreeMap::from_iter(integers(&rows, "id").into_iter().zip(integers(&rows, column)));
    assert_eq!(pairs.len(), rows.height(), "`{dataset}` has a key twice");
    pairs
}

#[test]
fn readers_keep_their_places_and_old_snapshots_their_columns() {
    const TYPES: [(&str, DataType); 3] =
        [("i32", DataType::Int32), ("i64", DataType::Int64), ("f64", DataType::Float64)];
    let mut alterations = 0;
    for_seeds(4, |random| {
        let (project, only_appends) = (Project::new(), random.random_bool(0.5));
        let (mut model, mut name, mut dtype) = (BTreeMap::new(), "v".to_owned(), 0);
        let mut past: Vec<(String, String, BTreeMap<i64, i64>)> = Vec::new();
        for step in 0..10 {
            let client = project.client();
            let first = if only_appends { step * 3 } else { random.random_range(0..6) };
            let (ids, values): (Vec<i64>, Vec<i64>) =
                (first..first + 3).map(|id| (id, step * 100 + id)).unzip();
            let rows = df!("id" => &ids, name.as_str() => &values).unwrap().lazy();
            client
                .upsert("a.rows", rows.with_column(col(&name).cast(TYPES[dtype].1.clone())), ["id"])
                .unwrap();
            model.extend(ids.into_iter().zip(values));

            let report = followed::run(&client).unwrap();
            assert!(step == 0 || (report.is_incremental && report.rows_read() <= 6), "{report:?}");
            maintained::run(&client).unwrap();
            assert_eq!(pairs(&client, "a.followed", "v"), model);
            assert_eq!(pairs(&client, "a.maintained", "v"), model);
            if only_appends {
                assert_eq!(appended::run(&client).unwrap().rows_read(), 3);
                assert_eq!(pairs(&client, "a.appended", "v"), model);
            }
            drop(client);

            let head = &project.json("history a.rows -n 1")["snapshots"][0]["snapshot"];
            past.push((format!("a.rows@{head}"), name.clone(), model.clone()));
            for turn in 0..random.random_range(0..3) {
                if random.random_bool(0.3) {
                    project.ok("compact a.rows");
                }
                if random.random_bool(0.5) {
                    let old = std::mem::replace(&mut name, format!("v{step}_{turn}"));
                    project.ok(&format!("alter a.rows {old} --rename {name}"));
                } else {
                    dtype = (dtype + random.random_range(1..3)) % 3;
                    project.ok(&format!("alter a.rows {name} --retype {}", TYPES[dtype].0));
                }
                alterations += 1;
            }
            if random.random_bool(0.25) {
                project.ok("vacuum --older-than 0s");
                past.clear();
            }
            let client = project.client();
            assert_eq!(client.read("a.rows").unwrap().dtypes()[1], TYPES[dtype].1);
            assert_eq!(pairs(&client, "a.rows", &name), model);
            past.iter().for_each(|(snapshot, name, rows)| assert_eq!(pairs(&client, snapshot, name), *rows));
        }
        project.ok("audit");
    });
    assert!(alterations > 0);
}

#[test]
fn a_value_that_would_be_lost_is_refused() {
    let project = Project::new();
    project.write("rows.csv", "id,price,code\n1,1.5,007\n2,2.0,x\n");
    project.ok("import a.rows rows.csv --keys id");
    project.run("alter a.rows code --retype i64").failed(1, &["cannot become i64", "x"]);
    project.run("alter a.rows price --retype i64").failed(1, &["--allow-loss", "1.5"]);
    project.run("alter a.rows price --rename CODE").failed(2, &["another column's"]);
    project.run("alter a.rows prize --rename cost").failed(1, &["did you mean `price`"]);
    project.run("alter a.rows price --retype money").failed(2, &["--retype"]);
    project.ok("alter a.rows price --retype i64 --allow-loss --rename cost");
    project.ok("alter a.rows id --rename key");
    assert_eq!(project.sql("SELECT * FROM 'a.rows'"), "key,cost,code\n1,1,007\n2,2,x\n");
    assert_eq!(project.json("show a.rows")["keys"], json!(["key"]));
    project.ok("rollback a.rows");
    assert_eq!(project.sql("SELECT * FROM 'a.rows'"), "id,cost,code\n1,1,007\n2,2,x\n");
}

#[test]
fn a_reader_that_is_behind_is_not_passed_over() {
    let project = project();
    project.ok("build accept");
    add_orders(&project, "4,8,1,1,d\n");
    project.run("alter d.raw remark --rename note").failed(1, &["has not read all of `d.raw`"]);
    project.ok("branch create dev");
    project.run("alter d.raw remark --rename note --branch dev").failed(1, &["has not read all of `d.raw`"]);
    project.ok("alter d.raw remark --rename note --force");
    project.run("build accept").failed(1, &["had a column renamed or retyped"]);
    project.run("export d.raw@1..6 - --changes").failed(1, &["had a column renamed or retyped"]);
    project.ok("build accept --full-refresh");
    assert_eq!(ids(&project.client(), "d.orders"), [1, 4]);
}

#[test]
fn text_becomes_what_an_import_would_make_of_it_and_back() {
    let project = Project::new();
    let texts = df!(
        "at" => [Some("2026-01-02 03:04:05"), None], "is" => ["true", "FALSE"], "day" => ["01/02/2026", "03/04/2026"],
        "gap" => ["2026-01-02", "NA"], "key" => ["2026-01-02", "2026-01-02 00:00"],
    );
    project.client().upsert("a.rows", texts, ["key"]).unwrap();
    for line in ["at --retype datetime[us]", "is --retype bool", "gap --retype date --allow-loss"] {
        project.ok(&format!("alter a.rows {line}"));
    }
    assert_eq!(
        project.sql("SELECT hour(\"at\") AS h, NOT \"is\" AS n, day(gap) AS d FROM 'a.rows'"),
        "h,n,d\n3,false,2\n,true,\n"
    );
    project.run("alter a.rows day --retype date").failed(1, &["the day or the month may come first"]);
    project.run("alter a.rows day --retype bool").failed(1, &["`01/02/2026` in `day` cannot become bool"]);
    project.run("alter a.rows key --retype date --allow-loss").failed(1, &["a key must keep its values"]);
    project.ok("alter a.rows at --retype str");
    project.ok("alter a.rows is --retype str");
}

#[test]
fn an_alteration_brings_no_rows_to_append_and_a_loss_needs_a_new_start() {
    let project = project();
    project.ok("build");
    project.ok("alter d.raw price --retype f64");
    assert_eq!(project.build("accept"), "accept=fresh");
    project.run("alter d.totals total --rename sum").failed(2, &["is maintained"]);
    project.run("alter d.raw price --retype bool --allow-loss").failed(1, &["has read the old values"]);
    project.ok("alter d.raw price --retype bool --allow-loss --force");
    project.run("build accept").failed(1, &["--full-refresh"]);

    let project = Project::new();
    append(&project.client(), "extra.source", [1, 2]);
    project.ok("build latest_batch");
    project.ok("alter extra.source id --retype i32");
    project.ok("build latest_batch");
    assert_eq!(ids(&project.client(), "extra.latest"), [1, 2]);
}

#[test]
fn no_feed_spans_a_rename_however_it_was_made() {
    let project = Project::new();
    project.write("old.csv", "id,amount\n1,5\n2,6\n");
    project.write("new.csv", "key,amount\n1,5\n");
    project.ok("import a.rows old.csv --keys id");
    project.ok("alter a.rows id --rename key");
    project.ok("rollback a.rows");
    project.run("export a.rows@2..3 - --changes").failed(1, &["lost its column `key` and gained `id`"]);
    assert_eq!(project.ok("export a.rows@1..3 - --changes"), "id,amount,_change_type\n");
    project.ok("import a.rows new.csv --mode replace --keys key");
    project.run("export a.rows@3..4 - --changes").failed(1, &["lost its column `id` and gained `key`"]);

    project.ok("alter a.rows amount --rename total");
    project.ok("rollback a.rows");
    project.write("more.csv", "key,amount\n3,7\n");
    project.ok("import a.rows more.csv --mode append");
    project.run("export a.rows@5..7 - --changes").failed(1, &["lost its column `total` and gained `amount`"]);
}

#[test]
fn no_feed_of_the_platform_spans_a_renamed_key() {
    let served = Served::new();
    served.project.write("rows.csv", "id,amount\n1,5\n2,6\n");
    served.project.ok("import t.rows rows.csv --keys id");
    served.project.ok("alter t.rows id --rename key");
    served.project.ok("delete t.rows --where amount=5");
    let changes = |range| served.project.remote(&served.url, &format!("export {range} - --changes"));
    changes("t.rows@1..3").failed(1, &["lost its column `id` and gained `key`"]);
    assert_eq!(changes("t.rows@2..3").succeeded(), "key,amount,_change_type\n1,5,delete\n");
}

#[test]
fn a_diff_names_the_column_that_it_could_not_compare() {
    let project = Project::new();
    project.write("rows.csv", "id,code\n1,007\n2,8\n");
    project.ok("import a.rows rows.csv --keys id");
    project.ok("alter a.rows code --retype i64 --allow-loss");
    assert_mentions(
        &project.ok("diff a.rows"),
        &["`code` went from str to i64, so its values are not compared"],
    );
    project.ok("alter a.rows id --retype i32");
    assert_eq!(project.json("diff a.rows")["diffs"][0]["columns"][0]["is_compared"], true);
}

#[test]
fn status_says_that_a_maintained_reader_lacks_a_renamed_column() {
    let project = project();
    project.ok("build totals");
    project.ok("alter d.orders amount --rename cents");
    let status = project.ok("status totals --only");
    assert_mentions(&status, &["no valid plan", "`check` names it"]);
    assert!(!status.contains("a transform of its own"), "{status}");
}

//! `preview`, against the build that follows it; and `explain`.

use super::*;

fn stored(project: &Project) -> (Value, Value, Vec<std::path::PathBuf>) {
    (project.json("ls"), project.json("history"), project.data_files())
}

fn in_any_order(rows: &[Value]) -> Vec<String> {
    let mut rows = Vec::from_iter(rows.iter().map(Value::to_string));
    rows.sort();
    rows
}

#[test]
fn a_preview_shows_what_the_build_then_writes_and_changes_nothing() {
    let mut appends = 0;
    for_seeds(2, |random| {
        let project = project();
        let rows_of = |dataset: &str| match project.run(&format!("show {dataset} -n 999 --json")) {
            shown if shown.code == Some(0) => list(&shown.json()["sample"]).to_vec(),
            _ => Vec::new(),
        };
        for id in 4..10 {
            let (customer, quantity) = (random.random_range(6..9), random.random_range(-1..5));
            add_orders(&project, &format!("{id},{customer},{quantity},3,r\n"));
            project.write("data/d/customers.csv", format!("id\n7\n{}\n", random.random_range(6..9)));
            let target = ["d.orders", "d.bad", "d.totals", "d.scores"][random.random_range(0..4)];
            let (before, mut expected) = (stored(&project), rows_of(target));
            let shown = &project.json(&format!("preview {target} -n 999"))["outputs"][0];
            assert_eq!(stored(&project), before);
            if shown["is_appended"] == true {
                appends += 1;
            } else {
                expected.clear();
            }
            expected.extend_from_slice(list(&shown["sample"]));
            project.ok(&format!("build {target}"));
            assert_eq!(in_any_order(&rows_of(target)), in_any_order(&expected));
        }
    });
    assert!(appends > 0);
}

#[test]
fn a_preview_creates_no_lake_and_reaches_no_sink() {
    let project = Project::running(env!("CARGO_BIN_EXE_daily"));
    project.write("data/d/customers.csv", "id\n7\n8\n");
    project.write("lakeform.toml", "[connections]\n\"out.db\" = \"sqlite://out.sqlite\"\n[sinks.\"d.mailed\"]\nto = \"out.db\"\ntable = \"mailed\"\n");
    assert_mentions(&project.ok("preview mail -n 1"), &["d.mailed: 2 rows", "Nothing was committed"]);
    assert!(!project.path(".lakeform").exists() && !project.path("out.sqlite").exists());
    project.run("preview tag:daily").failed(2, &["name one transform"]);
    project.run("preview accept").failed(1, &["d.raw"]);
    assert_mentions(&project.ok("graph"), &["out.db"]);
}

#[test]
fn explain_says_what_the_run_then_reads() {
    let project = project();
    project.ok("build");
    add_orders(&project, "4,8,1,1,d\n");
    let before = stored(&project);
    assert_mentions(
        &project.ok("explain accept"),
        &["is stale", "its new rows", "The plan of d.orders", "SCAN d.raw"],
    );
    let explained = project.json("explain accept");
    let raw = list(&explained["inputs"]).iter().find(|input| input["dataset"] == "d.raw").unwrap();
    assert_eq!(
        (&raw["rows"], &raw["rows_read"], &raw["columns_skipped"]),
        (&json!(4), &json!(1), &json!(["remark"]))
    );
    assert_eq!(list(&explained["inputs"])[0]["columns_skipped"], json!([]), "a check reads the customers");
    assert_eq!(project.json("explain totals")["after"], json!(["accept"]));
    assert_mentions(&project.ok("explain mail"), &["is fresh", "no plan to show"]);
    assert_eq!(stored(&project), before);
    assert_eq!(project.json("build accept")["runs"][0]["inputs"][0]["rows_read"], 1);
}

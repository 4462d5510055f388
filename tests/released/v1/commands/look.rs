//! The commands that read: `ls`, `show`, `sql` and `history`.

use crate::support::*;

#[test]
fn ls_and_show_describe_each_kind_of_dataset() {
    let project = Project::shop();
    project.ok("build validate fit copy_inbox");
    let listed = project.json("ls");
    let dataset = |handle| entry(&listed["datasets"], "handle", handle);
    let table = json!({ "kind": "table", "rows": 4, "files": 1, "bytes": NUMBER, "updated_at": TEXT });
    assert_has(dataset("shop.orders"), table);
    assert_has(dataset("ops.copies"), json!({ "kind": "files", "files": 2, "bytes": 7 }));
    assert_has(dataset("ml.model"), json!({ "kind": "model", "files": 1 }));
    assert!(project.ok("ls").contains("shop.orders"));

    let columns = [("id", "i64"), ("country", "str"), ("amount", "i64")]
        .map(|(name, ty)| json!({ "name": name, "type": ty }));
    let table = json!({
        "dataset": "shop.valid", "kind": "table", "rows": 3, "columns": columns, "keys": ["id"],
        "sample": [{ "id": 1, "country": "DE", "amount": 10 }],
    });
    assert_has(&project.json("show shop.valid -n 1"), table);
    let sample = json!([{ "path": "a.txt", "size": 5, "is_dir": false }]);
    let files = json!({ "dataset": "ops.copies", "kind": "files", "files": 2, "sample": sample });
    assert_has(&project.json("show ops.copies --limit 1"), files);
    let model = json!({ "kind": "model", "parameters": { "epochs": 3 }, "metrics": { "examples": 4 } });
    assert_has(&project.json("show ml.model"), model);

    project.write("script.csv", "addrep,double,id * 2");
    assert_has(&project.json("show shop.rejected --apply script.csv")["sample"], json!([{ "double": 8 }]));
}

#[test]
fn sql_reads_the_present_and_the_past() {
    let project = Project::empty();
    project.load("t.t", "id\n4711\n", "");
    let first = project.snapshot("t.t");
    project.load("t.t", "id\n2\n", "--mode append");
    let second = project.snapshot("t.t");
    assert_eq!(project.rows(&format!("SELECT id FROM 't.t@{first}'")), "4711");
    assert_eq!(project.rows(&format!("SELECT id FROM 't.t:main@{first}..{second}'")), "2");

    let (sql, rows) = ("sql \"SELECT id FROM 't.t' ORDER BY id\"", json!([{ "id": 2 }, { "id": 4711 }]));
    assert_eq!(project.json(sql), rows);
    assert_eq!(serde_json::from_str::<Value>(&project.ok(&format!("{sql} --format json"))).unwrap(), rows);
    assert_eq!(project.ok(&format!("{sql} --format csv")), "id\n2\n4711\n");
    assert!(project.ok(&format!("{sql} --format table")).contains("4711"));
}

#[test]
fn history_has_snapshots_and_runs() {
    let project = Project::shop();
    project.ok("build fit");
    project.ok("build validate");
    let run = json!({
        "build": TEXT, "transform": "released_pipeline::shop::validate", "status": "built", "reason": TEXT,
        "started_at": TEXT, "milliseconds": NUMBER, "warnings": [TEXT], "error": null,
        "rows_read": { "shop.orders": 4 }, "rows_written": { "shop.valid": 3, "shop.rejected": 1 },
        "checks": [{ "dataset": "shop.valid", "check": "small", "outcome": "warned", "failing_rows": 1 }],
    });
    assert_has(&project.json("history -n 1"), json!({ "runs": [run] }));
    project.exits(1, "build gate --param gate=fail");
    project.ok("build gate --param gate=abort");
    let latest = json!([{ "status": "aborted" }, { "status": "failed", "error": TEXT }]);
    assert_has(&project.json("history --limit 2")["runs"], latest);

    project.ok("import shop.orders more.csv --mode append");
    let appended = json!({
        "snapshot": NUMBER, "created_at": TEXT, "operation": "append", "rows_written": 1, "rows": 5, "files": 2,
        "bytes": NUMBER, "author": TEXT, "model": null, "restores": null, "is_expired": false,
    });
    assert_has(&project.json("history shop.orders -n 1"), json!({ "snapshots": [appended] }));
    let card = json!({ "parameters": { "epochs": 3 }, "metrics": { "examples": 4 } });
    assert_has(&project.json("history ml.model")["snapshots"][0]["model"], card);
}

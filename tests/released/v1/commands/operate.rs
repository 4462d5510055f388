//! `rollback`, `diff`, `branch`, `rename` and `drop`.

use crate::support::*;

#[test]
fn rollback_undoes_a_load_and_what_was_built_from_it() {
    let project = Project::shop();
    project.ok("build batches");
    let before = project.snapshot("shop.orders");
    project.ok("import shop.orders more.csv --mode append");
    project.ok("build batches");
    let after = project.snapshot("shop.orders");

    let restored = json!({
        "dataset": "shop.orders", "from": after, "to": before, "rows_before": 5, "rows": 4, "files_before": 2,
        "files": 1,
    });
    let planned = json!({ "restored": [restored], "affected": ["shop.batches"], "dry_run": true });
    assert_has(&project.json("rollback shop.orders --dry-run"), planned);
    assert_eq!(project.snapshot("shop.orders"), after);

    assert_has(
        &project.json("rollback shop.orders --downstream"),
        json!({ "affected": [], "dry_run": false }),
    );
    assert_eq!(project.rows("SELECT orders FROM 'shop.batches'"), "4");
    let latest = json!([{ "operation": "rollback", "restores": before, "rows": 4 }]);
    assert_has(&project.json("history shop.orders -n 1")["snapshots"], latest);
    project.ok(&format!("rollback shop.orders --to {after}"));
    assert_eq!(project.rows("SELECT count(*) FROM 'shop.orders'"), "5");
}

#[test]
fn diff_compares_snapshots() {
    let project = Project::empty();
    project.load("t.t", "id,v\n1,a\n2,b\n", "");
    let before = project.snapshot("t.t");
    project.load("t.t", "id,v,note\n2,c,x\n3,d,y\n4,e,z\n", "--mode replace");
    let after = project.snapshot("t.t");

    let side = |snapshot, rows| {
        json!({
            "dataset": TEXT, "snapshot": snapshot, "rows": rows, "files": 1, "is_table": true,
        })
    };
    let diff = json!({
        "before": side(before, 2), "after": side(after, 3), "keys": ["id"], "changed_columns": { "v": 1 },
        "columns": [{ "name": "note", "before": null, "after": "str" }],
        "added": { "count": 2, "sample": [{ "id": NUMBER }] },
        "removed": { "count": 1, "sample": [{ "id": 1, "v": "a" }] },
        "changed": { "count": 1, "sample": [{ "id": 2, "v (before)": "b", "v": "c" }] },
    });
    for operands in
        ["t.t -n 1".to_owned(), format!("t.t@{before} -n 1"), format!("t.t@{before} t.t@{after} --limit 1")]
    {
        assert_has(&project.json(&format!("diff {operands} --keys id")), json!({ "diffs": [diff] }));
    }
    assert_has(&project.json("diff t.t --keys id,v")["diffs"][0]["added"], json!({ "count": 3 }));
}

#[test]
fn a_branch_is_created_compared_promoted_or_deleted() {
    let project = Project::empty();
    project.load("t.t", "id\n1\n", "");
    assert_has(&project.json("branch create dev"), json!({ "created": "dev" }));
    project.load("t.t", "id\n2\n", "--mode append --branch dev");
    let listed =
        json!({ "branches": [{ "name": "dev", "created_at": TEXT, "datasets": ["t.t"], "conflicts": [] }] });
    assert_has(&project.json("branch"), listed.clone());
    assert_has(&project.json("branch list"), listed);

    project.load("t.t", "id\n3\n", "--mode append --branch test");
    for operands in ["dev", "t.t:dev", "test dev"] {
        let added = json!([{ "added": { "count": 1, "sample": [{ "id": 2 }] } }]);
        assert_has(&project.json(&format!("diff {operands}"))["diffs"], added);
    }
    for (flag, dry_run, rows) in [("--dry-run", true, "1"), ("", false, "1 2")] {
        let promoted = json!({ "promoted": "dev", "datasets": ["t.t"], "dry_run": dry_run });
        assert_has(&project.json(&format!("branch promote dev {flag}")), promoted);
        let deleted = json!({ "deleted": "test", "datasets": ["t.t"], "dry_run": dry_run });
        assert_has(&project.json(&format!("branch delete test {flag}")), deleted);
        assert_eq!(project.rows("SELECT id FROM 't.t'"), rows);
    }
    assert_has(&project.json("branch"), json!({ "branches": [] }));
}

#[test]
fn a_dataset_is_renamed_dropped_and_brought_back() {
    let project = Project::empty();
    project.load("t.old", "id\n1\n", "");
    let steps = [
        ("rename t.old t.new", json!({ "renamed": "t.old", "to": "t.new" }), json!([{ "handle": "t.new" }])),
        ("drop t.new", json!({ "dropped": "t.new", "branches": [] }), json!([])),
        ("drop t.new --undo", json!({ "recovered": "t.new" }), json!([{ "handle": "t.new" }])),
    ];
    for (line, report, datasets) in steps {
        assert_eq!(project.json(&format!("{line} --dry-run"))["dry_run"], true);
        assert_has(&project.json(line), report);
        assert_has(&project.json("ls")["datasets"], datasets);
    }
}

//! `compact`, `vacuum`, `audit` and `publish`.

use crate::support::*;

#[test]
fn compact_merges_files_and_vacuum_removes_the_old_ones() {
    let project = Project::empty();
    project.load("t.gone", "id\n9\n", "");
    project.ok("drop t.gone");
    for id in 1..=3 {
        project.load("t.t", &format!("id\n{id}\n"), "--mode append");
    }
    assert_has(&project.json("compact"), json!({ "compactions": [] }));
    let merged = json!({
        "dataset": "t.t", "files_before": 3, "files": 1, "rewritten_files": 3, "rewritten_bytes": NUMBER,
    });
    assert_has(&project.json("compact t.t --dry-run"), json!({ "compactions": [merged], "dry_run": true }));
    assert_has(&project.json("compact t.t"), json!({ "compactions": [merged], "dry_run": false }));
    assert_eq!(project.json("history t.t")["snapshots"][0]["operation"], "compact");

    for flag in ["", "--older-than 30m", "--older-than 12h", "--older-than 7d", "--older-than 4w"] {
        assert_has(&project.json(&format!("vacuum {flag}")), json!({ "files": 0, "purged": [] }));
    }
    for (flags, dry_run) in [("0 --dry-run", true), ("0s", false)] {
        let removed = json!({
            "expired_snapshots": NUMBER, "purged": ["t.gone"], "files": 4, "orphans": 0, "bytes": NUMBER,
            "held": [], "dry_run": dry_run,
        });
        assert_has(&project.json(&format!("vacuum --older-than {flags}")), removed);
    }
    assert_eq!(project.rows("SELECT id FROM 't.t'"), "1 2 3");
}

#[test]
fn vacuum_names_what_it_keeps() {
    let project = Project::shop();
    project.ok("build batches");
    project.load("t.t", "id\n1\n", "");
    project.ok("publish t.t");
    project.load("t.t", "id\n2\n", "--mode replace");
    project.ok("import shop.orders more.csv --mode replace");
    let vacuumed = project.json("vacuum --older-than 0s");
    let held = |by| entry(&vacuumed["held"], "by", by);
    let behind =
        json!({ "dataset": "shop.orders", "output": "shop.batches", "branch": "main", "bytes": NUMBER });
    assert_has(held("checkpoint"), behind);
    assert_has(held("publication"), json!({ "dataset": "t.t", "name": "t.t", "bytes": NUMBER }));
}

#[test]
fn audit_finds_a_missing_file() {
    let project = Project::empty();
    project.load("t.t", "id\n1\n", "");
    assert_has(&project.json("audit"), json!({ "files": 1, "bytes": NUMBER, "damaged": [], "catalog": [] }));

    let stored = walkdir::WalkDir::new(project.path(".lakeform/datasets")).into_iter().flatten();
    for file in stored.filter(|file| file.file_type().is_file()) {
        std::fs::remove_file(file.path()).unwrap();
    }
    let damaged = json!([{ "dataset": "t.t", "path": TEXT, "problem": TEXT, "is_current": true }]);
    assert_has(&project.json_exiting(1, "audit --quick")["damaged"], damaged);
    assert_eq!(project.json_exiting(1, "show t.t")["error"]["kind"], "Damaged");
}

#[test]
fn publish_writes_iceberg_metadata() {
    let project = Project::shop();
    project.ok("build batches");
    let published = project.json("publish shop.batches");
    let expected = json!({ "published": [{ "dataset": "shop.batches", "metadata": TEXT }] });
    assert_has(&published, expected.clone());
    let metadata = project.read(published["published"][0]["metadata"].as_str().unwrap());
    assert_eq!(serde_json::from_str::<Value>(&metadata).unwrap()["format-version"], 2);

    let version = || project.read(".lakeform/published/shop.batches/metadata/version-hint.text");
    let first = version();
    project.ok("import shop.orders more.csv --mode append");
    project.ok("build batches --publish");
    assert_ne!(version(), first);

    let withdrawn = |dry_run| json!({ "withdrawn": ["shop.batches"], "dry_run": dry_run });
    assert_has(&project.json("publish shop.batches --withdraw --dry-run"), withdrawn(true));
    assert_has(&project.json("publish"), expected);
    assert_has(&project.json("publish shop.batches --withdraw"), withdrawn(false));
    project.exits(2, "publish");
}

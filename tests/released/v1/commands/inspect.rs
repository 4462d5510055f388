//! The commands about the program: `graph`, `check`, `verify`, `schema` and `launcher`.

use crate::support::*;

#[test]
fn graph_has_the_lineage() {
    let project = Project::empty();
    let graph = project.json("graph");
    let validate = json!({
        "transform": "released_pipeline::shop::validate", "file": TEXT, "line": NUMBER, "semantic_version": 2,
        "inputs": ["shop.orders"], "models": [], "connections": [], "outputs": ["shop.valid", "shop.rejected"],
    });
    let transform = |name| entry(&graph["transforms"], "transform", name);
    assert_has(transform("validate"), validate.clone());
    assert_has(transform("predict"), json!({ "semantic_version": null, "models": ["ml.model"] }));
    assert_has(transform("copy_inbox"), json!({ "semantic_version": 1, "connections": ["ops.inbox"] }));

    let narrowed: Value = serde_json::from_str(&project.ok("graph validate --format json")).unwrap();
    assert_has(&narrowed, json!({ "transforms": [validate] }));
    assert!(project.ok("graph validate+ --format text").contains("shop.totals"));
    assert!(project.ok("graph --format mermaid").starts_with("flowchart"));
}

#[test]
fn check_finds_a_misspelt_column() {
    let project = Project::shop();
    let checked = project.json("check");
    let transform = |name| entry(&checked["transforms"], "transform", name);
    assert_has(transform("totals"), json!({ "file": TEXT, "line": NUMBER, "outcome": "sound" }));
    assert_has(transform("copy_inbox"), json!({ "outcome": "unchecked", "reason": TEXT }));

    let misspelt = "check totals --param column=amuont";
    let failed = json!({ "outcome": "failed", "error": { "kind": "Schema", "message": TEXT } });
    assert_has(&project.json_exiting(1, misspelt)["transforms"], json!([{ "outcome": "sound" }, failed]));
    project.ok(&format!("{misspelt} --skip totals"));
    assert_has(&project.json("check totals --only")["transforms"], json!([{}]));
}

#[test]
fn verify_finds_what_depends_on_batching() {
    let project = Project::shop();
    let equal = json!({ "transform": "released_pipeline::shop::totals", "outcome": "equal", "note": TEXT });
    let verified = project.json("verify totals --only --seed 7 --param factor=2");
    assert_has(&verified, json!({ "seed": 7, "transforms": [equal] }));

    let failed = json!({ "outcome": "failed", "error": { "kind": "InvalidData", "message": TEXT } });
    assert_has(&project.json_exiting(1, "verify batches --seed 7")["transforms"], json!([failed]));
    let ignored = project.json("verify batches --ignore shop.batches");
    assert_has(&ignored, json!({ "seed": NUMBER, "transforms": [{ "outcome": "skipped" }] }));
}

#[test]
fn schema_writes_and_checks_its_file() {
    let project = Project::shop().running(OWN_MAIN);
    project.exits(1, "schema --check");
    let written = json!({ "path": TEXT, "datasets": 2, "changed": ["shop.orders", "shop.scaled"] });
    assert_has(&project.json("schema"), written);
    let file = "shop.orders\n  id: i64\n  country: str\n  amount: i64\n\nshop.scaled\n  amount: i64\n";
    assert!(project.read("lakeform.schema").ends_with(file));
    assert_has(&project.json("schema --check"), json!({ "changed": [] }));

    // With no data, `check` has only this release's file to go by.
    let bare = Project::empty().running(OWN_MAIN).with("LAKEFORM_SCHEMA", "other.schema");
    bare.write("other.schema", file);
    assert_has(&bare.json("check")["transforms"], json!([{ "outcome": "sound" }]));
    bare.write("other.schema", file.replace("amount", "price"));
    bare.exits(1, "check");
}

#[test]
fn launcher_writes_and_checks_its_files() {
    let project = Project::empty();
    project.write("app/Cargo.toml", "");
    assert_eq!(project.json_exiting(1, "launcher --dir app --check")["error"]["kind"], "Conflict");
    let written = json!({ "written": ["lakeform_launcher.py", "pyproject.toml"] });
    assert_has(&project.json("launcher --dir app"), written);
    assert!(project.read("app/lakeform_launcher.py").contains("def validate("));
    let in_crate = project.with("CARGO_MANIFEST_DIR", project.path("app").display());
    assert_has(&in_crate.json("launcher --check"), json!({ "written": [] }));
}

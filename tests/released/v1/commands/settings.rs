//! `lakeform.toml` and the environment, and which of them wins.

use crate::support::*;

#[test]
fn the_lake_is_named_by_a_flag_a_variable_or_the_file() {
    let project = Project::empty();
    let loads_into = |project: &Project, flags, lake| {
        project.load("t.t", "id\n1\n", flags);
        assert!(project.path(lake).join("catalog.sqlite").exists(), "{lake}");
    };
    loads_into(&project, "", ".lakeform");
    project.write("lakeform.toml", "lake = 'by-file'");
    loads_into(&project, "", "by-file");
    let project = project.with("LAKEFORM_LAKE", "by-variable");
    loads_into(&project, "", "by-variable");
    loads_into(&project, "--lake by-flag", "by-flag");
    assert_has(&project.json("--lake by-file ls")["datasets"], json!([{ "handle": "t.t" }]));
}

#[test]
fn parameters_come_from_the_file_a_variable_or_a_flag() {
    let project = Project::shop().running(OWN_MAIN);
    project.write("lakeform.toml", "[parameters]\nfactor = 2");
    let varied = project.with("TRANSFORM_PARAMETERS", r#"{"factor": 4}"#);
    for (project, flags, amount) in
        [(&project, "", "350"), (&varied, "", "700"), (&varied, "--param factor=0", "0")]
    {
        project.ok(&format!("build {flags}"));
        assert_eq!(project.rows("SELECT amount FROM 'shop.scaled'"), amount);
    }
    assert_eq!([project.ok("with-local .lakeform"), varied.ok("with-local .lakeform")], ["350", "700"]);
    assert_eq!(project.ok("with-local new-lake"), "NotFound");
    assert!(project.path("new-lake").is_dir());
}

#[test]
fn cargo_run_finds_the_crate_s_files() {
    let (shop, elsewhere) = (Project::shop(), Project::empty());
    elsewhere.with("CARGO_MANIFEST_DIR", shop.path("").display()).ok("build predict copy_inbox");
    assert_eq!(elsewhere.rows("SELECT weight FROM 'ml.forecast'"), "12");
}

/// With no lake and no data, `status` reads the settings and contacts nothing.
#[test]
fn storage_on_s3_is_accepted() {
    let project = Project::empty();
    project.with("LAKEFORM_STORAGE", "s3://bucket/prefix").ok("status totals");
    project.with("LAKEFORM_STORAGE", "no-bucket").exits(2, "status totals");
    project.write(
        "lakeform.toml",
        "storage = 's3://bucket/prefix'\n[connections]\n'ops.inbox' = 's3://bucket/in'",
    );
    project.ok("status totals");
}

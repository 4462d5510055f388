//! `import` and `export`.

use std::fs::File;

use crate::support::*;

#[test]
fn import_has_modes_and_keys() {
    let project = Project::empty();
    let report = json!({
        "dataset": "t.t", "rows_written": 2, "files_written": 0, "changed": true, "appended": false,
    });
    assert_has(&project.load("t.t", "a,b,v\n1,1,x\n1,2,y\n", "--keys a,b"), report);
    project.exits(2, "import t.t load.csv");
    project.load("t.t", "a,b,v\n1,2,z\n", "--mode upsert");
    assert_eq!(project.rows("SELECT v FROM 't.t' ORDER BY b"), "x z");
    project.load("t.t", "a,b,v\n5,5,w\n", "--mode replace");
    let operations = ["replace", "upsert", "create"].map(|operation| json!({ "operation": operation }));
    assert_has(&project.json("history t.t")["snapshots"], json!(operations));

    project.load("t.log", "id\n1\n", "");
    assert_eq!(project.json("import t.log load.csv --mode append")["changed"], false);
    assert_eq!(project.json("import t.log load.csv --mode append --again")["appended"], true);
    assert_eq!(project.rows("SELECT id FROM 't.log'"), "1 1");
}

#[test]
fn import_takes_files_folders_globs_and_standard_input() {
    let project = Project::empty();
    project.write("in/a.csv", "id\n1\n");
    project.write("in/b.csv", "id\n2\n");
    for (slug, paths) in [("files", "in/a.csv in/b.csv"), ("folder", "in"), ("glob", "in/*.csv")] {
        project.ok(&format!("import t.{slug} {paths}"));
        assert_eq!(project.rows(&format!("SELECT id FROM 't.{slug}'")), "1 2");
    }
    let input = File::open(project.path("in/b.csv")).unwrap();
    assert!(project.command("import t.piped -").stdin(input).output().unwrap().status.success());
    assert_eq!(project.rows("SELECT id FROM 't.piped'"), "2");

    assert_eq!(project.json("import t.kept in --files")["files_written"], 2);
    assert_has(&project.json("export t.kept out"), json!({ "dataset": "t.kept", "path": "out", "files": 2 }));
    assert_eq!(project.read("out/b.csv"), "id\n2\n");
}

#[test]
fn reading_options_are_flags_or_settings() {
    let project = Project::empty();
    let shared = "separator = '~'\nencoding = 'windows-1251'\ndecimal = ','\nnull = ['?', '!']";
    let settings = format!(
        "[import.'t.settings']\n{shared}\ntype = {{ column_2 = 'str' }}\n\
         date_format = '%d/%m/%Y'\nskip_rows = 1\nskip_footer = 1\nno_header = true\n\
         [import.'t.aliases']\n{shared}\ntypes = {{ column_2 = 'str' }}\n\
         date-format = '%d/%m/%Y'\nskip-rows = 1\nskip-footer = 1\nno-header = true\n\
         [import.'t.book']\nsheet = 'Second'\nnull = '?'\n"
    );
    project.write("lakeform.toml", settings);
    project.write("odd.csv", b"skipped\n\xe4~7~1,234~01/02/2024~?~!\nfooter\n");
    let flags = "--separator ~ --encoding windows-1251 --decimal , --null ? --null ! --type column_2=str \
                 --date-format %d/%m/%Y --skip-rows 1 --skip-footer 1 --no-header";
    let row = json!({
        "column_1": "д", "column_2": "7", "column_3": 1.234, "column_4": "2024-02-01", "column_5": null,
        "column_6": null,
    });
    for (dataset, flags) in [("t.flags", flags), ("t.settings", ""), ("t.aliases", "")] {
        project.ok(&format!("import {dataset} odd.csv {flags}"));
        assert_eq!(project.json(&format!("show {dataset}"))["sample"], json!([row]));
    }

    project.write("book.xlsx", WORKBOOK);
    project.ok("import t.book book.xlsx");
    project.ok("import t.book book.xlsx --mode append --sheet First --again");
    assert_eq!(project.rows("SELECT id FROM 't.book'"), "2 1");
}

#[test]
fn each_format_is_written_and_read_back() {
    let project = Project::empty();
    project.load("t.t", "id,text\n1,=a\n", "");
    let extensions = ["parquet", "arrow", "csv", "tsv", "json", "jsonl", "csv.gz", "jsonl.zst"];
    for extension in extensions {
        let path = format!("out.{extension}");
        let exported = project.json(&format!("export t.t {path}"));
        assert_has(&exported, json!({ "dataset": "t.t", "path": path, "rows": 1 }));
        project.ok(&format!("import t.back {path} --mode append --again"));
    }
    assert_eq!(project.rows("SELECT * FROM 't.back'"), extensions.map(|_| "1,=a").join(" "));

    project.write("script.csv", "drop,id");
    project.ok("export t.t safe.csv --apply script.csv --escape-formulas");
    assert_eq!(project.read("safe.csv"), "text\n'=a\n");
}

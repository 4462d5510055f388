//! The policy for schema changes, and the warnings of loads.

use super::*;

#[test]
fn each_policy_takes_or_refuses_each_change() {
    let changes = [
        ("name,id\nb,2\n", "", [true, true]),
        ("id,name\n2,\n", "", [true, true]),
        ("id,name,age\n2,b,3\n", "+ age: i64", [false, true]),
        ("id\n2\n", "- name: str", [false, false]),
        ("id,title\n2,b\n", "- name: str\n  + title: str\nIf a column was renamed", [false, false]),
    ];
    let project = Project::new();
    project.write("old.csv", "id,name\n1,a\n");
    for (rows, difference, taken) in changes {
        project.write("new.csv", rows);
        for (policy, is_taken) in ["fail", "add_columns"].into_iter().zip(taken) {
            project.write("lakeform.toml", format!("[schema_changes]\ndefault = \"{policy}\"\n"));
            project.ok("import t.rows old.csv --mode replace");
            let append = project.run("import t.rows new.csv --mode append --again");
            if is_taken {
                append.succeeded();
            } else {
                append.failed(1, &[difference, policy]);
                assert_eq!(project.sql("SELECT * FROM 't.rows'"), "id,name\n1,a\n");
            }
        }
    }
}

#[test]
fn a_flag_wins_over_a_dataset_which_wins_over_the_default() {
    let project = Project::new();
    project.write("lakeform.toml", "[schema_changes]\ndefault = \"allow\"\n\"app.users\" = \"fail\"\n");
    project.write("data/app/users.csv", "id,name\n1,a\n");
    project.ok("build active");
    project.write("data/app/users.csv", "id,title\n1,a\n");
    project.run("build active").failed(1, &["- name: str"]);
    let logged = &project.json("history")["runs"];
    let load = list(logged).iter().find(|run| run["transform"] == "load app.users").unwrap();
    assert_mentions(load["error"].as_str().unwrap(), &["- name: str"]);
    project.ok("import app.users data/app/users.csv --mode replace --on-schema-change allow");
    project.ok("build active");
}

#[incremental]
#[transform_df(rows = Input("t.rows"), copy = Output("t.copy", on_schema_change = fail))]
fn strict(Added(rows): Added<LazyFrame>) -> LazyFrame {
    rows
}

#[test]
fn an_output_has_its_own_policy() -> Result<()> {
    let client = client();
    append(&client, "t.rows", [1]);
    strict::run(&client)?;
    client.write("t.rows", df!("id" => [2_i64], "name" => ["b"]), WriteMode::Append)?;
    assert_fails(strict::run(&client), ErrorKind::Schema, &["`t.copy`", "+ name: str"]);
    let client = crate::support::client();
    client.write("t.rows", df!("id" => [1_i32]), WriteMode::Append)?;
    strict::run(&client)?;
    append(&client, "t.rows", [2]);
    assert_fails(strict::run(&client), ErrorKind::Schema, &["~ id: i32 -> i64"]);
    Ok(())
}

#[test]
fn the_warning_of_a_renamed_column_is_in_the_json_and_the_history() {
    let project = Project::new();
    project.write("old.csv", "id,name\n1,a\n");
    project.write("new.csv", "id,title\n2,b\n");
    project.ok("import app.users old.csv");
    let warnings = project.json("import app.users new.csv --mode append")["warnings"].clone();
    assert_mentions(&warnings.to_string(), &["`name`"]);
    let logged = &project.json("history")["runs"][0];
    assert_eq!((&logged["transform"], &logged["warnings"]), (&json!("import app.users"), &warnings));
    assert_mentions(&project.ok("history"), &[warnings[0].as_str().unwrap()]);
}

#[test]
fn a_warning_about_the_dataset_s_name_is_in_both_too() {
    let project = project();
    for (dataset, phrase) in [("d.raws", "no transform reads"), ("d.scores", "is the output of")] {
        let warnings = project.json(&format!("import {dataset} orders.csv"))["warnings"].clone();
        assert_mentions(&warnings.to_string(), &[phrase]);
        assert_eq!(project.json("history")["runs"][0]["warnings"], warnings);
    }
}

#[test]
fn what_a_step_warned_of_before_it_failed_is_in_both_too() {
    let project = Project::running(env!("CARGO_BIN_EXE_changes"));
    let assert_logged = |warnings: &Value, phrase| {
        assert_mentions(&warnings.to_string(), &[phrase]);
        assert_eq!(project.json("history")["runs"][0]["warnings"], *warnings);
    };
    project.write("users.csv", "id,email\n1,a@b\n1,none\n");
    project.write("bad.csv", "id,email\nx,c@d\n");
    project.ok("import app.users users.csv");
    let import = project.run("import app.users users.csv bad.csv --mode append --json");
    assert_logged(&import.failed(1, &["is skipped"]).json()["warnings"], "is skipped");

    let build = project.run("build remember --json");
    assert_logged(&build.failed(1, &["warning: "]).json()["runs"][0]["warnings"], "`app.users`: the check");
}

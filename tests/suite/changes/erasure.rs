//! From a request to the last byte.

use std::path::PathBuf;

use super::*;

const PERSON: &str = "zelda-secret";

/// The lake's files that have the text: as it is, or in a Parquet column.
fn traces(project: &Project) -> Vec<PathBuf> {
    let has_it = |path: &PathBuf| {
        let bytes = std::fs::read(path).unwrap();
        let decoded = bytes
            .starts_with(b"PAR1")
            .then(|| ParquetReader::new(std::io::Cursor::new(&bytes)).finish().unwrap());
        bytes.windows(PERSON.len()).any(|window| window == PERSON.as_bytes())
            || decoded.is_some_and(|rows| lines(&rows).iter().any(|line| line.contains(PERSON)))
    };
    files_under(&project.path(".lakeform")).into_iter().filter(has_it).collect()
}

fn delete(project: &Project, table: &str) -> Finished {
    run_with(project, &format!("delete {table} --where"), &format!("email = '{PERSON}'"))
}

fn users(project: &Project) {
    project.write("users.csv", format!("id,email\n1,ann@example.com\n2,{PERSON}\n3,bob@example.com\n"));
    project.ok("import app.users users.csv --keys id");
}

#[test]
fn nothing_is_left_in_files_bounds_samples_errors_or_free_pages() {
    let project = project();
    users(&project);
    assert_mentions(&project.run("build remember").stderr, &[PERSON]);
    assert_mentions(&project.run("build misread").stderr, &[PERSON]);
    // An open connection keeps SQLite from removing its log.
    let _server = Running::start(&mut project.command(&["serve", "--port", "0", "--json"]));
    assert_mentions(&delete(&project, "app.users").stderr, &["`app.seen`"]);
    assert_mentions(
        &project.ok("vacuum"),
        &["`app.users` may remain in its earlier snapshots", "`app.seen`, which was built"],
    );
    delete(&project, "app.seen").succeeded();
    assert_eq!(project.build("remember"), "remember=built");

    assert_mentions(&project.ok("vacuum --older-than 0s --no-erase"), &["which `--no-erase` left"]);
    let before = traces(&project);
    assert_mentions(
        &project.ok("vacuum --older-than 0s --dry-run"),
        &["2 deleted rows erased", "of 2 logged runs"],
    );
    assert_eq!(traces(&project), before);
    assert!(before.len() > 2);

    let done = project.json("vacuum --older-than 0s");
    assert_eq!((&done["erased_rows"], done["lingering"].as_array().unwrap().len()), (&2.into(), 0), "{done}");
    assert_eq!(traces(&project), [] as [PathBuf; 0]);
    assert_eq!(ids_in_order(&project.client(), "app.users"), [1, 3]);
    assert_eq!(project.build("remember"), "remember=fresh");
    assert_eq!(project.json("audit")["files"], project.data_files().len());
    let stored: u64 = project.data_files().iter().map(|file| file.metadata().unwrap().len()).sum();
    let listed: u64 = project.json("ls")["datasets"]
        .as_array()
        .unwrap()
        .iter()
        .map(|table| table["bytes"].as_u64().unwrap())
        .sum();
    assert_eq!(stored, listed);
}

#[test]
fn a_recent_message_goes_only_with_rows_that_its_run_could_read() {
    let project = project();
    users(&project);
    project.run("build misread").failed(1, &[PERSON]);
    let age = |dataset: &str| {
        let sql = "UPDATE snapshots SET retired_at = 0 WHERE retired_at NOTNULL AND dataset = (SELECT id FROM datasets WHERE handle = ?)";
        rusqlite::Connection::open(project.path(".lakeform/catalog.sqlite"))
            .unwrap()
            .execute(sql, [dataset])
            .unwrap();
    };
    [1, 2].into_iter().for_each(|id| overwrite(&project.client(), "other.table", [id]));
    age("other.table");
    assert_eq!(project.json("vacuum")["erased_messages"], 0);
    delete(&project, "app.users").succeeded();
    age("app.users");
    assert_eq!(project.json("vacuum")["erased_messages"], 1);
    assert_eq!(traces(&project), [] as [PathBuf; 0]);
}

#[test]
fn a_vacuum_names_each_thing_that_still_holds_the_rows() -> Result<()> {
    let project = project();
    users(&project);
    append(&project.client().on_branch("dev")?, "app.users", [9]);
    delete(&project, "app.users").succeeded();
    project.ok("publish app.users");
    let vacuum = || project.ok("vacuum --older-than 0s");
    assert_mentions(&vacuum(), &["`app.users` may remain in the branch `dev`"]);
    project.ok("delete app.users --where id=9 --branch dev");
    assert_mentions(&project.ok("vacuum --older-than 0s --trim-history 0s"), &["in the branch `dev`"]);
    assert_mentions(&vacuum(), &["in the branch `dev`"]);
    project.ok("branch delete dev");
    assert_mentions(&vacuum(), &["the Iceberg metadata of `app.users`", "`compact app.users`"]);
    project.ok("publish app.users --withdraw");

    let reader = project.client();
    let rows = reader.view("app.users")?.lazy()?;
    assert_mentions(&vacuum(), &["a running process"]);
    assert_eq!(integers(&rows.collect()?, "id"), [1, 3]);
    assert!(!traces(&project).is_empty());
    drop(reader);
    assert!(!vacuum().contains("remain"));
    assert_eq!(traces(&project), [] as [PathBuf; 0]);
    Ok(())
}

#[test]
fn a_row_that_a_kept_snapshot_has_stays_while_its_neighbours_go() -> Result<()> {
    let project = project();
    let client = project.client();
    append(&client, "shop.taxed", 0..8);
    project.ok("delete shop.taxed --where id<2");
    project.ok("build log --only");
    let seen = head(&project, "shop.taxed");
    project.ok("delete shop.taxed --where id=5");

    assert_eq!(project.json("vacuum --older-than 0s")["erased_rows"], 2);
    assert_eq!(ids_in_order(&client, &format!("shop.taxed@{seen}")), [2, 3, 4, 5, 6, 7]);
    assert_eq!(ids_in_order(&client, "shop.taxed"), [2, 3, 4, 6, 7]);
    project.ok("build log --only");
    assert_eq!(project.sql("SELECT id FROM 'shop.log' WHERE _change_type = 'delete'"), "id\n5\n");
    assert_eq!(project.json("vacuum --older-than 0s")["erased_rows"], 1);
    project.ok("audit");
    Ok(())
}

#[test]
fn a_published_table_is_erased_by_a_compaction() {
    let project = project();
    users(&project);
    project.ok("publish app.users");
    delete(&project, "app.users").succeeded();
    assert_mentions(
        &project.ok("vacuum --older-than 0s"),
        &["Deleted rows of `app.users` are kept for the Iceberg metadata"],
    );
    for line in ["publish", "compact app.users", "publish", "vacuum --older-than 0s"] {
        project.ok(line);
    }
    assert_eq!(traces(&project), [] as [PathBuf; 0]);
}

#[test]
fn a_person_is_erased_from_a_change_capture_pipeline() {
    let project = project();
    let send = |rows: &str| {
        project.write("events.csv", format!("id,at,op,email,plan\n{rows}"));
        project.ok("import crm.events events.csv --mode append");
        project.ok("build paying");
    };
    send(&format!("1,1,I,ann@example.com,pro\n2,1,I,{PERSON},pro\n2,2,U,{PERSON},max\n"));
    delete(&project, "crm.events").succeeded();
    project.ok("build paying");
    for table in ["crm.now", "crm.past"] {
        delete(&project, table).succeeded();
    }
    assert_mentions(
        &project.ok("vacuum --older-than 0s"),
        &["the checkpoint of `crm.paying`", "`crm.paying`, which was built"],
    );
    send("1,2,U,ann@example.com,max\n");
    assert!(!project.ok("vacuum --older-than 0s").contains("Deleted rows"));
    assert_eq!(traces(&project), [] as [PathBuf; 0]);
    assert_lines(&project.client(), "crm.paying", &["1,ann@example.com,max"]);
    assert_eq!(ids(&project.client(), "crm.past"), [1, 1]);
}

#[test]
fn what_a_merge_deletes_is_traced_too() {
    let project = project();
    let send = |row: &str, target: &str| {
        project.write(
            "events.csv",
            format!("id,at,op,email,plan\n{row}\n3,{},I,cy@example.com,pro\n", row.len()),
        );
        project.ok("import crm.events events.csv --mode append");
        project.ok(&format!("build {target}"));
    };
    send("1,1,I,ann@example.com,pro", "paying");
    send("1,2,D,,", "customers");
    assert_mentions(&project.ok("vacuum"), &["`crm.now` may remain in `crm.paying`"]);
}

#[test]
fn the_manifest_of_a_publish_that_was_cut_short_goes() {
    let project = project();
    users(&project);
    project.ok("publish app.users");
    project.write(".lakeform/published/app.users/metadata/manifest-99-2.avro", PERSON);
    project.ok("vacuum");
    assert_eq!(files_under(&project.path(".lakeform/published")).len(), 4);
}

#[test]
fn the_copy_of_an_old_catalog_is_named() {
    assert_mentions(&Project::of_format(1).ok("vacuum"), &["catalog.format-1.sqlite; delete that file"]);
}

use std::fs;

use lakeform::prelude::*;

use super::*;

#[test]
fn a_moved_lake_goes_on_where_it_was() {
    let (old, new) = (built([0..2, 2..4]), Project::new());
    old.ok("compact app.events");
    copy_folder(&old.path(".lakeform"), &new.path(".lakeform"));
    drop(old);
    append(&new.client(), "app.events", 4..6);
    assert_eq!(new.json("build split")["runs"][0]["inputs"][0]["rows_read"], 2);
    assert_mentions(&new.ok("audit"), &["no problem"]);
    assert_eq!(split_ids(&new), range(0..6));
}

#[test]
fn an_audit_names_each_damaged_file_with_its_dataset() {
    let project = Project::new();
    let mut files = Vec::new();
    for dataset in ["p.missing", "p.cut", "p.flipped", "p.old"] {
        overwrite(&project.client(), dataset, 0..100);
        files.extend(project.data_files().into_iter().find(|file| !files.contains(file)));
    }
    overwrite(&project.client(), "p.old", [1]);
    let mut bytes = fs::read(&files[2]).unwrap();
    fs::write(&files[1], &bytes[..20]).unwrap();
    bytes[40] ^= 1;
    fs::write(&files[2], bytes).unwrap();
    [0, 3].into_iter().for_each(|at| fs::remove_file(&files[at]).unwrap());

    let line = |dataset, at: usize, problem| format!("`{dataset}`: {} {problem}", files[at].display());
    let expected = [
        line("p.missing", 0, "is missing"),
        line("p.cut", 1, "has 20 bytes"),
        line("p.flipped", 2, "does not hold the bytes"),
        line("p.old", 3, "is missing (only old snapshots have it)"),
    ];
    assert_mentions(&project.run("audit").failed(1, &[]).stdout, &expected.each_ref().map(String::as_str));
    assert_mentions(&project.run("audit --quick").stdout, &["3 problems"]);

    append(&project.client(), "p.flipped", [1]);
    project.run("compact p.flipped").failed(1, &["p.flipped", "does not hold the bytes"]);
}

#[test]
fn a_file_that_cannot_be_decoded_is_named_by_whatever_reads_it() {
    for damaged in [|_| 4..60, |length| length - 60..length - 8, |length| length - 4..length]
        as [fn(usize) -> Range<usize>; 3]
    {
        let project = Project::new();
        append(&project.client(), "app.events", 0..1000);
        let file = &project.data_files()[0];
        let mut bytes = fs::read(file).unwrap();
        let length = bytes.len();
        bytes[damaged(length)].fill(0xFF);
        fs::write(file, bytes).unwrap();
        let named = ["app.events", file.to_str().unwrap()];
        assert_fails(project.client().read("app.events"), ErrorKind::Damaged, &named);
        for line in ["show app.events", "export app.events out.csv", "build split"] {
            project.run(line).failed(1, &named);
        }
        let error = &project.run("build split --json").json()["runs"][0]["error"];
        let subjects = [&error["kind"], &error["transform"], &error["dataset"]];
        assert_eq!(subjects, ["Damaged", "pipeline::split", "app.events"]);
    }
}

#[test]
fn a_body_s_own_error_is_not_taken_for_damage_whatever_its_words() {
    #[transform(rows = Input("app.events"), out = Output("app.out"))]
    fn gives_up(_rows: TransformInput, _out: TransformOutput) -> Result<()> {
        Err(Error::msg("the customer was not found in the corrupt Parquet export"))
    }
    let project = Project::new();
    append(&project.client(), "app.events", 0..10);
    fs::write(&project.data_files()[0], "damaged").unwrap();
    assert_fails(gives_up::run(&project.client()), ErrorKind::Other, &["the customer"]);
}

#[test]
fn an_audit_notices_a_catalog_that_has_lost_a_file() {
    let project = built([0..2, 2..4]);
    let catalog = rusqlite::Connection::open(project.path(".lakeform/catalog.sqlite")).unwrap();
    catalog.execute("DELETE FROM members WHERE file = 1", []).unwrap();
    assert_mentions(&project.run("audit").failed(1, &[]).stdout, &["`app.events` does not have the files"]);
    project.run("show app.events").failed(1, &["app.events", "audit"]);
}

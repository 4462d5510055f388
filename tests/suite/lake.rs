//! The lake on disk: its version, its files, and writers that meet.

use lakeform::prelude::*;

use crate::support::*;

#[test]
fn a_newer_format_is_refused_and_left_alone() {
    let project = Project::new();
    append(&project.client(), "t.t", [1]);
    let catalog = project.path(".lakeform/catalog.sqlite");
    rusqlite::Connection::open(&catalog).unwrap().pragma_update(None, "user_version", 3).unwrap();
    let before = std::fs::read(&catalog).unwrap();
    project.run("build split").failed(1, &["format version 3", "reads up to 2", "newer `lakeform`"]);
    assert_eq!(std::fs::read(&catalog).unwrap(), before);
}

#[test]
fn a_lost_or_foreign_catalog_is_never_taken_for_an_empty_lake() {
    let project = Project::new();
    append(&project.client(), "t.t", [1]);
    let open = || Client::local(project.path(".lakeform"));
    let catalog = project.path(".lakeform/catalog.sqlite");
    std::fs::remove_file(&catalog).unwrap();
    assert_fails(open(), ErrorKind::Damaged, &["is missing or empty"]);
    std::fs::write(&catalog, "").unwrap();
    assert_fails(open(), ErrorKind::Damaged, &["is missing or empty"]);
    rusqlite::Connection::open(&catalog).unwrap().execute("CREATE TABLE other (x)", []).unwrap();
    assert_fails(open(), ErrorKind::Damaged, &["not a Lakeform catalog"]);
    std::fs::write(&catalog, "not a database ".repeat(100)).unwrap();
    assert_fails(open(), ErrorKind::Damaged, &["the catalog is damaged"]);
}

#[test]
fn a_moved_lake_keeps_its_rows_and_checkpoints() {
    let project = Project::new();
    append(&project.client(), "app.events", [2]);
    project.build("split");
    std::fs::rename(project.path(".lakeform"), project.path("moved")).unwrap();
    let client = Client::local(project.path("moved")).unwrap();
    append(&client, "app.events", [4]);
    project.build("split --lake moved");
    assert_eq!(ids(&client, "app.even"), [2, 4]);
}

#[test]
fn a_missing_or_cut_file_is_an_error_and_the_same_rows_mend_it() -> Result<()> {
    for damage in [
        |file: &std::path::Path| std::fs::remove_file(file),
        |file: &std::path::Path| std::fs::write(file, "PAR1"),
    ] {
        let project = Project::new();
        let client = project.client();
        append(&client, "t.t", [1]);
        let file = project.data_files().remove(0);
        damage(&file)?;
        assert_fails(client.read("t.t"), ErrorKind::Damaged, &["`t.t`", file.to_str().unwrap()]);
        overwrite(&client, "t.t", [1]);
        assert_eq!(ids(&client, "t.t"), [1]);
    }
    Ok(())
}

#[test]
fn imports_that_meet_wait_for_each_other_even_as_they_create_the_lake() {
    let project = Project::new();
    std::thread::scope(|scope| {
        for id in 0..8 {
            let project = &project;
            scope.spawn(move || {
                project.write(&format!("{id}.csv"), format!("id\n{id}\n"));
                project.ok(&format!("import t.t {id}.csv --mode append"));
            });
        }
    });
    assert_eq!(ids(&project.client(), "t.t"), (0..8).collect::<Vec<_>>());
}

#[test]
fn a_commit_is_refused_if_its_output_moved_in_spite_of_the_claim() {
    #[transform(a = Output("t.a"), b = Output("t.b"))]
    fn undermined(a: TransformOutput, b: TransformOutput, ctx: TransformContext) -> Result<()> {
        let lake: std::path::PathBuf = ctx.parameter("lake")?;
        let claims =
            files_under(&lake).into_iter().filter(|file| file.extension().is_some_and(|end| end == "claim"));
        claims.for_each(|claim| std::fs::remove_file(claim).unwrap());
        append(&Client::local(lake)?, "t.b", [9]);
        a.write_dataframe(with_ids([1]))?;
        b.write_dataframe(with_ids([1]))
    }
    let project = Project::new();
    let client = project.client().with_parameter("lake", project.path(".lakeform")).unwrap();
    assert_fails(undermined::run(&client), ErrorKind::Conflict, &["`t.b` was written by something else"]);
    assert_fails(client.read("t.a"), ErrorKind::NotFound, &[]);
    assert_eq!(ids(&client, "t.b"), [9]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_lake_on_a_network_file_system_is_refused() {
    let mut project = Project::new();
    let (shim, source) = (project.path("nfs.so"), workspace().join("tests/fixtures/nfs.c"));
    Finished::of(std::process::Command::new("cc").args(["-shared", "-fPIC", "-o"]).args([&shim, &source]))
        .succeeded();
    append(&project.client(), "p.t", [1]);
    project.variables.push(("LD_PRELOAD", shim.display().to_string()));
    project.run("show p.t").failed(1, &["network file system", "local disk"]);
}

#[test]
#[ignore = "waits a minute for the lock"]
fn a_catalog_that_another_program_has_locked_is_busy() {
    let project = Project::new();
    let client = project.client();
    let other = rusqlite::Connection::open(project.path(".lakeform/catalog.sqlite")).unwrap();
    other.execute_batch("BEGIN IMMEDIATE").unwrap();
    assert_fails(
        client.write("p.t", with_ids([1]), WriteMode::Append),
        ErrorKind::Busy,
        &["has the catalog locked"],
    );
}

#[transform_df(size = Output("limit.size"))]
fn counts_too_far() -> PolarsResult<LazyFrame> {
    let block = DataFrame::new(1 << 30, vec![Column::new_scalar("x".into(), Scalar::from(true), 1 << 30)])?;
    Ok(concat(vec![block.lazy(); 5], UnionArgs::default())?.select([len()]))
}

#[test]
fn a_count_past_the_limit_of_rows_is_an_error_and_never_wraps() {
    let client = client();
    let outcome = counts_too_far::run(&client).and_then(|_| client.read("limit.size"));
    assert_mentions(&outcome.unwrap_err().to_string(), &["bigidx"]);
}

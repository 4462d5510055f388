//! `Client::build`. It takes every transform of its program, so it has a test binary of its own.

use lakeform::prelude::*;
use lakeform::{BuildOptions, BuildReport, TransformOutcome};

#[incremental]
#[transform_df(rows = Input("t.source"), out = Output("t.copy"))]
fn copy(Added(rows): Added<LazyFrame>, ctx: TransformContext) -> Result<LazyFrame> {
    let is_broken = ctx.parameter::<Option<bool>>("broken")?.is_some();
    Ok(rows.select([col(if is_broken { "absent" } else { "id" })]))
}

#[transform_df(rows = Input("t.copy"), out = Output("t.total"))]
fn total(rows: LazyFrame) -> LazyFrame {
    rows.select([col("id").sum()])
}

#[transform_df(rows = Input("t.source"), out = Output("t.largest"))]
fn largest(rows: LazyFrame) -> LazyFrame {
    rows.select([col("id").max()])
}

fn with_source() -> Result<Client> {
    let client = Client::temporary()?;
    client.write("t.source", df!("id" => [1, 2]), WriteMode::Replace)?;
    Ok(client)
}

fn outcomes(report: &BuildReport) -> String {
    let describe = |step: &lakeform::TransformReport| {
        let outcome = match &step.outcome {
            TransformOutcome::Ran(run) => format!("read {}", run.rows_read()),
            TransformOutcome::Fresh { .. } => "fresh".to_owned(),
            TransformOutcome::Failed(error) => format!("{:?}", error.kind()),
            TransformOutcome::Blocked { input, .. } => format!("blocked by {input}"),
            other => format!("{other:?}"),
        };
        format!("{} {outcome}", step.transform.trim_start_matches("whole_build::"))
    };
    report.transforms.iter().map(describe).collect::<Vec<_>>().join(", ")
}

#[test]
fn it_runs_what_is_stale_as_its_options_say() -> Result<()> {
    let (client, all) = (with_source()?, BuildOptions::new);
    let build = |options: BuildOptions| client.build(&options).map(|report| outcomes(&report));
    assert_eq!(build(all().targets(["total"]))?, "copy read 2, total read 2");
    assert_eq!(build(all())?, "copy fresh, total fresh, largest read 2");
    assert_eq!(build(all().targets(["t.total"]).only(true).force(true))?, "total read 2");
    client.write("t.source", df!("id" => [4]), WriteMode::Append)?;
    assert_eq!(build(all().targets(["copy+"]).jobs(4))?, "copy read 1, total read 3");
    assert_eq!(build(all().targets(["copy"]).full_refresh(true))?, "copy read 3");
    assert_frames_equal(client.read("t.total"), df!("id" => [7]));
    Ok(())
}

#[test]
fn a_failure_is_in_the_report_and_stops_only_what_depends_on_it() -> Result<()> {
    let client = with_source()?;
    let report = client.with_parameter("broken", true)?.build(&BuildOptions::new())?;
    assert_eq!(outcomes(&report), "copy Schema, total blocked by t.copy, largest read 2");
    assert!(!report.is_success());
    assert_eq!(report.errors().count(), 1);
    assert_eq!(report.require_success().unwrap_err().kind(), ErrorKind::Schema);
    client.build(&BuildOptions::new())?.require_success()
}

#[test]
fn a_build_that_cannot_start_is_an_error_and_runs_nothing() -> Result<()> {
    let client = with_source()?;
    let on_branch = client.on_branch("dev")?;
    for (client, options) in [
        (&client, BuildOptions::new().targets(["totl"])),
        (&client, BuildOptions::new().targets(["t.source"]).force(true)),
        (&on_branch, BuildOptions::new().publish(true)),
    ] {
        assert_eq!(client.build(&options).unwrap_err().kind(), ErrorKind::InvalidArgument);
        assert_eq!(client.read("t.copy").unwrap_err().kind(), ErrorKind::NotFound);
    }
    Ok(())
}

/// The only test here that the working directory bears on.
#[test]
fn a_local_client_loads_the_data_folder_and_a_temporary_one_does_not() -> Result<()> {
    let project = tempfile::tempdir()?;
    std::env::set_current_dir(&project)?;
    std::fs::create_dir_all("data/t")?;
    std::fs::write("data/t/source.csv", "id\n5\n6\n")?;
    std::fs::write("data/t/notes.pdf", "")?;
    assert!(with_source()?.build(&BuildOptions::new())?.imports.is_empty());

    let client = Client::local("lake")?;
    let report = client.build(&BuildOptions::new())?;
    let [import] = report.imports.as_slice() else { panic!("{report:?}") };
    assert_eq!((import.dataset.as_str(), import.output.clone()?.rows_written), ("t.source", 2));
    assert!(import.file.ends_with("data/t/source.csv") && report.warnings[0].contains("notes.pdf"));
    assert_frames_equal(client.read("t.total"), df!("id" => [11i64]));

    std::fs::write("data/t/source.csv", "id\n\"7\n")?;
    let report = client.build(&BuildOptions::new().targets(["largest"]))?;
    assert_eq!(outcomes(&report), "largest blocked by t.source");
    assert!(report.imports[0].output.is_err() && !report.is_success());
    Ok(std::env::set_current_dir("/")?)
}

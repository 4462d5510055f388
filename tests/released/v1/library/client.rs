//! `Client`, the context that it gives a run, and the reports.

use std::collections::BTreeMap;
use std::time::Duration;

use lakeform::chrono::DateTime;
use lakeform::prelude::*;
use lakeform::{CheckReport, InputReport, OutputReport};

use crate::support::*;

fn fields(report: OutputReport) -> (String, u64, u64, bool, bool) {
    let OutputReport { dataset, rows_written, files_written, changed, appended, .. } = report;
    (dataset, rows_written, files_written, changed, appended)
}

#[test]
fn it_writes_in_each_mode() -> Result<()> {
    let client = Client::temporary()?;
    let write = |ids: &[i64], mode| client.write("t.t", with_ids(ids), mode).map(fields);
    write(&[9], WriteMode::Replace)?;
    assert_eq!(write(&[1, 2], WriteMode::Replace)?, ("t.t".into(), 2, 0, true, false));
    assert_eq!(write(&[1, 2], WriteMode::Replace)?, ("t.t".into(), 2, 0, false, false));
    assert_eq!(write(&[3], WriteMode::Append)?, ("t.t".into(), 1, 0, true, true));
    assert_eq!(ids(&client, "t.t"), [1, 2, 3]);

    client.upsert("t.keyed", df!("id" => [1, 2], "v" => [10, 20]), ["id"])?;
    client.write("t.keyed", df!("id" => [2, 3], "v" => [21, 30]), WriteMode::Upsert)?;
    assert_same_rows(client.read("t.keyed"), df!("id" => [1, 2, 3], "v" => [10, 21, 30]));

    assert_eq!(client.write_files("t.files", [("a", "1"), ("b", "2")], WriteMode::Append)?.files_written, 2);
    Ok(())
}

#[test]
fn a_branch_leaves_the_trunk_alone() -> Result<()> {
    let client = Client::temporary()?;
    append(&client, "t.t", &[1]);
    append(&client.on_branch("dev")?, "t.t", &[2]);
    assert_eq!((ids(&client, "t.t"), ids(&client, "t.t:dev")), (vec![1], vec![1, 2]));
    Ok(())
}

#[test]
fn it_works_inside_a_tokio_runtime() {
    tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async {
        let client = Client::temporary().unwrap();
        append(&client, "t.t", &[1]);
        assert_eq!(ids(&client, "t.t"), [1]);
    });
}

#[test]
fn the_context_has_parameters_a_clock_and_sql() -> Result<()> {
    #[transform(rows = Input("t.in"), out = Output("t.out"))]
    fn choose(ctx: TransformContext, rows: TransformInput, out: TransformOutput) -> Result<()> {
        assert_eq!(ctx.parameters::<BTreeMap<String, i64>>()?, [("least".to_owned(), 2)].into());
        assert_eq!(ctx.parameter::<Option<u8>>("absent")?, None);
        assert_eq!(kind(ctx.parameter::<u8>("absent")), Some(ErrorKind::NotFound));
        assert_eq!(ctx.now().timestamp(), 86_400);
        assert!(!ctx.is_incremental() && !ctx.build_id().is_empty());

        let query = format!("SELECT id FROM t WHERE id >= {}", ctx.parameter::<i64>("least")?);
        out.write_dataframe(ctx.sql(&query, [("t", &rows)]))?;
        out.write_dataframe(ctx.sql(&query, [("t", rows.lazy()?)]))?;
        out.write_dataframe(ctx.sql(&query, [("t", rows.dataframe()?)]))?;
        out.write_dataframe(ctx.sql(&query, [("t", rows)]))
    }
    let now = DateTime::from_timestamp(86_400, 0).unwrap();
    let client = Client::temporary()?.with_parameter("least", 2)?.with_clock(now);
    append(&client, "t.in", &[1, 2]);
    choose::run(&client)?;
    assert_eq!(ids(&client, "t.out"), [2, 2, 2, 2]);
    Ok(())
}

#[test]
fn a_run_reports_what_it_did() -> Result<()> {
    #[transform_df(rows = Input("t.in"), out = Output("t.out"))]
    fn head(ctx: TransformContext, rows: LazyFrame) -> Result<LazyFrame> {
        if ctx.parameter::<Option<bool>>("abort")?.is_some() {
            ctx.abort();
        }
        Ok(rows.limit(1))
    }
    let client = Client::temporary()?;
    append(&client, "t.in", &[1, 2]);
    assert_eq!(head::run(&client.with_parameter("abort", true)?)?.outcome, Outcome::Aborted);
    assert_eq!(kind(client.read("t.out")), Some(ErrorKind::NotFound));

    let report = head::run(&client)?;
    assert_eq!((report.rows_read(), report.rows_written()), (2, 1));
    let expected = json!({
        "transform": TEXT, "outcome": "built", "reason": TEXT, "is_incremental": false, "seconds": NUMBER,
        "inputs": [{ "dataset": "t.in", "rows_read": 2 }], "warnings": [], "checks": [],
        "outputs": [{ "dataset": "t.out", "rows_written": 1, "files_written": 0, "changed": true, "appended": false }],
    });
    assert_has(&json!(report), expected);

    let RunReport {
        transform,
        outcome,
        reason,
        is_incremental,
        inputs,
        outputs,
        warnings,
        checks,
        duration,
        ..
    } = report;
    let _: (String, Vec<String>, Vec<CheckReport>, Duration) = (reason, warnings, checks, duration);
    let (inputs, outputs): (Vec<InputReport>, Vec<OutputReport>) = (inputs, outputs);
    assert_eq!(
        (transform, outcome, is_incremental),
        (format!("{}::head", module_path!()), Outcome::Built, false)
    );
    let InputReport { dataset, rows_read, .. } = inputs[0].clone();
    assert_eq!((dataset, rows_read), ("t.in".to_owned(), 2_u64));
    assert_eq!(fields(outputs[0].clone()), ("t.out".into(), 1, 0, true, false));
    Ok(())
}

#[test]
fn the_assertions_tell_frames_apart() {
    let fails = |assertion: fn(DataFrame, DataFrame), other: &'static [i64]| {
        std::panic::catch_unwind(|| assertion(with_ids(&[1, 2]), with_ids(other))).is_err()
    };
    assert!(!fails(assert_same_rows, &[2, 1]) && fails(assert_same_rows, &[1, 3]));
    assert!(!fails(assert_frames_equal, &[1, 2]) && fails(assert_frames_equal, &[2, 1]));
}

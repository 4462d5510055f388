//! `#[incremental]`, its options and its views.

use lakeform::VerifyOptions;
use lakeform::prelude::*;

use crate::support::*;

#[derive(Row)]
struct Id {
    id: i64,
}

macro_rules! copying {
    ($name:ident to $output:literal, $($options:tt)*) => {
        #[incremental($($options)*)]
        #[transform_df(rows = Input("t.in"), out = Output($output))]
        fn $name(Added(rows): Added<LazyFrame>) -> LazyFrame {
            rows
        }
    };
}

copying!(plain to "t.plain",);
copying!(second_version to "t.plain", semantic_version = 2);
copying!(failing to "t.failing", on_rewrite = "fail", allow_retention = true);
copying!(rebuilding to "t.rebuilding", on_rewrite = "rebuild", require_incremental = false);
copying!(insisting to "t.insisting", on_rewrite = rebuild, require_incremental = true);
copying!(excusing to "t.excusing", on_rewrite = "rebuild", snapshot_inputs = ["rows"]);
copying!(excusing_bare to "t.bare", on_rewrite = "rebuild", snapshot_inputs = [rows]);

#[test]
fn a_new_version_starts_over() -> Result<()> {
    let client = Client::temporary()?;
    for (id, is_incremental) in [(1, false), (2, true)] {
        append(&client, "t.in", &[id]);
        let report = plain::run(&client)?;
        assert_eq!((report.rows_read(), report.is_incremental), (1, is_incremental));
    }
    assert_eq!(second_version::run(&client)?.rows_read(), 2);
    assert_eq!(ids(&client, "t.plain"), [1, 2]);
    Ok(())
}

#[test]
fn the_options_say_what_a_rewrite_does() -> Result<()> {
    let client = Client::temporary()?;
    append(&client, "t.in", &[1]);
    for run in [plain::run, failing::run, rebuilding::run, insisting::run, excusing::run, excusing_bare::run]
    {
        run(&client)?;
    }
    client.write("t.in", with_ids(&[2]), WriteMode::Replace)?;
    for run in [plain::run, failing::run, insisting::run] {
        assert_eq!(kind(run(&client)), Some(ErrorKind::NeedsFullRefresh));
    }
    assert!(!rebuilding::run(&client)?.is_incremental);
    assert!(excusing::run(&client)?.is_incremental && excusing_bare::run(&client)?.is_incremental);
    assert_eq!((ids(&client, "t.rebuilding"), ids(&client, "t.excusing")), (vec![2], vec![1, 2]));
    Ok(())
}

#[test]
fn added_rows_arrive_in_every_form() -> Result<()> {
    #[transform_df(
        eager = Input("t.in"),
        gathered = Input("t.in"),
        stream = Input("t.in"),
        whole = Input("t.in"),
        out = Output("t.out"),
    )]
    #[lakeform::incremental]
    fn sizes(
        eager: Added<DataFrame>,
        gathered: Added<Vec<Id>>,
        stream: Added<Rows<Id>>,
        whole: DataFrame,
        _out: IncrementalOutput,
    ) -> DataFrame {
        with_ids(
            &[eager.0.height(), gathered.0.len(), stream.0.count(), whole.height()].map(|rows| rows as i64),
        )
    }
    let client = Client::temporary()?;
    for id in [1, 2] {
        append(&client, "t.in", &[id]);
        sizes::run(&client)?;
    }
    assert_eq!(ids(&client, "t.out"), [1, 1, 1, 1, 1, 1, 1, 2]);
    assert_frames_equal(plain(Added(with_ids(&[1]).lazy())), with_ids(&[1]));
    Ok(())
}

#[test]
fn the_views_follow_a_limited_input() -> Result<()> {
    #[incremental]
    #[transform(
        rows = Input("t.in", transaction_limit = 1),
        whole = Input("t.other"),
        out = Output("t.out", schema = Id),
    )]
    fn follow(
        ctx: TransformContext,
        rows: IncrementalInput,
        whole: TransformInput,
        out: IncrementalOutput,
    ) -> Result<()> {
        let read = |view: TransformInput| ids_of(&view.dataframe().unwrap());
        out.write_dataframe(rows.added().lazy())?;
        assert_eq!((out.has_previous()?, read(whole)), (ctx.is_incremental(), vec![9]));
        assert_eq!(read(rows.previous()), read(out.previous()));
        assert_eq!(read(rows.current()), read(out.current()));
        Ok(())
    }
    let client = Client::temporary()?;
    append(&client, "t.other", &[9]);
    append(&client, "t.in", &[1]);
    follow::run(&client)?;
    append(&client, "t.in", &[2]);
    append(&client, "t.in", &[3]);
    for expected in [&[1, 2][..], &[1, 2, 3]] {
        follow::run(&client)?;
        assert_eq!(ids(&client, "t.out"), expected);
    }
    Ok(())
}

#[test]
fn a_join_gives_each_match_once() -> Result<()> {
    #[incremental]
    #[transform(left = Input("t.left"), right = Input("t.right"), out = Output("t.out"))]
    fn matches(left: IncrementalInput, right: IncrementalInput, out: IncrementalOutput) -> Result<()> {
        out.write_dataframe(left.join_added(&right, ["id"], ["id"]))
    }
    let client = Client::temporary()?;
    for (left, right) in [(1, 2), (2, 1)] {
        append(&client, "t.left", &[left]);
        append(&client, "t.right", &[right]);
        matches::run(&client)?;
    }
    assert_same_rows(client.read("t.out"), with_ids(&[1, 2]));
    Ok(())
}

#[test]
fn verify_finds_an_output_that_depends_on_batching() -> Result<()> {
    #[incremental]
    #[transform_df(rows = Input("t.in"), out = Output("t.sizes"))]
    fn sizes(Added(rows): Added<DataFrame>) -> DataFrame {
        with_ids(&[rows.height() as i64])
    }
    let verify: fn(&Client) -> Result<()> = sizes::verify;
    let verify_with: fn(&Client, &VerifyOptions) -> Result<()> = sizes::verify_with;
    let client = Client::temporary()?;
    append(&client, "t.in", &[1, 2, 3]);
    assert_eq!(kind(verify(&client)), Some(ErrorKind::InvalidData));
    verify_with(&client, &VerifyOptions::new().seed(7).ignore("t.sizes"))?;
    plain::verify_with(&client, &VerifyOptions::default())
}

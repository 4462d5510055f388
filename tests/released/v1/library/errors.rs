//! Which mistake has which kind.

use lakeform::arrow::error::ArrowError;
use lakeform::prelude::*;

use crate::support::*;

#[test]
fn each_kind_has_the_name_that_json_gives_it() {
    macro_rules! named {
        ($($kind:ident)*) => {$(assert_eq!(format!("{:?}", ErrorKind::$kind), stringify!($kind));)*};
    }
    named!(InvalidArgument NotFound InvalidGraph Schema InvalidData CheckFailed NeedsFullRefresh Busy Conflict);
    named!(Denied Remote OutcomeUnknown Unsupported Damaged Panic Io Query Other);
}

#[test]
fn other_errors_convert() {
    let errors = [
        (Error::msg("mine"), ErrorKind::Other),
        (Error::other(std::fmt::Error), ErrorKind::Other),
        (std::io::Error::other("disk").into(), ErrorKind::Io),
        (PolarsError::ColumnNotFound("x".into()).into(), ErrorKind::Schema),
        (PolarsError::ComputeError("x".into()).into(), ErrorKind::Query),
        (ArrowError::DivideByZero.into(), ErrorKind::Query),
    ];
    errors.iter().for_each(|(error, kind)| assert_eq!(error.kind(), *kind));
    assert_eq!(errors[0].0.to_string(), "mine");
}

#[test]
fn a_client_s_mistakes_have_their_kinds() -> Result<()> {
    let client = Client::temporary()?;
    append(&client, "t.t", &[1]);
    assert_eq!(kind(client.read("no handle")), Some(ErrorKind::InvalidArgument));
    assert_eq!(kind(client.read("t.absent")), Some(ErrorKind::NotFound));
    assert_eq!(kind(client.write("t.t", df!("id" => ["a"]), WriteMode::Append)), Some(ErrorKind::Schema));
    assert_eq!(kind(client.upsert("t.t", with_ids(&[2, 2]), ["id"])), Some(ErrorKind::InvalidData));
    assert_eq!(ids(&client, "t.t"), [1]);
    Ok(())
}

#[test]
fn a_body_fails_with_any_error_or_a_panic() -> Result<()> {
    use anyhow::Context;
    const SAME: &str = "t.same";

    // `context` would be ambiguous if the prelude had Polars' trait for it.
    #[transform_df(out = Output("t.out"))]
    fn with_anyhow() -> anyhow::Result<DataFrame> {
        with_ids(&[1]).select(["absent"]).context("choosing")
    }
    #[transform_df(out = Output("t.out"))]
    fn with_polars() -> PolarsResult<DataFrame> {
        with_ids(&[1]).select(["absent"])
    }
    #[transform(out = Output("t.out"))]
    fn with_box(_out: TransformOutput) -> Result<(), Box<dyn std::error::Error>> {
        Err("boxed".into())
    }
    #[transform(out = Output("t.out"))]
    fn panicking(out: TransformOutput) {
        out.write_dataframe(with_ids(&[1])).unwrap();
        panic!("on purpose");
    }
    #[transform_df(rows = Input(SAME), out = Output(SAME))]
    fn circular(rows: LazyFrame) -> LazyFrame {
        rows
    }
    let client = Client::temporary()?;
    assert_eq!(kind(with_anyhow::run(&client)), Some(ErrorKind::Schema));
    assert_eq!(kind(with_polars::run(&client)), Some(ErrorKind::Schema));
    assert_eq!(kind(with_box::run(&client)), Some(ErrorKind::Other));
    assert_eq!(kind(panicking::run(&client)), Some(ErrorKind::Panic));
    assert_eq!(kind(circular::run(&client)), Some(ErrorKind::InvalidGraph));
    assert_eq!(kind(client.read("t.out")), Some(ErrorKind::NotFound));
    Ok(())
}

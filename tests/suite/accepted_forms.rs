//! The ways of writing a transform that must compile, and run as written.
#![deny(warnings)]

use lakeform::prelude::*;

use crate::support::*;

#[test]
fn incremental_stands_above_or_below() -> Result<()> {
    #[incremental(semantic_version = 2)]
    #[transform_df(rows = Input("t.in"), out = Output("t.above"))]
    fn above(Added(rows): Added<LazyFrame>) -> LazyFrame {
        rows
    }

    #[transform_df(rows = Input("t.in"), out = Output("t.below"))]
    #[lakeform::incremental()]
    fn below(rows: Added<DataFrame>) -> DataFrame {
        rows.0
    }

    let client = client();
    for id in [1, 2] {
        append(&client, "t.in", [id]);
        assert_eq!((above::run(&client)?.rows_read(), below::run(&client)?.rows_read()), (1, 1));
    }
    assert_eq!((ids(&client, "t.above"), ids(&client, "t.below")), (vec![1, 2], vec![1, 2]));
    Ok(())
}

mod with_single_imports {
    use lakeform::polars::prelude::LazyFrame;
    use lakeform::{Added, incremental, transform_df};

    /// The import of `incremental` counts as used, though the other attribute consumes it.
    #[transform_df(rows = Input("t.in"), out = Output("t.out"))]
    #[incremental]
    pub fn copy(Added(rows): Added<LazyFrame>) -> LazyFrame {
        rows
    }
}

#[test]
fn a_transform_s_name_has_its_module_path() -> Result<()> {
    let client = client();
    append(&client, "t.in", [1]);
    assert_eq!(
        with_single_imports::copy::run(&client)?.transform,
        "suite::accepted_forms::with_single_imports::copy"
    );
    Ok(())
}

#[test]
pub fn parameters_match_by_name_in_any_order_and_spelling() -> Result<()> {
    type Frame = LazyFrame;

    /// Doc comments and other attributes stay on the function.
    #[must_use]
    #[transform_df(out = Output("t.out"), r#type = Input("t.type"), first = Input("t.first"), unread = Input("t.first"))]
    /// On either side.
    fn r#match(mut first: DataFrame, _unread: Frame, r#type: DataFrame) -> DataFrame {
        first.vstack_mut(&r#type).unwrap();
        first
    }

    let client = client();
    append(&client, "t.first", [1]);
    append(&client, "t.type", [2]);
    assert!(r#match::run(&client)?.transform.ends_with("::match"));
    assert_eq!(integers(&client.read("t.out")?, "id"), [1, 2]);
    assert_eq!(
        r#match(with_ids([3]), with_ids([]).lazy(), with_ids([4])),
        with_ids([3, 4]),
        "it stays a plain function"
    );
    Ok(())
}

#[test]
fn one_body_serves_many_datasets_through_macro_rules() -> Result<()> {
    macro_rules! cleaned {
        ($($name:ident from $source:literal as $frame:ty, version $version:literal, keys $keys:expr;)*) => {$(
            #[incremental(semantic_version = $version)]
            #[transform_df(rows = Input($source), out = Output(concat!("clean.", stringify!($name)), keys = $keys))]
            fn $name(Added(rows): Added<$frame>) -> $frame {
                rows
            }
        )*};
    }
    const KEYS: [&str; 1] = ["id"];
    cleaned! {
        users from "raw.users" as LazyFrame, version 1, keys ["id"];
        orders from "raw.orders" as DataFrame, version 7, keys KEYS;
    }

    let client = client();
    append(&client, "raw.users", [1]);
    append(&client, "raw.orders", [2]);
    users::run(&client)?;
    orders::run(&client)?;
    assert_eq!((ids(&client, "clean.users"), ids(&client, "clean.orders")), (vec![1], vec![2]));
    Ok(())
}

#[test]
fn constants_name_datasets_and_a_clash_between_them_is_caught_before_the_run() {
    const SAME: &str = "t.same";
    #[transform_df(rows = Input(SAME), out = Output(SAME))]
    fn circular(rows: LazyFrame) -> LazyFrame {
        rows
    }
    assert_fails(circular::run(&client()), ErrorKind::InvalidGraph, &["circular", "`t.same` twice"]);
}

#[test]
fn the_crate_may_have_another_name() -> Result<()> {
    #[transform_df(crate = ::lakeform, out = Output("t.out"))]
    fn constant() -> impl lakeform::Writable {
        with_ids([5])
    }
    let client = client();
    constant::run(&client)?;
    assert_eq!(ids(&client, "t.out"), [5]);
    Ok(())
}

#[test]
fn a_body_returns_any_result() {
    use anyhow::Context;

    #[transform_df(out = Output("t.out"))]
    fn with_anyhow() -> anyhow::Result<DataFrame> {
        with_ids([1]).select(["absent"]).context("choosing columns")
    }
    #[transform(out = Output("t.out"))]
    fn with_box(_out: TransformOutput) -> Result<(), Box<dyn std::error::Error>> {
        Err("boxed trouble".into())
    }
    #[transform_df(out = Output("t.out"))]
    fn with_polars() -> PolarsResult<Option<DataFrame>> {
        with_ids([1]).select(["absent"]).map(Some)
    }

    let client = client();
    assert_fails(
        with_anyhow::run(&client),
        ErrorKind::Schema,
        &["with_anyhow", "choosing columns: ", "absent"],
    );
    assert_fails(with_box::run(&client), ErrorKind::Other, &["boxed trouble"]);
    assert_fails(with_polars::run(&client), ErrorKind::Schema, &["absent"]);
}

#[test]
fn an_error_keeps_its_kind_through_the_usual_wrappers() {
    use anyhow::Context;
    type Boxed = Box<dyn std::error::Error>;

    fn missing(ctx: &TransformContext) -> Result<()> {
        ctx.parameter::<String>("absent").map(drop)
    }
    #[transform(out = Output("t.out"))]
    fn plain(_out: TransformOutput, ctx: TransformContext) -> Result<()> {
        missing(&ctx)
    }
    #[transform(out = Output("t.out"))]
    fn bare_anyhow(_out: TransformOutput, ctx: TransformContext) -> anyhow::Result<()> {
        Ok(missing(&ctx)?)
    }
    #[transform(out = Output("t.out"))]
    fn with_context(_out: TransformOutput, ctx: TransformContext) -> anyhow::Result<()> {
        missing(&ctx).context("inner").context("outer")
    }
    #[transform(out = Output("t.out"))]
    fn boxed(_out: TransformOutput, ctx: TransformContext) -> Result<(), Boxed> {
        Ok(missing(&ctx)?)
    }
    #[transform(out = Output("t.out"))]
    fn sendable(
        _out: TransformOutput,
        ctx: TransformContext,
    ) -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
        Ok(missing(&ctx)?)
    }

    let client = client();
    let kind = plain::run(&client).unwrap_err().kind();
    assert_ne!(kind, ErrorKind::Other);
    assert_fails(with_context::run(&client), kind, &["outer: inner: ", "absent"]);
    for run in [bare_anyhow::run, boxed::run, sendable::run] {
        assert_fails(run(&client), kind, &["absent"]);
    }
}

#[test]
fn a_library_s_transforms_are_found_once_it_is_linked() {
    let project = Project::new();
    append(&project.client(), "library.source", [1]);
    assert_eq!(project.build("library.copy"), "from_library=built");
    Project::running(env!("CARGO_BIN_EXE_unlinked"))
        .run("build")
        .failed(1, &["no transforms", "use that_crate as _;"]);
}

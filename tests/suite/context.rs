//! `ctx`: parameters, the clock, `abort` and `sql`.

use lakeform::prelude::*;

use crate::support::*;

#[test]
fn parameters_come_from_the_file_then_the_variable_then_the_flag() {
    let project = Project::new();
    project.write(
        "lakeform.toml",
        "[parameters]\nfile = 2026-01-31\nvariable = \"file\"\nflag = \"file\"\nn = 1\n",
    );
    let build = |variable: &str, flags: &[&str]| {
        Finished::of(
            project.command(&["build", "settings"]).args(flags).env("TRANSFORM_PARAMETERS", variable),
        )
    };
    build(r#"{"variable": "variable", "flag": "variable"}"#, &["--param", "flag=007", "--param", "n=007"])
        .succeeded();
    assert_eq!(
        project.sql("SELECT * FROM 'extra.settings'"),
        "file,variable,flag,n\n2026-01-31,variable,007,7\n"
    );

    let failed =
        build(" ", &["--param", "n=s3cret"]).failed(1, &["the parameter `n` is text, but must be u32"]);
    assert!(!(failed.stderr + &project.ok("history --json")).contains("s3cret"));
    build("{broken", &[]).failed(2, &["TRANSFORM_PARAMETERS is not JSON"]);
    build("[1]", &[]).failed(2, &["must be a JSON object"]);
    project.write("lakeform.toml", "[parameters]\nfiel = \"x\"\n");
    build("", &["--param", "n=1"]).failed(1, &["`file` is not set", "did you mean `fiel`?"]);
}

#[test]
pub fn all_the_parameters_fill_a_struct() -> Result<()> {
    #[derive(serde::Deserialize)]
    struct Settings {
        chunk_size: i64,
        tags: Vec<String>,
        model: Option<String>,
    }
    #[transform_df(out = Output("p.out"))]
    fn configured(ctx: TransformContext) -> Result<DataFrame> {
        let settings: Settings = ctx.parameters()?;
        assert_eq!((settings.tags, settings.model), (vec!["a".to_owned()], None));
        Ok(with_ids([settings.chunk_size]))
    }
    let client = client().with_parameter("tags", ["a"])?;
    assert_fails(
        configured::run(&client),
        ErrorKind::InvalidArgument,
        &["Settings", "missing field `chunk_size`"],
    );
    assert_fails(
        configured::run(&client.with_parameter("chunk_size", true)?),
        ErrorKind::InvalidArgument,
        &["`chunk_size`", "i64"],
    );
    configured::run(&client.with_parameter("chunk_size", 5)?)?;
    assert_eq!(ids(&client, "p.out"), [5]);
    Ok(())
}

#[test]
fn a_build_has_one_id_and_one_time() -> Result<()> {
    let project = Project::new();
    project.write("lakeform.toml", "[parameters]\nfile = \"\"\nvariable = \"\"\nflag = \"\"\nn = 1\n");
    let before = lakeform::chrono::Utc::now().timestamp_micros();
    let build = project.json("build later");
    let clock = project.client().read("extra.clock")?;
    assert_same(&project.client().read("extra.later")?, &clock);
    assert_eq!(clock.column("build")?.str()?.get(0), build["build"].as_str());
    assert!(integers(&clock, "now")[0] >= before);
    assert_mentions(&project.ok("status settings"), &["it has no input"]);
    Ok(())
}

#[test]
fn abort_succeeds_commits_nothing_and_leaves_the_checkpoint() -> Result<()> {
    #[incremental]
    #[transform(rows = Input("p.in"), out = Output("p.out"))]
    fn in_pairs(rows: IncrementalInput, out: IncrementalOutput, ctx: TransformContext) -> Result<()> {
        out.write_dataframe(rows.added().lazy())?;
        if rows.added().count()? < 2 {
            ctx.abort();
        }
        Ok(())
    }
    let client = client();
    for (id, outcome) in [(1, Outcome::Aborted), (2, Outcome::Built), (3, Outcome::Aborted)] {
        append(&client, "p.in", [id]);
        assert_eq!(in_pairs::run(&client)?.outcome, outcome);
    }
    assert_eq!(ids(&client, "p.out"), [1, 2]);
    Ok(())
}

#[test]
pub fn sql_reaches_the_tables_that_it_is_passed_and_no_others() -> Result<()> {
    #[transform_df(rows = Input("p.in"), out = Output("p.out"))]
    fn query(rows: LazyFrame, ctx: TransformContext) -> Result<LazyFrame> {
        let tables = || [("numbers", rows.clone()), ("wanted", with_ids([2, 3]).lazy())];
        assert_fails(
            ctx.sql("SELECT * FROM numbres", tables()).map(drop),
            ErrorKind::NotFound,
            &["did you mean `numbers`?"],
        );
        assert_fails(
            ctx.sql("SELECT * FROM read_csv('x')", tables()).map(drop),
            ErrorKind::InvalidArgument,
            &["not files"],
        );
        ctx.sql(
            "WITH low AS (SELECT * FROM numbers WHERE id < 3) SELECT id FROM low JOIN wanted USING (id)",
            tables(),
        )
    }
    let client = client();
    append(&client, "p.in", [1, 2, 3]);
    query::run(&client)?;
    assert_eq!(ids(&client, "p.out"), [2]);
    Ok(())
}

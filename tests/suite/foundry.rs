//! What Foundry's incremental transforms add: falling back to a rebuild, limits and joins.

use lakeform::prelude::*;

use crate::support::*;

#[test]
fn the_brown_hair_example_in_each_of_its_forms() -> Result<()> {
    fn brown() -> Expr {
        col("hair").eq(lit("Brown"))
    }
    #[transform(students = Input("ex.students"), processed = Output("ex.whole"))]
    fn whole(students: TransformInput, processed: TransformOutput) -> Result<()> {
        processed.write_dataframe(students.lazy()?.filter(brown()))
    }
    #[transform(students = Input("ex.students"), processed = Output("ex.whole_sql"))]
    fn whole_sql(ctx: TransformContext, students: TransformInput, processed: TransformOutput) -> Result<()> {
        processed.write_dataframe(
            ctx.sql("SELECT * FROM students WHERE hair = 'Brown'", [("students", &students)]),
        )
    }
    #[incremental]
    #[transform(students = Input("ex.students"), processed = Output("ex.lazy"))]
    fn lazily(students: IncrementalInput, processed: IncrementalOutput) -> Result<()> {
        processed.write_dataframe(students.added().lazy()?.filter(brown()))
    }
    #[incremental]
    #[transform(students = Input("ex.students"), processed = Output("ex.eager"))]
    fn eagerly(
        ctx: TransformContext,
        students: IncrementalInput,
        processed: IncrementalOutput,
    ) -> Result<()> {
        if ctx.is_incremental() && students.added().is_empty()? {
            return Ok(());
        }
        let new = students.added().dataframe()?;
        processed.write_dataframe(new.filter(&new.column("hair")?.str()?.equal("Brown")))
    }
    #[incremental]
    #[transform(students = Input("ex.students"), processed = Output("ex.sql"))]
    fn in_sql(ctx: TransformContext, students: IncrementalInput, processed: IncrementalOutput) -> Result<()> {
        processed.write_dataframe(
            ctx.sql("SELECT * FROM students WHERE hair = 'Brown'", [("students", students.added())]),
        )
    }

    let project = Project::new();
    let client = project.client();
    let batches = [
        df!("id" => [17, 18, 19], "hair" => ["Black", "Brown", "Red"])?,
        df!("id" => [20, 21], "hair" => ["Brown", "Black"])?,
    ];
    let runs = [whole::run, whole_sql::run, lazily::run, eagerly::run, in_sql::run];
    let rows_read = || runs.map(|run| run(&client).unwrap().rows_read());
    for (batch, expected) in batches.into_iter().zip([[3; 5], [5, 5, 2, 2, 2]]) {
        client.write("ex.students", batch, WriteMode::Append)?;
        assert_eq!(rows_read(), expected);
    }
    let files = project.data_files();
    assert_eq!(rows_read(), [5, 5, 0, 0, 0]);
    assert_eq!(project.data_files(), files, "an empty batch writes no file");
    for output in ["ex.whole", "ex.whole_sql", "ex.lazy", "ex.eager", "ex.sql"] {
        assert_eq!(ids(&client, output), [18, 20]);
    }
    Ok(())
}

/// Records, for each run, whether it was incremental and how many rows each view had.
macro_rules! probe {
    ($name:ident, $($options:tt)*) => {
        #[incremental($($options)*)]
        #[transform(facts = Input("p.facts"), lookup = Input("p.lookup"), log = Output("p.log"))]
        fn $name(facts: IncrementalInput, lookup: IncrementalInput, log: IncrementalOutput, ctx: TransformContext) -> Result<()> {
            let counts = [facts.added().count()?, lookup.added().count()?, lookup.previous().count()?];
            log.write_dataframe(df!("run" => [format!("{} {counts:?}", ctx.is_incremental())]))
        }
    };
}

fn fed() -> Client {
    let client = client();
    append(&client, "p.facts", [1]);
    append(&client, "p.lookup", [1, 2]);
    client
}

#[track_caller]
fn assert_log(client: &Client, runs: &[&str]) {
    assert_same(&client.read("p.log").unwrap(), &df!("run" => runs).unwrap());
}

#[test]
fn on_rewrite_rebuild_starts_over_after_each_kind_of_rewrite() -> Result<()> {
    probe!(rebuilds, on_rewrite = "rebuild", allow_retention = true);
    #[transform(lookup = Output("p.lookup"))]
    fn delete_one(lookup: TransformOutput) -> Result<()> {
        lookup.replace_where(col("id").eq(lit(1)), with_ids([]))
    }
    type Rewrite = fn(&Client);
    let rewrites: [(Rewrite, &str); 3] = [
        (|client| overwrite(client, "p.lookup", [5]), "was replaced"),
        (|client| drop(delete_one::run(client).unwrap()), "deleted"),
        (
            |client| drop(client.upsert("p.lookup", df!("id" => [1i64], "new" => [0]), ["id"]).unwrap()),
            "upsert",
        ),
    ];
    for (rewrite, phrase) in rewrites {
        let client = fed();
        rebuilds::run(&client)?;
        append(&client, "p.facts", [2]);
        rebuilds::run(&client)?;
        assert_log(&client, &["false [1, 2, 0]", "true [1, 0, 2]"]);
        rewrite(&client);
        assert_mentions(&rebuilds::run(&client)?.reason, &["`p.lookup`", phrase, "starts over"]);
        assert_log(&client, &[&format!("false [2, {}, 0]", client.view("p.lookup")?.count()?)]);
    }
    Ok(())
}

#[test]
fn a_snapshot_input_is_read_whole_and_may_be_rewritten() -> Result<()> {
    probe!(with_lookup, on_rewrite = "rebuild", snapshot_inputs = ["lookup"]);
    let client = fed();
    with_lookup::run(&client)?;
    overwrite(&client, "p.lookup", [7, 8, 9]);
    with_lookup::run(&client)?;
    assert_log(&client, &["false [1, 2, 0]", "true [0, 3, 0]"]);
    Ok(())
}

#[test]
fn require_incremental_fails_in_place_of_the_fallback_but_not_of_a_new_version() -> Result<()> {
    probe!(strict, on_rewrite = "rebuild", require_incremental = true);
    probe!(bumped, on_rewrite = "rebuild", require_incremental = true, semantic_version = 2);
    let client = fed();
    strict::run(&client)?;
    overwrite(&client, "p.lookup", [7]);
    assert_fails(
        strict::run(&client),
        ErrorKind::NeedsFullRefresh,
        &["require_incremental", "--full-refresh"],
    );
    bumped::run(&client)?;
    assert_log(&client, &["false [1, 1, 0]"]);
    Ok(())
}

#[test]
fn without_rebuild_the_compatibility_options_do_nothing() -> Result<()> {
    probe!(compatible, snapshot_inputs = ["lookup"], require_incremental = true, allow_retention = true);
    let client = fed();
    compatible::run(&client)?;
    append(&client, "p.lookup", [3]);
    compatible::run(&client)?;
    assert_log(&client, &["false [1, 2, 0]", "true [0, 1, 2]"]);
    Ok(())
}

#[test]
fn a_transaction_limit_clips_added_and_current_and_build_repeats() {
    let project = Project::new();
    let client = project.client();
    let passes = || project.sql("SELECT * FROM 'extra.passes'").replace('\n', " ");
    append(&client, "extra.source", [0]);
    overwrite(&client, "extra.source", [1, 2]);
    (3..7).for_each(|id| append(&client, "extra.source", [id]));
    assert_eq!(project.build("limited --param abort=true"), "limited=aborted", "the checkpoint did not move");
    assert_eq!(project.build("limited"), "limited=built limited=built limited=built");
    assert_eq!(passes(), "added,current 3,3 2,5 1,6 ", "commits are counted, not rows");
    assert_eq!(project.build("limited"), "limited=fresh");

    // Each pass appends to its own input, which the build must not chase.
    assert_eq!(
        project.build("limited --full-refresh --param feed=.lakeform"),
        "limited=built limited=built limited=built"
    );
    assert_eq!(passes(), "added,current 3,3 2,5 1,6 ", "only the first pass starts over");
    assert_eq!(project.build("limited"), "limited=built limited=built");
    assert_eq!(passes(), "added,current 3,3 2,5 1,6 2,8 1,9 ");
}

#[test]
fn a_join_of_two_growing_inputs_has_each_match_once() -> Result<()> {
    #[incremental]
    #[transform(a = Input("p.a"), b = Input("p.b"), out = Output("p.out"))]
    fn join(a: IncrementalInput, b: IncrementalInput, out: IncrementalOutput) -> Result<()> {
        out.write_dataframe(a.join_added(&b, ["id"], ["id"]))
    }
    let client = client();
    let batches: [(&[i64], &[i64]); 5] =
        [(&[1, 2], &[1, 3]), (&[3, 4], &[2, 4]), (&[], &[1]), (&[1], &[]), (&[], &[])];
    for (a, b) in batches {
        append(&client, "p.a", a.iter().copied());
        append(&client, "p.b", b.iter().copied());
        join::run(&client)?;
    }
    assert_eq!(ids(&client, "p.out"), [1, 1, 1, 1, 2, 3, 4]);
    Ok(())
}

#[test]
fn a_snapshot_input_joins_as_a_lookup_table_on_either_side() -> Result<()> {
    #[incremental(on_rewrite = "rebuild", snapshot_inputs = ["lookup"])]
    #[transform(facts = Input("p.facts"), lookup = Input("p.lookup"), out = Output("p.out"))]
    fn join(facts: IncrementalInput, lookup: IncrementalInput, out: IncrementalOutput) -> Result<()> {
        out.write_dataframes([
            facts.join_added(&lookup, ["id"], ["id"]),
            lookup.join_added(&facts, ["id"], ["id"]),
        ])
    }
    let client = fed();
    join::run(&client)?;
    append(&client, "p.facts", [2]);
    join::run(&client)?;
    assert_eq!(ids(&client, "p.out"), [1, 1, 2, 2]);
    Ok(())
}

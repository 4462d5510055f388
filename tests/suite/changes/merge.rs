use lakeform::chrono::DateTime;

use super::*;

#[incremental]
#[transform_df(
    events = Input("t.events"),
    now = Output("t.now", mode = merge, keys = ["id"], sequence_by = "at", delete_when = col("v").eq(lit("D"))),
    past = Output("t.past", mode = history, keys = ["id"], sequence_by = "at", delete_when = col("v").eq(lit("D"))),
)]
fn both(Added(events): Added<LazyFrame>) -> both::Outputs<LazyFrame> {
    both::Outputs { now: events.clone(), past: events }
}

#[incremental]
#[transform_df(events = Input("t.events"), now = Output("t.now", mode = merge, keys = ["id"], sequence_by = "at"))]
fn latest(Added(events): Added<LazyFrame>) -> LazyFrame {
    events
}

fn events(rows: &[(i32, i32, &str)]) -> DataFrame {
    let rows = || rows.iter();
    df!(
        "id" => Vec::from_iter(rows().map(|row| row.0)),
        "at" => Vec::from_iter(rows().map(|row| row.1)),
        "v" => Vec::from_iter(rows().map(|row| Some(row.2).filter(|v| !v.is_empty()))),
    )
    .unwrap()
}

fn send(client: &Client, rows: &[(i32, i32, &str)]) -> Result<RunReport> {
    client.write("t.events", events(rows), WriteMode::Append)?;
    both::run(client)
}

#[test]
fn late_repeated_and_deleted_events() -> Result<()> {
    let client = &Client::temporary()?;
    send(client, &[(1, 10, "a"), (1, 30, ""), (1, 10, "a"), (2, 20, "D")])?;
    assert_lines(client, "t.now", &["1,30,null"]);
    assert_lines(client, "t.past", &["1,10,a,10,30", "1,30,null,30,null"]);

    send(client, &[(1, 20, "b"), (2, 10, "x")])?;
    assert_lines(client, "t.now", &["1,30,null"]);
    assert_lines(client, "t.past", &["1,10,a,10,20", "1,20,b,20,30", "1,30,null,30,null", "2,10,x,10,20"]);

    let repeat = send(client, &[(1, 20, "b"), (2, 20, "D"), (1, 30, "")])?;
    assert!(repeat.outputs.iter().all(|output| !output.changed));

    send(client, &[(1, 40, "D"), (2, 50, "y")])?;
    assert_lines(client, "t.now", &["2,50,y"]);
    assert_lines(
        client,
        "t.past",
        &["1,10,a,10,20", "1,20,b,20,30", "1,30,null,30,40", "2,10,x,10,20", "2,50,y,50,null"],
    );
    both::verify(client)
}

#[test]
fn ties_and_nulls_are_refused_before_any_commit() -> Result<()> {
    let attempt = |run: fn(&Client) -> Result<RunReport>, batches: &[DataFrame]| {
        let client = Client::temporary()?;
        batches.iter().try_for_each(|batch| {
            client.write("t.events", batch, WriteMode::Append).and_then(|_| run(&client)).map(drop)
        })
    };
    let tie = ["`t.now`", "same key (`id`)", "`sequence_by` (`at`)", "ann", "bob"];
    assert_fails(
        attempt(latest::run, &[events(&[(1, 5, "ann"), (1, 5, "bob")])]),
        ErrorKind::InvalidData,
        &tie,
    );
    assert_fails(
        attempt(latest::run, &[events(&[(1, 5, "ann")]), events(&[(1, 5, "bob")])]),
        ErrorKind::InvalidData,
        &tie,
    );
    assert_fails(
        attempt(both::run, &[events(&[(1, 5, "D")]), events(&[(1, 5, "a")])]),
        ErrorKind::InvalidData,
        &["earlier delete"],
    );
    let losers = [events(&[(1, 5, "ann"), (1, 5, "bob"), (1, 6, "cy")])];
    attempt(latest::run, &losers)?;
    assert_fails(attempt(both::run, &losers), ErrorKind::InvalidData, &["`t.past`", "same key"]);
    for (name, option) in [("id", "`keys`"), ("at", "`sequence_by`")] {
        let nulls = events(&[(1, 5, "a")])
            .lazy()
            .with_column(lit(NULL).cast(DataType::Int32).alias(name))
            .collect()?;
        assert_fails(attempt(latest::run, &[nulls]), ErrorKind::InvalidData, &[option, "is null"]);
    }
    let clash = events(&[(1, 5, "a")]).lazy().with_column(lit(0).alias("valid_to")).collect()?;
    assert_fails(attempt(both::run, &[clash]), ErrorKind::Schema, &["`valid_to`"]);
    Ok(())
}

#[test]
fn a_delete_is_remembered_when_its_key_and_sequence_widen() -> Result<()> {
    for wider in [DataType::Int64, DataType::Float64, DataType::Decimal(20, 3)] {
        let client = &Client::temporary()?;
        send(client, &[(-100, 5, "D"), (0, 5, "D")])?;
        let late = events(&[(-100, 4, "late"), (0, 4, "late"), (10, 4, "new")]).lazy();
        client.write(
            "t.events",
            late.with_columns([col("id").cast(wider), col("at").cast(DataType::Int64)]),
            WriteMode::Append,
        )?;
        both::run(client)?;
        assert_eq!(ids(client, "t.now"), [10]);
    }
    Ok(())
}

#[test]
fn tombstones_follow_rollbacks_compactions_and_vacuums() -> Result<()> {
    let project = project();
    let client = &project.client();
    send(client, &[(0, 1, "a")])?;
    for id in 1..40 {
        send(client, &[(id, 9, "D")])?;
    }
    project.ok("rollback t.events --downstream");
    for line in ["compact t.now t.past --sort-by at", "vacuum --older-than 0s --trim-history 0s", "audit"] {
        project.ok(line);
    }
    assert!(project.data_files().len() < 80, "each of the two tables merges its tombstones");
    send(client, &Vec::from_iter((1..40).map(|id| (id, 8, "late"))))?;
    assert_lines(client, "t.now", &["0,1,a", "39,8,late"]);
    Ok(())
}

#[transform_df(rows = Input("t.state"), past = Output("t.past", mode = history, keys = ["id"], track = ["v"]))]
fn states(rows: LazyFrame) -> LazyFrame {
    rows
}

#[test]
pub fn a_history_of_whole_states() -> Result<()> {
    let client = &client();
    let see = |second, rows: &[(i32, i32, &str)]| {
        client.write("t.state", events(rows), WriteMode::Replace)?;
        states::run(&client.with_clock(DateTime::from_timestamp(second, 0).unwrap()))
    };
    let history = || {
        let spans =
            [col("valid_from"), col("valid_to")].map(|end| end.cast(DataType::Int64) / lit(1_000_000));
        lines(&client.read("t.past").unwrap().lazy().with_columns(spans).collect().unwrap())
    };
    see(1, &[(1, 0, "a"), (2, 0, "b"), (3, 0, "c")])?;
    see(2, &[(1, 7, "a"), (2, 0, "")])?;
    assert_eq!(history(), ["1,0,a,1,null", "2,0,b,1,2", "2,0,null,2,null", "3,0,c,1,2"]);
    assert_fails(see(3, &[(1, 0, "a"), (1, 0, "b")]), ErrorKind::InvalidData, &["repeated"]);
    assert_fails(see(1, &[]), ErrorKind::InvalidData, &["clock"]);
    // The runs of one build have the same time, and each state must stay.
    see(4, &[(3, 0, "x")])?;
    see(4, &[(3, 0, "c")])?;
    assert_eq!(
        history(),
        ["1,0,a,1,4", "2,0,b,1,2", "2,0,null,2,4", "3,0,c,1,2", "3,0,c,4,null", "3,0,x,4,4"]
    );
    assert_eq!(see(5, &[(3, 1, "c")])?.rows_written(), 0);
    Ok(())
}

#[incremental]
#[transform_df(rows = Input("t.state"), past = Output("t.past", mode = history, keys = ["id"]))]
fn lacks_its_sequence(Added(rows): Added<LazyFrame>) -> LazyFrame {
    rows
}

#[incremental]
#[transform_df(rows = Input("t.state", transaction_limit = 1), past = Output("t.past", mode = history, keys = ["id"]))]
fn dump_by_dump(Added(rows): Added<LazyFrame>) -> LazyFrame {
    rows
}

#[test]
fn new_rows_alone_are_not_taken_for_a_whole_state() -> Result<()> {
    let client = Client::temporary()?;
    append(&client, "t.state", [1]);
    assert_fails(
        lacks_its_sequence::run(&client),
        ErrorKind::InvalidArgument,
        &["`t.past`", "`t.state`", "`sequence_by`"],
    );
    assert_eq!(dump_by_dump::run(&client)?.rows_written(), 1);
    Ok(())
}

#[incremental]
#[transform(events = Input("t.events"), now = Output("t.now", mode = merge, keys = ["id"], sequence_by = "at"))]
fn misuses(events: IncrementalInput, now: IncrementalOutput) -> Result<()> {
    now.delete_keys(events.added().lazy())
}

#[test]
fn a_merge_takes_only_rows() {
    let client = Client::temporary().unwrap();
    append(&client, "t.events", [1]);
    assert_fails(misuses::run(&client), ErrorKind::InvalidArgument, &["`t.now`", "no `delete_keys`"]);
    assert_fails(latest::run(&client), ErrorKind::Schema, &["`sequence_by` names `at`"]);
}

#[test]
fn import_merges_files() {
    let project = project();
    let merge = |rows: &str| {
        project.write("events.csv", format!("id,at,n,op\n{rows}"));
        run_with(
            &project,
            "import t.now events.csv --mode merge --keys id --sequence-by at,n --delete-when",
            "op = 'D'",
        )
    };
    merge("1,2026-01-02,1,U\n1,2026-01-02,2,V\n2,2026-01-05,1,D\n3,2026-01-01,1,U\n").succeeded();
    merge("2,2026-01-04,1,U\n1,2026-01-01,9,U\n3,2026-01-02,1,D\n").succeeded();
    assert_lines(&project.client(), "t.now", &["1,2026-01-02,2,V"]);
    merge("4,2026-01-01,1,U\n").succeeded();
    project.ok("delete t.now --where id=4");
    assert_mentions(&merge("4,2026-01-01,1,U\n").stderr, &["is skipped"]);
    merge("1,2026-01-02,2,W\n").failed(1, &["same key"]);
    project.run("import t.now events.csv --mode merge").failed(2, &["--sequence-by"]);
    project.run("import t.now events.csv --mode append --sequence-by at").failed(2, &["--mode merge"]);
    project.run("import t.new events.csv --mode merge --sequence-by at").failed(2, &["--keys"]);
    project.run("import t.now events.csv --mode merge --sequence-by n").failed(1, &["another `sequence_by`"]);
}

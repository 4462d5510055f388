use super::*;

#[incremental]
#[transform_df(rows = Input("f.rows"), last = Output("f.last", mode = replace))]
fn last_changes(Changed(rows): Changed<LazyFrame>) -> LazyFrame {
    rows
}

#[incremental]
#[transform_df(rows = Input("f.rows"), copy = Output("f.copy"))]
fn only_added(Added(rows): Added<LazyFrame>) -> LazyFrame {
    rows
}

#[track_caller]
fn assert_changes(client: &Client, expected: &[&str]) {
    last_changes::run(client).unwrap();
    assert_lines(client, "f.last", expected);
}

#[test]
fn the_feed_is_the_net_change() -> Result<()> {
    let client = Client::temporary()?;
    client.upsert("f.rows", pairs(&[(1, 1), (2, 2), (3, 3)]), ["id"])?;
    assert_changes(&client, &["1,1,insert", "2,2,insert", "3,3,insert"]);
    assert_changes(&client, &[]);

    client.write("f.rows", pairs(&[(1, 10), (2, 2), (4, 4), (5, 5)]), WriteMode::Upsert)?;
    assert_eq!(client.delete_where("f.rows", col("id").eq(lit(3)).or(col("id").eq(lit(5))))?.rows_removed, 2);
    assert_changes(&client, &["1,1,update_preimage", "1,10,update_postimage", "3,3,delete", "4,4,insert"]);

    for v in [7, 10] {
        client.write("f.rows", pairs(&[(1, v)]), WriteMode::Upsert)?;
    }
    assert_changes(&client, &[]);
    Ok(())
}

#[test]
fn a_full_dump_gives_only_its_differences() -> Result<()> {
    let client = Client::temporary()?;
    let dump = |values: &[f64]| client.write("f.rows", df!("x" => values), WriteMode::Replace);
    dump(&[1.0, 1.0, 1.0, f64::NAN, 0.0])?;
    last_changes::run(&client)?;
    dump(&[-0.0, f64::NAN, 1.0, 2.0])?;
    assert_changes(&client, &["-0.0,insert", "0.0,delete", "1.0,delete", "1.0,delete", "2.0,insert"]);
    Ok(())
}

#[test]
fn removed_rows_have_the_present_columns_or_are_refused() -> Result<()> {
    let client = Client::temporary()?;
    client.write("f.rows", df!("id" => [1, 2], "old" => [5, 6]), WriteMode::Replace)?;
    last_changes::run(&client)?;
    client.write("f.rows", df!("id" => [1i64, 3], "new" => [None, Some("n")]), WriteMode::Replace)?;
    // The first row has lost a value.
    assert_changes(&client, &["1,null,delete", "1,null,insert", "2,null,delete", "3,n,insert"]);

    client.write("f.rows", df!("id" => [1i8]), WriteMode::Replace)?;
    assert_fails(
        last_changes::run(&client),
        ErrorKind::NeedsFullRefresh,
        &["`id` changed from i64 to i8", "--full-refresh"],
    );
    Ok(())
}

#[incremental]
#[transform(rows = Input("f.rows"), copy = Output("f.copy", keys = ["id"]))]
fn mirrors_by_key(rows: IncrementalInput, copy: IncrementalOutput) -> Result<()> {
    copy.apply_changes(rows.changes().lazy())
}

#[test]
fn a_value_that_goes_with_its_column_goes_downstream_too() -> Result<()> {
    let untyped = with_ids([1, 2]).lazy().with_column(lit(NULL).alias("email"));
    for later in [with_ids([1, 2]).lazy(), untyped] {
        let client = Client::temporary()?;
        client.write("f.rows", df!("id" => [1i64, 2], "email" => [Some("ada"), None]), WriteMode::Replace)?;
        mirrors_by_key::run(&client)?;
        client.write("f.rows", later, WriteMode::Replace)?;
        assert_eq!(mirrors_by_key::run(&client)?.rows_written(), 1);
        assert_lines(&client, "f.copy", &["1,null", "2,null"]);
    }
    Ok(())
}

#[test]
fn a_filter_never_fails_on_a_row_that_came_and_went() -> Result<()> {
    #[incremental]
    #[transform(rows = Input("f.rows"), copy = Output("f.copy"))]
    fn parses(rows: IncrementalInput, copy: IncrementalOutput) -> Result<()> {
        copy.write_dataframe(
            rows.inserted().lazy()?.filter(col("text").str().to_integer(lit(10), None, true).gt(lit(0))),
        )
    }

    let project = project();
    let client = project.client();
    client.write("f.rows", df!("text" => ["1"]), WriteMode::Append)?;
    parses::run(&client)?;
    client.write("f.rows", df!("text" => ["oops", "2"]), WriteMode::Append)?;
    project.ok("compact f.rows");
    client.delete_where("f.rows", col("text").eq(lit("oops")))?;
    parses::run(&client)?;
    assert_lines(&client, "f.copy", &["1", "2"]);
    Ok(())
}

#[test]
fn a_vacuum_keeps_each_commit_for_a_reader_with_a_limit() -> Result<()> {
    #[incremental]
    #[transform_df(rows = Input("f.rows", transaction_limit = 1), last = Output("f.last", mode = replace))]
    fn stepwise(Changed(rows): Changed<LazyFrame>) -> LazyFrame {
        rows
    }

    let project = project();
    let client = project.client();
    client.upsert("f.rows", pairs(&[(1, 0)]), ["id"])?;
    stepwise::run(&client)?;
    (1..4).for_each(|v| _ = client.write("f.rows", pairs(&[(1, v)]), WriteMode::Upsert).unwrap());
    project.ok("vacuum --older-than 0s");
    stepwise::run(&client)?;
    assert_lines(&client, "f.last", &["1,0,update_preimage", "1,1,update_postimage"]);
    Ok(())
}

#[test]
fn a_column_of_the_feeds_own_name_is_refused() -> Result<()> {
    let client = Client::temporary()?;
    client.write("f.rows", df!("_change_type" => ["insert"]), WriteMode::Replace)?;
    assert_fails(last_changes::run(&client), ErrorKind::Schema, &["`f.rows`", "`_change_type` of its own"]);
    Ok(())
}

#[test]
fn a_refusal_of_added_offers_the_feed() -> Result<()> {
    let client = Client::temporary()?;
    append(&client, "f.rows", [1, 2]);
    only_added::run(&client)?;
    client.delete_where("f.rows", col("id").eq(lit(1)))?;
    assert_fails(
        only_added::run(&client),
        ErrorKind::NeedsFullRefresh,
        &["deleted", "`changes()`", "`inserted()`"],
    );
    Ok(())
}

#[incremental]
#[transform(files = Input("f.files"), copies = Output("f.copies"), last = Output("f.last", mode = replace))]
fn copy_files(files: IncrementalInput, copies: IncrementalOutput, last: IncrementalOutput) -> Result<()> {
    let (inserted, copies) = (files.inserted().filesystem(), copies.filesystem());
    files.removed().filesystem().glob("**")?.iter().try_for_each(|file| copies.delete(&file.path))?;
    inserted.glob("**")?.iter().try_for_each(|file| copies.write(&file.path, inserted.read(&file.path)?))?;
    last.write_dataframe(files.changes().lazy())
}

#[test]
fn a_file_dataset_gives_its_files() -> Result<()> {
    let client = Client::temporary()?;
    client.write_files("f.files", [("a", "1"), ("b", "2"), ("c", "3")], WriteMode::Replace)?;
    copy_files::run(&client)?;
    client.write_files("f.files", [("a", "1"), ("b", "22"), ("d", "4")], WriteMode::Replace)?;
    copy_files::run(&client)?;
    assert_lines(
        &client,
        "f.last",
        &["b,1,update_preimage", "b,2,update_postimage", "c,1,delete", "d,1,insert"],
    );
    let copies = client.view("f.copies")?.filesystem();
    assert_eq!(copies.glob("**")?.iter().map(|file| file.path.as_str()).collect::<String>(), "abd");
    assert_eq!(copies.read("b")?, b"22");
    copy_files::verify_with(&client, &lakeform::VerifyOptions::new().ignore("f.last"))
}

#[test]
fn a_compaction_between_costs_the_feed_nothing() -> Result<()> {
    let project = project();
    let client = project.client();
    client.upsert("f.rows", pairs(&Vec::from_iter((0..100).map(|id| (id, 0)))), ["id"])?;
    last_changes::run(&client)?;
    let before = project.data_files();
    client.write("f.rows", pairs(&[(200, 0)]), WriteMode::Append)?;
    project.ok("compact f.rows");
    client.write("f.rows", pairs(&[(200, 1)]), WriteMode::Upsert)?;
    // Comparing the two ends would read the file that the compaction replaced.
    let first = before
        .iter()
        .find(|file| ParquetReader::new(std::fs::File::open(file).unwrap()).finish().unwrap().width() == 2);
    std::fs::write(first.unwrap(), "unreadable")?;
    assert_changes(&client, &["200,1,insert"]);
    Ok(())
}

#[test]
fn the_command_line_shows_and_exports_a_range() -> Result<()> {
    let project = project();
    let client = project.client();
    client.upsert("f.rows", pairs(&[(1, 1), (2, 2)]), ["id"])?;
    let first = head(&project, "f.rows");
    client.write("f.rows", pairs(&[(2, 5), (3, 3)]), WriteMode::Upsert)?;
    let last = head(&project, "f.rows");

    let exported = project.ok(&format!("export f.rows@{first}..{last} - --changes"));
    assert_eq!(exported, "id,v,_change_type\n2,2,update_preimage\n2,5,update_postimage\n3,3,insert\n");
    let undone = project.ok(&format!("export f.rows@{last}..{first} - --changes"));
    assert_eq!(undone, "id,v,_change_type\n2,5,update_preimage\n3,3,delete\n2,2,update_postimage\n");
    assert_eq!(project.json(&format!("show f.rows@{first}..{last} --changes"))["rows"], 3);
    project.run("show f.rows --changes").failed(2, &["f.rows@3..7"]);
    project.run(&format!("show f.rows@{first}..{last}")).failed(1, &["--changes"]);
    Ok(())
}

#[incremental]
#[transform(rows = Input("f.rows"), copy = Output("f.copy", mode = upsert, keys = ["id"]))]
fn forgets_deletes(rows: IncrementalInput, copy: IncrementalOutput) -> Result<()> {
    copy.write_dataframe(rows.inserted().lazy())
}

#[incremental]
#[transform(rows = Input("f.rows"), copy = Output("f.copy", keys = ["id"]))]
fn forgets_updates(rows: IncrementalInput, copy: IncrementalOutput) -> Result<()> {
    copy.apply_changes(
        rows.changes().lazy()?.filter(col("_change_type").str().starts_with(lit("update")).not()),
    )
}

#[incremental]
#[transform(rows = Input("f.rows"), copy = Output("f.copy"))]
fn mirrors(rows: IncrementalInput, copy: IncrementalOutput) -> Result<()> {
    copy.apply_changes(rows.changes().lazy())
}

#[test]
fn verify_replays_upserts_deletes_and_replaces() -> Result<()> {
    for rows in [3, 40] {
        let client = Client::temporary()?;
        client.upsert("f.rows", pairs(&Vec::from_iter((0..rows).map(|id| (id, id * 2)))), ["id"])?;
        mirrors::verify(&client)?;
        assert_fails(forgets_deletes::verify(&client), ErrorKind::InvalidData, &["`f.copy`", "rows deleted"]);
        assert_fails(
            forgets_updates::verify(&client),
            ErrorKind::InvalidData,
            &["`f.copy`", "rows upserted"],
        );
    }
    let client = Client::temporary()?;
    client.write("f.rows", pairs(&[(1, 1), (1, 1), (1, 1), (2, 2), (2, 2)]), WriteMode::Replace)?;
    mirrors::verify(&client)
}

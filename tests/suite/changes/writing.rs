use super::*;

/// Declares a transform whose body is given, on the output `p.t` with these options.
macro_rules! run {
    ($client:expr, [$($options:tt)*], |$out:ident| $body:expr) => {{
        #[incremental]
        #[transform($out = Output("p.t", $($options)*))]
        fn writes($out: IncrementalOutput) -> Result<()> {
            $body
        }
        writes::run($client)
    }};
}

fn changes(rows: &[(i64, i64, &str)]) -> DataFrame {
    let mut frame = pairs(&Vec::from_iter(rows.iter().map(|(id, v, _)| (*id, *v))));
    frame
        .with_column(Column::new("_change_type".into(), Vec::from_iter(rows.iter().map(|row| row.2))))
        .unwrap();
    frame
}

#[test]
pub fn delete_keys_takes_old_rows_and_earlier_writes() -> Result<()> {
    let client = &client();
    run!(client, [keys = ["id"]], |out| out.delete_keys(with_ids([1])))?;
    run!(client, [keys = ["id"]], |out| out.write_dataframe(pairs(&[(1, 1), (2, 2), (3, 3)])))?;
    run!(client, [keys = ["id"]], |out| {
        out.write_dataframe(pairs(&[(4, 4), (5, 5)]))?;
        out.delete_keys(df!("id" => [Some(1i8), Some(4), Some(4), Some(9), None], "other" => [0; 5]))?;
        assert_eq!(lines(&out.current().dataframe()?), ["2,2", "3,3", "5,5"]);
        out.write_dataframe(pairs(&[(1, 10)]))
    })?;
    assert_lines(client, "p.t", &["1,10", "2,2", "3,3", "5,5"]);
    run!(client, [mode = replace, keys = ["id"]], |out| out.delete_keys(with_ids([2])))?;
    assert_lines(client, "p.t", &["1,10", "3,3", "5,5"]);
    Ok(())
}

#[test]
fn a_key_of_another_type_neither_widens_the_table_nor_rounds() -> Result<()> {
    let client = &Client::temporary()?;
    run!(client, [keys = ["id"]], |out| out.write_dataframe(df!("id" => [0i16, 1, 2])))?;
    run!(client, [keys = ["id"]], |out| out.delete_keys(df!("id" => [1.5, 2.0, 65536.0])))?;
    assert_same(&client.read("p.t")?, &df!("id" => [0i16, 1])?);
    assert_fails(
        run!(client, [keys = ["id"]], |out| out.delete_keys(df!("id" => ["1"]))),
        ErrorKind::Schema,
        &["`id` is i16"],
    );
    assert_fails(
        run!(client, [keys = ["id"]], |out| out.delete_keys(df!("di" => [1]))),
        ErrorKind::Schema,
        &["`id`"],
    );
    assert_fails(
        run!(client, [], |out| out.delete_keys(with_ids([1]))),
        ErrorKind::InvalidArgument,
        &["`keys = [..]`"],
    );
    Ok(())
}

#[test]
pub fn changes_go_by_key() -> Result<()> {
    let client = &client();
    run!(client, [keys = ["id"]], |out| out.apply_changes(changes(&[
        (1, 1, "insert"),
        (2, 2, "insert"),
        (3, 3, "insert")
    ])))?;
    run!(client, [keys = ["id"]], |out| {
        out.apply_changes(changes(&[
            (1, 5, "update_postimage"),
            (1, 1, "update_preimage"),
            (2, 0, "delete"),
            (8, 8, "insert"),
        ]))?;
        out.apply_changes(changes(&[(8, 8, "delete"), (9, 9, "delete"), (3, 4, "insert")]))
    })?;
    assert_lines(client, "p.t", &["1,5", "3,4"]);

    let twice = run!(client, [keys = ["id"]], |out| out
        .apply_changes(changes(&[(7, 1, "insert"), (7, 2, "update_postimage")])));
    assert_fails(twice, ErrorKind::InvalidData, &["repeated"]);
    let unknown = run!(client, [keys = ["id"]], |out| out.apply_changes(changes(&[(7, 1, "INSERT")])));
    assert_fails(unknown, ErrorKind::InvalidData, &["`update_postimage`", "INSERT"]);
    let unmarked = run!(client, [keys = ["id"]], |out| out.apply_changes(pairs(&[(7, 1)])));
    assert_fails(unmarked, ErrorKind::Schema, &["`_change_type`"]);
    assert_lines(client, "p.t", &["1,5", "3,4"]);
    Ok(())
}

#[test]
pub fn without_keys_each_change_takes_one_copy() -> Result<()> {
    let client = &client();
    run!(client, [], |out| out.write_dataframe(pairs(&[(1, 1), (2, 2), (1, 1), (1, 1)])))?;
    run!(client, [checks = [Check::row_count(3..=3)]], |out| {
        out.apply_changes(changes(&[(1, 1, "delete"), (1, 1, "update_preimage"), (2, 2, "insert")]))
    })?;
    assert_lines(client, "p.t", &["1,1", "2,2", "2,2"]);
    let absent = run!(client, [], |out| out.apply_changes(changes(&[(1, 1, "delete"), (1, 1, "delete")])));
    assert_fails(
        absent,
        ErrorKind::NeedsFullRefresh,
        &["1 row that the table did not have", "--full-refresh"],
    );
    assert_lines(client, "p.t", &["1,1", "2,2", "2,2"]);
    Ok(())
}

#[test]
fn delete_counts_refuses_and_remembers_imports() {
    let project = project();
    project.write("rows.csv", "id,name\n1,ann\n2,\n3,bob\n");
    project.ok("import p.t rows.csv");
    let delete =
        |flags: &str, condition: &str| run_with(&project, &format!("delete p.t{flags} --where"), condition);
    assert_mentions(&delete(" --dry-run", "name <> 'ann'").succeeded(), &["1 row deleted", "dry run"]);
    let first = head(&project, "p.t");
    assert_mentions(&delete("", "id > 7").succeeded(), &["0 rows deleted"]);
    assert_eq!(head(&project, "p.t"), first);
    delete("", "nam = 'ann'").failed(1, &["`p.t`", "`--where`", "name"]);
    delete("", "id = max(id)").failed(1, &["aggregate"]);
    delete("", "true; DROP TABLE t").failed(2, &["single"]);
    assert_eq!(delete(" --json", "name <> 'ann'").json()["rows_removed"], 1);
    assert_eq!(project.json("history p.t")["snapshots"][0]["operation"], "delete");

    assert_mentions(&project.run("import p.t rows.csv --mode append").stderr, &["is skipped"]);
    assert_eq!(ids(&project.client(), "p.t"), [1, 2]);
    run_with(&project, "delete w.other --where", "true").failed(1, &["there is no dataset `w.other`"]);
}

#[test]
fn a_delete_from_a_seed_lasts_until_its_file_changes() {
    let project = project();
    project.write("data/app/users.csv", "id,email\n1,a@b\n2,c@d\n");
    project.ok("build remember");
    run_with(&project, "delete app.users --where", "id = 1").succeeded();
    project.ok("build remember");
    assert_eq!(ids(&project.client(), "app.users"), [2]);
    project.write("data/app/users.csv", "id,email\n2,c@d\n3,e@f\n");
    project.ok("build remember");
    assert_eq!(ids(&project.client(), "app.users"), [2, 3]);
}

//! Write modes, keys and `replace_where`.

use lakeform::prelude::*;

use crate::support::*;

fn rows(pairs: &[(i64, &str)]) -> DataFrame {
    let (ids, values): (Vec<i64>, Vec<&str>) = pairs.iter().copied().unzip();
    df!("id" => ids, "value" => values).unwrap()
}

#[track_caller]
fn assert_holds(client: &Client, dataset: &str, pairs: &[(i64, &str)]) {
    assert_same(&sorted(client.read(dataset).unwrap(), "id"), &rows(pairs));
}

#[test]
pub fn the_mode_comes_from_the_binding_or_from_set_mode_before_the_first_write() -> Result<()> {
    #[transform(a = Output("p.a", mode = append), b = Output("p.b"), c = Output("p.c", mode = append))]
    fn modes(a: TransformOutput, b: TransformOutput, c: TransformOutput) -> Result<()> {
        b.set_mode(WriteMode::Append)?;
        c.set_mode(WriteMode::Replace)?;
        [a, b, c]
            .iter()
            .try_for_each(|output| output.write_dataframes([with_ids([1]).lazy(), with_ids([2]).lazy()]))
    }
    #[transform(a = Output("p.a"))]
    fn too_late(a: TransformOutput) -> Result<()> {
        a.write_dataframe(with_ids([1]))?;
        a.set_mode(WriteMode::Append)
    }
    #[transform(a = Output("p.a", mode = append))]
    fn only_sets(a: TransformOutput) -> Result<()> {
        a.set_mode(WriteMode::Replace)
    }
    let client = client();
    ["p.a", "p.b", "p.c"].into_iter().for_each(|dataset| append(&client, dataset, [0]));
    modes::run(&client)?;
    assert_fails(too_late::run(&client), ErrorKind::InvalidArgument, &["before the first"]);
    only_sets::run(&client)?;
    assert_eq!(
        ["p.a", "p.b", "p.c"].map(|dataset| ids(&client, dataset)),
        [vec![0, 1, 2], vec![0, 1, 2], vec![1, 2]]
    );
    Ok(())
}

#[test]
fn an_upsert_replaces_whole_rows() -> Result<()> {
    let client = Client::temporary()?;
    client.upsert("p.t", rows(&[(1, "a"), (2, "b")]), ["id"])?;
    assert!(client.upsert("p.t", rows(&[(3, "c")]), ["id"])?.appended, "only inserting is an append");
    assert!(
        !client.write("p.t", rows(&[(3, "c")]), WriteMode::Upsert)?.changed,
        "the same rows are no change"
    );

    assert!(!client.write("p.t", rows(&[(2, "B"), (4, "d")]), WriteMode::Upsert)?.appended);
    assert_holds(&client, "p.t", &[(1, "a"), (2, "B"), (3, "c"), (4, "d")]);
    client.write("p.t", with_ids([1]), WriteMode::Upsert)?;
    assert_eq!(client.read("p.t")?.column("value")?.null_count(), 1);
    Ok(())
}

#[test]
fn an_upsert_of_an_overlapping_export_appends_its_new_rows() -> Result<()> {
    let client = client();
    client.write("p.t", rows(&[(1, "a"), (2, "b")]), WriteMode::Append)?;
    let report = client.upsert("p.t", rows(&[(3, "c"), (2, "b")]), ["id"])?;
    assert_eq!((report.appended, report.rows_written), (true, 1));
    assert_same(&client.read("p.t")?, &rows(&[(1, "a"), (2, "b"), (3, "c")]));
    Ok(())
}

#[test]
fn keys_hold_in_every_mode_on_first_incremental_and_full_builds() -> Result<()> {
    macro_rules! keyed {
        ($($name:ident: $mode:ident $version:literal),*) => {[$({
            #[incremental(semantic_version = $version)]
            #[transform(rows = Input("p.in", chunk_size = 1), out = Output("p.out", mode = $mode, keys = ["id"]))]
            fn $name(rows: IncrementalInput, out: IncrementalOutput) -> Result<()> {
                rows.added().iter_dataframes().try_for_each(|chunk| out.write_dataframe(chunk))
            }
            $name::run as fn(&Client) -> Result<RunReport>
        }),*]};
    }
    let modes = [
        keyed!(r1: replace 1, r2: replace 2),
        keyed!(a1: append 1, a2: append 2),
        keyed!(u1: upsert 1, u2: upsert 2),
    ];
    let faults = [
        (rows(&[(7, "first"), (7, "second")]), ["is repeated", "second"]),
        (df!("id" => [None::<i64>], "value" => ["lost"])?, ["is null", "lost"]),
    ];
    for [run, start_over] in modes {
        for (bad, phrases) in &faults {
            let (new, built) = (client(), client());
            built.write("p.in", rows(&[(1, "a")]), WriteMode::Append)?;
            run(&built)?;
            for client in [&new, &built] {
                client.write("p.in", bad.clone(), WriteMode::Append)?;
            }
            for result in [run(&new), run(&built), start_over(&built)] {
                assert_fails(result, ErrorKind::InvalidData, phrases);
            }
            assert_holds(&built, "p.out", &[(1, "a")]);
        }
    }
    Ok(())
}

#[test]
pub fn an_append_cannot_repeat_a_key_that_the_table_has() -> Result<()> {
    let client = client();
    client.upsert("p.t", rows(&[(1, "a"), (1, "b")]), ["id", "value"])?;
    assert_fails(
        client.write("p.t", rows(&[(2, "a"), (1, "b")]), WriteMode::Append),
        ErrorKind::InvalidData,
        &["already has rows", "`id`, `value`"],
    );
    assert_fails(
        client.upsert("p.t", rows(&[(2, "a")]), ["id"]),
        ErrorKind::InvalidData,
        &["the table as it would become"],
    );
    assert_fails(client.upsert("p.t", rows(&[]), ["idd"]), ErrorKind::Schema, &["did you mean `id`?"]);
    assert_fails(
        client.write("p.keyless", rows(&[]), WriteMode::Upsert),
        ErrorKind::InvalidArgument,
        &["keys"],
    );
    client.upsert("p.t", rows(&[(1, "c")]), ["id"])?;
    assert_holds(&client, "p.t", &[(1, "c")]);
    Ok(())
}

#[test]
fn import_upserts_on_keys_that_the_table_then_keeps() {
    let project = Project::new();
    project.write("1.csv", "id,value\n1,a\n2,b\n");
    project.write("2.csv", "value,id\nB,2\nc,3\n");
    project.ok("import p.t 1.csv");
    project.run("import p.t 2.csv --mode upsert").failed(2, &["--keys"]);
    project.ok("import p.t 2.csv --mode upsert --keys id");
    assert_holds(&project.client(), "p.t", &[(1, "a"), (2, "B"), (3, "c")]);
    project.run("import p.t 1.csv --mode append --again").failed(1, &["already has rows"]);
    project.ok("import p.t 1.csv --mode upsert");
    assert_mentions(&project.ok("show p.t"), &["3 rows", "keyed by id"]);
}

#[test]
pub fn replace_where_swaps_the_matching_rows_only() -> Result<()> {
    #[transform(new = Input("p.new"), out = Output("p.out"))]
    fn swap(new: TransformInput, out: TransformOutput) -> Result<()> {
        out.replace_where(col("value").eq(lit("week 2")), new.lazy())
    }
    #[transform(out = Output("p.out"))]
    fn by_aggregate(out: TransformOutput) -> Result<()> {
        out.replace_where(col("id").eq(col("id").max()), rows(&[]))
    }
    let client = client();
    let old = df!("id" => [1i64, 2, 3], "value" => [Some("week 1"), Some("week 2"), None])?;
    client.write("p.out", old, WriteMode::Replace)?;
    let run = |new| client.write("p.new", new, WriteMode::Replace).and_then(|_| swap::run(&client));

    run(rows(&[(4, "week 2"), (5, "week 2")]))?;
    assert_eq!(ids(&client, "p.out"), [1, 3, 4, 5], "a row that the predicate cannot judge stays");
    swap::run(&client)?;
    assert_fails(
        run(rows(&[(6, "week 2"), (7, "week 3")])),
        ErrorKind::InvalidData,
        &["outside its predicate", "week 3"],
    );
    assert_fails(
        run(df!("id" => [8i64], "value" => [None::<&str>])?),
        ErrorKind::InvalidData,
        &["outside its predicate"],
    );
    assert_fails(by_aggregate::run(&client), ErrorKind::InvalidArgument, &["each row alone"]);
    run(rows(&[]))?;
    assert_eq!(ids(&client, "p.out"), [1, 3]);
    Ok(())
}

#[test]
pub fn current_follows_every_kind_of_write_and_previous_none() -> Result<()> {
    #[incremental]
    #[transform(out = Output("p.out", mode = upsert, keys = ["id"]))]
    fn edit(out: IncrementalOutput) -> Result<()> {
        if !out.has_previous()? {
            return out.write_dataframe(rows(&[(1, "a"), (2, "b"), (3, "c")]));
        }
        let assert_current = |pairs: &[(i64, &str)]| {
            assert_same(&out.current().order_by(["id"]).dataframe().unwrap(), &rows(pairs));
            assert_eq!(
                (out.current().count().unwrap(), out.previous().dataframe().unwrap().height()),
                (pairs.len() as u64, 3)
            );
        };
        assert_current(&[(1, "a"), (2, "b"), (3, "c")]);
        out.write_dataframe(rows(&[(1, "A"), (4, "d")]))?;
        assert_current(&[(1, "A"), (2, "b"), (3, "c"), (4, "d")]);
        out.replace_where(
            col("id").is_in(lit(Series::new("".into(), [3i64, 4, 5])).implode(true), false),
            rows(&[(5, "e")]),
        )?;
        assert_current(&[(1, "A"), (2, "b"), (5, "e")]);
        Ok(())
    }
    let client = client();
    edit::run(&client)?;
    edit::run(&client)?;
    assert_holds(&client, "p.out", &[(1, "A"), (2, "b"), (5, "e")]);
    Ok(())
}

#[test]
pub fn a_row_that_was_upserted_and_then_swapped_out_stays_gone() -> Result<()> {
    #[transform(out = Output("p.out", mode = upsert, keys = ["id"]))]
    fn mark_then_delete(out: TransformOutput) -> Result<()> {
        out.write_dataframe(rows(&[(1, "deleted")]))?;
        out.replace_where(col("value").eq(lit("deleted")), rows(&[]))
    }
    let client = client();
    client.upsert("p.out", rows(&[(1, "a"), (2, "b")]), ["id"])?;
    mark_then_delete::run(&client)?;
    assert_holds(&client, "p.out", &[(2, "b")]);
    Ok(())
}

#[test]
fn keys_given_with_no_rows_are_kept() -> Result<()> {
    let client = client();
    append(&client, "p.t", [1]);
    assert!(!client.upsert("p.t", with_ids([]), ["id"])?.changed);
    assert_fails(
        client.write("p.t", with_ids([1]), WriteMode::Append),
        ErrorKind::InvalidData,
        &["already has rows"],
    );
    Ok(())
}

//! Position deletes, and the bounds by which files are skipped.

use std::collections::BTreeSet;
use std::path::PathBuf;

use proptest::prelude::RngExt;

use super::*;

fn numbered(ids: impl IntoIterator<Item = i64>, v: i64) -> LazyFrame {
    let noise = (col("id") * lit(2_654_435_761i64) % lit(1_000_000_007i64)).alias("noise");
    with_ids(ids).lazy().with_columns([lit(v).cast(DataType::Int64).alias("v"), noise])
}

fn new_files(project: &Project, write: impl FnOnce()) -> Vec<PathBuf> {
    let before = BTreeSet::from_iter(project.data_files());
    write();
    project.data_files().into_iter().filter(|file| !before.contains(file)).collect()
}

/// Keeps its length, so that only opening it can tell.
fn spoil(file: &PathBuf) {
    std::fs::write(file, vec![0; file.metadata().unwrap().len() as usize]).unwrap();
}

#[test]
fn a_change_to_a_few_rows_writes_few_bytes_and_keeps_the_order() -> Result<()> {
    let project = project();
    let client = project.client();
    client.upsert("s.t", numbered(0..200_000, 0), ["id"])?;
    let changed = [5, 70_000, 131_072, 199_999];
    let written =
        new_files(&project, || _ = client.write("s.t", numbered(changed, 1), WriteMode::Upsert).unwrap());
    assert!(written.iter().map(|file| file.metadata().unwrap().len()).sum::<u64>() < 4000);
    client.delete_where("s.t", col("id").is_between(lit(65_000), lit(66_000), ClosedInterval::Left))?;

    let kept = (0..200_000).filter(|id| !changed.contains(id) && !(65_000..66_000).contains(id));
    let expected: Vec<i64> = kept.chain(changed).collect();
    assert!(ids_in_order(&client, "s.t") == expected);
    // Row groups before these are skipped, and must still be counted.
    assert_eq!(
        project.sql("SELECT id, v FROM 's.t' WHERE id IN (131071, 131072, 131073) ORDER BY id"),
        "id,v\n131071,0\n131072,1\n131073,0\n"
    );
    let rows = client.view("s.t")?.lazy()?;
    assert_eq!(integers(&rows.clone().slice(4, 2).collect()?, "id"), [4, 6]);
    assert_eq!(integers(&rows.clone().tail(5).collect()?, "id"), expected[expected.len() - 5..]);
    assert_eq!(integers(&rows.select([len()]).collect()?, "len"), [199_000]);
    assert_eq!(project.json("diff s.t")["diffs"][0]["removed"]["count"], 1000);

    assert_mentions(&project.ok("compact s.t"), &["without 1,004 deleted rows"]);
    assert!(ids_in_order(&client, "s.t") == expected);
    Ok(())
}

#[test]
fn compaction_is_due_for_many_deletes_and_can_sort() -> Result<()> {
    let project = project();
    let client = project.client();
    client.upsert("s.t", numbered(0..60_000, 0), ["id"])?;
    client.delete_where("s.t", col("id").lt(lit(100)))?;
    assert_mentions(&project.ok("compact"), &["No table is due"]);
    client.delete_where("s.t", (col("id") % lit(5)).eq(lit(0)))?;
    assert_mentions(&project.ok("status"), &["`s.t` stores 12,080 deleted rows", "`compact s.t`"]);
    let rows = client.read("s.t")?;
    assert_mentions(&project.ok("compact"), &["without 12,080 deleted rows"]);

    project.run("compact s.t --sort-by nois").failed(1, &["`--sort-by`", "`noise`"]);
    let before = head(&project, "s.t");
    project.ok("compact s.t --sort-by v,noise");
    assert_same(&client.read("s.t")?, &sorted(rows, "noise"));
    assert_eq!(project.json(&format!("show s.t@{before}..{} --changes", head(&project, "s.t")))["rows"], 0);
    Ok(())
}

#[test]
fn scans_upserts_and_deletes_open_only_the_files_that_may_match() -> Result<()> {
    for count in [5, 50] {
        let project = project();
        let client = project.client();
        let load = |at: i64| {
            new_files(&project, || {
                _ = client.upsert("s.t", numbered(at * 10..at * 10 + 10, 0), ["id"]).unwrap()
            })
        };
        let files: Vec<PathBuf> = (0..count).flat_map(load).collect();
        client.delete_where("s.t", col("id").eq(lit(11)))?;
        files.iter().enumerate().filter(|(at, _)| *at != 3).for_each(|(_, file)| spoil(file));

        client.write("s.t", numbered([31], 1), WriteMode::Upsert)?;
        client.write("s.t", numbered([9999], 1), WriteMode::Append)?;
        run_with(&project, "delete s.t --where", "id = 32").succeeded();
        assert_eq!(
            project.sql("SELECT sum(v) AS v, count(*) AS n FROM 's.t' WHERE id BETWEEN 30 AND 39"),
            "v,n\n1,9\n"
        );
        assert_fails(client.read("s.t"), ErrorKind::Damaged, &[]);
    }
    Ok(())
}

#[test]
fn a_column_that_few_files_have_is_filtered_without_its_bounds() -> Result<()> {
    let project = project();
    let client = project.client();
    let first = new_files(&project, || append(&client, "s.t", [0]));
    (1..70).for_each(|id| append(&client, "s.t", [id]));
    client.write("s.t", df!("id" => [70i64, 71], "rare" => [5, 6])?, WriteMode::Append)?;
    let count = |condition| project.sql(&format!("SELECT count(*) AS n FROM 's.t' WHERE {condition}"));
    assert_eq!(["rare = 5", "rare > 6", "rare IS NULL"].map(count), ["n\n1\n", "n\n0\n", "n\n70\n"]);
    spoil(&first[0]);
    assert_eq!(count("id > 0 AND rare > 0"), "n\n2\n");
    Ok(())
}

#[test]
fn rows_can_be_numbered_and_filtered_by_their_numbers() -> Result<()> {
    let client = Client::temporary()?;
    [0..4, 4..8].into_iter().for_each(|ids| append(&client, "s.t", ids));
    for (deleted, expected) in [(-1, [3, 4]), (1, [4, 5])] {
        client.delete_where("s.t", col("id").eq(lit(deleted)))?;
        let numbered = client.view("s.t")?.lazy()?.with_row_index("at", None);
        assert_eq!(
            integers(&numbered.filter(col("at").gt(lit(2)).and(col("at").lt(lit(5)))).collect()?, "id"),
            expected
        );
    }
    Ok(())
}

#[test]
fn the_files_of_format_1_get_bounds_as_they_are() {
    let project = Project::of_format(1);
    let before = project.data_files();
    append(&project.client(), "new.table", [1]);
    let catalog = rusqlite::Connection::open(project.path(".lakeform/catalog.sqlite")).unwrap();
    let sql = "SELECT count(*), count(statistics) FROM files WHERE name IS NULL";
    let (files, with_bounds): (i64, i64) = catalog.query_row(sql, [], |row| row.try_into()).unwrap();
    assert!(files > 5 && with_bounds == files, "{with_bounds} of {files}");
    assert!(before.iter().all(|file| file.exists()));
    project.ok("audit");
}

#[test]
fn a_filter_that_fails_on_a_row_never_sees_it_once_it_is_deleted() -> Result<()> {
    #[transform_df(rows = Input("s.t"), out = Output("s.out"))]
    fn parses(rows: LazyFrame) -> LazyFrame {
        let number = col("text").str().to_integer(lit(10), None, true);
        let own = col("text").map(
            |texts| texts.strict_cast(&DataType::Int64),
            |_, field| Ok(Field::new(field.name.clone(), DataType::Int64)),
        );
        rows.filter(number.gt(lit(1)).and(col("id").gt(lit(0)))).filter(own.gt(lit(1)))
    }

    let project = project();
    let client = project.client();
    client.write("s.t", df!("id" => [1, 2, 3], "text" => ["1", "oops", "3"]), WriteMode::Append)?;
    client.write("s.t", df!("id" => [4], "text" => ["4"]), WriteMode::Append)?;
    client.delete_where("s.t", col("id").eq(lit(2)))?;
    parses::run(&client)?;
    assert_eq!(ids(&client, "s.out"), [3, 4]);
    assert_eq!(project.sql("SELECT id FROM 's.t' WHERE text::INT > 3"), "id\n4\n");
    run_with(&project, "delete s.t --where", "text::INT = 3").succeeded();
    assert_eq!(ids(&client, "s.t"), [1, 4]);
    Ok(())
}

#[test]
fn a_damaged_delete_file_is_named_and_brings_no_row_back() -> Result<()> {
    let project = project();
    let client = project.client();
    append(&client, "s.t", 0..10);
    let deletes =
        new_files(&project, || _ = client.delete_where("s.t", col("id").eq(lit(3))).unwrap()).remove(0);
    spoil(&deletes);
    let name = deletes.file_name().unwrap().to_str().unwrap();
    assert_fails(client.read("s.t"), ErrorKind::Damaged, &[name]);
    project.run("compact s.t").failed(1, &[name]);
    let audit = project.run("audit --json").json();
    assert_eq!(
        (audit["damaged"].as_array().unwrap().len(), &audit["damaged"][0]["is_current"]),
        (1, &true.into())
    );
    assert_mentions(&project.ok("vacuum --older-than 0s"), &["a damaged file"]);
    Ok(())
}

/// Many small files of every type that has bounds, some with deletes, against the same filter on rows in memory.
#[test]
fn a_skipped_file_never_had_a_matching_row() {
    let zone = TimeZone::opt_try_new(Some("Asia/Kathmandu")).unwrap();
    let n = || col("n");
    let types = [
        DataType::Int8,
        DataType::Int64,
        DataType::Float32,
        DataType::Decimal(9, 2),
        DataType::Decimal(38, 20),
        DataType::Date,
        DataType::Datetime(TimeUnit::Nanoseconds, None),
        DataType::Datetime(TimeUnit::Microseconds, zone),
        DataType::Datetime(TimeUnit::Milliseconds, None),
        DataType::Boolean,
        DataType::String,
    ];
    let mut columns = Vec::from_iter(types.map(|dtype| n().cast(dtype)));
    columns.extend([
        when(n().eq(lit(3))).then(lit(f64::NAN)).otherwise(n() * lit(-0.1)),
        lit("é".repeat(70)) + n().cast(DataType::String),
        (n() + lit(9)).cast(DataType::UInt64),
        as_struct(vec![n()]),
    ]);
    let columns =
        Vec::from_iter(columns.into_iter().enumerate().map(|(at, column)| column.alias(format!("c{at}"))));
    for_seeds(3, |random| {
        let (client, mut all) = (Client::temporary().unwrap(), Vec::new());
        for file in 0..[4, 45][random.random_range(0..2)] {
            let (centre, spread) = (random.random_range(-6..6), random.random_range(1..4));
            let values = (0..3).map(|_| {
                Some(centre + random.random_range(0..spread)).filter(|_| random.random_range(0..4) > 0)
            });
            let rows = df!("id" => Vec::from_iter(file * 3..file * 3 + 3), "n" => Vec::<Option<i64>>::from_iter(values));
            let rows = rows.unwrap().lazy().with_columns(&columns).collect().unwrap();
            client.write("s.t", &rows, WriteMode::Append).unwrap();
            all.push(rows.lazy());
        }
        let is_deleted = (col("id") % lit([4, 50][random.random_range(0..2)])).eq(lit(1));
        client.delete_where("s.t", is_deleted.clone()).unwrap();
        let all = concat(all, UnionArgs::default()).unwrap().filter(is_deleted.not()).collect().unwrap();
        let stored = client.view("s.t").unwrap().lazy().unwrap();
        for values in &all.columns()[2..] {
            let value = values.get(random.random_range(0..values.len())).unwrap().into_static();
            let (column, value) =
                (col(values.name().clone()), lit(Scalar::new(values.dtype().clone(), value)));
            let comparisons =
                [Expr::eq, Expr::neq, Expr::eq_missing, Expr::lt, Expr::lt_eq, Expr::gt, Expr::gt_eq];
            let comparisons = comparisons[..if values.dtype().is_nested() { 0 } else { 7 }].iter();
            let filters =
                comparisons.map(|compare: &fn(Expr, Expr) -> Expr| compare(column.clone(), value.clone()));
            for filter in filters.chain([column.clone().is_null(), column.clone().is_not_null()]) {
                let [found, expected] = [stored.clone(), all.clone().lazy()].map(|rows| {
                    integers(&rows.filter(filter.clone()).select([col("id")]).collect().unwrap(), "id")
                });
                assert_eq!(found, expected, "{filter}");
            }
            // A slice comes before its filter, and a top-k makes a filter of its own.
            let [found, expected] = [stored.clone(), all.clone().lazy()].map(|rows| {
                let sliced = rows.clone().slice(4, 5).filter(column.clone().is_not_null());
                let least = rows.sort_by_exprs([column.clone(), col("id")], Default::default()).limit(2);
                [sliced, least].map(|rows| {
                    integers(&rows.collect_with_engine(Engine::Streaming).unwrap().unwrap_single(), "id")
                })
            });
            assert_eq!(found, expected, "{column}");
        }
    });
}

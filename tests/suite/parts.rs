//! The Parquet files of a table: their dictionaries, bounds and row groups.

use std::fs::File;
use std::process::Command;

use lakeform::prelude::*;
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};

use crate::schema::every_type;
use crate::support::*;

/// A little over one row group.
const ROWS: u64 = 68_000;

fn scattered(row: u64) -> u64 {
    let mixed = row.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mixed ^ (mixed >> 29)).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 24
}

/// Columns on each side of each choice that the writer makes.
fn assorted() -> DataFrame {
    const FLOATS: [f64; 6] = [0.0, -0.0, f64::NAN, f64::NEG_INFINITY, 1.5, f64::MIN_POSITIVE];
    const TEXTS: [&str; 7] = ["", "\0", "a", "a\0", "twelve bytes", "twelve bytes!", "twelve bytes?"];
    fn column<T>(name: &str, value: impl Fn(u64) -> Option<T>) -> Column
    where
        Series: NamedFrom<Vec<Option<T>>, [Option<T>]>,
    {
        Series::new(name.into(), (0..ROWS).map(value).collect::<Vec<_>>()).into()
    }
    let among = |row, count: u64| (scattered(row) % count) as usize;
    let sometimes = |row| !scattered(row).is_multiple_of(11);
    let mut columns = vec![
        column("id", |row| Some(row as i64)),
        column("runs", |row| Some(row as i32 / 100)),
        column("late", |row| Some(row.saturating_sub(30_000) as i64)),
        column("nothing", |_| None::<i64>),
        column("rare", |row| (row % 30_000 == 7).then_some("rare")),
        column("f64", |row| sometimes(row).then_some(FLOATS[among(row, 6)])),
        column("f32", |row| Some(FLOATS[among(row, 6)] as f32)),
        column("price", |row| sometimes(row).then_some(among(row, 50) as f64 - 20.5)),
        column("text", |row| sometimes(row).then_some(TEXTS[among(row, 7)])),
        column("unique", |row| sometimes(row).then(|| format!("a longer text, number {row}"))),
    ];
    let keyed =
        |count| column(&format!("of_{count}"), |row| sometimes(row).then_some(among(row, count) as i64 - 1));
    columns.extend([1, 2, 3, 256, 257, 5000].map(keyed));
    let casts = [
        col("text").cast(DataType::Binary).alias("bytes"),
        col("of_257").cast(DataType::Date).alias("day"),
        col("of_257").cast(DataType::Int16).alias("small"),
        col("of_257").cast(DataType::Decimal(9, 2)).alias("exact"),
        col("of_257").cast(DataType::Decimal(38, 2)).alias("wide"),
        col("of_257").cast(DataType::Datetime(TimeUnit::Milliseconds, None)).alias("moment"),
    ];
    DataFrame::new(ROWS as usize, columns).unwrap().lazy().with_columns(casts).collect().unwrap()
}

fn footers(project: &Project) -> Vec<ParquetMetaData> {
    let footer = |file| ParquetMetaDataReader::new().parse_and_finish(&File::open(file).unwrap()).unwrap();
    project.data_files().iter().map(footer).collect()
}

#[test]
fn values_and_bounds_survive_every_encoding() -> Result<()> {
    let (project, all) = (Project::new(), assorted());
    let client = project.client();
    client.write("t.t", &all, WriteMode::Replace)?;
    let read = client.read("t.t")?;
    assert_same(&read, &all);
    let bits = |rows: &DataFrame| -> Vec<_> {
        rows["f64"].f64().unwrap().iter().map(|value| value.map(f64::to_bits)).collect()
    };
    assert_eq!(bits(&read), bits(&all));

    // A wrong bound or count of nulls would skip a row group that has these rows.
    for condition in [
        col("runs").eq(lit(679)),
        col("of_257").lt(lit(0)),
        col("of_5000").gt_eq(lit(4990)),
        col("of_1").is_null(),
        col("wide").lt(lit(0).cast(DataType::Decimal(38, 2))),
        col("price").lt(lit(-20.0)),
        col("f64").gt(lit(1.0)),
        col("text").eq(lit("")),
        col("text").gt_eq(lit("twelve bytes?")),
        col("rare").is_not_null(),
    ] {
        let ids = |rows: LazyFrame| rows.filter(condition.clone()).select([col("id")]).collect();
        let expected = ids(all.clone().lazy())?;
        assert!(expected.height() > 0, "{condition}");
        assert_eq!(ids(client.view("t.t")?.lazy()?)?, expected, "{condition}");
    }

    let footer = footers(&project).remove(0);
    let plain = footer.row_group(0).columns().iter().filter(|chunk| chunk.dictionary_page_offset().is_none());
    let plain: Vec<_> = plain.map(|chunk| chunk.column_descr().name()).collect();
    assert_eq!(plain, ["id", "late", "nothing", "unique"]);
    Ok(())
}

#[test]
#[ignore = "needs Python"]
fn other_readers_find_the_same_values() -> Result<()> {
    let (project, mut all) = (Project::new(), assorted());
    project.client().write("t.t", &all, WriteMode::Replace)?;
    ParquetWriter::new(File::create(project.path("expected.parquet"))?).finish(&mut all)?;
    let files = [project.data_files().remove(0), project.path("expected.parquet")];
    let mut command = Command::new(python_tool("python"));
    let printed =
        Finished::of(command.arg(workspace().join("tests/python/read_part.py")).args(files)).succeeded();
    assert_mentions(&printed, &["68000 rows agree"]);
    Ok(())
}

#[test]
fn chunks_of_any_size_fill_the_row_groups_of_one_file() -> Result<()> {
    #[transform(out = Output("t.out"))]
    fn uneven(out: TransformOutput) -> Result<()> {
        let ends = (0..1500).chain([1500, 1500, 65_535, 65_537, 140_000]);
        out.write_dataframes(ends.clone().zip(ends.skip(1)).map(|(start, end)| with_ids(start..end)))
    }
    let project = Project::new();
    uneven::run(&project.client())?;
    assert_same(&project.client().read("t.out")?, &with_ids(0..140_000));
    let groups: Vec<Vec<_>> = footers(&project)
        .iter()
        .map(|file| file.row_groups().iter().map(|group| group.num_rows()).collect())
        .collect();
    assert_eq!(groups, [[65_536, 65_536, 8928]]);
    Ok(())
}

#[test]
fn large_values_make_small_row_groups() -> Result<()> {
    let (project, value) = (Project::new(), vec![7u8; 1 << 20]);
    let rows = df!("blob" => vec![value.as_slice(); 70])?;
    project.client().write("t.t", &rows, WriteMode::Replace)?;
    assert_eq!(footers(&project)[0].num_row_groups(), 35);
    assert!(project.client().read("t.t")?.equals(&rows));
    Ok(())
}

#[test]
fn a_closure_that_gives_another_type_than_it_declared_writes_nothing() {
    let client = client();
    let halves = |_| Ok(Column::new("id".into(), [0.5]));
    let rows = with_ids([1]).lazy().with_column(col("id").map(halves, |_, field| Ok(field.clone())));
    assert_fails(client.write("t.t", rows, WriteMode::Replace), ErrorKind::Schema, &["`t.t`"]);
    assert_fails(client.read("t.t"), ErrorKind::NotFound, &[]);
}

/// Columns of several pages, with their least or greatest value where merging the pages' bounds would lose it.
fn hard_to_bound() -> Result<DataFrame> {
    let id = || col("id");
    let but = |at: i64, value: Expr, others: Expr| when(id().eq(lit(at))).then(value).otherwise(others);
    let float = but(30_000, lit(f64::NAN), but(30_001, lit(-1.0), id().cast(DataType::Float64)));
    let hash = but(120_000, lit(u64::MAX), id().cast(DataType::UInt64)).cast(DataType::UInt64);
    let columns = [
        but(120_000, lit(-5), id()).cast(DataType::Decimal(38, 2)).alias("wide"),
        float.clone().alias("float"),
        hash.alias("hash"),
        as_struct(vec![float.alias("x")]).alias("point"),
    ];
    Ok(with_ids(0..122_000).lazy().with_columns(columns).collect()?)
}

#[test]
fn a_filter_finds_the_extremes_of_every_page() -> Result<()> {
    let project = Project::new();
    let client = project.client();
    client.write("t.t", hard_to_bound()?, WriteMode::Replace)?;
    project.ok("export t.t exported.parquet");
    client.view("t.t")?.to_parquet(project.path("kept.parquet"))?;
    let scan =
        |name| LazyFrame::scan_parquet(project.path(name).to_str().unwrap().into(), Default::default());
    for rows in [client.view("t.t")?.lazy()?, scan("exported.parquet")?, scan("kept.parquet")?] {
        for (condition, id) in [
            (col("wide").lt(lit(0).cast(DataType::Decimal(38, 2))), 120_000),
            (col("float").lt(lit(0.0)), 30_001),
            (col("hash").gt(lit(1u64 << 63)), 120_000),
            (col("hash").eq(lit(0u64)), 0),
            (col("point").struct_().field_by_name("x").lt(lit(0.0)), 30_001),
        ] {
            assert_eq!(
                integers(&rows.clone().filter(condition.clone()).collect()?, "id"),
                [id],
                "{condition}"
            );
        }
    }
    Ok(())
}

#[test]
fn many_small_chunks_keep_every_type() -> Result<()> {
    fn pieces() -> Vec<DataFrame> {
        let all = every_type();
        (0..20).map(|at| all.slice((at % all.height()) as i64, 2)).collect()
    }
    #[transform(out = Output("t.out"))]
    fn sliced(out: TransformOutput) -> Result<()> {
        out.write_dataframes(pieces())
    }
    let client = client();
    sliced::run(&client)?;
    let expected = pieces().into_iter().reduce(|all, piece| all.vstack(&piece).unwrap()).unwrap();
    assert_same(&client.read("t.out")?, &expected);
    Ok(())
}

#[test]
fn outputs_with_equal_plans_each_get_the_rows() -> Result<()> {
    #[transform_df(rows = Input("t.rows"), left = Output("t.left"), right = Output("t.right"))]
    fn twins(rows: LazyFrame) -> twins::Outputs<LazyFrame> {
        twins::Outputs { left: rows.clone(), right: rows }
    }
    let client = client();
    append(&client, "t.rows", [1, 2]);
    twins::run(&client)?;
    assert_eq!([ids(&client, "t.left"), ids(&client, "t.right")], [[1, 2], [1, 2]]);
    Ok(())
}

#[test]
fn outputs_that_differ_only_in_a_closure_each_get_their_own() -> Result<()> {
    #[transform_df(
        rows = Input("t.rows"),
        a = Output("t.a"),
        b = Output("t.b"),
        c = Output("t.c"),
        d = Output("t.d")
    )]
    fn alike(rows: LazyFrame) -> alike::Outputs<LazyFrame> {
        let row = |at| rows.clone().map(move |all| Ok(all.slice(at, 1)), OptFlags::empty(), None, None);
        let plus = |n: i64| {
            rows.clone().with_column(col("id").map(move |id| Ok(id + n), |_, field| Ok(field.clone())))
        };
        alike::Outputs { a: row(0), b: row(1), c: plus(10), d: plus(20) }
    }
    let client = client();
    append(&client, "t.rows", [1, 2]);
    alike::run(&client)?;
    let found = ["t.a", "t.b", "t.c", "t.d"].map(|dataset| ids(&client, dataset));
    assert_eq!(found, [vec![1], vec![2], vec![11, 12], vec![21, 22]]);
    Ok(())
}

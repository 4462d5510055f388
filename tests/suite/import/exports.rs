//! What Lakeform writes, as other programs read it.

use lakeform::prelude::*;
use parquet::file::reader::{FileReader, SerializedFileReader};
use proptest::prelude::RngExt;
use proptest::test_runner::TestRng;

use super::python;
use crate::support::*;

#[test]
fn formulas_are_escaped_on_request() -> Result<()> {
    let project = Project::new();
    project.client().write(
        "t.t",
        df!("=name" => ["=1+1", "@x", "a=b"], "n" => [-1, 2, 3]),
        WriteMode::Replace,
    )?;
    assert_mentions(&project.run("export t.t plain.csv").stderr, &["`=name`", "--escape-formulas"]);
    assert!(!project.run("export t.t safe.csv --escape-formulas").stderr.contains("warning"));
    for (text, is_run) in [("-5.5", false), ("-", false), ("-2+3", true), (" @SUM(A1)", true)] {
        project.client().write(
            "t.one",
            df!("text" => ["plain", text], "n" => [-1, -2]),
            WriteMode::Replace,
        )?;
        assert_eq!(project.run("export t.one one.tsv.gz").stderr.contains("column `text`"), is_run, "{text}");
    }
    assert_eq!(std::fs::read_to_string(project.path("plain.csv"))?, "=name,n\n=1+1,-1\n@x,2\na=b,3\n");
    assert_eq!(std::fs::read_to_string(project.path("safe.csv"))?, "'=name,n\n'=1+1,-1\n'@x,2\na=b,3\n");
    Ok(())
}

#[test]
fn standard_output_gets_the_bytes_of_the_file() {
    let project = Project::new();
    append(&project.client(), "t.t", [1, 2]);
    assert_eq!(project.ok("export t.t -"), "id\n1\n2\n");
    for format in ["tsv", "jsonl", "parquet"] {
        project.ok(&format!("export t.t out.{format}"));
        let piped = project.command(&["export", "t.t", "-", "--format", format]).output().unwrap();
        assert_eq!(piped.stdout, std::fs::read(project.path(&format!("out.{format}"))).unwrap());
    }
    project.run("export t.t out.csv --format tsv").failed(2, &["extension"]);
    project.run("export t.t - --json").failed(2, &["--format json"]);
}

fn has_column_index(path: &std::path::Path) -> bool {
    let reader = SerializedFileReader::new(std::fs::File::open(path).unwrap()).unwrap();
    reader
        .metadata()
        .row_groups()
        .iter()
        .flat_map(|group| group.columns())
        .any(|chunk| chunk.column_index_offset().is_some())
}

#[test]
fn no_file_with_a_nan_has_a_column_index() -> Result<()> {
    let (project, rows) = (Project::new(), df!("x" => [1.0, f64::NAN])?);
    let client = project.client();
    client.write("t.t", rows.clone(), WriteMode::Replace)?;
    project.ok("export t.t out.parquet");
    assert_eq!(client.view("t.t")?.to_parquet(project.path("view.parquet"))?, 2);
    let files =
        [project.data_files(), vec![project.path("out.parquet"), project.path("view.parquet")]].concat();
    assert!(files.len() == 3 && !files.iter().any(|file| has_column_index(file)));
    Ok(())
}

#[test]
fn compact_rewrites_the_files_that_mislead_other_readers_and_no_others() -> Result<()> {
    let project = Project::of_format(1);
    // The table's file becomes one that Polars wrote, as in a lake of the first release.
    let mut rows = df!("x" => [1.0, f64::NAN])?;
    ParquetWriter::new(std::fs::File::create(project.path("old.parquet"))?).finish(&mut rows)?;
    project.client().write("t.nan", rows, WriteMode::Replace)?;
    project.ok("import t.old old.parquet --files");
    let catalog = rusqlite::Connection::open(project.path(".lakeform/catalog.sqlite")).unwrap();
    let swap =
        "UPDATE files SET (bytes, digest) = (SELECT bytes, digest FROM files WHERE name = 'old.parquet')
                WHERE id = (SELECT max(id) FROM files WHERE name IS NULL) RETURNING path";
    let path: String = catalog.query_row(swap, [], |row| row.get(0)).unwrap();
    let part = project.path(&format!(".lakeform/{path}"));
    std::fs::remove_file(&part)?;
    std::fs::copy(project.path("old.parquet"), part)?;

    // `kept.types` has instants with a zone.
    for (table, rewritten) in [("t.nan", 1), ("kept.types", 1), ("kept.keyed", 0)] {
        let before = project.client().read(table)?;
        for rewritten in [rewritten, 0] {
            assert_mentions(
                &project.json(&format!("compact {table}")).to_string(),
                &[&format!("\"rewritten_files\":{rewritten}")],
            );
        }
        assert_same(&project.client().read(table)?, &before);
    }
    Ok(())
}

/// Random values of each type, with nulls, and a NaN among the floats.
fn rows_of(types: &[DataType], random: &mut TestRng) -> LazyFrame {
    const ROWS: i64 = 600;
    let mut columns = Vec::new();
    for (number, dtype) in types.iter().enumerate() {
        let most = dtype.max().ok().and_then(|most| most.value().extract::<i64>()).unwrap_or(i64::MAX);
        let (least, most, factor) = match dtype {
            _ if dtype.is_signed_integer() => (-most, most, 1),
            _ if dtype.is_integer() => (0, most, 1),
            DataType::Boolean => (0, 1, 1),
            DataType::Time => (0, 86_000, 1_000_000_000),
            DataType::Datetime(..) | DataType::Duration(_) => (-999, 999, 1_000_000_000),
            _ => (-999, 999, 1),
        };
        let values: Vec<_> = (0..ROWS)
            .map(|_| random.random_bool(0.9).then(|| random.random_range(least..=most) * factor))
            .collect();
        let mut values = lit(Series::new("".into(), values));
        if dtype.is_float() {
            values = when(col("id").eq(lit(7))).then(lit(f64::NAN)).otherwise(values);
        } else if dtype.is_binary() || dtype.is_categorical() {
            values = values.cast(DataType::String);
        } else if *dtype == DataType::UInt64 {
            values = values.cast(DataType::UInt64) * lit(2u64);
        }
        columns.push(values.strict_cast(dtype.clone()).alias(format!("c{number}")));
    }
    with_ids(0..ROWS).lazy().with_columns(columns)
}

#[test]
#[ignore = "needs Python and Java"]
fn duckdb_pyarrow_spark_and_pyiceberg_filter_every_type_rightly() {
    use DataType::*;
    let zone = TimeZone::opt_try_new(Some("Asia/Kathmandu")).unwrap();
    let mut everywhere =
        vec![Boolean, Int8, Int16, Int32, Int64, UInt8, UInt16, UInt32, UInt64, Float32, Float64];
    everywhere.extend([
        Decimal(9, 2),
        Decimal(18, 4),
        Decimal(38, 10),
        String,
        Binary,
        Date,
        Duration(TimeUnit::Microseconds),
    ]);
    everywhere.push(DataType::from_categories(Categories::global()));
    for unit in [TimeUnit::Milliseconds, TimeUnit::Microseconds] {
        everywhere.extend([Datetime(unit, None), Datetime(unit, zone.clone())]);
    }
    let elsewhere =
        [Float16, Time, Datetime(TimeUnit::Nanoseconds, None), Datetime(TimeUnit::Nanoseconds, zone)];
    for_seeds(1, |random| {
        for (types, is_published) in [(&everywhere[..], true), (&elsewhere, false)] {
            let project = Project::new();
            project.client().write("t.t", rows_of(types, random), WriteMode::Replace).unwrap();
            project.ok("export t.t out.parquet");
            let metadata = is_published.then(|| project.ok("publish t.t"));
            let part = project.data_files().remove(0);
            let mut arguments = vec!["out.parquet", part.to_str().unwrap()];
            arguments.extend(metadata.as_deref().map(str::trim));
            assert_eq!(python(&project, "filter_everywhere.py", &arguments).trim(), "all agree");
        }
    });
}

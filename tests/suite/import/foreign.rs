//! Parquet and Arrow files of other writers.

use std::io::{Read, Write};

use lakeform::prelude::*;
use parquet::basic::{Compression, GzipLevel};
use parquet::data_type::{Int96, Int96Type};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;
use proptest::prelude::RngExt;

use super::python;
use crate::support::*;

#[test]
#[ignore = "needs Python"]
fn any_table_of_pyarrow_keeps_its_values_as_an_import_and_as_a_file_dataset() {
    for_seeds(12, |random| {
        let project = Project::new();
        python(&project, "foreign_parquet.py", &["write", &random.random_range(0..1_000_000).to_string()]);
        for (name, source) in [("rows", "in.parquet"), ("files", "in.parquet --files"), ("arrow", "in.arrow")]
        {
            project.ok(&format!("import t.{name} {source}"));
            project.ok(&format!("export t.{name} {name}.parquet"));
        }
        let compared = ["compare", "rows.parquet", "files.parquet", "arrow.parquet"];
        assert_eq!(python(&project, "foreign_parquet.py", &compared).trim(), "3 agree");
    });
}

#[test]
#[ignore = "needs Python"]
fn a_repeated_name_is_numbered_and_a_type_that_cannot_be_held_is_refused_by_column() {
    let project = Project::new();
    python(&project, "foreign_parquet.py", &["write", "0"]);
    project.ok("import t.t twice.parquet");
    assert_eq!(project.ok("export t.t -"), "a,a_3,a_2\n1,2,3\n");
    project.ok("import t.wide wide.parquet");
    assert_eq!(project.ok("export t.wide -"), "wait\n1.5\n");
    for (name, kind) in [
        ("interval.parquet", "interval"),
        ("interval.arrow", "interval"),
        ("union.arrow", "union"),
        ("wide.arrow", "256 bits"),
        ("midnight.parquet", "24:00"),
    ] {
        let said = project.run(&format!("import t.bad {name}")).failed(1, &["column `wait`", kind]);
        assert!(!said.stderr.contains("panicked"));
    }
}

#[test]
#[ignore = "needs Python"]
fn a_unit_that_parquet_lacks_keeps_its_values_its_zone_and_its_filters() -> Result<()> {
    let project = Project::new();
    python(&project, "foreign_parquet.py", &["write", "0"]);
    for (table, flag) in [("t.rows", ""), ("t.files", "--files")] {
        project.ok(&format!("import {table} seconds.parquet {flag}"));
        let client = project.client();
        let hour = lit(3_600_000i64).cast(DataType::Duration(TimeUnit::Milliseconds));
        let late = client.view(table)?.lazy()?.filter(col("wait").gt(hour)).collect()?;
        assert_eq!(late.dtypes()[0].to_string(), "datetime[ms, Europe/Paris]");
        assert_eq!(
            ["at", "wait", "time"].map(|name| integers(&late, name)),
            [[7_200_000], [7_200_000], [7_200_000_000_000]]
        );
    }
    Ok(())
}

/// One INT96, from a day after 1970 and a nanosecond of it.
fn legacy_timestamp(day: u32, nanosecond: u32) -> Vec<u8> {
    let schema = parquet::schema::parser::parse_message_type("message m { required int96 at; }").unwrap();
    let mut file = SerializedFileWriter::new(Vec::new(), schema.into(), Default::default()).unwrap();
    let mut group = file.next_row_group().unwrap();
    let mut column = group.next_column().unwrap().unwrap();
    column
        .typed::<Int96Type>()
        .write_batch(&[Int96::from(vec![nanosecond, 0, 2_440_588 + day])], None, None)
        .unwrap();
    column.close().and_then(|()| group.close()).unwrap();
    file.into_inner().unwrap()
}

#[test]
fn int96_is_nanoseconds_unless_a_year_needs_microseconds() -> Result<()> {
    let project = Project::new();
    project.write("fine.parquet", legacy_timestamp(0, 1));
    project.write("in/a.parquet", legacy_timestamp(0, 1000));
    project.write("in/b.parquet", legacy_timestamp(2_932_896, 0));
    project.ok("import t.fine fine.parquet");
    assert_eq!(integers(&project.client().read("t.fine")?, "at"), [1]);
    project.run("import t.fine in/b.parquet --mode append").failed(1, &["`at`", "datetime[ns]"]);
    project.ok("import t.t in");
    project.ok("import t.files in --files");
    for table in ["t.t", "t.files"] {
        assert_eq!(integers(&project.client().read(table)?, "at"), [1, 253_402_214_400_000_000]);
    }
    project.ok("import t.t in/a.parquet --mode append --again");
    project.run("import t.t fine.parquet --mode append").failed(1, &["column `at`", "nanoseconds"]);
    Ok(())
}

#[test]
fn an_export_of_every_type_imports_as_itself() -> Result<()> {
    let (project, all) = (Project::new(), crate::schema::every_type());
    let nan = Column::new("nan".into(), [f64::NAN, 1.0, 2.0]);
    project.client().write("t.t", all.hstack(&[nan])?, WriteMode::Replace)?;
    for extension in ["parquet", "arrow"] {
        project.ok(&format!("export t.t out.{extension}"));
        project.ok(&format!("import t.back out.{extension} --mode replace"));
        assert_same(&project.client().read("t.back")?.drop("nan")?, &all);
    }
    Ok(())
}

#[test]
fn a_page_of_several_gzip_members_is_read_whole() {
    let schema = parse_message_type("message rows { required int64 id; }").unwrap();
    let stored = Compression::GZIP(GzipLevel::try_new(0).unwrap());
    let properties =
        WriterProperties::builder().set_compression(stored).set_dictionary_enabled(false).build();
    let mut writer = SerializedFileWriter::new(Vec::new(), schema.into(), properties.into()).unwrap();
    let (mut group, ids) = (writer.next_row_group().unwrap(), Vec::from_iter(0..500));
    let mut column = group.next_column().unwrap().unwrap();
    column.typed::<parquet::data_type::Int64Type>().write_batch(&ids, None, None).unwrap();
    column.close().unwrap();
    group.close().unwrap();
    let mut file = writer.into_inner().unwrap();

    // Two members take the place of the one, with a comment that makes them as long.
    let start = file.windows(3).position(|bytes| bytes == [0x1f, 0x8b, 8]).unwrap();
    let (mut rest, mut page) = (&file[start..], Vec::new());
    flate2::bufread::GzDecoder::new(&mut rest).read_to_end(&mut page).unwrap();
    let end = file.len() - rest.len();
    let member = |bytes: &[u8], padding: usize| {
        let mut encoder = flate2::GzBuilder::new()
            .comment(vec![b' '; padding])
            .write(Vec::new(), flate2::Compression::best());
        encoder.write_all(bytes).unwrap();
        encoder.finish().unwrap()
    };
    let members = |padding| [member(&page[..1001], padding), member(&page[1001..], 0)].concat();
    file[start..end].copy_from_slice(&members(end - start - members(0).len()));

    assert_eq!(integers(&super::import_as("in.parquet", &file, "").0, "id"), ids);
}

//! File datasets, connections, and files read as tables.

use std::io::{BufRead, Read, Seek, SeekFrom, Write};

use lakeform::FileEntry;
use lakeform::chrono::NaiveDate;
use lakeform::prelude::*;

use crate::support::*;

fn paths(entries: Vec<FileEntry>) -> Vec<String> {
    entries.into_iter().map(|entry| entry.path).collect()
}

#[test]
fn files_are_listed_and_read() -> Result<()> {
    let client = Client::temporary()?;
    client.write_files("t.files", [("a.txt", "one\ntwo"), ("sub/b.txt", "hi")], WriteMode::Replace)?;
    let files = client.view("t.files")?.filesystem();
    let listed = json!([
        { "path": "a.txt", "size": 7, "is_dir": false }, { "path": "sub", "size": 0, "is_dir": true },
    ]);
    assert_has(&json!(files.ls("")?), listed);
    assert_eq!(paths(files.glob("*.txt")?), ["a.txt"]);
    assert_eq!(paths(files.glob("**/*.txt")?), ["a.txt", "sub/b.txt"]);

    let inner = files.ls("sub")?.remove(0);
    assert_eq!(inner.name(), "b.txt");
    let FileEntry { path, size, is_dir, .. } = inner;
    assert_eq!((path, size, is_dir), ("sub/b.txt".to_owned(), 2_u64, false));

    let (mut reader, mut text) = (files.open("a.txt")?, String::new());
    reader.read_line(&mut text)?;
    reader.seek(SeekFrom::End(-2))?;
    reader.read_to_string(&mut text)?;
    assert_eq!((text.as_str(), files.read("sub/b.txt")?), ("one\nwo", b"hi".to_vec()));
    assert_eq!(kind(files.read("absent")), Some(ErrorKind::NotFound));
    assert_eq!(kind(files.read("../a.txt")), Some(ErrorKind::InvalidArgument));
    Ok(())
}

#[test]
fn a_connection_s_file_is_written_to_an_output() -> Result<()> {
    #[transform(inbox = Connection("t.inbox"), out = Output("t.out", mode = append))]
    fn copy(inbox: TransformConnection, out: TransformOutput) -> Result<()> {
        let files = out.filesystem();
        assert_eq!(files.read("old.txt")?, b"old");
        files.clear()?;
        files.write("gone.txt", "x")?;
        files.delete("gone.txt")?;
        let mut writer = files.create("new.txt")?;
        writer.write_all(&inbox.filesystem().read("a.txt")?)?;
        writer.seek(SeekFrom::Start(0))?;
        writer.write_all(b"j")?;
        Ok(writer.flush()?)
    }
    let project = Project::shop();
    let client = Client::temporary()?.with_connection("t.inbox", project.path("inbox"))?;
    client.write_files("t.out", [("old.txt", "old")], WriteMode::Replace)?;
    copy::run(&client)?;
    let files = client.view("t.out")?.filesystem();
    assert_eq!(paths(files.glob("**")?), ["new.txt"]);
    assert_eq!(files.read("new.txt")?, b"jello");
    Ok(())
}

#[test]
fn each_read_option_overrules_detection() -> Result<()> {
    let text: &[u8] = b"skipped\n\xe4~7~1,234~01/02/2024~?\nfooter\n";
    let client = Client::temporary()?;
    client.write_files("t.files", [("odd.csv", text), ("book.xlsx", WORKBOOK)], WriteMode::Replace)?;
    let files = client.view("t.files")?.filesystem();
    let options = ReadOptions::new()
        .separator('~')
        .encoding("windows-1251")
        .null("?")
        .column_type("column_2", DataType::String)
        .column_type("column_5", DataType::Int32)
        .date_format("%d/%m/%Y")
        .decimal(',')
        .skip_rows(1)
        .skip_footer(1)
        .no_header();
    let expected = df!(
        "column_1" => ["д"],
        "column_2" => ["7"],
        "column_3" => [1.234],
        "column_4" => [NaiveDate::from_ymd_opt(2024, 2, 1)],
        "column_5" => [None::<i32>],
    );
    assert_frames_equal(files.read_table("odd.csv", &options), expected);
    assert_eq!(serde_json::from_value::<ReadOptions>(json!(options)).unwrap(), options);

    assert_eq!(ids_of(&files.read_table("book.xlsx", &ReadOptions::default())?), [1]);
    let chunks = files.read_table_chunks("book.xlsx", &ReadOptions::new().sheet("Second"))?;
    assert_eq!(chunks.flat_map(|chunk| ids_of(&chunk.unwrap())).collect::<Vec<_>>(), [2]);
    Ok(())
}

//! CSV import: the right table, or an error that says where.

use lakeform::prelude::*;

use super::{gzip, import};
use crate::support::*;

#[test]
fn na_is_null_among_numbers_and_text_among_text() -> Result<()> {
    let expected = df!(
        "delay" => [Some(-3i64), None, None], "ratio" => [None, Some(1.0), Some(2.5e-3)],
        "country" => [Some("NA"), Some("FR"), None], "ok" => [Some(true), None, Some(false)],
    )?;
    assert_same(&import("delay,ratio,country,ok\n-3,NA,NA,TRUE\nNA,1,FR,NA\n,2.5e-3,,false\n"), &expected);
    Ok(())
}

#[test]
fn types_come_from_the_whole_file() {
    let rows: String = (0..70_000).map(|row| format!("{row},{row},\n")).collect();
    let frame = import(format!("id,amount,late\n{rows}A7,0.5,3\n"));
    assert_eq!(frame.dtypes(), [DataType::String, DataType::Float64, DataType::Int64]);
    assert_eq!(frame.height(), 70_001);
}

#[test]
fn no_digit_is_lost() -> Result<()> {
    let header = "zip,phone,id,mixed,long,huge";
    let row = "00501,+33612345678,12345678901234567890,9007199254740993,0.12345678901234567890123,1e999";
    let frame = import(format!("{header}\n{row}\n10001,1,1,0.5,1,1\n"));
    let first = frame.lazy().limit(1).cast_all(DataType::String, true).collect()?;
    let found: Vec<_> = first.columns().iter().map(|column| column.str().unwrap().get(0).unwrap()).collect();
    assert_eq!(found.join(","), row.replace("993,", "993.0,"));
    Ok(())
}

#[test]
fn iso_dates_and_times_get_their_types() -> Result<()> {
    let frame = import(
        "day,local,instant,not_a_day\n2024-02-29,2024-02-29 10:30,2024-02-29T10:30:00.5+05:30,2023-02-29\n",
    );
    let micros = |zone| DataType::Datetime(TimeUnit::Microseconds, zone);
    assert_eq!(frame.dtypes(), [DataType::Date, micros(None), micros(Some(TimeZone::UTC)), DataType::String]);
    let values = ["day", "local", "instant"].map(|column| integers(&frame, column)[0]);
    assert_eq!(values, [19_782, 1_709_202_600_000_000, 1_709_182_800_500_000]);
    Ok(())
}

#[test]
fn line_endings_quotes_and_gzip_give_the_same_table() -> Result<()> {
    let expected = df!("id" => [1i64, 2], "note" => ["say \"é\",\nok", "5\" disk"])?;
    let clean = "id,note\n1,\"say \"\"é\"\",\nok\"\n2,5\" disk\n";
    let windows = "\u{feff}\"id\",note\r\n\r\n\"1\",\"say \"\"é\"\",\nok\"\r\n2,5\" disk";
    let old_mac = "id,note\r1,\"say \"\"é\"\",\nok\"\r2,5\" disk\r\r";
    let two_members = [gzip(&clean[..10]), gzip(&clean[10..])].concat();
    for file in [clean.as_bytes(), windows.as_bytes(), old_mac.as_bytes(), &two_members] {
        assert_same(&import(file), &expected);
    }
    Ok(())
}

#[test]
fn a_bad_file_is_refused_with_its_line_and_commits_nothing() {
    let whole = gzip(&format!("a,b\n{}", "1,2\n".repeat(5000)));
    let cases: [(&[u8], &str); 8] = [
        (b"a,b\n1,\"x\ny\"\n3\n", "line 4 has 1 field "),
        (b"a,b\n1,2,3\n", "line 2 has 3 fields"),
        (b"a,b\n1,\"cut off\n2,3\n", "line 2: a quote is never closed"),
        (b"a,b\n1,\"x\"y\n", "line 2: text follows the closing quote"),
        (&whole[..whole.len() - 6], "cut off"),
        (b"", "it is empty"),
        (b"a,b\n1,\0\n", "line 2 has a NUL byte"),
        (&b"a,".repeat(20_000), "10000 columns"),
    ];
    let project = Project::new();
    for (content, phrase) in cases {
        project.write("bad.csv", content);
        project.run("import t.t bad.csv").failed(1, &["bad.csv", phrase]);
    }
    assert_fails(project.client().read("t.t"), ErrorKind::NotFound, &[]);
}

#[test]
fn an_append_is_read_with_the_table_s_types() -> Result<()> {
    let project = Project::new();
    project.write("1.csv", "code,amount,n,late\nA1,0.5,1,\n");
    project.write("2.csv", "n,amount,code,late\nNA,2,007,5\n");
    project.write("3.csv", "code,amount,n\nB,1,1\nC,1,2.5\n");
    project.ok("import t.t 1.csv");
    project.ok("import t.t 2.csv --mode append");
    project.run("import t.t 3.csv --mode append").failed(1, &["3.csv: line 3: column `n` is i64", "`2.5`"]);
    let expected = df!("code" => ["A1", "007"], "amount" => [0.5, 2.0], "n" => [Some(1i64), None], "late" => [None, Some(5i64)])?;
    assert_same(&project.client().read("t.t")?, &expected);
    Ok(())
}

#[test]
fn a_float_is_kept_only_if_its_digits_are_the_float_s_own() -> Result<()> {
    let frame = import("own,money\n0.30000000000000004,99999999999999.99\n");
    assert_eq!(frame.dtypes(), [DataType::Float64, DataType::Decimal(38, 2)]);
    let project = Project::new();
    project.client().write("t.t", df!("x" => [0.5f32]), WriteMode::Replace)?;
    for (value, code) in [("0.1", 0), ("16777217", 1), ("1e300", 1)] {
        project.write("in.csv", format!("x\n{value}\n"));
        assert_eq!(project.run("import t.t in.csv --mode append").code, Some(code), "{value}");
    }
    Ok(())
}

#[test]
fn a_column_of_only_na_keeps_its_type_or_is_text_with_a_warning() -> Result<()> {
    let project = Project::new();
    project.write("in.csv", "id\nNA\n");
    assert_mentions(&project.run("import t.new in.csv").stderr, &["column `id` has only words such as `NA`"]);
    append(&project.client(), "t.old", [1]);
    project.ok("import t.old in.csv --mode replace");
    assert_same(&project.client().read("t.old")?, &df!("id" => [None::<i64>])?);
    Ok(())
}

//! One table, saved in the ways that people and their programs save it.

use lakeform::prelude::*;

use super::{assert_refused, import, import_as, read_table};
use crate::support::*;

const CLEAN: &str =
    "id,name,amount,day,paid\n1,Zoé,1234.5,2024-01-31,true\n2,Bob,-0.25,2024-02-01,false\n3,,,,\n";

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes).collect()
}

fn with_values(amount: [&str; 2], day: [&str; 2], paid: [&str; 2]) -> String {
    let mut text = CLEAN.replace(',', ";");
    for (clean, saved) in
        [(["1234.5", "-0.25"], amount), (["2024-01-31", "2024-02-01"], day), (["true", "false"], paid)]
    {
        text = text.replace(clean[0], saved[0]).replace(clean[1], saved[1]);
    }
    text
}

#[test]
fn each_way_of_saving_gives_the_clean_table() {
    let each_line =
        |change: &dyn Fn(&str) -> String| CLEAN.lines().map(|line| change(line) + "\n").collect::<String>();
    let texts = [
        CLEAN.replace(',', ";"),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', "|"),
        CLEAN.replace(',', ", "),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace('\n', "\r\r\n"),
        CLEAN.replace("\n2", "\n,,,,\n  \n\n2") + ",,,,\n\n",
        CLEAN.replace("id,name", " id ,\u{a0}name"),
        CLEAN.replace("3,,,,", "3,,NA,n/a,NULL"),
        CLEAN.replace("3,,,,", "3,,#DIV/0!,-,None"),
        CLEAN.replacen("paid", "paid,", 1),
        CLEAN.replace('\n', ",\n").replacen("paid,", "paid", 1),
        format!("sep=^\n{}", CLEAN.replace(',', "^")),
        format!("Orders\n{CLEAN}"),
        format!("Orders, as of May\n\n{CLEAN}"),
        format!("Orders,,,,\nExported:,2024-03-01,,,\n,,,,\n{CLEAN}"),
        format!("# made by a tool, version 2\n# with care\n{CLEAN}"),
        each_line(&|line| format!("{line},")),
        each_line(&|line| format!(",{line}")),
        each_line(&|line| format!("\"{}\"", line.replace(',', "\",\""))),
        with_values(["1234,5", "-0,25"], ["31.01.2024", "01.02.2024"], ["WAHR", "FALSCH"]),
        with_values(["1.234,50", "−0,25"], ["31/01/2024", "1/2/2024"], ["Yes", "no"]),
        with_values(["1\u{a0}234,5", "-,25"], ["1/31/2024", "2/1/2024"], ["Y", "N"]),
        with_values(["1,234.50", " -.25 "], ["31-Jan-24", "1 February 2024"], ["t", "f"]),
        with_values(["1'234.5", "-2.5E-01"], ["Jan 31, 2024", "Thu, February 1st, 2024"], ["TRUE", "False"]),
        with_values(["1234.5", "-0.25"], ["2024/01/31", "2024/2/1"], ["true", "false"]),
    ];
    let windows_1252 = CLEAN.chars().map(|character| character as u8).collect();
    let encoded = [
        windows_1252,
        utf16(&format!("\u{feff}{}", CLEAN.replace(',', "\t")), u16::to_le_bytes),
        utf16(&format!("\u{feff}{CLEAN}"), u16::to_be_bytes),
        utf16(CLEAN, u16::to_le_bytes),
    ];
    let clean = import(CLEAN);
    assert_eq!(
        clean.dtypes(),
        [DataType::Int64, DataType::String, DataType::Float64, DataType::Date, DataType::Boolean]
    );
    for content in texts.map(String::into_bytes).into_iter().chain(encoded) {
        let shown = String::from_utf8_lossy(&content).into_owned();
        let found = read_table("in.csv", content, &ReadOptions::new())
            .unwrap_or_else(|error| panic!("{error} in\n{shown}"));
        assert!(found.schema() == clean.schema() && found.equals_missing(&clean), "{found} from\n{shown}");
    }
}

#[test]
fn one_line_says_what_was_detected() {
    let text = format!("Orders\n{}", with_values(["1.234,5", "NA"], ["31/01/2024", "1/2/2024"], ["y", "n"]));
    let (_, said) =
        import_as("in.csv", text.chars().map(|character| character as u8).collect::<Vec<_>>(), "");
    let line = "in.csv: CSV separated by `;`, windows-1252, 1 line above the header (`Orders`), `NA` as missing, \
                day before month, decimal commas, thousands separators\n";
    assert_mentions(&said, &[line]);
}

#[test]
fn times_have_their_usual_spellings() {
    let clean = import("at,time\n2024-01-31T14:05:00,14:05:00\n2024-02-01T00:00:09,00:00:09\n");
    assert_eq!(clean.dtypes(), [DataType::Datetime(TimeUnit::Microseconds, None), DataType::Time]);
    assert_same(&import("at,time\n1/31/2024 2:05 PM,2:05 pm\n2/1/2024 12:00:09 AM,0:00:09\n"), &clean);
    assert_same(&import("at;time\n31.01.2024, 14:05;14:05\n01.02.2024 0:00:09,000;12:00:09AM\n"), &clean);
}

#[test]
fn blank_and_repeated_names_get_their_own() {
    let (frame, said) = import_as("in.csv", ",a,a,A,a_2\n0,1,2,3,4\n", "");
    assert_eq!(frame.get_column_names(), ["column_1", "a", "a_3", "A_4", "a_2"]);
    assert_mentions(&said, &["`column_1`", "`a_3`"]);
}

#[test]
fn what_is_ambiguous_names_the_column_and_the_option_that_settles_it() -> Result<()> {
    let dates = "id,due\n1,01/02/2024\n2,03/04/2024\n";
    assert_refused("in.csv", dates, &["column `due`", "`01/02/2024` on line 2", "--date-format"]);
    for (pattern, first) in [("%d/%m/%Y", 19_754), ("%m/%d/%Y", 19_724)] {
        assert_eq!(
            integers(&import_as("in.csv", dates, &format!("--date-format {pattern}")).0, "due")[0],
            first
        );
    }
    assert_eq!(
        integers(&import("due,paid\n01/02/2024,13/02/2024\n"), "due"),
        [19_754],
        "another column settles it"
    );

    let numbers = "id;n\n1;1.234\n";
    assert_refused("in.csv", numbers, &["column `n`", "--decimal"]);
    assert_same(&import_as("in.csv", numbers, "--decimal ,").0, &df!("id" => [1i64], "n" => [1234i64])?);
    assert_same(&import_as("in.csv", numbers, "--decimal .").0, &df!("id" => [1i64], "n" => [1.234])?);

    let total = "shop,n\nA,1\nB,2\nTotal,3\n\n";
    assert_refused("in.csv", total, &["line 4", "--skip-footer 1"]);
    assert_eq!(integers(&import_as("in.csv", total, "--skip-footer 1").0, "n"), [1, 2]);
    assert_eq!(integers(&import_as("in.csv", total, "--skip-footer 0").0, "n"), [1, 2, 3]);

    assert_refused("in.csv", "1,2\n3,4\n", &["--no-header"]);
    assert_eq!(integers(&import_as("in.csv", "1,2\n3,4\n", "--no-header").0, "column_2"), [2, 4]);

    let russian = b"city\n\xcc\xee\xf1\xea\xe2\xe0\n";
    assert_mentions(&import_as("in.csv", russian, "").1, &["windows-1251", "--encoding"]);
    assert_same(&import_as("in.csv", russian, "--encoding cp1251").0, &df!("city" => ["Москва"])?);
    assert_refused("in.csv", ["a\né\n".as_bytes(), b"\xe9\n"].concat(), &["line 3", "not UTF-8"]);
    Ok(())
}

#[test]
fn a_header_is_never_taken_for_a_title() -> Result<()> {
    assert_refused("in.csv", "a,b\n1,2,3\n4,5,6\n", &["line 2 has 3 fields"]);
    assert_refused("in.csv", "a,b\nx,y,z\nu,v,w\n", &["line 2 has 3 fields"]);
    assert_refused("in.csv", "a,b,c\n1,2\n3,4\n", &["line 2 has 2 fields"]);
    assert_same(&import("name\nSmith, John\nDoe, Jane\n"), &df!("name" => ["Smith, John", "Doe, Jane"])?);
    assert_refused("in.csv", "a,b\nx,y\nSmith, John,\n", &["line 3 has 3 fields"]);
    assert_eq!(import("id,,\n1,2,3\n4,5,6\n").shape(), (2, 3));
    assert_eq!(import("country,2020,2021\nFR,1,2\n").get_column_names(), ["country", "2020", "2021"]);
    assert_same(&import("path\na;b\nc\n"), &df!("path" => ["a;b", "c"])?);
    Ok(())
}

#[test]
fn codes_that_look_like_something_else_stay_text() {
    let frame = import(
        "country,sex,version,list,price,code\nNO,F,1.2.10,\"1,2\",1.5,10-11-12\nNO,F,1.3.11,\"3,4\",2.5,11-11-12\n",
    );
    let texts: Vec<_> =
        frame.schema().iter().filter(|(_, dtype)| dtype.is_string()).map(|(name, _)| name.as_str()).collect();
    assert_eq!(texts, ["country", "sex", "version", "list", "code"]);
}

#[test]
fn text_says_why_it_is_text_and_null_settles_it() -> Result<()> {
    let rows: String = (0..30_000).map(|row| format!("{row},FR\n")).collect();
    let file = format!("id,country\n{rows}A7,NA\n");
    let (frame, said) = import_as("in.csv", &file, "");
    assert_eq!(frame.column("country")?.null_count(), 0);
    assert_mentions(&said, &["`id` is text because of `A7` on line 30002", "`NA` is kept as text", "--null"]);
    let (frame, _) = import_as("in.csv", &file, "--null NA --null A7");
    assert_eq!((frame.dtypes()[0].clone(), frame.column("country")?.null_count()), (DataType::Int64, 1));
    Ok(())
}

#[test]
fn options_override_detection() -> Result<()> {
    let file = "a,b\nc,d\nzip:day:price:n\n00501:20240131:1.50:7\n";
    let options = "--skip-rows 2 --separator : --date-format %Y%m%d --type ZIP=i32 --type price=decimal[6,2] --type n=str";
    let (frame, _) = import_as("in.csv", file, options);
    assert_eq!(frame.dtypes(), [DataType::Int32, DataType::Date, DataType::Decimal(6, 2), DataType::String]);
    assert_eq!(integers(&frame, "zip"), [501]);
    let typed =
        |column, dtype| read_table("in.csv", "price\n1.5\n", &ReadOptions::new().column_type(column, dtype));
    assert_fails(typed("prize", DataType::Int8), ErrorKind::InvalidArgument, &["did you mean `price`"]);
    assert_fails(
        typed("price", DataType::Int8),
        ErrorKind::InvalidData,
        &["line 2: column `price`", "`1.5`"],
    );
    Ok(())
}

#[test]
fn quotes_and_line_numbers_hold_across_blocks() -> Result<()> {
    let note = format!("a \"b\",\r\n{}", "é".repeat(200));
    let row = format!("5\" disk,\"{}\"\r\n", note.replace('"', "\"\""));
    let file = format!("item,note\r\n{}", row.repeat(15_000));
    assert_same(&import(&file), &df!("item" => vec!["5\" disk"; 15_000], "note" => vec![note; 15_000])?);
    assert_refused("in.csv", file + "short\r\n", &["line 30002 has 1 field "]);
    Ok(())
}

#[test]
fn a_code_with_leading_zeros_needs_no_warning() {
    let (table, said) = import_as("in.csv", "zip,n\n00501,1\n10001,2\n94105,3\n60601,4\n", "");
    assert_eq!(table["zip"].dtype(), &DataType::String);
    assert!(!said.contains("warning"), "{said}");
}

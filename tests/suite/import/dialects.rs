//! Quotes, escapes, comments and encodings.

use lakeform::prelude::*;
use proptest::prelude::RngExt;

use super::{assert_refused, import, import_as, read_table};
use crate::support::*;

#[test]
fn any_text_survives_any_quote_and_escape_across_blocks() {
    const LETTERS: [char; 10] = ['a', 'é', ',', '"', '\'', '\\', '\n', '\r', ' ', 'N'];
    let dialects =
        [(Some('"'), Some('\\')), (Some('\''), None), (None, Some('\\')), (Some('\''), Some('\\'))];
    let mut dialects = dialects.into_iter().cycle();
    for_seeds(4, |random| {
        let (quote, escape) = dialects.next().unwrap();
        let notes: Vec<String> = (0..150_000)
            .map(|_| {
                (0..random.random_range(0..9))
                    .fold("x".to_owned(), |text, _| format!("{text}{}", LETTERS[random.random_range(0..10)]))
            })
            .collect();
        let mut text = "id,note,again\n".to_owned();
        for (id, note) in notes.iter().enumerate() {
            let mut field = || {
                let around = quote.filter(|_| escape.is_none() || random.random_bool(0.5));
                let mut field = String::from_iter(around);
                for letter in note.chars() {
                    let is_special = [quote, escape].contains(&Some(letter))
                        || (around.is_none() && ",\r\n".contains(letter));
                    field.extend(escape.or(quote).filter(|_| is_special).into_iter().chain([letter]));
                }
                // An escaped CR takes the LF after it, so the last field is closed.
                field.extend(['.'].into_iter().chain(around));
                field
            };
            text += &format!("{id},{},{}\n", field(), field());
        }
        assert!(text.len() > 2 << 20);
        let options = ReadOptions::new().quote(quote);
        let options = escape.into_iter().fold(options, ReadOptions::escape);
        let notes: Vec<String> = notes.iter().map(|note| format!("{note}.")).collect();
        let expected =
            df!("id" => Vec::from_iter(0..150_000i64), "note" => &notes, "again" => &notes).unwrap();
        assert_same(&read_table("in.csv", text, &options).unwrap(), &expected);
    });
}

#[test]
fn an_escape_before_a_plain_letter_is_itself() -> Result<()> {
    let (frame, _) = import_as("in.csv", "n,path\n\\N,C:\\new\n1,\"a\\\"b\\\\\"\n", "--escape \\");
    assert_same(&frame, &df!("n" => [None, Some(1i64)], "path" => ["C:\\new", "a\"b\\"])?);
    assert_refused("in.csv", "id,item\n1,\"6\\\" nail\"\n", &["line 2", "--escape", "--quote none"]);
    for options in [ReadOptions::new().quote(Some('a')), ReadOptions::new().separator(';').escape(';')] {
        assert_fails(read_table("in.csv", "a\n1\n", &options), ErrorKind::InvalidArgument, &["punctuation"]);
    }
    Ok(())
}

#[test]
fn quotes_that_join_whole_rows_are_named() {
    for end in ["", "\n", "\n4\tLast\t3\n"] {
        let text = format!("id\ttitle\tn\n1\t\"Start\t0\n3\t12\"\t2{end}");
        assert_mentions(&import_as("in.tsv", &text, "").1, &["line 2", "--quote none"]);
        assert_eq!(integers(&import_as("in.tsv", &text, "--quote none").0, "id")[..2], [1, 3]);
        assert!(!import_as("in.tsv", &text, "--quote \"").1.contains("--quote"));
    }
    assert!(!import_as("in.csv", "id,note,n\n1,\"two\nlines\",2\n,,\n\n", "").1.contains("--quote"));
}

#[test]
fn comments_above_the_header_are_passed_over() {
    let clean = "temp,pressure\n1.5,100\n2.5,101\n";
    for comments in
        ["# by a logger\n# units: C, kPa\n", "## units,kPa\n", "# a,\"open\n#\n", &"# note\n".repeat(400)]
    {
        assert_same(&import(format!("{comments}{clean}")), &import(clean));
    }
    assert_same(&import("# by a logger\ntemp\n1\n2\n"), &import("temp\n1\n2\n"));
    assert_eq!(import("#,name\n1,a\n").get_column_names(), ["#", "name"]);
    assert_eq!(import("#colour,n\n#fff,1\nred,2\n").height(), 2);
    for text in [
        "#id,score\nA1,NA\nB2,5\n",
        "# id,score\nA1,NA\nB2,5\n",
        "#,name\n#1,Ann\n2,Bob\n",
        "#tag\nrust\n2024\n",
    ] {
        assert_eq!(import(text).height(), 2, "{text}");
    }
    assert_mentions(&import_as("in.csv", format!("#units,kPa\n{clean}"), "").1, &["--skip-rows 1"]);
    let (frame, said) = import_as("in.csv", "# saved\n# x,y\n1,2\n", "");
    assert_eq!(frame.get_column_names(), ["# x", "y"]);
    assert_mentions(&said, &["--skip-rows 1", "--skip-rows 2"]);
}

#[test]
fn a_single_column_keeps_its_first_rows_or_says_how() -> Result<()> {
    assert_same(&import("tags\na;b\nc;d\nplain\ne;f\n"), &df!("tags" => ["a;b", "c;d", "plain", "e;f"])?);
    let either = "tags\nplain\na;b\nc;d\ne;f\n";
    assert_mentions(
        &import_as("in.csv", either, "").1,
        &["`a;b` is read as the header", "--separator", "--skip-rows 2"],
    );
    assert_eq!(import_as("in.csv", either, "--separator ,").0.shape(), (4, 1));
    Ok(())
}

#[test]
fn a_legacy_encoding_is_found_and_named_unless_it_is_western() {
    let cases: [(&[u8], &str, &str); 9] = [
        (b"Zo\xe9", "Zoé", "windows-1252"),
        (b"5 \x80", "5 €", "windows-1252"),
        (b"M\xfcller", "Müller", "windows-1252"),
        (b"S\xe3o Paulo", "São Paulo", "windows-1252"),
        (b"Espa\xf1a", "España", "windows-1252"),
        (b"it\x92s 20\xb0C", "it’s 20°C", "windows-1252"),
        (
            b"SP\xd3\xa3KA \xa3\xf3d\x9f Gda\xf1sk Wroc\xb3aw \x9cl\xb9skie",
            "SPÓŁKA Łódź Gdańsk Wrocław śląskie",
            "windows-1250",
        ),
        (
            b"\xddstanbul A\xf0r\xfd Eski\xfeehir Diyarbak\xfdr",
            "İstanbul Ağrı Eskişehir Diyarbakır",
            "windows-1254",
        ),
        (b"\xcc\xee\xf1\xea\xe2\xe0", "Москва", "windows-1251"),
    ];
    for (bytes, text, encoding) in cases {
        let (frame, said) = import_as("in.csv", [b"id,name\n1,", bytes, b"\n"].concat(), "");
        assert_same(&frame, &df!("id" => [1i64], "name" => [text]).unwrap());
        assert_mentions(&said, &[encoding]);
        assert_eq!(said.contains("--encoding"), encoding != "windows-1252", "{said}");
    }
    // Too few letters to overrule the commonest encoding.
    for text in ["£5", "5 µg", "naïve", "m³", "½ § 10×20 £3 ¥4"] {
        let bytes = format!("id,name\n{}", format!("1,{text}\n").repeat(500))
            .chars()
            .map(|next| next as u8)
            .collect::<Vec<_>>();
        assert_eq!(import(bytes)["name"].str().unwrap().get(0), Some(text));
    }
    assert_mentions(
        &import_as("in.csv", b"city\nWroc\xb3aw\n", "").1,
        &["may be windows-1250", "--encoding"],
    );
    assert_refused("in.csv", b"\xff\xfea\0\n\0b\0\n\0\0\xd8c\0", &["line 3 is not UTF-16LE"]);
}

#[test]
fn json_objects_are_whole_wherever_a_read_ends() {
    let row = |id: usize| format!(r#"{{"id":{id},"t":"\ud83d\ude00é","x":-Infinity,"ok":true,"n":1.5e3}}"#);
    for_seeds(3, |random| {
        let rows: Vec<String> = (0..40_000).map(row).collect();
        let text = format!("{}[{}]", " ".repeat(random.random_range(0..70)), rows.join(","));
        let frame = read_table("in.json", text, &ReadOptions::new()).unwrap();
        let same = [
            lit("😀é").alias("t"),
            lit(f64::NEG_INFINITY).alias("x"),
            lit(true).alias("ok"),
            lit(1500.0).alias("n"),
        ];
        assert_same(&frame, &with_ids(0..40_000).lazy().with_columns(same).collect().unwrap());
    });
}

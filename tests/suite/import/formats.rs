//! JSON, Arrow and compression, in and out.

use lakeform::prelude::*;

use super::{assert_refused, gzip, import, import_as};
use crate::support::*;

#[test]
fn json_in_any_layout_gives_the_same_table() {
    let clean = import("id,zip,at,score\n1,00501,2024-01-31,0.5\n12345678901234567890,10001,,\n");
    let [first, second] = [
        r#"{"id": 1, "zip": "00501", "at": "2024-01-31", "score": 0.5}"#,
        r#"{"score": NaN, "zip": "10001", "id": 12345678901234567890}"#,
    ];
    let layouts = [
        ("a.json", format!("[{first},{second}]")),
        ("a.json", format!("\u{feff}[\r\n  {},\r\n  {second},\r\n]", first.replace(", ", ",\r\n"))),
        ("a.jsonl", format!("{first}\n\n{second}")),
        ("a.json", format!("{first}\n{second}\n")),
        ("a.ndjson", format!("[{first},\n{second}]")),
        ("dump", format!("{first}\n{second}\n")),
    ];
    for (name, text) in layouts {
        assert_same(&import_as(name, &text, "").0, &clean);
    }
    assert_same(&import_as("a.jsonl.gz", gzip(&format!("{first}\n{second}")), "").0, &clean);
}

#[test]
fn json_nests_and_keeps_its_own_types() {
    let project = Project::new();
    let rows = [
        r#"{"code":"12","tags":["a",null],"at":{"x":1,"days":["2024-01-31"]},"any":1,"none":{}}"#,
        r#"{"code":"13","tags":null,"at":{"x":1.5,"y":"é\n"},"any":{"k":[1]}}"#,
    ];
    project.write("in.jsonl", rows.join("\n"));
    project.ok("import t.t in.jsonl");
    project.write("more.jsonl", r#"{"CODE":14,"at":{"x":2},"tags":[]}"#);
    project.ok("import t.t more.jsonl --mode append");
    project.ok("export t.t out.jsonl");
    let expected = [
        r#"{"code":"12","tags":["a",null],"at":{"x":1.0,"days":["2024-01-31"],"y":null},"any":"1","none":null}"#,
        r#"{"code":"13","tags":null,"at":{"x":1.5,"days":null,"y":"é\n"},"any":"{\"k\":[1]}","none":null}"#,
        r#"{"code":"14","tags":[],"at":{"x":2.0,"days":null,"y":null},"any":null,"none":null}"#,
    ];
    assert_eq!(
        std::fs::read_to_string(project.path("out.jsonl")).unwrap().lines().collect::<Vec<_>>(),
        expected
    );
}

#[test]
fn a_field_of_several_shapes_is_kept_as_standard_json() {
    let rows = import_as("a.jsonl", "{\"a\":1}\n{\"a\":[NaN, {\"NaN\": -Infinity}, \"NaN\"]}", "").0;
    assert_same(&rows, &df!("a" => ["1", r#"[null, {"NaN": "-inf"}, "NaN"]"#]).unwrap());
}

#[test]
fn bad_json_is_refused_with_its_line() {
    let many_keys: String = (0..10_001).map(|key| format!("{{\"k{key}\":1}}\n")).collect();
    let cases = [
        ("[{\"a\":1},\n{\"a\":2}", "line 2: the array is never closed"),
        ("{\"a\":1}\n{\"a\":", "line 2: the object is never closed"),
        ("{\"a\":1}\n{\n\"a\" 2}", "line 3, column 5"),
        ("{\"a\":1,\"a\":2}", "the key `a` twice"),
        ("[1,2]", "array of objects"),
        ("[]", "no rows and no columns"),
        (&format!("{{\"a\":{}", "[".repeat(100_000)), "24 deep"),
        (&format!("{{\"a\":1}}\n{{\"a\":{}{}}}", "[".repeat(40), "]".repeat(40)), "24 deep"),
        (&many_keys, "10000 different keys"),
    ];
    for (text, phrase) in cases {
        assert_refused("in.json", text, &["in.json", phrase]);
    }
}

#[test]
fn every_exported_format_comes_back_the_same() {
    let project = Project::new();
    project.write("in.csv", "id,note,amount,day,at,ok\n1,\"a,\"\"b\"\"\n\",0.1,2024-01-31,2024-01-31T10:00:00.5Z,true\n2,\"\",,,,\n3,,,,,\n");
    project.ok("import t.t in.csv");
    let clean = project.client().read("t.t").unwrap();
    for extension in
        ["csv", "TSV", "csv.gz", "tsv.zst", "json", "json.gz", "jsonl", "jsonl.zst", "parquet", "arrow"]
    {
        assert_mentions(&project.ok(&format!("export t.t out.{extension}")), &["3 rows"]);
        project.ok(&format!("import t.back out.{extension} --mode replace"));
        assert_same(&project.client().read("t.back").unwrap(), &clean);
    }
    let mut stream = Vec::new();
    IpcStreamWriter::new(&mut stream).finish(&mut clean.clone()).unwrap();
    assert_same(&import_as("in.arrows", &stream, "").0, &clean);
    for name in ["out.parquet", "out.arrow", "out.jsonl.zst"] {
        let whole = std::fs::read(project.path(name)).unwrap();
        assert_refused(name, &whole[..whole.len() - 9], &[name]);
    }
    assert_refused("in.arrows", &stream[..stream.len() - 20], &["in.arrows"]);
}

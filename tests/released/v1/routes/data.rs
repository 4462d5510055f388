//! Uploads, files and statements.

use std::io::Cursor;

use lakeform::arrow::ipc::reader::FileReader;
use lakeform::testing::assert_frames_equal;
use reqwest::Method;

use crate::support::*;

#[test]
fn rows_are_uploaded_in_each_mode() {
    let served = Served::of(&Project::empty());
    let route = format!("/datasets/{}", served.create("t", "iceberg"));
    let steps = [
        ("", "id,v\n9,z\n", "9,z"),
        ("mode=SNAPSHOT", "id,v\n1,a\n", "1,a"),
        ("mode=APPEND", "id,v\n2,b\n", "1,a 2,b"),
        ("mode=UPDATE&keys=id", "id,v\n2,c\n", "1,a 2,c"),
        ("mode=DELETE&delete_filter=id%3D1", "", "2,c"),
        ("branch=dev", "id,v\n3,d\n", "2,c"),
    ];
    for (query, text, rows) in steps {
        let receipt = served.upload(201, &format!("{route}/files?{query}"), "rows.csv", text);
        assert_has(
            &receipt,
            json!({ "filename": TEXT, "path": "", "file_size": text.len(), "uploaded": true }),
        );
        assert_eq!(served.project.rows("SELECT * FROM 'shop.t' ORDER BY id"), rows);
    }
    assert_eq!(served.project.json("history shop.t")["snapshots"][0]["operation"], "delete");
    assert_eq!(served.project.rows("SELECT id FROM 'shop.t:dev'"), "2 3");
    assert_eq!(served.get(&format!("{route}/branches"))["data"], json!(["main", "dev"]));
    served.upload(400, &format!("{route}/files"), "rows.csv", "id,v\n2,twice\n");

    for (query, counts) in [("branch=dev", ["1", "0"]), ("", ["0", "0"])] {
        served.answer(204, served.request(Method::POST, &format!("{route}/empty?{query}")));
        let count = |name| served.project.rows(&format!("SELECT count(*) FROM '{name}'"));
        assert_eq!(["shop.t", "shop.t:dev"].map(count), counts);
    }
}

#[test]
fn files_are_uploaded_listed_downloaded_and_deleted() {
    let served = Served::of(&Project::empty());
    let route = format!("/datasets/{}", served.create("blobs", "files"));
    let receipt = json!({ "filename": "a.txt", "path": "sub/", "file_size": 5, "uploaded": true });
    assert_has(&served.upload(201, &format!("{route}/files/sub"), "a.txt", "hello"), receipt);
    served.upload(201, &format!("{route}/files?path=sub"), "b.txt", "hi");
    let summary = json!({ "type": "files", "num_files": 2, "size_bytes": 7 });
    assert_has(&served.get(&format!("{route}/summary")), summary);

    let file = |method, name| served.request(method, &format!("{route}/files/sub/{name}"));
    assert_eq!(served.answer(200, file(Method::GET, "b.txt")).text().unwrap(), "hi");
    served.answer(204, file(Method::DELETE, "b.txt"));
    served.answer(404, file(Method::GET, "b.txt"));

    let root = json!({ "object": "list", "data": [{ "filename": "sub/", "path": "", "is_dir": true }] });
    assert_has(&served.get(&format!("{route}/files")), root);
    let inner = json!({
        "filename": "a.txt", "path": "sub/", "file_size": 5, "last_modified": null, "is_dir": false,
    });
    assert_has(&served.get(&format!("{route}/files?path=sub"))["data"], json!([inner]));
}

#[test]
fn a_statement_is_answered_in_each_format() {
    let project = Project::empty();
    project.load("t.t", "id\n1\n2\n", "");
    let (served, statement) = (Served::of(&project), "SELECT id FROM 't.t'");
    let ask = |body: Value| served.answer(200, served.request(Method::POST, "/sql/statements").json(&body));

    for body in [
        json!({ "statement": statement }),
        json!({ "statement": statement, "format": "pyarrow", "mode": "duckdb" }),
    ] {
        let answer = ask(body);
        assert_eq!(answer.headers()["content-type"], "application/vnd.apache.arrow.file");
        let mut batches = FileReader::try_new(Cursor::new(answer.bytes().unwrap()), None).unwrap();
        assert_frames_equal(batches.next(), with_ids(&[1, 2]));
    }
    let whole =
        json!({ "object": "list", "data": [{ "id": 1 }, { "id": 2 }], "truncated": false, "limit": 1000 });
    assert_has(&ask(json!({ "statement": statement, "format": "json" })).json().unwrap(), whole);

    let cut = ask(json!({ "statement": statement, "format": "csv", "limit": 1 }));
    assert_eq!(
        [&cut.headers()["x-gwenlake-truncated"], &cut.headers()["x-gwenlake-row-limit"]],
        ["true", "1"]
    );
    assert_eq!(cut.text().unwrap(), "id\n1\n");
    let refused = served.post(400, "/sql/statements", json!({ "statement": "SELECT * FROM 't.absent'" }));
    assert_has(&refused, json!({ "detail": TEXT }));
}

//! Servers that take the other side of what the API leaves open, and the requests that we send.

use std::io::{Read, Seek, SeekFrom};

use lakeform::prelude::*;
use serde_json::json;

use crate::support::*;

fn each(listing: &mut serde_json::Value, edit: impl FnMut(&mut serde_json::Value)) {
    listing["data"].as_array_mut().unwrap().iter_mut().for_each(edit);
}

#[test]
fn a_read_is_one_statement_with_no_paging_and_no_pasted_text() -> Result<()> {
    #[transform(rows = Input("p.in", columns = ["id"], order_by = "x\" LIMIT 1 --", chunk_size = 1), out = Output("p.out"))]
    fn copy(rows: TransformInput, out: TransformOutput) -> Result<()> {
        assert_eq!(rows.dataframe()?.height(), 3);
        out.write_dataframes(rows.iter_dataframes())
    }
    let served = Served::new();
    let big = Some((1i64 << 53) + 1);
    served.lake().write(
        "p.in",
        df!("id" => [big, None, Some(1)], "x\" LIMIT 1 --" => [3, 2, 1], "wide" => [0; 3]),
        WriteMode::Replace,
    )?;
    served.create("p.out", "iceberg");
    let proxy = Proxy::passing(&served.url);
    copy::run(&client_of(&proxy.url))?;
    assert_same(&served.lake().read("p.out")?, &df!("id" => [Some(1), None, big])?);

    let requests = proxy.take();
    let reads: Vec<String> =
        requests.iter().filter_map(Request::sql).filter(|sql| sql.contains("p.in")).collect();
    assert_eq!(
        reads,
        [
            "SELECT * FROM 'p.in' LIMIT 0",
            "SELECT COUNT(*) AS n FROM 'p.in'",
            r#"SELECT "id", "x"" LIMIT 1 --" FROM 'p.in' LIMIT 4294967295"#
        ]
    );
    let others: Vec<&str> = requests
        .iter()
        .filter(|request| request.sql().is_none())
        .filter_map(|request| request.target.rsplit('/').next())
        .collect();
    assert_eq!(others, ["projects", "datasets?project_id=res.project.p", "files?mode=SNAPSHOT"]);
    Ok(())
}

#[test]
fn a_failed_type_lookup_or_a_vector_dataset_stops_the_write() {
    let served = Served::new();
    append(&served.lake(), "p.t", [1]);
    for (kind, expected, phrase) in [
        (json!(null), ErrorKind::Remote, "lookup failed"),
        (json!("vector"), ErrorKind::Unsupported, "`vector`"),
    ] {
        let proxy = Proxy::to(&served.url, move |request| match request.target.as_str() {
            target if target.contains("/datasets?") => Some(
                request.forward().edited(|listing| each(listing, |dataset| dataset["type"] = kind.clone())),
            ),
            target if target.contains("/datasets/res.") => Some(Reply::error(503, "lookup failed")),
            _ => Some(request.forward()),
        });
        assert_fails(
            client_of(&proxy.url).write("p.t", with_ids([2]), WriteMode::Replace),
            expected,
            &[phrase],
        );
        assert!(proxy.take().iter().all(|request| request.method == "GET"));
    }
}

#[test]
fn rows_appended_to_a_file_dataset_never_reuse_a_name() -> Result<()> {
    let served = Served::new();
    served.create("p.parts", "files");
    let client = served.client();
    append(&client, "p.parts", [1]);
    append(&client, "p.parts", [1]);
    assert_eq!(ids(&client, "p.parts"), [1, 1]);
    overwrite(&client, "p.parts", [2]);
    assert_eq!(
        (ids(&client, "p.parts"), client.view("p.parts")?.filesystem().glob("**")?.len()),
        (vec![2], 1)
    );
    append(&client, "p.t", [1]);
    assert_fails(
        client.write_files("p.t", [("a", "x")], WriteMode::Replace),
        ErrorKind::InvalidArgument,
        &["it is a table"],
    );
    Ok(())
}

#[test]
fn a_server_that_takes_no_empty_upload_is_asked_to_empty_the_table() {
    let served = Served::new();
    append(&served.lake(), "p.t", [1]);
    let proxy = Proxy::to(&served.url, |request| {
        Some(if request.is("POST", "/files") { Reply::error(400, "empty file") } else { request.forward() })
    });
    overwrite(&client_of(&proxy.url), "p.t", []);
    assert_eq!(ids(&served.lake(), "p.t"), [0; 0]);
}

#[test]
fn a_server_that_does_not_overwrite_still_gets_the_new_bytes() -> Result<()> {
    for first_answer in [(409, json!({ "detail": "exists" })), (201, json!({ "filename": "a" }))] {
        let served = Served::new();
        served.lake().write_files("p.f", [("a", "old")], WriteMode::Append)?;
        let mut refusal = Some(first_answer);
        let proxy =
            Proxy::to(&served.url, move |request| match refusal.take_if(|_| request.is("POST", "/files")) {
                Some((status, body)) => Some(Reply::json(status, body)),
                None => Some(request.forward()),
            });
        client_of(&proxy.url).write_files("p.f", [("a", "new")], WriteMode::Append)?;
        assert_eq!(served.lake().view("p.f")?.filesystem().read("a")?, b"new");
    }
    Ok(())
}

#[test]
fn the_platform_is_never_left_to_narrow_a_value() -> Result<()> {
    let served = Served::new();
    let client = served.client();
    client.write("p.t", df!("id" => [1i32], "ratio" => [0.5f32]), WriteMode::Append)?;
    client.write("p.t", df!("id" => [2i64], "ratio" => [0.5f32]), WriteMode::Append)?;
    assert!(client.write("p.t", df!("id" => [i64::MAX], "ratio" => [0.5f32]), WriteMode::Append).is_err());
    assert_fails(
        client.write("p.t", df!("id" => [3i32], "ratio" => [0.1f64]), WriteMode::Append),
        ErrorKind::Schema,
        &["`ratio` is f32 on the platform"],
    );
    assert_same(&client.read("p.t")?, &df!("id" => [1i32, 2], "ratio" => [0.5f32; 2])?);

    // This server answers a replace and keeps its old columns.
    let proxy = Proxy::to(&served.url, |request| {
        Some(if request.is("POST", "/files") {
            Reply::json(201, json!({ "filename": "data.parquet" }))
        } else {
            request.forward()
        })
    });
    assert_fails(
        client_of(&proxy.url).write("p.t", df!("id" => [0.5]), WriteMode::Replace),
        ErrorKind::Schema,
        &["kept column `id` as i32"],
    );
    Ok(())
}

#[test]
fn a_mediaset_is_written_through_its_own_routes_and_listed_by_name_alone() -> Result<()> {
    let served = Served::new();
    served.create("p.page_scans", "files");
    // The file dataset, dressed as a mediaset whose listings have a storage prefix and no `is_dir`.
    let proxy = Proxy::to(&served.url, |request| {
        if request.target.contains("/datasets") {
            return Some(Reply::json(200, json!([])));
        }
        let mut moved = request.clone();
        moved.target = request.target.replace("/mediasets", "/datasets");
        let reply = moved.forward();
        Some(if request.is("GET", "/files?") {
            reply.edited(|listing| {
                each(listing, |entry| (entry["path"], entry["is_dir"]) = (json!("bucket/x/"), json!(null)))
            })
        } else {
            reply
        })
    });
    let client = client_of(&proxy.url);
    client.write_files("p.page-scans", [("2026/a.png", "picture")], WriteMode::Append)?;
    assert!(proxy.take().iter().any(|request| request.is("POST", "/mediasets/res.")));
    assert_eq!(client.view("p.page-scans")?.filesystem().read("2026/a.png")?, b"picture");
    Ok(())
}

#[test]
fn a_connection_is_listed_in_pages_and_read_in_ranges_or_whole() -> Result<()> {
    #[transform_df(share = Connection("p.share"), out = Output("p.out"))]
    fn survey(share: TransformConnection) -> Result<DataFrame> {
        let files = share.filesystem();
        assert_eq!(
            files.ls("")?.iter().map(|entry| entry.name()).collect::<Vec<_>>(),
            ["a #?&.txt", "big", "empty", "sub"]
        );
        assert_eq!((files.read("a #?&.txt")?, files.read("empty")?), (b"odd".to_vec(), Vec::new()));
        assert_fails(files.ls("absent"), ErrorKind::NotFound, &["no folder"]);
        let (mut big, mut end) = (files.open("big")?, Vec::new());
        big.seek(SeekFrom::End(-3))?;
        big.read_to_end(&mut end)?;
        assert_eq!(end, b"end");
        Ok(with_ids([files.glob("**")?.len() as i64]))
    }
    let server = Project::new();
    server.write("lakeform.toml", "[connections]\n\"p.share\" = \"share\"\n");
    for (name, bytes) in
        [("a #?&.txt", b"odd".to_vec()), ("empty", Vec::new()), ("sub/1", Vec::new()), ("sub/2", Vec::new())]
    {
        server.write(&format!("share/{name}"), bytes);
    }
    server.write("share/big", [vec![0; 5 << 20], b"end".to_vec()].concat());
    let served = Served::of(server, &[]);

    for (honours_ranges, reads_of_big) in [(true, 2), (false, 1)] {
        let proxy = Proxy::to(&served.url, move |request| {
            let mut changed = request.clone();
            changed.target = request.target.replace("limit=5000", "limit=2");
            changed.headers.retain(|(name, _)| honours_ranges || name != "range");
            Some(changed.forward())
        });
        survey::run(&client_of(&proxy.url))?;
        assert_eq!(ids(&served.lake(), "p.out"), [5]);
        assert_eq!(proxy.take().iter().filter(|request| request.is("GET", "path=big")).count(), reads_of_big);
    }
    Ok(())
}

#[test]
fn only_types_that_iceberg_has_go_up() -> Result<()> {
    let served = Served::new();
    let zone = TimeZone::opt_try_new(Some("Asia/Kathmandu"))?;
    let rows = |ticks: i64, wide: i128| {
        let at = lit(ticks).cast(DataType::Datetime(TimeUnit::Nanoseconds, zone.clone()));
        let wide = lit(Series::new("wide".into(), [wide]));
        with_ids([1]).lazy().with_columns([at.alias("at"), wide, lit(NULL).alias("nothing")])
    };
    let client = served.client();
    assert_fails(
        client.write("p.t", rows(1001, 1), WriteMode::Append),
        ErrorKind::InvalidData,
        &["`at` has nanoseconds"],
    );
    assert!(
        client
            .write("p.t", rows(1000, i128::MAX), WriteMode::Append)
            .unwrap_err()
            .to_string()
            .contains("wide")
    );
    assert_fails(served.lake().read("p.t"), ErrorKind::NotFound, &[]);
    for _ in 0..2 {
        client.write("p.t", rows(2000, 1 << 100), WriteMode::Append)?;
    }
    let held = served.lake().read("p.t")?;
    let instant = DataType::Datetime(TimeUnit::Microseconds, Some(TimeZone::UTC));
    assert_eq!(held.dtypes(), [DataType::Int64, instant, DataType::Decimal(38, 0), DataType::String]);
    assert_eq!(integers(&held, "at"), [2, 2]);
    assert_eq!(held["wide"].cast(&DataType::Int128)?.i128()?.get(1), Some(1 << 100));
    Ok(())
}

#[test]
fn an_empty_reply_is_a_table_with_no_columns() {
    let server = Proxy::to("", |_| Some(Reply::new(200, "application/octet-stream", "")));
    assert_eq!(Project::new().remote(&server.url, "sql SELECT(1) --json").json(), json!([]));

    let served = Served::new();
    append(&served.lake(), "p.t", [1, 2]);
    let proxy = Proxy::to(&served.url, |request| {
        let has_no_rows = request.sql().is_some_and(|statement| statement.ends_with("LIMIT 0"));
        Some(if has_no_rows { Reply::new(200, "application/octet-stream", "") } else { request.forward() })
    });
    assert_eq!(ids(&client_of(&proxy.url), "p.t"), [1, 2]);
}

#[test]
fn an_unknown_row_count_never_passes_for_an_unwritten_table() {
    let served = Served::new();
    append(&served.lake(), "p.t", [1]);
    let proxy = Proxy::to(&served.url, |request| {
        Some(match request.sql() {
            Some(_) => Reply::error(400, "reworded"),
            None if request.is("GET", "/summary") => {
                request.forward().edited(|summary| summary["num_rows"] = json!(null))
            }
            None => request.forward(),
        })
    });
    assert_mentions(
        &client_of(&proxy.url).read("p.t").unwrap_err().to_string(),
        &["reworded", "cannot tell whether"],
    );
}

#[test]
fn a_model_s_artifacts_go_to_the_branch_of_its_card() -> Result<()> {
    let [server, laptop] = [(); 2].map(|()| Project::running(env!("CARGO_BIN_EXE_example-cookbook")));
    server.write("lakeform.toml", "[models.'web.spend_model']\nepochs = 1\nlearning_rate = 0.1\n");
    server.client().write(
        "web.visits_clean",
        df!("minutes" => [1.0], "spend" => [2.0]),
        WriteMode::Replace,
    )?;
    server.ok("build fit --only");
    let served = Served::of(server, &[]);
    let proxy = Proxy::to(&served.url, |request| {
        let on_branch = |cards: &mut serde_json::Value| each(cards, |card| card["branch"] = json!("release"));
        Some(if request.is("GET", "/mlmodels?") {
            request.forward().edited(on_branch)
        } else {
            request.forward()
        })
    });
    laptop.remote(&proxy.url, "build fit --only").succeeded();
    let commit = proxy.take().into_iter().find(|request| request.is("POST", "/commit")).unwrap();
    assert_eq!(serde_json::from_slice::<serde_json::Value>(&commit.body).unwrap()["ref"], "release");
    Ok(())
}

//! Through a faulty network, no row is lost or doubled silently.

use std::io::Read;

use lakeform::prelude::*;
use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};

use crate::support::*;

type Fault = fn(&Request) -> Option<Reply>;

fn halved(request: &Request) -> Reply {
    let mut reply = request.forward();
    reply.length = Some(reply.body.len());
    reply.body.truncate(reply.body.len() / 2);
    reply
}

const FAULTS: [Fault; 8] = [
    |_| Some(Reply::error(503, "backend down")),
    |_| Some(Reply::error(429, "slow down")),
    |_| None,
    |_| Some(Reply::new(200, "text/html", "<html>Sign in</html>")),
    // These four come after the server has done the work.
    |request| Some(halved(request)),
    |request| Some(Reply { length: None, ..halved(request) }),
    |request| Some(request.forward()).and(None),
    |request| Some(request.forward()).and(Some(Reply::error(504, "timeout"))),
];

#[transform(rows = Input("p.in"), files = Input("p.files"), out = Output("p.out", mode = append))]
fn append_both(rows: TransformInput, files: TransformInput, out: TransformOutput) -> Result<()> {
    let mut text = String::new();
    files.filesystem().open("number")?.read_to_string(&mut text)?;
    out.write_dataframe(rows.lazy())?;
    out.write_dataframe(with_ids([text.parse().map_err(Error::other)?]))
}

fn fed() -> Served {
    let served = Served::new();
    append(&served.lake(), "p.in", 0..1500);
    served.lake().write_files("p.files", [("number", "1500")], WriteMode::Replace).unwrap();
    overwrite(&served.lake(), "p.out", []);
    served
}

#[test]
fn every_read_survives_each_fault_once() -> Result<()> {
    let served = fed();
    for fault in FAULTS {
        let mut spoiled = false;
        let proxy = Proxy::to(&served.url, move |request| {
            spoiled = !spoiled && !request.is("POST", "/files");
            if spoiled { fault(request) } else { Some(request.forward()) }
        });
        overwrite(&served.lake(), "p.out", []);
        append_both::run(&client_of(&proxy.url))?;
        assert_eq!(ids(&served.lake(), "p.out"), (0..=1500).collect::<Vec<_>>());
    }
    Ok(())
}

#[test]
fn a_sent_append_is_never_resent_and_its_outcome_is_reported_as_unknown() {
    let served = fed();
    for (number, fault) in FAULTS.into_iter().enumerate() {
        overwrite(&served.lake(), "p.out", []);
        let proxy = Proxy::to(&served.url, move |request| {
            if request.is("POST", "/files") { fault(request) } else { Some(request.forward()) }
        });
        let result = append_both::run(&client_of(&proxy.url));
        match number {
            1 => assert_fails(result, ErrorKind::Remote, &["429", "slow down"]),
            _ => assert_fails(result, ErrorKind::OutcomeUnknown, &["`p.out`", "outcome unknown"]),
        }
        assert_eq!(
            proxy.take().iter().filter(|request| request.is("POST", "/files")).count(),
            1,
            "one upload for the table"
        );
        assert_eq!(ids(&served.lake(), "p.out").len(), if number < 4 { 0 } else { 1501 });
    }
}

#[test]
fn under_random_faults_a_success_wrote_once_and_a_plain_failure_nothing() {
    let served = fed();
    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[5; 32]);
    let proxy = Proxy::to(&served.url, move |request| match FAULTS.get(random.random_range(0..40)) {
        Some(fault) => fault(request),
        None => Some(request.forward()),
    });
    let mut successes = 0;
    for _ in 0..12 {
        overwrite(&served.lake(), "p.out", []);
        let result = append_both::run(&client_of(&proxy.url)).map_err(|error| error.kind());
        let rows = ids(&served.lake(), "p.out");
        let is_whole = rows.iter().copied().eq(0..=1500);
        successes += usize::from(result.is_ok());
        assert!(match result {
            Ok(_) => is_whole,
            Err(ErrorKind::OutcomeUnknown) => is_whole || rows.is_empty(),
            Err(_) => rows.is_empty(),
        });
    }
    assert!(successes > 0);
}

#[test]
fn a_result_that_the_server_cut_is_an_error_announced_or_not() {
    let served = fed();
    let faults: [(Fault, &str); 2] = [
        (
            |request| {
                Some(
                    request
                        .forward()
                        .with("x-gwenlake-truncated", "true")
                        .with("x-gwenlake-row-limit", "1000"),
                )
            },
            "cut the result at 1000",
        ),
        (
            |request| {
                let mut capped = request.clone();
                capped.body =
                    String::from_utf8_lossy(&request.body).replace("LIMIT 4294967295", "LIMIT 1000").into();
                Some(capped.forward())
            },
            "1000 of its 1500 rows",
        ),
    ];
    for (fault, phrase) in faults {
        assert_fails(
            client_of(&Proxy::to(&served.url, fault).url).read("p.in"),
            ErrorKind::Remote,
            &[phrase],
        );
    }
}

#[test]
fn a_lasting_fault_ends_with_the_server_s_detail_and_a_refusal_is_not_retried() {
    for (status, attempts, kind) in
        [(503, 5, ErrorKind::Remote), (402, 1, ErrorKind::Remote), (403, 1, ErrorKind::Denied)]
    {
        let proxy = Proxy::to("", move |_| Some(Reply::error(status, "Missing scope 'datasets:read'")));
        assert_fails(
            client_of(&proxy.url).read("p.t"),
            kind,
            &["Missing scope 'datasets:read'", &status.to_string()],
        );
        assert_eq!(proxy.take().len(), attempts);
    }
}

#[test]
fn outputs_go_up_in_the_order_of_their_last_writes_and_a_failure_names_those_written() {
    #[transform(log = Output("p.log", mode = append), pages = Output("p.pages", mode = append))]
    fn ingest(log: TransformOutput, pages: TransformOutput) -> Result<()> {
        log.write_dataframe(with_ids([1]))?;
        pages.write_dataframe(with_ids([1]))?;
        log.write_dataframe(with_ids([2]))
    }
    let served = Served::new();
    let log = served.create("p.log", "iceberg");
    let proxy = Proxy::to(&served.url, move |request| {
        Some(if request.is("POST", &log) { Reply::error(402, "plan limit") } else { request.forward() })
    });
    assert_fails(
        ingest::run(&client_of(&proxy.url)),
        ErrorKind::Remote,
        &["`p.log`", "plan limit", "Already written, and not undone: `p.pages`"],
    );
    assert_eq!(ids(&served.lake(), "p.pages"), [1]);
}

#[test]
fn replacing_files_uploads_before_it_deletes() -> Result<()> {
    let served = Served::new();
    served.lake().write_files("p.f", [("old", "x")], WriteMode::Append)?;
    let mut uploads = 0;
    let proxy = Proxy::to(&served.url, move |request| {
        uploads += usize::from(request.is("POST", "/files"));
        Some(if uploads == 2 && request.method == "POST" {
            Reply::error(400, "no room")
        } else {
            request.forward()
        })
    });
    let names = || {
        served
            .lake()
            .view("p.f")
            .unwrap()
            .filesystem()
            .glob("**")
            .unwrap()
            .into_iter()
            .map(|file| file.path)
            .collect::<Vec<_>>()
    };
    let replace = || client_of(&proxy.url).write_files("p.f", [("a", "1"), ("b", "2")], WriteMode::Replace);
    assert_fails(replace(), ErrorKind::Remote, &["`b`", "no room"]);
    assert_eq!(names(), ["a", "old"]);
    replace()?;
    assert_eq!(names(), ["a", "b"]);
    Ok(())
}

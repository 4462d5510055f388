//! No query and no client can end `serve`, or keep it from the others.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use serde_json::json;

use crate::support::*;

/// It takes minutes, in little memory.
const SLOW: &str = "SELECT sum(a.id + b.id) AS n FROM 'p.t' a CROSS JOIN 'p.t' b";
const QUICK: &str = "SELECT id FROM 'p.t' LIMIT 1";

fn served(flags: &str) -> Served {
    let project = Project::new();
    append(&project.client(), "p.t", 0..200_000);
    Served::of(project, &flags.split_whitespace().collect::<Vec<_>>())
}

fn ask(served: &Served, statement: &str) -> (u16, String) {
    let reply = served
        .request("POST", "/sql/statements")
        .json(&json!({ "statement": statement, "format": "csv" }))
        .send()
        .unwrap();
    (reply.status().as_u16(), reply.text().unwrap())
}

#[track_caller]
fn assert_answers(served: &Served) {
    assert_eq!(ask(served, QUICK), (200, "id\n0\n".to_owned()));
}

fn connect(served: &Served) -> TcpStream {
    let stream = TcpStream::connect(served.url.split('/').nth(2).unwrap()).unwrap();
    stream.set_read_timeout(Some(Duration::from_secs(120))).unwrap();
    stream
}

/// Sends a statement but for its last `withheld` bytes, and reads nothing.
fn send(served: &Served, statement: &str, withheld: usize) -> TcpStream {
    let (mut stream, body) =
        (connect(served), json!({ "statement": statement, "format": "csv" }).to_string());
    let request = format!(
        "POST /api/v1/sql/statements HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer {TOKEN}\r\n\
         content-type: application/json\r\ncontent-length: {}\r\n\r\n{body}",
        body.len()
    );
    stream.write_all(&request.as_bytes()[..request.len() - withheld]).unwrap();
    stream
}

fn is_running(process: &std::path::Path) -> Option<String> {
    std::fs::read_to_string(process.join("status")).ok().filter(|status| !status.contains("(zombie)"))
}

fn workers(served: &Served) -> Vec<std::path::PathBuf> {
    let parent = format!("PPid:\t{}\n", served.process_id());
    let processes = std::fs::read_dir("/proc").unwrap().flatten().map(|entry| entry.path());
    processes.filter(|process| is_running(process).is_some_and(|status| status.contains(&parent))).collect()
}

#[test]
fn a_query_past_its_time_or_its_memory_is_stopped_and_the_server_goes_on() {
    let (status, detail) = ask(&served("--query-timeout 1"), SLOW);
    assert!(status == 400 && detail.contains("--query-timeout"), "{detail}");

    let served = served("--query-memory 300");
    for (statement, phrase) in [
        ("SELECT max(repeat(CAST(id AS TEXT), 20000000)) AS n FROM 'p.t'", "memory"),
        ("SELECT a.id FROM 'p.t' a CROSS JOIN 'p.t' b ORDER BY a.id + b.id, a.id LIMIT 2000000000", "memory"),
    ] {
        let (status, detail) = ask(&served, statement);
        assert!(status == 400 && detail.contains(phrase), "{statement}: {detail}");
        assert_answers(&served);
    }
    let filter = [("mode", "DELETE"), ("delete_filter", "repeat(CAST(id AS TEXT), 20000000) < 'y'")];
    let deleted = served
        .request("POST", &format!("/datasets/{}/files", served.id("p.t")))
        .query(&filter)
        .send()
        .unwrap();
    assert_mentions(&deleted.text().unwrap(), &["was stopped", "memory"]);
    assert_eq!(served.lake().read("p.t").unwrap().height(), 200_000);
}

#[test]
fn a_query_waits_for_its_turn_and_ends_with_its_client_or_its_server() {
    let served = served("--max-queries 1");
    let slow = send(&served, SLOW, 0);
    wait_until("the query runs", || workers(&served).len() == 1);
    let (first, mut waiting) = (workers(&served), send(&served, QUICK, 0));
    waiting.set_read_timeout(Some(Duration::from_secs(1))).unwrap();
    assert!(waiting.read(&mut [0]).is_err() && workers(&served) == first);
    drop(slow);
    assert_answers(&served);
    assert!(is_running(&first[0]).is_none());

    let (_slow, second) = (send(&served, SLOW, 0), workers(&served));
    assert_eq!(second.len(), 1, "one worker takes query after query");
    drop(served);
    wait_until("the worker has ended", || is_running(&second[0]).is_none());
}

#[test]
fn a_client_that_stalls_gives_up_its_connection() {
    let served = served("--max-connections 1 --stall-timeout 1");
    let large = "SELECT lpad(CAST(id AS TEXT), 200, 'x') AS text FROM 'p.t' LIMIT 200000";
    // Before its request, in its headers, in its body, and while it is answered.
    let stalls: [&dyn Fn() -> TcpStream; 4] =
        [&|| connect(&served), &|| send(&served, QUICK, 80), &|| send(&served, QUICK, 5), &|| {
            send(&served, large, 0)
        }];
    for stall in stalls {
        let (mut stalled, mut received) = (stall(), Vec::new());
        let mut status = [0; 12];
        send(&served, QUICK, 0).read_exact(&mut status).unwrap();
        assert_eq!(&status, b"HTTP/1.1 200");
        // The only place was the stalled client's, so it has been dropped.
        stalled.set_read_timeout(Some(Duration::from_millis(500))).unwrap();
        let ended = stalled.read_to_end(&mut received);
        assert!(!ended.is_err_and(|error| error.kind() == std::io::ErrorKind::WouldBlock));
        assert!(received.len() < 40_000_000);
    }
}

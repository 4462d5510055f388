//! URLs, passwords, TLS and roles.

use std::process::Command;

use serde_json::json;

use super::*;

#[test]
#[ignore = "needs PostgreSQL"]
fn machines_share_a_lake_and_lakes_share_a_database() {
    let team = Team::start();
    let (one, other, neighbour) =
        (team.machine(), team.machine(), team.machine_with(&(team.url() + "?schema=Next-door")));
    one.run("ls").failed(1, &["there is no lake at postgresql://127.0.0.1"]);
    assert_mentions(&one.status_of("split"), &["there is no dataset `app.events`"]);
    assert_eq!(team.server.sql("SELECT count(*) FROM pg_tables WHERE tablename = 'heads'"), "0\n");

    load(&one, 0..4);
    load(&neighbour, 0..2);
    assert_eq!(
        (other.build("split"), one.build("split")),
        ("split=built".to_owned(), "split=fresh".to_owned())
    );
    neighbour.ok("build split");
    neighbour.ok("vacuum --older-than 0s --trim-history 0s");
    assert_built(&one, 4);
    assert_built(&neighbour, 2);
    assert!(one.ok("publish app.even").starts_with(&team.storage()));
    for machine in [&one, &other] {
        assert!(!machine.path(".lakeform").exists());
        assert!(files_under(&machine.path("tmp")).is_empty());
    }

    let lost = team.machine_with(&(team.url() + "?schema=another"));
    lost.write("lakeform.toml", format!("lake = '{}?schema=another'", team.url()));
    lost.run("build").failed(2, &["set `storage`"]);
    team.server.sql("CREATE TABLE public.orders ()");
    team.machine_with(&(team.url() + "?schema=public")).run("build").failed(2, &["another program's tables"]);
    std::fs::rename(team.home.path("storage"), team.home.path("unmounted")).unwrap();
    one.run(&import_line(&one, 4..5)).failed(1, &["mount the shared folder"]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_password_comes_from_the_usual_places_and_is_never_shown() {
    let team = Team::start();
    let port = team.server.port;
    load(&team.machine(), 0..2);
    let mut machine = team.machine_with("postgresql://");
    let usual = [
        ("PGHOST", "127.0.0.1"),
        ("PGUSER", "etl"),
        ("PGDATABASE", "postgres"),
        ("PGPORT", &port.to_string()),
    ];
    machine.variables = usual.map(|(name, value)| (name, value.to_owned())).into();
    machine.write(
        "passwords",
        format!("other:*:*:etl:no\n127.0.0.1:{port}:*:etl:{}\n", PASSWORD.replace(':', "\\:")),
    );
    for (name, value) in [("PGPASSWORD", PASSWORD), ("PGPASSFILE", "passwords")] {
        assert_mentions(
            &Finished::of(machine.command(&["ls"]).env(name, value)).succeeded(),
            &["app.events"],
        );
    }

    team.server.sql("CREATE DATABASE latin ENCODING 'LATIN1' LOCALE 'C' TEMPLATE template0");
    let lakes = [
        (format!("postgresql://etl:hunter2@127.0.0.1:{port}/postgres"), 1, "check the user and the password"),
        (
            format!("postgresql://etl:hunter2@127.0.0.1:{}/postgres", free_ports::<1>()[0]),
            1,
            "cannot be reached",
        ),
        (format!("postgresql://etl:a/hunter2@127.0.0.1:{port}/postgres"), 2, "percent-encode"),
        (format!("postgresql://etl:a?schema=hunter2@127.0.0.1:{port}/postgres"), 2, "percent-encode"),
        (
            format!("postgresql://etl@127.0.0.1:{port}/postgres?password=a&hunter2"),
            2,
            "an option that is none of",
        ),
        (format!("postgresql:/etl:hunter2@127.0.0.1:{port}/postgres"), 2, "postgresql://"),
        (format!("host=127.0.0.1 port={port} password=hunter2"), 2, "postgresql://"),
        (format!("postgresql://etl@127.0.0.1:{port}/postgres&password=hunter2"), 2, "no `?` before it"),
        (format!("postgresql://etl@127.0.0.1:{port};password=hunter2"), 2, "no `?` before it"),
        (team.url() + "?schema=", 2, "`schema` is empty"),
        (team.url() + "?dbname=latin", 2, "UTF8"),
        ("mysql://etl:hunter2@127.0.0.1/db".to_owned(), 2, "a folder or a postgresql:// URL"),
        (format!("postgresql://etl:${{UNSET}}@127.0.0.1:{port}/postgres"), 1, "`UNSET`"),
    ];
    for (lake, code, phrase) in lakes {
        let machine = team.machine_with(&lake);
        let said = machine.run("build split").failed(code, &[phrase]);
        assert!(!format!("{said:?}{:?}", machine.run("ls --json")).contains("hunter2"), "{said:?}");
    }
    let spelt = team.url().replace("${DB_PASSWORD}", "s3cr%40t%2Fp%3Aa%25ss%3F%23word");
    let (moved, machine) = (format!("{spelt}?schema=moved"), team.machine_with(&spelt));
    machine.ok("build split");
    let said = machine.run(&format!("move {moved}"));
    assert_mentions(&said.stderr, &["other users can see a password"]);
    let kept =
        team.server.sql("TABLE lakeform.lake; TABLE lakeform.claims; TABLE moved.runs; TABLE moved.storage");
    assert!(!format!("{said:?}{:?}{kept}", machine.run("ls")).contains("s3cr"));
}

#[test]
#[ignore = "needs PostgreSQL and OpenSSL"]
fn certificates_are_checked_as_sslmode_says() {
    let mut team = Team::start();
    load(&team.machine(), 0..2);
    let keys = Project::bare();
    let certify = |name: &str, more: &str| {
        let line = format!(
            "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN={name} -keyout {name}.key -out {name}.crt {more}"
        );
        Finished::of(Command::new("openssl").args(line.split_whitespace()).current_dir(keys.path("")))
            .succeeded();
    };
    certify("ours", "");
    certify("theirs", "");
    certify(
        "server",
        "-CA ours.crt -CAkey ours.key -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE",
    );
    let attempt = |team: &Team, host: &str, mode: &str, root: &str| {
        let root = if root.is_empty() {
            String::new()
        } else {
            format!("&sslrootcert={}", keys.path(root).display())
        };
        team.machine_with(&format!("{}?sslmode={mode}{root}", team.url().replace("127.0.0.1", host)))
            .run("ls")
    };
    attempt(&team, "127.0.0.1", "prefer", "").succeeded();
    attempt(&team, "127.0.0.1", "require", "").failed(1, &["does not support TLS"]);

    team.server.sql(
        "DO $$ BEGIN EXECUTE format('COPY (SELECT %L) TO %L', 'hostssl all all 127.0.0.1/32 scram-sha-256', current_setting('hba_file')); END $$",
    );
    team.server.offer_tls(&keys.path("server.crt"), &keys.path("server.key"));
    let cases = [
        ("127.0.0.1", "verify-full", "ours.crt", None),
        ("localhost", "verify-full", "ours.crt", Some("not valid for name")),
        ("127.0.0.1", "verify-full", "theirs.crt", Some("UnknownIssuer")),
        ("127.0.0.1", "verify-full", "", Some("UnknownIssuer")),
        ("localhost", "verify-ca", "ours.crt", None),
        ("localhost", "verify-ca", "theirs.crt", Some("UnknownIssuer")),
        ("localhost", "verify-ca", "", Some("needs `sslrootcert`")),
        ("localhost", "require", "", None),
        ("localhost", "require", "theirs.crt", Some("UnknownIssuer")),
        ("localhost", "prefer", "", None),
        ("localhost", "disable", "", Some("no encryption")),
    ];
    for (host, mode, root, refusal) in cases {
        let finished = attempt(&team, host, mode, root);
        assert_eq!(finished.code == Some(0), refusal.is_none(), "{host} {mode} {root}: {finished:?}");
        assert_mentions(&finished.stderr, refusal.as_slice());
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_read_only_role_queries_exports_and_serves() {
    let team = Team::start();
    let (writer, reader) = (team.machine(), team.machine_with(&team.url().replace("etl", "analyst")));
    load(&writer, 0..4);
    writer.ok("build split");
    team.server.sql(&format!("CREATE ROLE analyst LOGIN PASSWORD '{PASSWORD}'; ALTER ROLE analyst SET default_transaction_read_only = on"));
    reader.run("ls").failed(1, &["may not use the schema"]);
    let manual = std::fs::read_to_string(workspace().join("docs/team.md")).unwrap();
    team.server.sql(&manual.lines().filter(|line| line.ends_with("TO analyst;")).collect::<String>());

    assert_built(&reader, 4);
    for line in [
        "export app.even even.csv",
        "status",
        "history",
        "audit",
        "build split",
        "backup copy",
        "diff app.events",
    ] {
        reader.ok(line);
    }
    for line in [
        &import_line(&reader, 4..5),
        "build split --force",
        "vacuum",
        "drop app.even",
        "branch create b",
        "publish app.even",
    ] {
        reader.run(line).failed(1, &["may only read"]);
    }
    let served = Served::of(reader, &[]);
    assert_eq!(ids(&served.client(), "app.even"), [0, 2]);
    let upload = served.client().write("app.events", with_ids([9]), lakeform::WriteMode::Append);
    assert_mentions(&upload.unwrap_err().to_string(), &["may only read"]);

    // What it reads stays, until it has read it.
    load(&writer, 4..200_000);
    let mut export = start(&served.project, "export app.events -");
    std::io::Read::read_exact(export.stdout.as_mut().unwrap(), &mut [0]).unwrap();
    writer.ok("import app.events 0.csv --mode replace");
    writer.ok("build split --full-refresh");
    assert_eq!(writer.json("vacuum --older-than 0s")["held"][0]["by"], "process");
    assert_eq!(Finished::of_child(export).succeeded().lines().count(), 200_001);
    assert_eq!(writer.json("vacuum --older-than 0s")["held"], json!([]));
}

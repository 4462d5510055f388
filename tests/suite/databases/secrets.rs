//! No password shows in any output, or reaches the lake.

use super::*;

#[test]
#[ignore = "needs PostgreSQL"]
fn no_password_is_printed_or_stored() {
    let db = Connected::to_postgres();
    db.sql("CREATE TABLE t (id bigint); INSERT INTO t VALUES (1)");
    let (port, [closed]) = (db.postgres().port, free_ports());
    let encoded = "s3cr%40t%2Fp%3Aa%25ss%3F%23word";
    for (url, is_good) in [
        (db.url.clone(), true),
        (format!("postgresql://etl:{encoded}@127.0.0.1:{port}/postgres"), true),
        (format!("postgres://127.0.0.1:{port}/postgres?user=etl&password={encoded}"), true),
        (format!("postgresql://etl:{PASSWORD}@127.0.0.1:{port}/postgres"), false),
        (format!("postgresql://etl:s3cr%zzword@127.0.0.1:{port}/postgres"), false),
        (format!("postgresql://etl:s3cr-wrong-word@127.0.0.1:{port}/postgres"), false),
        (format!("postgresql://etl:{encoded}@127.0.0.1:{closed}/postgres"), false),
        (format!("postgresql://etl:{encoded}@127.0.0.1:{port}/postgres?unheard=1"), false),
    ] {
        let ends = format!(
            "[sources.\"app.rows\"]\nfrom = \"{url}\"\ntable = \"t\"\nsince = \"id\"\n[sinks.\"app.rows\"]\nto = \"{url}\"\ntable = \"out\""
        );
        db.write("lakeform.toml", format!("[connections]\n\"app.db\" = \"{url}\"\n{ends}"));
        let import = format!("import app.other {url} --table t --mode replace");
        let lines = [
            "build added copy",
            "build log --param since=id --json",
            "status",
            "graph --format mermaid",
            "check",
            "history --json",
            &import,
        ];
        let runs = lines.map(|line| db.project.run(line));
        assert_eq!(runs[0].code == Some(0), is_good, "{:?}", runs[0]);
        assert_eq!(runs[6].stderr.contains("other users can see"), url != db.url);
        for run in runs {
            let shown = format!("{run:?}").replace("password", "").replace("PASSWORD", "");
            assert!(!shown.contains("s3cr") && !shown.contains("word"), "{shown}");
        }
    }
    for file in files_under(&db.path(".lakeform")) {
        assert!(
            !String::from_utf8_lossy(&std::fs::read(&file).unwrap()).contains("s3cr"),
            "{}",
            file.display()
        );
    }
    db.configure("");
    assert!(
        !db.project
            .run("import app.other postgresql:/etl:s3cr@host/db --table t")
            .failed(2, &["as a URL"])
            .stderr
            .contains("s3cr")
    );
    db.write("lakeform.toml", "[sinks]\n\"app.rows\" = \"postgresql://etl:s3cr@host/db\"");
    assert!(!db.project.run("status").failed(2, &["line 2"]).stderr.contains("s3cr"));
}

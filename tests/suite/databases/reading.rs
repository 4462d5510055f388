//! Types and names on the way in.

use proptest::prelude::RngExt;

use super::*;

fn query(db: &Connected, sql: &str) -> Finished {
    db.run(&["import", "app.rows", "app.db", "--query", sql, "--mode", "replace"])
}

/// Each column's type and first value.
#[track_caller]
fn assert_reads(db: &Connected, cases: &[(&str, &str)]) {
    let rows = db.client().read("app.rows").unwrap();
    let found = rows
        .columns()
        .iter()
        .map(|column| format!("{} {}", column.dtype(), column.get(0).unwrap().str_value()));
    for (found, (sql, expected)) in found.zip(cases) {
        assert_eq!(found, *expected, "{sql}");
    }
    assert_eq!(rows.width(), cases.len());
}

fn select(cases: &[(&str, &str)]) -> String {
    let values = cases.iter().enumerate().map(|(at, (sql, _))| format!("{sql} AS c{at}"));
    format!("SELECT {} -- the end", Vec::from_iter(values).join(", "))
}

#[test]
#[ignore = "needs PostgreSQL"]
fn postgres_types_arrive_whole() {
    let db = Connected::to_postgres();
    db.sql("CREATE TYPE mood AS ENUM ('sad', 'ok'); CREATE DOMAIN price AS numeric(12, 2)");
    let cases = [
        (
            "-1234567890123456789012345678.0123456789::numeric(38,10)",
            "decimal[38,10] -1234567890123456789012345678.0123456789",
        ),
        ("1000000000.5::price", "decimal[12,2] 1000000000.50"),
        ("1200::numeric(2,-2)", "decimal[4,0] 1200"),
        ("0.001::numeric(1,3)", "decimal[3,3] 0.001"),
        ("2.5::numeric", "decimal[38,10] 2.5000000000"),
        ("'12.34'::money", "decimal[38,10] 12.3400000000"),
        ("4000000000::oid", "i64 4000000000"),
        ("'NaN'::float4", "f32 NaN"),
        ("'é'::char(3)", "str é"),
        ("'ok'::mood", "str ok"),
        ("'{sad,NULL}'::mood[]", "list[str] [\"sad\", null]"),
        ("'{1.5}'::numeric[]", "list[decimal[38,10]] [1.5000000000]"),
        ("'{}'::int[]", "list[i32] []"),
        ("'A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11'::uuid", "str a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"),
        ("'{\"a\":[1]}'::jsonb", "str {\"a\": [1]}"),
        ("'10.0.0.0/8'::cidr", "str 10.0.0.0/8"),
        ("'01:00+02'::timetz", "str 01:00:00+02"),
        ("'[1,3)'::int4range", "str [1,3)"),
        ("'1 day -1 microsecond'::interval", "duration[μs] 23h 59m 59s 999999µs"),
        ("'0001-01-01'::date", "date 0001-01-01"),
        ("'23:59:59.999999'::time", "time 23:59:59.999999"),
        ("'9999-12-31 23:59:59.999999'::timestamp", "datetime[μs] 9999-12-31 23:59:59.999999"),
        ("'2026-03-29 02:30+02'::timestamptz", "datetime[μs, UTC] 2026-03-29 00:30:00 UTC"),
    ];
    query(&db, &select(&cases)).succeeded();
    assert_reads(&db, &cases);

    for (value, phrase) in [
        ("'infinity'::date", "infinity"),
        ("'-infinity'::date", "infinity"),
        ("'infinity'::timestamptz", "infinity"),
        ("'-infinity'::timestamp", "infinity"),
        ("'294276-01-01'::timestamp", "year beyond"),
        ("'{infinity}'::date[]", "infinity"),
        ("'24:00'::time", "24:00"),
        ("'{24:00}'::time[]", "24:00"),
        ("'NaN'::numeric(5,2)", "does not fit decimal[5,2]"),
        ("1 / 3.0", "3.3333333333333333333e-1"),
        ("-1e-11::numeric", "-1.0e-11"),
        ("'infinity'::numeric", "infinity"),
        ("1e30::numeric", "does not fit decimal[38,10]"),
        ("'{{1,2},{3,4}}'::int[]", "{{1,2},{3,4}}"),
        ("'1 month'::interval", "1 mon"),
    ] {
        query(&db, &format!("SELECT {value} AS odd;")).failed(1, &["column `odd`", phrase]);
    }
    query(&db, "SELECT 1 AS a, 2 AS a").failed(1, &["two columns named `a`"]);
    query(&db, "SELECT 1; DROP TYPE mood").failed(1, &["several statements"]);
    query(&db, "SELECT 1 / (900000 - n) AS a FROM generate_series(1, 900000) AS n")
        .failed(1, &["division by zero"]);
    assert_reads(&db, &cases);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn random_numerics_equal_the_server_s_own_text() {
    let db = Connected::to_postgres();
    for_seeds(8, |random| {
        let (digits, seed) = (random.random_range(1..=38), random.random_range(0.0..1.0));
        let scale = random.random_range(0..=digits);
        let digit = "CASE WHEN random() < 0.5 THEN 0 ELSE floor(random() * 10) END";
        db.sql(&format!(
            "SELECT setseed({seed}); DROP TABLE IF EXISTS t; CREATE TABLE t AS
             SELECT id, CAST(((-1) ^ id)::int * CAST(string_agg(CAST({digit} AS text), '') || 'e-{scale}' AS numeric) AS numeric({digits}, {scale})) AS n
             FROM generate_series(1, 500) AS id, generate_series(0, id % {digits}) GROUP BY id"
        ));
        db.ok("import app.rows app.db --table t --mode replace");
        assert_eq!(rows_in(&db, "app.rows", "id, n"), sorted_lines(&db.sql("SELECT * FROM t")));
    });
}

#[test]
#[ignore = "needs DuckDB's driver"]
fn duckdb_types_arrive_whole() {
    let db = Connected::to_duckdb();
    db.sql("CREATE TYPE mood AS ENUM ('sad', 'ok')");
    let cases = [
        ("12345678901234567890::HUGEINT", "decimal[38,0] 12345678901234567890"),
        ("18446744073709551615::UBIGINT", "u64 18446744073709551615"),
        ("'ok'::mood", "str ok"),
        ("'01:00:00+02'::TIMETZ", "str 01:00:00+02"),
        ("'101'::BIT", "str 101"),
        ("{'a': [1]}", "struct[1] {[1]}"),
        ("INTERVAL 25 HOURS", "duration[μs] 1d 1h"),
        ("'2026-03-29 02:30:00+02'::TIMESTAMPTZ", "datetime[μs, UTC] 2026-03-29 00:30:00 UTC"),
        ("'2026-03-29'::TIMESTAMP_S", "datetime[μs] 2026-03-29 00:00:00"),
    ];
    query(&db, &select(&cases)).succeeded();
    assert_reads(&db, &cases);
    for value in [
        "'infinity'::DATE",
        "'infinity'::TIMESTAMP_NS",
        "['infinity'::DATE]",
        "{'d': 'infinity'::DATE}",
        "INTERVAL 1 MONTH",
    ] {
        query(&db, &format!("SELECT {value} AS odd")).failed(1, &["column `odd`"]);
    }
    // Which of DuckDB's threads fails decides whether we hear the cause.
    let late = "SELECT CASE WHEN n = 2999999 THEN error('late') ELSE n END AS a FROM range(3000000) AS t(n)";
    let said = query(&db, late).failed(1, &[]).stderr;
    assert!(said.contains("late") || said.contains("did not pass the cause on"), "{said}");
    query(&db, "SELECT error('early') IS NULL AS a").failed(1, &["early"]);
    assert_reads(&db, &cases);
}

#[test]
#[ignore = "needs SQLite's driver"]
fn sqlite_columns_have_their_declared_types_and_name_a_value_of_another() {
    let db = Connected::to_sqlite();
    let columns =
        "r REAL, i INT, s VARCHAR(5), b BLOB, ok BOOLEAN, p DECIMAL(10,2), d DATE, at DATETIME, any";
    db.sql(&format!("CREATE TABLE t ({columns})"));
    db.ok("import app.rows app.db --table t");
    let types = "[Float64, Int64, String, Binary, Boolean, Decimal(10, 2), Date, Datetime('μs'), Null]";
    assert_eq!(format!("{:?}", db.client().read("app.rows").unwrap().dtypes()), types);

    // The driver would take its types from the first thousands of rows.
    db.sql(
        "WITH RECURSIVE n(at) AS (SELECT 1 UNION ALL SELECT at + 1 FROM n WHERE at < 40000) INSERT INTO t (r) SELECT NULL FROM n;
         INSERT INTO t VALUES (2, 9007199254740993, '007', x'00', 1, 0.1 + 0.2, '2026-01-31', '2026-01-31T23:30:00.5-01:00', 4)",
    );
    db.ok("import app.rows app.db --table t --mode replace");
    let last = "2.0|9007199254740993|007|true|0.30|2026-01-31|2026-02-01 00:30:00.500|4";
    assert_eq!(rows_in(&db, "app.rows", "r, i, s, ok, p, d, at, any")[0], last);

    for (column, value) in [
        ("r", "'n/a'"),
        ("i", "1.5"),
        ("ok", "2"),
        ("p", "0.125"),
        ("d", "'31/01/2026'"),
        ("at", "1769902200"),
        ("s", "X'01'"),
    ] {
        db.sql(&format!("DELETE FROM t; INSERT INTO t ({column}) VALUES ({value})"));
        for flags in [["--table", "t"], ["--query", "SELECT * FROM t"]] {
            let import =
                db.run(&[&["import", "app.rows", "app.db", "--mode", "replace"], &flags[..]].concat());
            import.failed(1, &[&format!("column `{column}`"), value.trim_matches('\'')]);
        }
    }
    query(&db, "SELECT CAST(x'ff' AS TEXT) AS odd").failed(1, &["column `odd`", "UTF-8"]);
    query(&db, "SELECT 1 AS odd UNION ALL SELECT 'one'").failed(1, &["column `odd`", "the value 1"]);
    db.project.run("import app.other sqlite://nowhere.db --table t").failed(1, &["there is no file"]);
}

#[test]
#[ignore = "needs the databases"]
fn names_are_quoted_values_are_bound_and_only_the_wanted_columns_are_fetched() {
    for db in Connected::to_each() {
        db.sql(r#"CREATE TABLE "a.b ""C""" (id bigint, "Odd ""one"" ?" text, bad date); INSERT INTO "a.b ""C""" VALUES (1, 'it''s', 'infinity'), (2, '$1', NULL)"#);
        let table = r#"table="a.b ""C""""#;
        db.run(&["build", "copy", "--param", table]).failed(1, &["column `bad`"]);
        db.run(&["build", "copy", "--param", table, "--param", r#"columns=Odd "one" ?,id"#]).succeeded();
        assert_eq!(rows_in(&db, "app.copy", "id, Odd \"one\" ?"), ["1|it's", "2|$1"]);
        db.run(&["build", "copy", "--param", table, "--param", "columns=idd"])
            .failed(1, &["no column `idd`", "`id`"]);

        let marks = if matches!(db.database, Database::Sqlite) { ["?", "?"] } else { ["$1", "$2"] };
        let sql = format!(
            r#"query=SELECT id FROM "a.b ""C""" WHERE "Odd ""one"" ?" IN ({}, '$1 ?') AND id > {};"#,
            marks[0], marks[1]
        );
        db.run(&["build", "copy", "--param", &sql, "--param", r#"values=["it's", 0]"#]).succeeded();
        assert_eq!(rows_in(&db, "app.copy", "id"), ["1"]);
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_text_parameter_takes_the_type_that_it_is_compared_with_and_a_query_cannot_write() {
    let db = Connected::to_postgres();
    let key = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11";
    db.sql(&format!("CREATE SEQUENCE counter; CREATE TABLE t AS SELECT n AS id, '{key}'::uuid AS key, 'ab'::char(2) AS code FROM generate_series(1, 50000) AS n"));
    let values = format!(r#"values=["{key}", "ab", 10]"#);
    db.run(&[
        "build",
        "copy",
        "--param",
        "query=SELECT * FROM t WHERE key = $1 AND code = $2 AND id > $3",
        "--param",
        &values,
    ])
    .succeeded();
    assert_eq!(ids(&db.client(), "app.copy"), Vec::from_iter(11..=50_000));
    query(&db, "SELECT nextval('counter')").failed(1, &["read-only"]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn check_and_schema_learn_columns_without_reading_a_row() {
    let mut db = Connected::to_postgres();
    db.sql("CREATE VIEW t AS SELECT 1 / (n - n) AS id, 'x'::text AS name FROM generate_series(1, 2) AS n");
    db.configure("[sources.\"app.rows\"]\nfrom = \"app.db\"\ntable = \"t\"");
    assert_mentions(&db.ok("check copy log added --param columns=id"), &["3 sound"]);
    db.project.run("check copy --param columns=idd").failed(1, &["no column `idd`"]);
    db.project.run("check copy --param table=missing").failed(1, &["does not exist"]);
    db.project.run("check copy --param since=id").failed(1, &["#[incremental]"]);
    db.ok("schema");
    assert_mentions(
        &std::fs::read_to_string(db.path("lakeform.schema")).unwrap(),
        &["app.rows", "app.copy", "name"],
    );
    db.project.run("build copy").failed(1, &["division by zero"]);

    db.project.variables.retain(|(name, _)| *name != "DB_PASSWORD");
    let offline = db.project.run("check copy added");
    assert_mentions(&offline.stderr, &["warning", "DB_PASSWORD"]);
    assert_mentions(&offline.succeeded(), &["1 sound, 0 failed, 1 not checked"]);
}

#[test]
#[ignore = "needs the drivers"]
fn a_driver_is_found_where_it_is_installed_or_the_command_is_given() {
    let mut db = Connected::to_sqlite();
    db.sql("CREATE TABLE t (id INT); INSERT INTO t VALUES (7)");
    let mut import = |variables: Vec<(&'static str, String)>, line: &str| {
        db.project.variables = [vec![("PATH", "/nowhere".to_owned())], variables].concat();
        db.project.run(&format!("import app.rows {line} --table t --mode replace"))
    };
    import(vec![], "app.db").failed(1, &["pip install 'adbc-driver-sqlite>=1.13'"]);
    import(vec![("PATH", python_tool("").display().to_string())], "app.db").succeeded();

    let library = files_under(&python_tool("../lib"))
        .into_iter()
        .find(|file| file.ends_with("libadbc_driver_sqlite.so"))
        .unwrap();
    let manifests = Project::new();
    for name in ["sqlite", "unheard"] {
        let manifest = format!(
            "manifest_version = 1\n[Driver]\nentrypoint = 'AdbcDriverSqliteInit'\nshared = '{}'\n",
            library.display()
        );
        manifests.write(&format!("{name}.toml"), manifest);
    }
    let named = || vec![("ADBC_DRIVER_PATH", manifests.path("").display().to_string())];
    import(named(), "app.db").succeeded();

    // SQLite's driver stands in for one that Lakeform knows nothing of.
    db.project.variables = named();
    let url = format!("unheard+file://{}", db.path("other.db").display());
    for mode in ["replace", "append"] {
        db.ok(&format!("export app.rows {url} --table t --mode {mode}"));
    }
    db.project.run(&format!("export app.rows {url} --table t --mode sync")).failed(1, &["`sync` works with"]);
    db.ok(&format!("import app.back {url} --table t"));
    assert_eq!(ids(&db.client(), "app.back"), [7, 7]);
}

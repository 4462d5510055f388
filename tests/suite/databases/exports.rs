//! What an export does to a table, as a second client sees it.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use proptest::prelude::RngExt;

use super::*;

const REPLACE: &str = "export app.rows app.db --table t --mode replace";

fn cast(name: &str, values: impl NamedFromValues, dtype: DataType) -> Column {
    values.named(name).strict_cast(&dtype).unwrap().into()
}

trait NamedFromValues {
    fn named(self, name: &str) -> Series;
}

impl<T> NamedFromValues for Vec<T>
where
    Series: NamedFrom<Vec<T>, [T]>,
{
    fn named(self, name: &str) -> Series {
        Series::new(name.into(), self)
    }
}

#[test]
#[ignore = "needs the databases"]
fn random_values_come_back_as_they_went() {
    for db in Connected::to_each() {
        for_seeds(2, |random| {
            let mut numbers = |bits: u32| {
                let mut number = || match random.random_range(0..8) {
                    0 => None,
                    1 => Some(10_i64.pow(random.random_range(0..=bits * 3 / 10))),
                    _ => Some(random.random::<i64>() >> random.random_range(63 - bits..64)),
                };
                Vec::from_iter((0..300).map(|_| number()))
            };
            let decimals = |numbers: Vec<Option<i64>>, zeros: usize| {
                Vec::from_iter(numbers.iter().map(|number| {
                    number.map(|number| format!("{number}{}.0{}", "0".repeat(zeros), number.rem_euclid(10)))
                }))
            };
            let texts = numbers(3)
                .iter()
                .map(|at| at.map(|at| ["", "007", "é'\"\\\n", "NULL"][at.rem_euclid(4) as usize]))
                .collect::<Vec<_>>();
            let micros = |zone| DataType::Datetime(TimeUnit::Microseconds, zone);
            let columns = vec![
                cast("id", Vec::from_iter(0..300_i64), DataType::Int64),
                cast("big", numbers(63), DataType::Int64),
                cast("float", numbers(63), DataType::Float64) / 7.0,
                cast("ok", numbers(1), DataType::Boolean),
                cast("price", decimals(numbers(40), 0), DataType::Decimal(15, 2)),
                cast("wide", decimals(numbers(63), 12), DataType::Decimal(38, 5)),
                cast("Some \"text\"", texts.clone(), DataType::String),
                cast("bytes", texts, DataType::Binary),
                cast("day", numbers(18), DataType::Date),
                cast("local", numbers(54), micros(None)),
                cast("instant", numbers(54), micros(Some(TimeZone::UTC))),
            ];
            let rows = DataFrame::new(300, columns).unwrap();
            put(&db, Ok(rows.clone()));
            db.ok(REPLACE);
            db.ok("import app.back app.db --table t --mode replace");
            assert_same(&sorted(db.client().read("app.back").unwrap(), "id"), &rows);
            let wide = if matches!(db.database, Database::DuckDb) { "CAST(wide AS TEXT)" } else { "wide" };
            assert_eq!(
                sorted_lines(&db.sql(&format!("SELECT id, big, {wide}, day FROM t"))),
                rows_in(&db, "app.rows", "id, big, wide, day")
            );
        });
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn postgres_casts_to_the_table_s_own_types() {
    let db = Connected::to_postgres();
    db.sql(
        "CREATE TYPE mood AS ENUM ('sad', 'ok');
         CREATE TABLE t (serial serial, f double precision, n numeric, u numeric(20), key uuid, mood mood, doc jsonb, list bigint[], at timestamptz, span interval, none date)",
    );
    let paris =
        DataType::Datetime(TimeUnit::Milliseconds, TimeZone::opt_try_new(Some("Europe/Paris")).unwrap());
    let rows = df!(
        "n" => [42], "f" => [42_i64], "u" => [u64::MAX], "key" => ["A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11"], "mood" => ["ok"],
        "doc" => ["{\"a\":1}"], "list" => [Series::new("".into(), [Some(1), None])],
    );
    let more = [
        cast("at", vec![1000_i64], paris),
        cast("span", vec![90_000_i64], DataType::Duration(TimeUnit::Milliseconds)),
        Series::new_null("none".into(), 1).into(),
    ];
    put(&db, rows.and_then(|rows| rows.hstack(&more)));
    db.ok(REPLACE);
    let expected = "1|42|42|18446744073709551615|a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11|ok|{\"a\": 1}|{1,NULL}|1970-01-01 00:00:01+00|00:01:30|\n";
    assert_eq!(db.sql("SELECT * FROM t"), expected);

    // Equal types need no staging, whatever the order of the columns.
    db.sql("CREATE TABLE same (b double precision, a bigint)");
    put(&db, df!("a" => [1_i64], "b" => [2.5]));
    db.ok("export app.rows app.db --table public.same --mode append");
    assert_eq!(db.sql("SELECT a, b FROM same"), "1|2.5\n");
}

#[test]
#[ignore = "needs the databases"]
fn a_value_that_would_change_is_refused_by_column_and_nothing_is_written() {
    let text = |text: &str| cast("v", vec![text], DataType::String);
    let decimal = |text: &str| cast("v", vec![text], DataType::Decimal(30, 3));
    let time = |ticks: i64, unit| cast("v", vec![ticks], DataType::Datetime(unit, None));
    for db in Connected::to_each() {
        let mut cases = vec![
            ("decimal(10,2)", decimal("1.005")),
            ("bigint", cast("v", vec![1.5], DataType::Float64)),
            ("double precision", cast("v", vec![(1_i64 << 53) + 1], DataType::Int64)),
            ("bigint", text("1")),
            ("timestamp", time(1, TimeUnit::Nanoseconds)),
            ("timestamptz", time(1, TimeUnit::Microseconds)),
            ("text", as_struct_column()),
        ];
        match db.database {
            Database::Postgres(_) => cases.extend([
                ("varchar(2)", text("abc")),
                ("bit(2)", text("101")),
                ("\"char\"", text("abc")),
                ("timetz(0)", text("12:00:00.6+01")),
                ("oid", cast("v", vec![-1], DataType::Int32)),
                ("timestamp(0)", time(1, TimeUnit::Microseconds)),
            ]),
            Database::Sqlite => cases.extend([
                ("real", cast("v", vec![f64::NAN], DataType::Float64)),
                ("string", text("007")),
                ("decimal(30,3)", decimal("12345678901234567.891")),
                ("bigint", cast("v", vec![u64::MAX], DataType::UInt64)),
            ]),
            Database::DuckDb => {}
        }
        for (declared, values) in cases {
            println!("{declared}");
            db.sql(&format!(
                "DROP TABLE IF EXISTS t; CREATE TABLE t (v {declared}); INSERT INTO t VALUES (NULL)"
            ));
            put(&db, Ok(values.into_frame()));
            db.project.run(REPLACE).failed(1, &["column `v`"]);
            assert_eq!(db.sql("SELECT count(*), count(v) FROM t"), "1|0\n");
        }
    }
}

fn as_struct_column() -> Column {
    df!("a" => [1]).unwrap().into_struct("v".into()).into_column()
}

#[test]
#[ignore = "needs the databases"]
fn a_new_column_is_added_and_a_lost_one_is_an_error() {
    for db in Connected::to_each() {
        put(&db, df!("id" => [1]));
        db.ok("export app.rows app.db --table t");
        db.project.run("export app.rows app.db --table t").failed(2, &["it exists", "--mode"]);
        put(&db, df!("id" => [2], "name" => ["b"]));
        db.ok("export app.rows app.db --table t --mode append");
        assert_eq!(db.sql("SELECT * FROM t ORDER BY id"), "1|\n2|b\n");
        put(&db, df!("id" => [3], "title" => ["c"]));
        db.project.run(REPLACE).failed(1, &["`name`", "which the rows lack"]);
        assert_eq!(db.sql("SELECT * FROM t ORDER BY id"), "1|\n2|b\n");
    }
}

#[test]
#[ignore = "needs SQLite's driver"]
fn a_table_that_would_drop_a_clashing_row_fails_the_export() {
    let db = Connected::to_sqlite();
    db.sql("CREATE TABLE t (id INT UNIQUE ON CONFLICT IGNORE)");
    put(&db, df!("id" => [1, 1]));
    db.project.run(REPLACE).failed(1, &["UNIQUE"]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_replace_keeps_the_table_and_all_that_hangs_on_it() {
    let db = Connected::to_postgres();
    db.sql(
        "CREATE TABLE t (id bigint PRIMARY KEY); INSERT INTO t VALUES (1); CREATE INDEX by_id ON t (id DESC);
         CREATE VIEW doubled AS SELECT id * 2 AS id FROM t; CREATE ROLE dashboard; GRANT SELECT ON t TO dashboard",
    );
    let mut reader = db.postgres().psql().stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, mut output) =
        (reader.stdin.take().unwrap(), BufReader::new(reader.stdout.take().unwrap()).lines());
    let mut ask = |sql: &str| writeln!(input, "{sql};").map(|()| output.next().unwrap().unwrap()).unwrap();
    assert_eq!(ask("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 'started'"), "started");

    put(&db, df!("id" => [2_i64, 3]));
    db.ok(REPLACE);
    assert_eq!(ask("SELECT sum(id) FROM t"), "1", "an older transaction keeps its rows");
    drop(input);
    reader.wait().unwrap();
    assert_eq!(db.sql("SELECT sum(id), has_table_privilege('dashboard', 't', 'SELECT'), to_regclass('by_id') FROM doubled"), "10|t|by_id\n");

    put(&db, df!("id" => [4_i64, 4]));
    db.project.run(REPLACE).failed(1, &["duplicate key"]);
    db.sql("CREATE TABLE notes (id bigint REFERENCES t ON DELETE CASCADE); INSERT INTO notes VALUES (2)");
    put(&db, df!("id" => [2_i64]));
    db.project.run(REPLACE).failed(1, &["would change notes"]);
    assert_eq!(db.sql("SELECT count(*), (SELECT count(*) FROM notes) FROM t"), "2|1\n");

    let long = ["a", "b"].map(|end| "é".repeat(32) + end);
    put(&db, df!(&long[0] => [1], &long[1] => [2]));
    db.project.run("export app.rows app.db --table wide").failed(1, &["63 bytes", &long[0], &long[1]]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_table_that_would_keep_drop_or_pass_on_rows_is_refused() {
    let db = Connected::to_postgres();
    db.sql(&format!(
        "CREATE TABLE parted (id bigint PRIMARY KEY) PARTITION BY RANGE (id); CREATE TABLE part PARTITION OF parted DEFAULT;
         CREATE TABLE notes (id bigint REFERENCES part ON DELETE CASCADE); CREATE VIEW seen AS SELECT * FROM parted;
         CREATE FUNCTION skip() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
         CREATE TABLE picky (id bigint); CREATE TRIGGER skip BEFORE INSERT ON picky FOR EACH ROW EXECUTE FUNCTION skip();
         CREATE TABLE guarded AS SELECT CAST(9 AS bigint) AS id; ALTER TABLE guarded ENABLE ROW LEVEL SECURITY;
         CREATE POLICY reads ON guarded FOR SELECT USING (true); CREATE POLICY adds ON guarded FOR INSERT WITH CHECK (true);
         CREATE TABLE numbered (id int GENERATED ALWAYS AS IDENTITY);
         CREATE ROLE clerk LOGIN PASSWORD '{PASSWORD}'; GRANT ALL ON ALL TABLES IN SCHEMA public TO clerk"
    ));
    put(&db, df!("id" => [5_i64]));
    db.ok("export app.rows app.db --table t --mode sync");
    let export = |table| {
        db.project.run(&format!(
            "export app.rows {} --table {table} --mode replace",
            db.url.replace("etl", "clerk")
        ))
    };
    for (table, phrase) in [
        ("parted", "would change notes"),
        ("seen", "would change notes"),
        ("picky", "only 0 of 1"),
        ("guarded", "cannot be deleted"),
    ] {
        export(table).failed(1, &[phrase]);
    }
    export("numbered").succeeded();
    assert_eq!(db.sql("SELECT * FROM numbered"), "5\n");
}

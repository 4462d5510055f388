//! The cookbook's pipeline, while an application changes its rows and builds are killed.

use std::process::Stdio;
use std::time::Instant;

use proptest::prelude::RngExt;

use super::*;

const EXPECTED: &str = "SELECT country, count(*), sum(amount) FROM orders LEFT JOIN customers ON customers.id = customer_id GROUP BY 1 ORDER BY 1";
const FOUND: &str = "SELECT country, orders, revenue FROM reporting.revenue ORDER BY 1";

#[test]
#[ignore = "needs PostgreSQL"]
fn postgres_to_postgres_through_updates_deletes_and_kills() {
    let (mut db, recipe) = (Connected::to_postgres(), workspace().join("examples/cookbook/postgres"));
    db.project.program = env!("CARGO_BIN_EXE_example-cookbook-postgres").into();
    db.project
        .variables
        .extend([("ERP_URL", db.url.replace(":${DB_PASSWORD}", "")), ("PGPASSWORD", PASSWORD.to_owned())]);
    db.write("lakeform.toml", std::fs::read(recipe.join("lakeform.toml")).unwrap());
    db.sql(&std::fs::read_to_string(recipe.join("erp.sql")).unwrap());
    assert_mentions(&db.ok("check"), &["revenue    yes", "2 sound"]);
    db.ok("build");
    assert_eq!(db.sql(FOUND), "FR|2|19.75\nJP|1|40.00\n");

    db.sql("UPDATE customers SET country = 'DE' WHERE id = 3; DELETE FROM orders WHERE id = 2");
    let started = Instant::now();
    assert_mentions(&db.ok("build"), &["; maintained", "its changes"]);
    let (duration, mut kills) = (started.elapsed(), 0);
    assert_eq!(db.sql(FOUND), "DE|1|7.25\nFR|1|12.50\n");

    for_seeds(15, |random| {
        let before = db.sql(FOUND);
        let [one, other, gone, customer, cents] =
            [20, 20, 20, 5, 99_999].map(|limit| random.random_range(0..limit));
        let country = ["'FR'", "'JP'", "NULL"][random.random_range(0..3)];
        db.sql(&format!(
            "INSERT INTO orders VALUES ({one}, {customer}, {cents} / 100.0) ON CONFLICT (id) DO UPDATE SET customer_id = {customer};
             UPDATE orders SET amount = amount + 1 WHERE id = {other}; DELETE FROM orders WHERE id = {gone};
             DELETE FROM customers WHERE id IN ({customer}, {gone}); INSERT INTO customers VALUES ({customer}, {country})"
        ));
        let expected = db.sql(EXPECTED);
        for _ in 0..2 {
            let mut build =
                db.command(&["build"]).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
            std::thread::sleep(duration.mul_f64(random.random_range(0.0..1.0)));
            build.kill().unwrap();
            kills += usize::from(!build.wait().unwrap().success());
            assert!([&before, &expected].contains(&&db.sql(FOUND)));
        }
        db.ok("build");
        assert_eq!(db.sql(FOUND), expected);
    });
    println!("{kills} builds were killed");
    assert!(kills > 0);
    db.ok("audit");
}

//! `Check::quarantine`, against a model that sorts the rows one by one.

use std::collections::BTreeMap;

use lakeform::CheckOutcome;

use super::*;

fn rules() -> Vec<Check> {
    vec![
        Check::not_null("amount").named("filled").quarantine(),
        Check::range("amount", 0..).named("positive").quarantine(),
        Check::references("customer", "customers", "id").named("known").quarantine(),
    ]
}

#[transform_df(
    raw = Input("q.raw"),
    customers = Input("q.customers"),
    good = Output("q.whole", quarantine = "q.whole_bad", checks = rules()),
)]
fn whole(raw: LazyFrame, _customers: LazyFrame) -> LazyFrame {
    raw
}

#[incremental]
#[transform(
    raw = Input("q.raw"),
    customers = Input("q.customers"),
    log = Output("q.log", quarantine = "q.log_bad", checks = rules()),
    latest = Output("q.latest", mode = upsert, keys = ["id"], quarantine = "q.latest_bad", checks = rules()),
    merged = Output("q.merged", mode = merge, keys = ["id"], sequence_by = "at", delete_when = col("gone"),
        quarantine = "q.merged_bad", checks = rules()),
)]
fn growing(
    raw: IncrementalInput,
    _customers: TransformInput,
    log: IncrementalOutput,
    latest: IncrementalOutput,
    merged: IncrementalOutput,
) -> Result<()> {
    let rows = raw.added().lazy()?;
    // Two writes, so that the quarantine sees more than one file.
    log.write_dataframe(rows.clone().limit(2))?;
    log.write_dataframe(rows.clone().slice(2, 99))?;
    latest.write_dataframe(rows.clone())?;
    merged.write_dataframe(rows)
}

#[derive(Row, Clone)]
struct Event {
    id: i64,
    at: i64,
    amount: Option<i64>,
    customer: Option<i64>,
    gone: bool,
}

impl Event {
    fn reason(&self, customers: &[i64]) -> String {
        let broken = [
            ("filled", self.amount.is_none()),
            ("positive", self.amount.is_some_and(|amount| amount < 0)),
            ("known", self.customer.is_some_and(|customer| !customers.contains(&customer))),
        ];
        Vec::from_iter(broken.into_iter().filter(|rule| rule.1).map(|rule| rule.0)).join("; ")
    }
}

/// Each row's `at`, which no two share, with its reason.
fn held(client: &Client, quarantine: &str) -> Vec<(i64, String)> {
    let rows = client.read(quarantine).unwrap();
    let reasons = rows.column("_reason").unwrap().str().unwrap().iter().map(|text| text.unwrap().to_owned());
    integers(&rows, "at").into_iter().zip(reasons).collect()
}

#[test]
fn each_row_is_in_its_output_or_in_the_quarantine() {
    let mut quarantined = 0;
    for_seeds(6, |random| {
        let (client, mut events) = (client(), Vec::<Event>::new());
        let (mut log, mut bad, mut merged_bad) = (Vec::new(), Vec::new(), Vec::new());
        let (mut latest, mut merged) = (BTreeMap::new(), BTreeMap::new());
        for _ in 0..6 {
            let customers = Vec::from_iter((0..6).map(|_| random.random_range(0..4)));
            let mut batch = Vec::new();
            for id in Vec::from_iter((0..6).filter(|_| random.random_bool(0.6))) {
                let mut maybe = |low, high| random.random_bool(0.85).then(|| random.random_range(low..high));
                let (at, amount, customer) = ((events.len() + batch.len()) as i64, maybe(-1, 6), maybe(0, 4));
                batch.push(Event { id, at, amount, customer, gone: random.random_bool(0.2) });
            }
            overwrite(&client, "q.customers", customers.clone());
            client.write("q.raw", batch.clone(), WriteMode::Append).unwrap();
            assert_eq!(growing::run(&client).unwrap().inputs[0].rows_read, batch.len() as u64);
            whole::run(&client).unwrap();

            for event in &batch {
                let reason = event.reason(&customers);
                match (event.gone, reason.is_empty()) {
                    (true, _) => _ = merged.remove(&event.id),
                    (false, true) => _ = merged.insert(event.id, event.at),
                    (false, false) => merged_bad.push((event.at, reason.clone())),
                }
                if reason.is_empty() {
                    log.push(event.at);
                    latest.insert(event.id, event.at);
                } else {
                    bad.push((event.at, reason));
                }
            }
            events.extend(batch);
            let times = |dataset, by| integers(&sorted(client.read(dataset).unwrap(), by), "at");
            assert_eq!(integers(&client.read("q.log").unwrap(), "at"), log);
            assert_eq!(times("q.latest", "id"), Vec::from_iter(latest.values().copied()));
            assert_eq!(times("q.merged", "id"), Vec::from_iter(merged.values().copied()));
            assert_eq!(held(&client, "q.log_bad"), bad);
            assert_eq!(held(&client, "q.latest_bad"), bad);
            assert_eq!(held(&client, "q.merged_bad"), merged_bad);
            let judged = events.iter().map(|event| (event.at, event.reason(&customers)));
            let (passed, failed): (Vec<_>, Vec<_>) = judged.partition(|(_, reason)| reason.is_empty());
            assert_eq!(times("q.whole", "at"), Vec::from_iter(passed.into_iter().map(|(at, _)| at)));
            assert_eq!(held(&client, "q.whole_bad"), failed);
        }
        quarantined += merged_bad.len();
    });
    assert!(quarantined > 0);
}

#[test]
fn a_build_reports_the_rows_and_starts_the_quarantine_over_with_its_output() {
    let project = project();
    let run = &project.json("build accept")["runs"][0];
    assert_eq!(run["warnings"][0], "`d.orders`: the check `positive` sent 1 row to `d.bad`");
    assert_mentions(&project.ok("history"), &["2 quarantined"]);
    let bad = || project.sql("SELECT id, _reason FROM 'd.bad'");
    assert_eq!(bad(), "id,_reason\n2,positive\n3,references(customer -> d.customers: id)\n");
    assert_eq!(project.build("accept"), "accept=fresh");
    project.write("data/d/customers.csv", "id\n7\n9\n");
    project.ok("build accept --full-refresh");
    assert_eq!(bad(), "id,_reason\n2,positive\n");
    assert_eq!(ids(&project.client(), "d.orders"), [1, 3]);
    assert_mentions(&project.ok("verify accept --seed 1"), &["equal"]);
    project.run("build accept --backfill id>1").failed(2, &["cannot be backfilled"]);
}

#[transform_df(
    raw = Input("q.raw"),
    out = Output("q.strict", quarantine = "q.strict_bad", checks = [Check::range("id", 0..).quarantine(), Check::unique("id")]),
)]
fn strict(raw: LazyFrame) -> LazyFrame {
    raw
}

#[test]
fn other_checks_judge_what_is_left_and_a_failure_commits_neither() -> Result<()> {
    let client = client();
    overwrite(&client, "q.raw", [1, 1, -1]);
    assert_fails(strict::run(&client), ErrorKind::CheckFailed, &["unique(id)"]);
    assert_fails(client.read("q.strict_bad"), ErrorKind::NotFound, &[]);
    overwrite(&client, "q.raw", [1, -1, -1]);
    let outcomes = strict::run(&client)?.checks.into_iter().map(|check| (check.outcome, check.failing_rows));
    assert_eq!(Vec::from_iter(outcomes), [(CheckOutcome::Quarantined, 2), (CheckOutcome::Passed, 0)]);
    assert_eq!(ids(&client, "q.strict_bad"), [-1, -1]);
    Ok(())
}

#[transform_df(raw = Input("q.raw"), out = Output("q.a", quarantine = "q.b", checks = [Check::unique("id").quarantine()]))]
fn of_the_table(raw: LazyFrame) -> LazyFrame {
    raw
}

#[transform_df(raw = Input("q.raw"), out = Output("q.a", checks = [Check::not_null("id").quarantine()]))]
fn with_no_place(raw: LazyFrame) -> LazyFrame {
    raw
}

#[transform_df(raw = Input("q.raw", checks = [Check::not_null("id").quarantine()]), out = Output("q.a"))]
fn on_an_input(raw: LazyFrame) -> LazyFrame {
    raw
}

#[test]
fn a_check_that_cannot_quarantine_is_refused() {
    let client = client();
    overwrite(&client, "q.raw", [1]);
    assert_fails(of_the_table::run(&client), ErrorKind::Schema, &["does not judge each row alone"]);
    assert_fails(with_no_place::run(&client), ErrorKind::Schema, &["has no place for its rows"]);
    assert_fails(on_an_input::run(&client), ErrorKind::Schema, &["is on an input"]);
}

#[test]
fn a_referenced_dataset_alone_appends_nothing_and_the_next_run_names_the_orphans() {
    let project = project();
    project.ok("build accept");
    project.write("data/d/customers.csv", "id\n8\n");
    assert_eq!(project.build("accept"), "accept=fresh");
    add_orders(&project, "4,8,1,1,d\n");
    let warnings = project.json("build accept")["runs"][0]["warnings"].to_string();
    assert_mentions(&warnings, &["references(customer -> d.customers: id)` is broken by 1 row"]);
    assert_eq!(ids(&project.client(), "d.orders"), [1, 4]);
}

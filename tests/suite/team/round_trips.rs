//! What a far database costs.

use super::*;

#[test]
#[ignore = "needs PostgreSQL"]
fn they_grow_with_neither_the_transforms_nor_the_files() {
    let team = Team::start();
    let relay = Relay::to(team.server.port);
    let machine = team.machine_with(&(Postgres::url_at(relay.port) + "?lease=1h"));
    load(&machine, 0..4);
    machine.ok("import app.users 0.csv");
    machine.ok("import extra.source 0.csv");
    let many = "build count follow silent limited latest_batch swap_then_write extra::from_library";
    machine.ok(many);
    // A hold that ends is released in the background, which may add a round trip or two.
    let count = |line: &str| (0..3).map(|_| relay.round_trips_of(|| drop(machine.ok(line)))).min().unwrap();
    let (one, nine) = (count("build split"), count(many));

    let run = count("build split count --only --full-refresh") - count("build split --full-refresh");
    let mut round = 0;
    let mut commit = |files: usize| {
        let trips = (0..2).map(|_| {
            round += 1;
            (0..files).for_each(|at| machine.write(&format!("in{round}/{at}"), format!("{round} {at}")));
            relay.round_trips_of(|| {
                drop(machine.ok(&format!("import p.files in{round} --files --mode append")))
            })
        });
        trips.min().unwrap()
    };
    let (_, few, hundred) = (commit(1), commit(1), commit(100));
    println!("fresh: {one} and {nine}; an import: {few} and {hundred}; one more run: {run}");
    // If it died then, PgBouncer would hand that request's reply to another client.
    assert!(!relay.has_overrun_an_end());
    // As docs/performance.md states them.
    assert!(one <= 26 && run <= 32, "fresh: {one}; a run: {run}");
    assert!(nine <= one + 1 && hundred <= few + 2, "fresh: {one} and {nine}; an import: {few} and {hundred}");
}

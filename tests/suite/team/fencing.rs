//! Claims, and what becomes of a builder that loses its lease or a reply.

use std::io::{BufRead, BufReader};

use super::*;

/// Straight to the server, and through PgBouncer.
fn each_way(test: impl Fn(&Team, u16)) {
    let team = Team::start();
    test(&team, team.server.port);
    team.server.sql("DROP SCHEMA lakeform CASCADE");
    test(&team, PgBouncer::before(&team.server).port);
}

#[test]
#[ignore = "needs PostgreSQL and PgBouncer"]
fn builders_work_side_by_side_or_queue_and_a_kill_frees_a_claim_at_once() {
    each_way(|team, port| {
        let [first, second, third] =
            [(); 3].map(|()| team.machine_with(&(Postgres::url_at(port) + "?lease=1h")));
        load(&first, 0..4);
        first.ok("import app.users 0.csv");
        let build = held_build(&first);
        assert_eq!(second.build("active"), "active=built");
        second
            .run("build count")
            .failed(3, &["`app.even` is being built by process", &build.id().to_string()]);
        second.run("build count --wait=1s").failed(3, &["waiting: `app.even` is being built"]);
        let mut queued = start(&second, "build count --wait --json");
        BufReader::new(queued.stderr.as_mut().unwrap())
            .lines()
            .find(|line| line.as_ref().unwrap().starts_with("waiting"))
            .unwrap()
            .unwrap();
        release(&first, build).succeeded();
        assert_eq!(outcomes(&Finished::of_child(queued).json()), "split=fresh count=built");

        load(&first, 4..8);
        let mut build = held_build(&third);
        build.kill().and_then(|()| build.wait()).unwrap();
        assert_eq!(third.build("split"), "split=built");
        assert_built(&second, 8);
        assert!(files_under(&third.path("tmp")).is_empty());
    });
}

#[test]
#[ignore = "needs PostgreSQL and PgBouncer"]
fn a_builder_that_was_paused_past_its_claim_commits_nothing() {
    each_way(|team, port| {
        for (round, is_taken_over) in [(1, true), (2, false)] {
            let (paused, other) = (
                team.machine_with(&(Postgres::url_at(port) + "?lease=2s")),
                team.machine_with(&Postgres::url_at(port)),
            );
            load(&other, round * 4 - 4..round * 4);
            let build = held_build(&paused);
            // A lease that is renewed outlasts its length.
            other.run("build split --wait=3s").failed(3, &[]);
            signal("STOP", &build.id().to_string());
            match is_taken_over {
                true => assert_eq!(other.build("split --wait"), "split=built"),
                false => wait_until("the lease ends", || {
                    other.run("rename app.even app.evens --dry-run").code == Some(0)
                }),
            }
            let before = other.ok("history app.even");
            signal("CONT", &build.id().to_string());
            release(&paused, build).failed(1, &["lost its lease"]);
            assert_eq!(other.ok("history app.even"), before);
            other.ok("build split");
            assert_built(&other, round * 4);
        }
    });
}

#[test]
#[ignore = "needs PostgreSQL and PgBouncer"]
fn a_builder_that_lost_its_connection_commits_nothing() {
    each_way(|team, port| {
        let (relay, other) = (Relay::to(port), team.machine());
        let cut_off = team.machine_with(&Postgres::url_at(relay.port));
        load(&other, 0..4);
        let build = held_build(&cut_off);
        relay.cut_every_connection();
        wait_until("the lease ends", || other.run("rename app.even app.evens --dry-run").code != Some(3));
        release(&cut_off, build).failed(1, &["lost its lease"]);
        assert_eq!(other.build("split"), "split=built");
        assert_built(&other, 4);
    });
}

#[test]
#[ignore = "needs PostgreSQL and PgBouncer"]
fn a_commit_whose_reply_was_lost_is_looked_up() {
    each_way(|team, port| {
        let (relay, other) = (Relay::to(port), team.machine());
        let machine = team.machine_with(&(Postgres::url_at(relay.port) + "?lease=5s"));
        load(&other, 0..2);
        other.ok("build split");
        let rows = |dataset| ids_in(&other, dataset).len() as i64;
        // The first commit of each is its claim.
        for (cut, passed) in
            [Cut::Before, Cut::During, Cut::After].into_iter().flat_map(|cut| [(cut, 0), (cut, 1)])
        {
            let count = rows("app.events");
            for (line, dataset) in [
                (import_line(&machine, count..count + 2).as_str(), "app.events"),
                ("build split", "app.even"),
            ] {
                let before = rows(dataset);
                relay.cut_commit(cut, passed);
                let finished = machine.run(line);
                assert!(relay.has_cut());
                assert_eq!(finished.code == Some(0), rows(dataset) > before, "{cut:?} {line}: {finished:?}");
                // A pooler may drop what it has not yet passed on.
                if port == team.server.port || cut != Cut::During {
                    assert_eq!(finished.code == Some(0), cut != Cut::Before, "{cut:?} {line}: {finished:?}");
                }
                assert!(finished.code == Some(0) || finished.stderr.contains("did not land"), "{finished:?}");
                machine.ok(line);
            }
            assert_built(&other, count + 2);
        }
        let (count, impatient) =
            (rows("app.events"), team.machine_with(&(Postgres::url_at(relay.port) + "?lease=1s")));
        relay.refuse_connections_after_the_cut();
        relay.cut_commit(Cut::After, 1);
        impatient.run(&import_line(&impatient, count..count + 2)).failed(1, &["could not be looked up"]);
        load(&other, count..count + 2);
        assert_eq!(rows("app.events"), count + 2);
    });
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_vacuum_leaves_the_files_of_a_commit_that_is_on_its_way() {
    let team = Team::start();
    let (relay, other) = (Relay::to(team.server.port), team.machine());
    let machine = team.machine_with(&Postgres::url_at(relay.port));
    load(&other, 0..2);
    relay.cut_commit(Cut::During, 1);
    let mut import = start(&machine, &import_line(&machine, 2..4));
    wait_until("it commits", || relay.has_cut());
    import.kill().and_then(|()| import.wait()).unwrap();
    assert_eq!(other.json("vacuum --older-than 0s")["orphans"], 0);
    assert_eq!(ids_in(&other, "app.events"), [0, 1, 2, 3]);
}

#[test]
#[ignore = "needs PostgreSQL and libfaketime"]
fn a_machine_whose_clock_is_wrong_vacuums_nothing_early() {
    let team = Team::start();
    let (builder, mut ahead) = (team.machine(), team.machine());
    let library = std::path::PathBuf::from(format!(
        "/usr/lib/{}-linux-gnu/faketime/libfaketimeMT.so.1",
        std::env::consts::ARCH
    ));
    let fake = [
        ("LD_PRELOAD", library.to_str().unwrap()),
        ("FAKETIME", "+30d"),
        ("FAKETIME_DONT_FAKE_MONOTONIC", "1"),
        ("NO_FAKE_STAT", "1"),
    ];
    ahead.variables.extend(fake.map(|(name, value)| (name, value.to_owned())));
    load(&builder, 0..4);
    builder.ok("import app.users 0.csv");
    ahead.ok("build active");
    let (run, snapshot) =
        (&builder.json("history")["runs"][0], &builder.json("history app.active")["snapshots"][0]);
    assert!(run["started_at"].as_str().unwrap()[..10] > snapshot["created_at"].as_str().unwrap()[..10]);

    let build = held_build(&builder);
    load(&builder, 4..6);
    builder.ok("import app.events 4.csv --mode replace");
    assert_eq!(ahead.json("vacuum")["expired_snapshots"], 0);
    assert_eq!(ahead.json("vacuum --older-than 0s")["held"][0]["by"], "process");
    ahead.run("build split").failed(3, &[]);
    release(&builder, build).succeeded();
    assert_eq!(ids_in(&builder, "app.even"), [0, 2]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_server_outlives_a_restart_of_the_database() {
    let mut team = Team::start();
    let builder = team.machine();
    load(&builder, 0..4);
    let (served, build) = (Served::of(team.machine(), &[]), held_build(&builder));
    let health = || http().get(served.url.replace("api/v1", "health")).send().unwrap().status().as_u16();
    assert_eq!((health(), ids(&served.client(), "app.events").len()), (200, 4));
    team.server.stop();
    assert_eq!(health(), 503);
    team.server.resume();
    assert_eq!(health(), 200);
    release(&builder, build).failed(1, &["lost its lease"]);
    append(&served.client(), "app.events", 4..6);
    assert_eq!(ids(&served.client(), "app.events").len(), 6);
    builder.ok("build split");
    assert_built(&builder, 6);
}

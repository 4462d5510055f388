use lakeform::prelude::*;

use super::*;

#[test]
fn a_bad_load_is_undone_everywhere_and_the_next_build_is_incremental() {
    let project = built([0..4, 900..904]);
    assert_mentions(
        &dry_run(&project, "rollback app.events --downstream"),
        &["app.even ", "app.odd", "app.counts", "4 rows, from 8"],
    );
    project.ok("rollback app.events --downstream");
    assert_eq!((split_ids(&project), ids(&project.client(), "app.counts")), (range(0..4), vec![0, 2]));
    assert_eq!(project.build("count"), "split=fresh count=fresh");

    append(&project.client(), "app.events", 4..8);
    let run = &project.json("build count")["runs"][0];
    assert_eq!((&run["is_incremental"], &run["inputs"][0]["rows_read"]), (&true.into(), &4.into()));
    assert_eq!(split_ids(&project), range(0..8));
    assert_mentions(&project.ok("history app.events"), &["rollback to 1"]);
}

#[test]
fn a_reader_that_never_saw_the_bad_rows_keeps_its_place() {
    let project = built([0..2, 2..4]);
    append(&project.client(), "app.events", 900..904);
    assert_eq!(project.json("rollback app.events")["affected"], serde_json::json!([]));
    assert_eq!(project.build("split"), "split=fresh");
    append(&project.client(), "app.events", 4..6);
    project.ok("build split");
    assert_eq!(split_ids(&project), range(0..6));
}

#[test]
fn without_downstream_it_names_the_command_that_finishes_the_job() {
    let project = built([0..4, 900..904]);
    let warning = project.run("rollback app.events").stderr;
    assert_mentions(&warning, &["`app.counts`, `app.even`, `app.odd`"]);
    project.run("build split").failed(1, &["after a rollback", "--full-refresh"]);
    project.ok(warning.split('`').find(|part| part.starts_with("rollback")).unwrap());
    assert_eq!((project.build("split").as_str(), split_ids(&project)), ("split=fresh", range(0..4)));
}

#[test]
fn an_output_goes_back_with_its_siblings_and_its_checkpoint() {
    // The last run adds nothing to `app.even`.
    let project = built([0..4, 4..6, 7..8]);
    let before = head(&project, "app.odd");
    project.ok("rollback app.even");
    assert_eq!(split_ids(&project), range(0..4));

    project.ok(&format!("rollback app.odd --to {before}"));
    assert_eq!(
        (project.build("split").as_str(), split_ids(&project)),
        ("split=fresh", vec![0, 1, 2, 3, 4, 5, 7])
    );
    project.ok("rollback app.even");
    assert_eq!(project.json("build split")["runs"][0]["inputs"][0]["rows_read"], 3);
    assert_eq!(split_ids(&project), [0, 1, 2, 3, 4, 5, 7]);
}

#[test]
fn each_rollback_goes_further_back_down_to_nothing() {
    let project = built([0..2, 2..4]);
    project.ok("compact app.events");
    for left in [0..2, 0..0] {
        project.ok("rollback app.events --downstream");
        assert_eq!(
            (ids(&project.client(), "app.events"), split_ids(&project)),
            (range(left.clone()), range(left))
        );
    }
    project.run("rollback app.events").failed(1, &["nothing left to undo"]);
    project.run("rollback app.eventss").failed(1, &["did you mean `app.events`"]);
    project
        .run(&format!("rollback app.events --to {}", head(&project, "app.odd")))
        .failed(1, &["not in the history"]);
    append(&project.client(), "app.events", 6..8);
    project.ok("build split");
    assert_eq!(split_ids(&project), [6, 7]);
}

#[test]
fn an_import_into_an_output_is_undone_with_the_checkpoint_that_it_cleared() {
    let project = built([0..2, 2..4]);
    overwrite(&project.client(), "app.even", [900]);
    project.ok("rollback app.even");
    assert_eq!((project.build("split").as_str(), split_ids(&project)), ("split=fresh", range(0..4)));
}

#[test]
fn an_undone_file_can_be_imported_again_and_an_undone_seed_stays_out() {
    let project = Project::new();
    for (name, text) in [("1.csv", "id\n1\n"), ("2.csv", "id,extra\n2,x\n")] {
        project.write(name, text);
        project.ok(&format!("import p.t {name} --mode append"));
    }
    project.ok("rollback p.t");
    assert_eq!(project.client().read("p.t").unwrap().shape(), (1, 1));
    project.ok("import p.t 1.csv 2.csv --mode append");
    assert_eq!(ids(&project.client(), "p.t"), [1, 2]);

    let seed = |text| {
        project.write("data/app/users.csv", text);
        project.ok("build active");
        ids(&project.client(), "app.active")
    };
    assert_eq!((seed("id\n1\n"), seed("id\n900\n")), (vec![1], vec![900]));
    project.ok("rollback app.users");
    assert_eq!((seed("id\n900\n"), seed("id\n2\n")), (vec![1], vec![2]));
}

#[test]
fn files_go_back_too_and_the_past_stays_readable() -> Result<()> {
    let project = built([0..2, 2..4]);
    let client = project.client();
    client.write_files("p.f", [("a", "good")], WriteMode::Append)?;
    client.write_files("p.f", [("a", "bad"), ("b", "bad")], WriteMode::Append)?;
    assert_mentions(&project.ok("rollback p.f"), &["1 file, from 2"]);
    assert_eq!(client.view("p.f")?.filesystem().read("a")?, b"good");

    let undone = head(&project, "app.events");
    project.ok("rollback app.events");
    assert_eq!(project.sql(&format!("SELECT count(*) AS n FROM 'app.events@{undone}'")), "n\n4\n");
    assert_mentions(&project.ok(&format!("show app.events@{undone}")), &["4 rows"]);
    assert_mentions(&project.ok(&format!("export app.events@{undone} old.csv")), &["4 rows"]);
    Ok(())
}

#[test]
fn the_manual_s_repair_runs_as_written() {
    let project = Project::running(env!("CARGO_BIN_EXE_example-shop"));
    copy_folder(&workspace().join("examples/shop/data"), &project.path("data"));
    for file in ["more-orders.csv", "more-orders-in-cents.csv"] {
        project.write(
            &format!("examples/shop/{file}"),
            std::fs::read(workspace().join("examples/shop").join(file)).unwrap(),
        );
    }
    let page = std::fs::read_to_string(workspace().join("docs/repair.md")).unwrap();
    for session in page.split("```console\n").skip(1).map(|rest| rest.split("```").next().unwrap()) {
        for (line, shown) in
            session.split("$ cargo run -- ").skip(1).map(|step| step.split_once('\n').unwrap())
        {
            assert_mentions(&project.ok(line), &shown.lines().collect::<Vec<_>>());
        }
    }
    let repaired = project.sql("SELECT * FROM 'shop.revenue_by_country'");
    project.ok("build --full-refresh");
    assert_eq!(project.sql("SELECT * FROM 'shop.revenue_by_country'"), repaired);
}

use lakeform::prelude::*;

use super::*;

fn with_branch() -> Project {
    let project = built([0..2, 2..4]);
    project.ok("branch create dev");
    assert_mentions(&project.ok("show app.events --branch dev"), &["4 rows"]);
    append(&project.client().on_branch("dev").unwrap(), "app.events", 4..6);
    project.ok("build split --branch dev");
    project
}

#[test]
fn promotion_moves_heads_and_checkpoints_together() {
    let project = with_branch();
    assert_mentions(&project.ok("branch"), &["main", "dev", "app.even, app.events, app.odd"]);
    project.run("branch create dev").failed(1, &["already"]);
    // Neither of these changes the trunk's data.
    project.ok("compact app.events");
    project.ok("build split --force");
    dry_run(&project, "branch promote dev");

    assert_mentions(&project.ok("branch promote dev"), &["`app.even`, `app.events`, `app.odd`"]);
    assert_eq!(
        (project.build("count").as_str(), split_ids(&project)),
        ("split=fresh count=built", range(0..6))
    );
    project.run("ls --branch dev").failed(1, &["no branch `dev`"]);
    project.ok("rollback app.events --downstream");
    assert_eq!(split_ids(&project), range(0..4));
}

#[test]
fn promotion_is_refused_if_the_trunk_has_moved_and_deleting_frees_the_files() {
    let project = with_branch();
    append(&project.client(), "app.events", 10..12);
    project.run("branch promote dev").failed(1, &["the trunk has changed `app.events` since"]);
    assert_eq!(project.json("branch list")["branches"][0]["conflicts"][0], "app.events");
    assert_eq!(project.json("vacuum --older-than 0s")["files"], 1, "only the old counts go");

    dry_run(&project, "branch delete dev");
    project.ok("branch delete dev");
    assert_eq!(project.json("vacuum --older-than 0s")["files"], 3);
    assert_eq!(ids(&project.client(), "app.events"), [0, 1, 2, 3, 10, 11]);
    project.run("branch delete main").failed(2, &["trunk"]);
}

#[test]
fn a_rollback_on_a_branch_leaves_the_trunk_alone() {
    let project = with_branch();
    project.ok("rollback app.events --to 1 --downstream --branch dev");
    assert_eq!((ids(&project.client(), "app.counts:dev"), split_ids(&project)), (vec![0], range(0..4)));
    project.run("drop app.events --branch dev").failed(2, &["leave `--branch` out"]);
}

#[test]
fn a_run_that_changes_nothing_does_not_part_a_branch_from_the_trunk() {
    let project = built([0..2, 2..4]);
    append(&project.client().on_branch("dev").unwrap(), "app.users", [1]);
    project.ok("build split count --force --branch dev");
    assert_eq!(project.json("branch")["branches"][0]["datasets"], serde_json::json!(["app.users"]));

    append(&project.client(), "app.events", [4]);
    project.ok("build count");
    assert_eq!(ids(&project.client(), "app.counts:dev"), [0, 2, 4]);
    assert_eq!(project.build("count --branch dev"), "split=fresh count=fresh");
    project.ok("branch promote dev");
    assert_eq!(
        (project.build("count").as_str(), split_ids(&project)),
        ("split=fresh count=fresh", range(0..5))
    );
}

#[test]
fn a_running_branch_build_outlasts_a_commit_on_the_trunk_and_stops_a_drop() {
    let project = built([0..2, 2..4]);
    append(&project.client().on_branch("dev").unwrap(), "app.events", [100]);
    std::thread::scope(|scope| {
        let mut build = project.command(&["build", "split", "--branch", "dev"]);
        let build = scope.spawn(move || Finished::of(build.env("FIXTURE", "hold")));
        while !project.path("holding").exists() && !build.is_finished() {
            std::thread::sleep(std::time::Duration::from_millis(5));
        }
        let refused = ["drop app.odd", "rename app.odd app.other"].map(|line| project.run(line));
        append(&project.client(), "app.events", 4..6);
        let on_trunk = project.run("build split");
        project.write("release", "");
        on_trunk.succeeded();
        build.join().unwrap().succeeded();
        refused
            .into_iter()
            .for_each(|finished| drop(finished.failed(3, &["being built on the branch `dev`"])));
    });
    let on_branch = ["app.even:dev", "app.odd:dev"].map(|dataset| ids(&project.client(), dataset));
    assert_eq!((on_branch, split_ids(&project)), ([vec![0, 2, 100], vec![1, 3]], range(0..6)));
    project.run("branch promote dev").failed(1, &["the trunk has changed `app.even`"]);
}

#[test]
fn the_first_write_says_that_it_started_a_branch() {
    let project = built([0..2, 2..4]);
    project.ok("branch create feature");
    project.write("rows.csv", "id\n1\n");
    let said = |line| project.run(line).stderr;
    assert_mentions(
        &said("import p.t rows.csv --branch featrue"),
        &["started the branch `featrue`", "did you mean `feature`?"],
    );
    assert_mentions(&said("build split --force --branch other"), &["started the branch `other`"]);
    assert!(!said("import p.u rows.csv --branch featrue").contains("started"));
}

#[test]
fn an_incremental_run_that_wrote_nothing_goes_on_from_the_branch_s_own_rows() {
    #[incremental]
    #[transform_df(rows = Input("b.rows"), large = Output("b.large"))]
    fn large(Added(rows): Added<LazyFrame>) -> LazyFrame {
        rows.filter(col("id").gt(lit(10)))
    }

    let trunk = client();
    let dev = trunk.on_branch("dev").unwrap();
    for (client, id) in [(&trunk, 11), (&dev, 1), (&trunk, 12), (&dev, 13)] {
        append(client, "b.rows", [id]);
        large::run(client).unwrap();
    }
    assert_eq!([&trunk, &dev].map(|client| ids(client, "b.large")), [[11, 12], [11, 13]]);
}

#[test]
fn a_run_on_a_branch_keeps_its_rows_where_the_trunk_has_moved_on() -> Result<()> {
    #[transform(source = Input("idle.source"), same = Output("idle.same"), copy = Output("idle.copy"))]
    fn both(source: TransformInput, same: TransformOutput, copy: TransformOutput) -> Result<()> {
        same.write_dataframe(with_ids([1]))?;
        copy.write_dataframe(source.dataframe()?)
    }
    #[transform_df(source = Input("idle.source"), same = Output("idle.same"))]
    fn alone(source: LazyFrame) -> LazyFrame {
        source.limit(1)
    }
    let trunk = Client::temporary()?;
    let branch = trunk.on_branch("dev")?;
    for client in [&trunk, &branch] {
        append(client, "idle.source", [1]);
        both::run(client)?;
    }
    overwrite(&trunk, "idle.same", [7]);
    alone::run(&branch)?;
    assert_eq!(ids(&branch, "idle.same"), [1]);
    append(&trunk, "idle.other", [1]);
    assert_eq!(ids(&branch, "idle.same"), [1]);
    Ok(())
}

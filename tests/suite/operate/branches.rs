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

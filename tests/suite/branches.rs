//! Building on a branch.

use lakeform::prelude::*;

use crate::support::*;

#[test]
fn a_branch_continues_from_the_trunk_and_never_touches_it() -> Result<()> {
    let project = Project::new();
    let trunk = project.client();
    append(&trunk, "app.events", [2]);
    project.build("count");
    assert_eq!(project.build("count --branch dev"), "split=fresh count=fresh");

    append(&trunk, "app.events", [4]);
    let before = project.json("ls");
    assert_eq!(project.json("build count --branch dev")["runs"][0]["inputs"][0]["rows_read"], 1);
    append(&trunk.on_branch("dev")?, "app.events", [6]);
    project.write("data/app/users.csv", "id\n1\n");
    project.build("count active --branch dev");
    assert_eq!(project.json("ls"), before);
    assert_eq!(ids(&trunk, "app.counts:dev"), [2, 4, 6]);

    append(&trunk, "app.events", [8]);
    project.build("count");
    assert_eq!(project.build("count --branch dev"), "split=fresh count=fresh");
    assert_eq!((ids(&trunk, "app.even"), ids(&trunk, "app.even:dev")), (vec![2, 4, 8], vec![2, 4, 6]));
    Ok(())
}

#[test]
fn upserts_and_files_on_either_side_stay_on_their_side() -> Result<()> {
    let trunk = client();
    let branch = trunk.on_branch("dev")?;
    trunk.upsert("p.t", df!("id" => [1, 2], "v" => [0, 0]), ["id"])?;
    trunk.write_files("p.f", [("a", "trunk")], WriteMode::Append)?;
    branch.write("p.t", df!("id" => [1], "v" => [10]), WriteMode::Upsert)?;
    trunk.write("p.t", df!("id" => [2], "v" => [20]), WriteMode::Upsert)?;
    branch.write_files("p.f", [("a", "branch")], WriteMode::Append)?;
    let values = |client: &Client| integers(&sorted(client.read("p.t").unwrap(), "id"), "v");
    assert_eq!((values(&trunk), values(&branch)), (vec![0, 20], vec![10, 0]));
    assert_eq!(trunk.view("p.f")?.filesystem().read("a")?, b"trunk");
    assert_eq!(branch.view("p.f")?.filesystem().read("a")?, b"branch");
    Ok(())
}

#[test]
fn a_checkpoint_from_another_line_of_history_is_refused() -> Result<()> {
    let project = Project::new();
    let trunk = project.client();
    append(&trunk, "app.events", [2]);
    append(&trunk.on_branch("dev")?, "app.events", [4]);
    append(&trunk, "app.events", [6]);
    project.build("split");
    project
        .run("build split --branch dev")
        .failed(1, &["no longer descends from snapshot 3", "--full-refresh"]);
    project.build("split --branch dev --full-refresh");
    assert_eq!((ids(&trunk, "app.even"), ids(&trunk, "app.even:dev")), (vec![2, 6], vec![2, 4]));
    Ok(())
}

#[test]
fn a_misspelt_branch_is_not_read_as_the_trunk() -> Result<()> {
    let project = Project::new();
    append(&project.client().on_branch("feature-1")?, "p.t", [1]);
    project.run("show p.t:featrue-1").failed(1, &["did you mean `feature-1`?"]);
    project.run("ls --branch featrue-1").failed(1, &["there is no branch"]);
    project.run("show p.t").failed(1, &["no dataset `p.t`"]);
    project.run("build --branch a/b").failed(2, &["not a branch name"]);
    Ok(())
}

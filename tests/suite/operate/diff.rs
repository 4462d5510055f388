use lakeform::prelude::*;
use serde_json::json;

use super::*;

#[test]
fn rows_are_matched_by_key_across_a_change_of_schema() -> Result<()> {
    let project = Project::new();
    let client = project.client();
    let tags = |lists: &[&[i32]]| {
        Series::new("".into(), lists.iter().map(|list| Series::new("".into(), list)).collect::<Vec<_>>())
    };
    let old = df!("id" => [1i32, 2, 3, 4], "v" => [Some(f64::NAN), None, Some(3.0), None], "tags" => tags(&[&[1], &[], &[3], &[4]]), "gone" => [1; 4])?;
    let new = df!("id" => [1i64, 2, 4, 5], "v" => [Some(f64::NAN), Some(2.0), None, None], "tags" => tags(&[&[1], &[], &[4, 4], &[5]]))?;
    client.upsert("p.t", old, ["id"])?;
    client.write("p.t", new, WriteMode::Replace)?;

    let diff = &project.json("diff p.t@1 p.t@2")["diffs"][0];
    assert_eq!(
        diff["columns"],
        json!([
            { "name": "id", "before": "i32", "after": "i64", "is_compared": true },
            { "name": "gone", "before": "i32", "after": null, "is_compared": false },
        ])
    );
    assert_eq!(
        [&diff["added"]["sample"][0]["id"], &diff["removed"]["sample"][0]["id"], &diff["changed"]["count"]],
        [5, 3, 2]
    );
    assert_eq!(diff["changed_columns"], json!({ "v": 1, "tags": 1 }));
    for line in ["diff p.t", "diff p.t@1"] {
        assert_mentions(&project.ok(line), &["By `id`: 1 added, 1 removed, 2 changed", "v (before)"]);
    }
    project.run("diff p.t --keys idd").failed(1, &["did you mean `id`"]);
    Ok(())
}

#[test]
fn without_keys_repeated_rows_are_counted() {
    let project = Project::new();
    overwrite(&project.client(), "p.t", [1, 2, 2]);
    overwrite(&project.client(), "p.t", [1, 1, 1, 2]);
    assert_mentions(&project.ok("diff p.t"), &["2 added and 1 removed"]);
    project.run("diff p.t --keys id").failed(1, &["several rows"]);
    assert_mentions(&project.ok("diff p.t p.t"), &["No difference"]);
}

#[test]
fn two_branches_are_compared_dataset_by_dataset() -> Result<()> {
    let project = built([0..2, 2..4]);
    let (client, branch) = (project.client(), project.client().on_branch("dev")?);
    client.write_files("p.f", [("a", "1"), ("b", "2")], WriteMode::Replace)?;
    branch.write_files("p.f", [("b", "3"), ("c", "4")], WriteMode::Replace)?;
    append(&branch, "app.events", 4..7);
    append(&branch, "p.new", 0..2);
    let diffs = project.json("diff main dev")["diffs"].clone();
    let counts =
        |at: usize| ["added", "removed", "changed"].map(|kind| diffs[at][kind]["count"].as_u64().unwrap());
    assert_eq!([counts(0), counts(1), counts(2)], [[3, 0, 0], [1, 1, 1], [2, 0, 0]]);
    assert_eq!(project.json("diff dev")["diffs"], diffs);
    assert_eq!(project.json("diff app.events --branch dev")["diffs"][0], diffs[0]);
    project.run("diff devv").failed(1, &["did you mean `dev`"]);
    Ok(())
}

use super::*;

#[test]
fn a_renamed_dataset_keeps_its_history_and_its_reader_s_place() {
    let project = built([0..2, 2..4]);
    dry_run(&project, "rename app.events app.old");
    assert_mentions(&project.run("rename app.events app.old").stderr, &["split", "still names `app.events`"]);
    assert_eq!(project.json("history app.old")["snapshots"].as_array().unwrap().len(), 2);
    project.run("rename app.old app.odd").failed(1, &["already is a dataset `app.odd`"]);
    project.run("rename app.olt app.new").failed(1, &["did you mean `app.old`"]);

    append(&project.client(), "app.old", 4..6);
    project.ok("rename app.old app.events");
    assert_eq!(project.json("build split")["runs"][0]["inputs"][0]["rows_read"], 2);
    assert_eq!(split_ids(&project), range(0..6));
}

#[test]
fn a_dropped_dataset_comes_back_until_a_vacuum_takes_it() {
    let project = built([0..2, 2..4]);
    dry_run(&project, "drop app.odd");
    project.ok("drop app.odd");
    project.run("show app.odd").failed(1, &["drop app.odd --undo"]);
    project.ok("vacuum");
    project.ok("drop app.odd --undo");
    assert_eq!((project.build("split").as_str(), split_ids(&project)), ("split=fresh", range(0..4)));

    project.ok("drop app.odd");
    assert_eq!(project.json("vacuum --older-than 0s")["purged"][0], "app.odd");
    project.run("drop app.odd --undo").failed(1, &["a vacuum"]);
    assert_eq!(std::fs::read_dir(project.path(".lakeform/datasets")).unwrap().count(), 3);
}

#[test]
fn the_producer_builds_a_dropped_output_afresh() {
    let project = built([0..2, 2..4]);
    assert_mentions(&project.run("drop app.odd").stderr, &["recomputes `app.even`"]);
    assert_mentions(&project.ok("status split"), &["`app.odd` was dropped"]);
    assert_eq!(
        (project.build("count").as_str(), split_ids(&project)),
        ("split=built count=fresh", range(0..4))
    );
    project.run("drop app.odd --undo").failed(1, &["has taken the name"]);
}

#[test]
fn status_lists_outputs_that_nothing_produces() {
    let project = built([0..2, 2..4]);
    project.ok("rename app.counts app.old_counts");
    assert_eq!(project.json("status")["orphans"], serde_json::json!(["app.old_counts"]));
    assert_mentions(&project.ok("status"), &["drop app.old_counts"]);
}

//! What the commands say of a maintained transform, and how its state fares under them.

use super::*;

/// With the transform `totals` of the fixture `changes.rs`, built once. Its output leaves out the sums under 2.
fn built() -> Project {
    let project = Project::running(env!("CARGO_BIN_EXE_changes"));
    add(&project.client(), [(1, 1), (2, 5), (777_001, 1)]);
    project.ok("build totals");
    project
}

fn add(client: &Client, rows: impl IntoIterator<Item = (i64, i64)>) {
    client.write("app.users", pairs(rows), WriteMode::Append).unwrap();
}

fn reason(project: &Project, flags: &str) -> String {
    let run = &project.json(&format!("build totals {flags}"))["runs"][0];
    let reason = run["reason"].as_str().unwrap();
    assert_eq!(run["is_incremental"], reason.ends_with("; maintained"), "{run}");
    reason.to_owned()
}

const MAINTAINED: &str = "`app.users` changed; maintained";

#[test]
fn check_status_and_history_say_which_way_it_goes() {
    let project = built();
    assert_mentions(&project.ok("check totals"), &["totals     yes"]);
    assert_mentions(
        &project.ok("check totals --param numbered=true"),
        &["no, since its plan has a closure", "1 sound"],
    );
    add(&project.client(), [(1, 1)]);
    assert_eq!(project.status_of("totals"), format!("stale: {MAINTAINED}"));
    assert_mentions(
        &project.status_of("totals --param key=v"),
        &["in full, since its plan is not the last run's"],
    );
    assert_eq!(reason(&project, ""), MAINTAINED);
    assert_mentions(&project.ok("history"), &[MAINTAINED, "never built; in full"]);
    assert_eq!(project.json("history")["runs"][0]["is_incremental"], true);
    assert_eq!(project.build("totals"), "totals=fresh");
    assert_eq!(reason(&project, "--force"), "forced; in full");
    assert_eq!(reason(&project, "--full-refresh"), "full refresh; in full");
    assert_mentions(&project.ok("verify totals"), &["equal", "of them maintained"]);
    assert!(!project.ok("verify totals").contains(", 0 of them"));
    assert_mentions(&project.ok("verify totals --param numbered=true"), &["equal", ", 0 of them maintained"]);
}

#[test]
fn json_says_whether_it_is_and_can_be_maintained() {
    let project = built();
    assert_eq!(project.json("check totals")["transforms"][0]["can_be_maintained"], true);
    let refused = &project.json("check totals --param numbered=true")["transforms"][0];
    assert_eq!(refused["can_be_maintained"], false);
    assert_mentions(refused["reason"].as_str().unwrap(), &["a closure"]);
    let graph: serde_json::Value = serde_json::from_str(&project.ok("graph totals --format json")).unwrap();
    assert_eq!(graph["transforms"][0]["is_auto"], true);
}

#[test]
#[ignore = "needs Chromium"]
fn the_page_says_which_way_each_run_went() {
    let project = built();
    add(&project.client(), [(1, 1)]);
    project.ok("build totals");
    let served = Served::of(project, &[]);
    let view =
        |place: &str| rendered(&format!("{}#token={TOKEN}&{place}", served.url.trim_end_matches("api/v1")));
    assert_mentions(&view("view=builds"), &[MAINTAINED, "never built; in full"]);
    assert_mentions(&view("view=transform&transform=changes::totals"), &[" · maintained", MAINTAINED]);
}

#[test]
fn an_edit_elsewhere_costs_no_full_run() {
    let mut project = built();
    project.change_code();
    assert_eq!(project.build("totals"), "totals=fresh");
    add(&project.client(), [(1, 1)]);
    assert_eq!(reason(&project, ""), MAINTAINED);
}

#[test]
fn its_state_follows_branches_rollbacks_and_compactions() -> Result<()> {
    let (project, sums) = (built(), |client: &Client| pairs_of(client, "app.totals"));
    let (trunk, branch) = (project.client(), project.client().on_branch("try")?);
    add(&branch, [(1, 10)]);
    assert_eq!(reason(&project, "--branch try"), MAINTAINED);
    add(&trunk, [(1, 2)]);
    assert_eq!(reason(&project, ""), MAINTAINED);
    assert_eq!((sums(&branch), sums(&trunk)), (vec![(1, 11), (2, 5)], vec![(1, 3), (2, 5)]));

    project.ok("rollback app.users --to 1 --downstream");
    add(&trunk, [(1, 4)]);
    assert_eq!(reason(&project, ""), MAINTAINED);
    for line in [
        "compact app.totals app.users",
        "compact app.totals --sort-by v",
        "vacuum --older-than 0s --trim-history 0s",
    ] {
        add(&trunk, [(2, 1)]);
        project.ok(line);
        assert_eq!(reason(&project, ""), MAINTAINED, "after {line}");
    }
    assert_eq!(sums(&trunk), [(1, 5), (2, 8)]);
    project.ok("audit");
    Ok(())
}

#[test]
fn its_state_is_counted_and_keeps_no_deleted_key_past_a_vacuum() -> Result<()> {
    let project = built();
    let has_key = |file: &std::path::PathBuf| {
        let rows = ParquetReader::new(std::fs::File::open(file).unwrap()).finish().unwrap();
        format!("{rows}").contains("777001")
    };
    assert_eq!(project.data_files().iter().filter(|file| has_key(file)).count(), 2);
    let listed = project.json("ls");
    let listed =
        listed["datasets"].as_array().unwrap().iter().map(|dataset| dataset["bytes"].as_u64().unwrap());
    assert_eq!(
        listed.sum::<u64>(),
        project.data_files().iter().map(|file| file.metadata().unwrap().len()).sum::<u64>()
    );

    project.client().delete_where("app.users", col("id").gt(lit(2)))?;
    assert_mentions(&project.ok("vacuum --older-than 0s"), &["`app.totals`"]);
    assert_eq!(reason(&project, ""), MAINTAINED);
    assert_eq!(project.json("history app.totals")["snapshots"][0]["exact_operation"], "state");
    project.ok("vacuum --older-than 0s");
    assert!(!project.data_files().iter().any(has_key));

    // A plan that stores nothing leaves none behind.
    project.ok("build totals --param numbered=true");
    project.ok("vacuum --older-than 0s");
    assert_eq!(project.data_files().len(), 2);
    Ok(())
}

#[test]
fn a_lost_file_of_state_costs_a_full_run_and_a_warning() {
    let project = built();
    let is_state = |file: &&std::path::PathBuf| {
        ParquetReader::new(std::fs::File::open(file).unwrap()).finish().unwrap().column("0").is_ok()
    };
    std::fs::remove_file(project.data_files().iter().find(is_state).unwrap()).unwrap();
    add(&project.client(), [(1, 1)]);
    assert_mentions(
        &project.run("build totals").stderr,
        &["warning", "it ran in full, since maintaining it failed"],
    );
    add(&project.client(), [(1, 1)]);
    assert_eq!(reason(&project, ""), MAINTAINED);
    assert_eq!(pairs_of(&project.client(), "app.totals"), [(1, 3), (2, 5)]);
}

#[test]
fn on_the_platform_it_runs_in_full() {
    let (served, project) = (Served::new(), Project::running(env!("CARGO_BIN_EXE_changes")));
    for sum in [2, 4] {
        add(&served.lake(), [(1, 2)]);
        let report = project.remote(&served.url, "build totals --create-outputs").succeeded();
        assert_mentions(&report, &["in full, since the platform has no place for its state"]);
        assert_eq!(pairs_of(&served.lake(), "app.totals"), [(1, sum)]);
    }
}

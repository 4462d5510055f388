//! Descriptions, tags, column lineage, `pure` and completions.

use super::*;

#[test]
fn descriptions_come_from_comments_unless_they_are_given() {
    let project = project();
    project.ok("build");
    let graph = project.json("graph");
    let accept = "Orders that can be billed.\n\nThe others wait in the quarantine.";
    let totals =
        list(&graph["transforms"]).iter().find(|entry| entry["transform"] == "daily::totals").unwrap();
    assert_eq!((&totals["description"], &totals["tags"]), (&json!("Sums the orders."), &json!(["daily"])));
    assert_eq!(graph["datasets"]["d.orders"]["description"], accept);
    let columns = json!({ "customer": "Who ordered.", "total": "In cents." });
    assert_eq!(
        graph["datasets"]["d.totals"],
        json!({ "description": "One row for each customer.", "columns": columns })
    );
    assert_mentions(&project.ok("show d.totals"), &["One row for each customer.", "In cents."]);
    assert_eq!(project.json("show d.totals")["columns"][0]["description"], "Who ordered.");
}

#[test]
fn tags_and_exclusions_choose_transforms() {
    let project = project();
    assert_eq!(project.build("tag:daily --exclude tag:slow"), "accept=built totals=built");
    assert_eq!(project.build("tag:daily --only"), "totals=fresh score=built");
    assert_eq!(project.build("tag:hourly+ --exclude totals+"), "accept=fresh amounts=built");
    assert_eq!(project.build("--exclude accept+"), "mail=built");
    project.run("build tag:dayly").failed(2, &["did you mean `daily`"]);
    project.run("build --exclude totlas").failed(2, &["did you mean `totals`"]);
}

#[test]
fn lineage_follows_a_column_both_ways_and_stops_at_a_closure() {
    let project = project();
    let links = |dataset_and_column, way| {
        let line = |link: &Value| {
            format!("{} {} {} {}", link["depth"], link["link"], link["dataset"], link["column"])
        };
        let found = project.json(&format!("lineage {dataset_and_column}"));
        Vec::from_iter(list(&found[way]).iter().map(line)).join("\n").replace('"', "")
    };
    assert_mentions(
        &links("d.totals total", "upstream"),
        &["1 value d.orders amount", "2 value d.raw price", "2 value d.raw quantity", "1 rows d.orders id"],
    );
    assert_mentions(
        &links("d.raw price", "downstream"),
        &[
            "1 value d.orders amount",
            "2 value d.totals total",
            "3 unknown d.scores null",
            "2 unknown d.amounts null",
        ],
    );
    assert_mentions(&links("d.customers id", "downstream"), &["1 rows d.orders null"]);
    assert!(!links("d.raw remark", "downstream").contains("d.orders"));
    assert_mentions(&project.ok("lineage d.scores total"), &["unknown"]);
    project.run("lineage d.raw prize").failed(1, &["did you mean `price`"]);
}

#[test]
fn check_calls_only_the_bodies_that_are_vouched_for() {
    let mut project = project();
    assert_mentions(&project.ok("check"), &["pure = true", "4 sound, 0 failed, 1 not checked"]);
    assert!(!project.path("mail was sent").exists());
    assert_mentions(&project.ok("check --assume-pure"), &["5 sound"]);
    project.variables.push(("MISSPELT", String::new()));
    project.run("check").failed(1, &["`amounts`", "amuont"]);
}

#[test]
fn bash_completes_commands_and_flags() {
    let project = project();
    project.write("completions.bash", project.ok("completions bash"));
    let complete = |words: &str| {
        let script = format!(
            "source completions.bash; COMP_WORDS=(daily {words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); \
             _daily daily \"${{COMP_WORDS[-1]}}\" \"${{COMP_WORDS[-2]}}\"; echo \"${{COMPREPLY[@]}}\""
        );
        Finished::of(std::process::Command::new("bash").args(["-c", &script]).current_dir(project.path("")))
            .succeeded()
    };
    assert_eq!(
        (complete("prev"), complete("build --excl")),
        ("preview\n".to_owned(), "--exclude\n".to_owned())
    );
}

#[derive(Row, Clone, Copy, Debug, PartialEq)]
enum Plan {
    #[row(rename = "free")]
    Free,
    Pro,
}

#[derive(Row, Debug, PartialEq)]
struct Account {
    plan: Plan,
    earlier: Vec<Option<Plan>>,
}

#[transform_df(accounts = Input("e.accounts"), upgraded = Output("e.upgraded"))]
fn upgrade(accounts: Vec<Account>) -> Vec<Account> {
    let upgraded = |Account { plan, earlier }| Account {
        plan: Plan::Pro,
        earlier: [earlier, vec![Some(plan)]].concat(),
    };
    accounts.into_iter().map(upgraded).collect()
}

#[test]
fn an_enum_is_stored_as_its_name_and_refuses_any_other() -> Result<()> {
    let client = client();
    let accounts = |plan: &str, earlier: &[Option<&str>]| df!("plan" => [plan], "earlier" => [Series::new("".into(), earlier)]);
    client.write("e.accounts", accounts("free", &[None, Some("Pro")]), WriteMode::Replace)?;
    upgrade::run(&client)?;
    assert_same(&client.read("e.upgraded")?, &accounts("Pro", &[None, Some("Pro"), Some("free")])?);
    for (rows, phrase) in [
        (accounts("Free", &[None]), "column `plan` is \"Free\" in row 1"),
        (accounts("free", &[Some("gold")]), "column `earlier[]` is \"gold\" in row 1"),
    ] {
        client.write("e.accounts", rows, WriteMode::Replace)?;
        assert_fails(upgrade::run(&client), ErrorKind::InvalidData, &[phrase]);
    }
    Ok(())
}

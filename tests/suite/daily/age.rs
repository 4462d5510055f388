//! `[age]`.

use super::*;

#[test]
fn an_old_source_warns_or_blocks_its_readers_though_nothing_is_stale() {
    let project = project();
    project.ok("build");
    let limit = |rule: &str| project.write("lakeform.toml", format!("[age.\"d.raw\"]\n{rule}\n"));
    limit("warn_after = \"1d\"");
    assert_eq!(project.json("build")["warnings"], json!([]));
    limit("warn_after = \"0s\"\nfail_after = \"1d\"");
    assert_mentions(
        &project.json("build")["warnings"].to_string(),
        &["`d.raw` is older than 0s: it was last loaded"],
    );
    assert_mentions(&project.ok("history"), &["`d.raw` is older than 0s"]);
    limit("fail_after = \"0s\"");
    assert_mentions(&project.ok("status"), &["`d.raw` is older than 0s"]);
    let failed = project.run("build accept mail --json").failed(1, &["`d.raw` is older than 0s"]);
    assert_mentions(&outcomes(&failed.json()), &["accept=blocked", "mail=fresh"]);
    project.ok("build mail");
    project.ok("build --exclude accept+");
    let complaint = || project.json("status")["too_old"].clone();
    let before = complaint();
    // The message has whole seconds.
    std::thread::sleep(std::time::Duration::from_millis(1100));
    project.ok("alter d.raw remark --rename note");
    project.ok("delete d.raw --where id=3");
    assert_eq!(complaint(), before);
    limit("");
    project.run("build").failed(2, &["has no limit"]);
    project.write("lakeform.toml", "[age.\"d.orders\"]\nwarn_after = \"1d\"\n");
    project.run("build").failed(2, &["which a transform writes"]);
}

#[test]
fn a_column_gives_the_age_of_the_newest_row() {
    let project = project();
    project.write("lakeform.toml", "[age.\"d.customers\"]\ncolumn = \"seen\"\nfail_after = \"2h\"\n");
    let now = lakeform::chrono::Utc::now();
    let ago = |hours| (now - lakeform::chrono::Duration::hours(hours)).format("%Y-%m-%dT%H:%M:%S");
    let load = |newest: String| project.write("data/d/customers.csv", format!("id,seen\n7,{newest}\n8,\n"));
    for (newest, is_recent) in [
        (ago(1).to_string(), true),
        (ago(3).to_string(), false),
        (format!("{}-05:00", ago(6)), true),
        (format!("{}+05:00", ago(-2)), false),
        ("2001-02-03".to_owned(), false),
        (String::new(), false),
    ] {
        load(newest.clone());
        assert_eq!(project.run("build mail").code == Some(0), is_recent, "{newest}");
    }
    load("soon".to_owned());
    project.run("build mail").failed(1, &["name a column of dates or timestamps"]);
}

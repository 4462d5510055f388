//! What the platform's API allows, beyond the conformance tests.

use serde_json::json;

use super::*;

#[test]
fn what_needs_a_lake_is_refused_by_name_before_any_write() {
    let (served, project) = (Served::new(), project());
    append(&served.lake(), "crm.events", [1]);
    append(&served.lake(), "shop.sales", [1]);
    project.write("events.csv", "id,at\n1,1\n");
    for (line, phrase) in [
        ("build customers", "`delete_when` works on a lake only"),
        (
            "import p.now events.csv --mode merge --keys id --sequence-by at --delete-when true",
            "`delete_when`",
        ),
        ("build tax --backfill true", "`--backfill` works on a lake only"),
    ] {
        project.remote(&served.url, &format!("{line} --create-outputs")).failed(1, &[phrase]);
    }
    assert_eq!(served.project.json("ls")["datasets"].as_array().unwrap().len(), 2);
}

#[test]
fn it_merges_deletes_and_gives_the_feed_of_a_range() -> Result<()> {
    let (served, project) = (Served::new(), project());
    let remote = |line: &str| project.remote(&served.url, line).succeeded();
    served.post("/filesystem/projects", json!({ "slug": "shop" }));
    served.create("shop.taxed", "iceberg");
    let merge = |rows: &str| {
        project.write("events.csv", format!("id,at\n{rows}"));
        remote("import shop.taxed events.csv --mode merge --keys id --sequence-by at");
        served.snapshot("shop.taxed")
    };
    let first = merge("1,5\n2,5\n3,5\n");
    merge("1,4\n2,6\n");
    assert_mentions(&remote("delete shop.taxed --where id=3"), &["1 row deleted"]);
    assert_lines(&served.lake(), "shop.taxed", &["1,5", "2,6"]);

    let last = served.snapshot("shop.taxed");
    assert_mentions(
        &remote(&format!("export shop.taxed@{first}..{last} - --changes")),
        &["2,5,", "2,6,", "3,5,delete"],
    );

    let stamp = json!({ served.create("shop.log", "iceberg"): { "semantic_version": 1 } });
    let range = json!({ "taxed": { "id": served.id("shop.taxed"), "from": first, "to": last } });
    let mut build = project.command(&[]);
    build
        .env("GWENLAKE_BASE_URL", &served.url)
        .env("GWENLAKE_USER_TOKEN", TOKEN)
        .env("CATALOG_BUILD_ID", "build.a1");
    build.env("CATALOG_FUNCTION", "log").env("CATALOG_INCREMENTAL", stamp.to_string());
    Finished::of(build.env("CATALOG_INPUT_SNAPSHOTS", range.to_string())).succeeded();
    assert_lines(&served.lake(), "shop.log", &["2,5,update_preimage", "2,6,update_postimage", "3,5,delete"]);
    Ok(())
}

/// A large table that is asked for whole is otherwise sent as it is stored.
#[test]
fn serve_leaves_deleted_rows_out() -> Result<()> {
    let served = Served::new();
    let noise = (col("id") * lit(2_654_435_761i64) % lit(1_000_000_007i64)).alias("noise");
    served.lake().write("p.t", with_ids(0..400_000).lazy().with_column(noise), WriteMode::Append)?;
    served.lake().delete_where("p.t", col("id").eq(lit(7)))?;
    assert!(ids(&served.client(), "p.t").into_iter().eq((0..400_000).filter(|id| *id != 7)));
    Ok(())
}

//! Inside a platform build, whose engine these tests play by setting its variables.

use serde_json::{Value, json};

use crate::support::*;

struct Engine {
    served: Served,
    checkout: Project,
}

impl Engine {
    fn new() -> Self {
        let served = Served::new();
        append(&served.lake(), "app.events", [1, 2]);
        for output in ["app.even", "app.odd", "app.counts"] {
            served.create(output, "iceberg");
        }
        Self { served, checkout: Project::new() }
    }

    fn run(&self, variables: &[(&str, String)]) -> Finished {
        let mut command = self.checkout.command(&[]);
        command
            .env("GWENLAKE_BASE_URL", &self.served.url)
            .env("GWENLAKE_USER_TOKEN", TOKEN)
            .env("CATALOG_BUILD_ID", "build.a1b2");
        Finished::of(command.envs(variables.iter().cloned()))
    }

    /// Builds `split`, stamped with `version`, over a range of `app.events`.
    fn split(&self, version: Option<u32>, from: Option<i64>, to: i64) -> Finished {
        let stamps = version.iter().flat_map(|version| {
            ["app.even", "app.odd"]
                .map(|output| (self.served.id(output), json!({ "semantic_version": version })))
        });
        self.run(&[
            ("CATALOG_FUNCTION", "split".into()),
            ("CATALOG_INCREMENTAL", stamps.collect::<Value>().to_string()),
            (
                "CATALOG_INPUT_SNAPSHOTS",
                json!({ "events": { "id": self.served.id("app.events"), "from": from, "to": to } })
                    .to_string(),
            ),
        ])
    }

    fn add(&self, id: i64) -> i64 {
        append(&self.served.lake(), "app.events", [id]);
        self.served.snapshot("app.events")
    }

    fn even(&self) -> Vec<i64> {
        ids(&self.served.lake(), "app.even")
    }
}

#[test]
fn each_build_reads_its_pinned_range_and_marks_its_steps() {
    let engine = Engine::new();
    let (first, second, third) = (engine.served.snapshot("app.events"), engine.add(4), engine.add(6));
    let stdout = engine.split(None, None, first).succeeded();
    assert!(stdout.starts_with("::step::Read inputs\n::step::Compute\n::step::Write outputs\n"), "{stdout}");
    assert_eq!(engine.even(), [2], "rows after the pin wait for the next build");
    engine.split(Some(1), Some(first), second).succeeded();
    engine.split(Some(1), Some(second), second).succeeded();
    assert_eq!(engine.even(), [2, 4]);

    engine.split(Some(7), None, third).succeeded();
    assert_eq!(engine.even(), [2, 4, 6], "another version starts over");
    assert!(!engine.checkout.path(".lakeform").exists());
}

#[test]
fn what_could_double_rows_is_refused() {
    let engine = Engine::new();
    let first = engine.served.snapshot("app.events");
    engine.split(None, None, first).succeeded();
    engine.split(None, None, first).failed(1, &["`app.even` holds data", "empty it on the platform"]);
    engine.split(Some(1), None, first).failed(1, &["no mark from an earlier build"]);
    overwrite(&engine.served.lake(), "app.events", [8]);
    engine
        .split(Some(1), Some(first), engine.served.snapshot("app.events"))
        .failed(1, &["was replaced", "semantic_version"]);
    assert_eq!(engine.even(), [2]);
}

#[test]
fn another_project_s_entry_of_the_same_slug_is_not_used() {
    let engine = Engine::new();
    let first = engine.served.snapshot("app.events");
    engine.split(None, None, first).succeeded();
    append(&engine.served.lake(), "p.events", [100]);
    let stamps = json!({ engine.served.id("app.even"): { "semantic_version": 1 }, engine.served.id("app.odd"): { "semantic_version": 1 } });
    let foreign = json!({ "events": { "id": engine.served.id("p.events"), "from": first, "to": first } });
    let variables = [
        ("CATALOG_FUNCTION", "split".into()),
        ("CATALOG_INCREMENTAL", stamps.to_string()),
        ("CATALOG_INPUT_SNAPSHOTS", foreign.to_string()),
    ];
    engine.run(&variables).failed(1, &["no entry with its id"]);

    let server = Project::new();
    server.write("lakeform.toml", "[connections]\n\"other.share\" = \".\"\n");
    let engine = Engine { served: Served::of(server, &[]), checkout: Project::new() };
    engine.served.create("extra.listing", "iceberg");
    let connections = json!({ "share": "res.connection.other.share" }).to_string();
    engine
        .run(&[("CATALOG_FUNCTION", "listing".into()), ("CATALOG_CONNECTIONS", connections)])
        .failed(1, &["no connection `extra.share`"]);
}

#[test]
fn only_the_targeted_transform_runs() {
    let engine = Engine::new();
    append(&engine.served.lake(), "app.even", [2]);
    let id = engine.served.id("app.counts");
    let targets = [
        ("CATALOG_FUNCTION", "count".to_owned()),
        ("CATALOG_OUTPUT_ID", id.clone()),
        ("CATALOG_OUTPUT_S3", format!("s3://b/datasets/{id}/files/")),
    ];
    for target in targets {
        assert_mentions(&engine.run(&[target]).succeeded(), &["count  built", "1 built in"]);
    }
    engine
        .run(&[("CATALOG_FUNCTION", "cuont".into())])
        .failed(1, &["`cuont`", "`count`", "`pipeline__extra__from_library`"]);
    engine
        .run(&[("CATALOG_OUTPUT_ID", "res.dataset.gone".into())])
        .failed(1, &["no transform of this program writes"]);
    append(&engine.served.lake(), "app.even", [4]);
    engine.run(&[("CATALOG_FUNCTION", "count".into()), ("CATALOG_BRANCH", "exp".into())]).succeeded();
    assert_eq!(engine.served.get(&format!("/datasets/{id}/branches"))["data"], json!(["main", "exp"]));
}

#[test]
fn a_malformed_variable_is_an_error_and_never_taken_for_empty() {
    let engine = Engine::new();
    let malformed = [
        ("CATALOG_INCREMENTAL", "{broken"),
        ("CATALOG_INCREMENTAL", r#"{"id": {"semantic_version": "1"}}"#),
        ("CATALOG_INPUT_SNAPSHOTS", r#"{"events": {"id": "x", "from": 1.5, "to": 2}}"#),
        ("CATALOG_INPUT_SNAPSHOTS", r#"{"events": {"id": "x", "to": 2}}"#),
        ("CATALOG_CONNECTIONS", "[]"),
        ("CATALOG_MODELS", "{\"m\": 1}"),
        ("CATALOG_BRANCH", "a'b"),
        ("CATALOG_OUTPUT", "s3://b/nothing"),
    ];
    for (name, value) in malformed {
        engine.run(&[(name, value.into())]).failed(2, &[name]);
    }
}

#[test]
fn a_build_exits_zero_only_if_it_consumed_its_whole_range() {
    let engine = Engine::new();
    (0..3).for_each(|id| append(&engine.served.lake(), "extra.source", [id]));
    for output in ["extra.passes", "extra.nothing", "extra.after_nothing"] {
        engine.served.create(output, "iceberg");
    }
    let limited = ("CATALOG_FUNCTION", "limited".to_owned());
    engine
        .run(&[limited.clone(), ("TRANSFORM_PARAMETERS", r#"{"abort": true}"#.into())])
        .failed(1, &["abort()", "keeps its checkpoint"]);
    let finished = engine.run(&[limited]);
    assert_mentions(&finished.stderr, &["`transaction_limit` is ignored"]);
    assert!(finished.succeeded().starts_with("::step::Compute\nSTEP"));
    assert_eq!(engine.served.project.sql("SELECT added FROM 'extra.passes'"), "added\n3\n");
    engine
        .run(&[("CATALOG_FUNCTION", "after_silent".into())])
        .failed(1, &["`extra.nothing` has no data yet"]);
}

#[test]
fn training_fills_the_folder_that_the_engine_names_and_leaves_the_commit_to_it() {
    let program = env!("CARGO_BIN_EXE_example-cookbook");
    let engine =
        Engine { served: Served::of(Project::running(program), &[]), checkout: Project::running(program) };
    let visits = lakeform::polars::df!("visit_id" => [1, 2], "minutes" => [1, 2], "spend" => [2.0, 4.0]);
    engine.served.lake().write("web.visits_clean", visits, lakeform::WriteMode::Replace).unwrap();
    engine.served.create("web.predictions", "iceberg");
    let id = engine.served.get("/mlmodels")["data"][0]["id"].clone();
    let entry = json!({ "model_id": id, "path": "artifacts", "parameters": { "epochs": 5, "learning_rate": 0.1 }, "version": "abc123" });
    let models = ("CATALOG_MODELS", json!({ "spend_model": entry }).to_string());

    engine.run(&[("CATALOG_FUNCTION", "predict".into()), models.clone()]).failed(1, &["not at artifacts"]);
    assert!(
        engine
            .run(&[("CATALOG_FUNCTION", "fit".into()), models.clone()])
            .succeeded()
            .starts_with("::step::Read inputs\n::step::Train\n")
    );
    assert!(engine.checkout.path("artifacts/weights.txt").exists());
    let model = engine.served.project.json("show web.spend_model");
    assert!(model["metrics"]["rmse"].is_f64() && model["files"] == 0, "{model}");
    engine.run(&[("CATALOG_FUNCTION", "predict".into()), models]).succeeded();
    assert_eq!(
        engine.served.project.sql("SELECT DISTINCT model_version AS v FROM 'web.predictions'"),
        "v\nabc123\n"
    );
}

#[test]
fn the_launcher_declares_each_transform_and_its_check_notices_a_change() {
    let project = Project::new();
    project.run("launcher").failed(2, &["no Cargo.toml"]);
    project.write("Cargo.toml", "");
    project.run("launcher --check").failed(1, &["out of date"]);
    project.ok("launcher");
    project.ok("launcher --check");
    let script = std::fs::read_to_string(project.path("lakeform_launcher.py")).unwrap();
    let split = "@incremental(semantic_version=1)\n@transform_df(\n    events=Input(\"app.events\"),\n    even=Output(\"app.even\"),\n    odd=Output(\"app.odd\"),\n)\ndef split(";
    assert_mentions(
        &script,
        &[split, "share=Connection(\"extra.share\")", "def lakeform_tests__from_library("],
    );
    assert!(script.find("os.execv") < script.find("@incremental"), "no decorator may run in a build");

    project.write("lakeform_launcher.py", script.replace("semantic_version=1", "semantic_version=2"));
    project.run("launcher --check").failed(1, &["`lakeform_launcher.py`"]);
    project.write("pyproject.toml", "[project]\n");
    project.run("launcher").failed(1, &["was not written by `launcher`"]);
}

//! Training a model, and loading it.

use std::collections::BTreeMap;

use lakeform::prelude::*;

use crate::support::*;

#[train(rows = Input("ml.rows", columns = ["id"], order_by = ["id"]), model = Output("ml.model"))]
fn fit(rows: DataFrame, model: TransformModel) -> Result<BTreeMap<&'static str, usize>> {
    assert_eq!((model.version(), std::fs::read_dir(model.path())?.count(), rows.width()), (None, 0, 1));
    std::fs::create_dir(model.path().join("weights"))?;
    std::fs::write(model.path().join("weights/least"), integers(&rows, "id")[0].to_string())?;
    Ok([("examples", rows.height())].into())
}

#[transform_df(model = Model("ml.model"), out = Output("ml.out"))]
fn load(model: TransformModel) -> Result<DataFrame> {
    let artifact = model.path().join("weights/least");
    let least = std::fs::read_to_string(&artifact)?;
    std::fs::write(artifact, "a library's scribble")?;
    Ok(df!("least" => [least], "version" => [model.version()])?)
}

#[test]
fn each_training_that_changes_something_is_a_version_with_its_metrics() -> Result<()> {
    let project = Project::new();
    let client = project.client();
    assert_fails(load::run(&client), ErrorKind::NotFound, &["`ml.model`"]);
    client.write("ml.rows", df!("id" => [5i64, 3], "other" => [0, 0]), WriteMode::Append)?;
    fit::run(&client)?;
    assert!(!fit::run(&client)?.outputs[0].changed);
    for _ in 0..2 {
        load::run(&client)?;
        assert_same(&client.read("ml.out")?, &df!("least" => ["3"], "version" => ["2"])?);
    }
    append(&client, "ml.rows", [1]);
    fit::run(&client)?;
    load::run(&client)?;
    assert_same(&client.read("ml.out")?, &df!("least" => ["1"], "version" => ["5"])?);
    assert_eq!(project.json("show ml.model")["metrics"]["examples"], 3);
    assert_eq!(project.json("history ml.model")["snapshots"][1]["model"]["metrics"]["examples"], 2);
    Ok(())
}

#[test]
fn imported_files_serve_as_a_model_and_a_table_does_not() -> Result<()> {
    let client = client();
    append(&client, "ml.model", [1]);
    assert_fails(load::run(&client), ErrorKind::InvalidArgument, &["is a table, not a model"]);
    client.write_files("ml.model", [("weights/least", "8")], WriteMode::Replace)?;
    load::run(&client)?;
    assert_eq!(client.read("ml.out")?.column("least")?.str()?.get(0), Some("8"));
    Ok(())
}

#[test]
fn training_that_fails_or_saves_nothing_keeps_the_old_model() -> Result<()> {
    #[train(model = Output("ml.model"))]
    fn forgets(_model: TransformModel) {}
    #[train(model = Output("ml.model"))]
    fn misconfigured(model: TransformModel) -> Result<()> {
        std::fs::write(model.path().join("partial"), "")?;
        model.parameter::<u32>("epochs").map(drop)
    }
    let client = client();
    append(&client, "ml.rows", [4]);
    fit::run(&client)?;
    assert_fails(forgets::run(&client), ErrorKind::InvalidData, &["saved nothing"]);
    assert_fails(misconfigured::run(&client), ErrorKind::NotFound, &["`epochs`", "[models.\"ml.model\"]"]);
    assert_eq!(client.view("ml.model")?.filesystem().read("weights/least")?, b"4");
    Ok(())
}

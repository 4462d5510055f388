//! `#[train]` and `Model`.

use std::collections::{BTreeMap, HashMap};

use lakeform::prelude::*;

use crate::support::*;

macro_rules! training {
    ($($name:ident -> $metrics:ty = $value:expr;)*) => {$(
        #[train(rows = Input("t.in", columns = ["id"]), model = Output("t.model"))]
        fn $name(rows: LazyFrame, model: TransformModel) -> $metrics {
            assert_eq!((model.version(), model.parameter::<Option<u8>>("absent").unwrap()), (None, None));
            let weights = format!("{} {}", stringify!($name), rows.collect().unwrap().height());
            std::fs::write(model.path().join("weights"), weights).unwrap();
            $value
        }
    )*};
}

training! {
    nothing -> Result<()> = Ok(());
    array -> [(&'static str, f64); 1] = [("rmse", 0.5)];
    list -> Vec<(String, u32)> = vec![("rows".to_owned(), 1)];
    sorted -> BTreeMap<String, bool> = BTreeMap::new();
    hashed -> anyhow::Result<HashMap<&'static str, &'static str>> = Ok([("loss", "squared")].into());
}

#[transform(model = Model("t.model"), out = Output("t.out"))]
fn load(model: TransformModel, out: TransformOutput) -> Result<()> {
    assert!(model.version().is_some());
    out.write_dataframe(df!("weights" => [std::fs::read_to_string(model.path().join("weights"))?]))
}

#[test]
fn training_returns_any_form_of_metrics() -> Result<()> {
    let client = Client::temporary()?;
    append(&client, "t.in", &[1, 2]);
    for run in [nothing::run, array::run, list::run, sorted::run, hashed::run] {
        assert_eq!(run(&client)?.outputs[0].files_written, 1);
    }
    load::run(&client)?;
    assert_frames_equal(client.read("t.out"), df!("weights" => ["hashed 2"]));
    Ok(())
}

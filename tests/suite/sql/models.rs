//! Staging models and marts over TPC-H's tables, written with the habits of dbt.

use std::fs::File;

use lakeform::prelude::*;

use super::{script, write_tpch};
use crate::support::*;

macro_rules! model {
    ($name:ident: $output:tt, $($table:ident = $input:tt),+) => {
        #[transform_df($($table = Input($input),)+ out = Output($output))]
        fn $name(ctx: TransformContext, $($table: LazyFrame),+) -> Result<LazyFrame> {
            let name = $output.split_once('.').unwrap().1;
            let query = std::fs::read_to_string(workspace().join(format!("tests/fixtures/sql/models/{name}.sql")))?;
            ctx.sql(&query, [$((stringify!($table), $table)),+])
        }
    };
}

model!(stage_customers: "models.stg_customers", customer = "raw.customer", nation = "raw.nation");
model!(stage_orders: "models.stg_orders", orders = "raw.orders");
model!(stage_items: "models.stg_items", lineitem = "raw.lineitem");
model!(orders_mart: "models.orders", stg_orders = "models.stg_orders", stg_items = "models.stg_items");
model!(customers_mart: "models.customers", stg_customers = "models.stg_customers", orders = "models.orders");
model!(revenue_mart: "models.revenue", orders = "models.orders", customers = "models.customers");

#[test]
#[ignore = "needs Python"]
fn a_project_of_models_gives_duckdbs_tables() -> Result<()> {
    let project = Project::new();
    let client = project.client();
    write_tpch(&project.path("raw"));
    for table in ["customer", "nation", "orders", "lineitem"] {
        let rows = ParquetReader::new(File::open(project.path(&format!("raw/{table}.parquet")))?).finish()?;
        client.write(&format!("raw.{table}"), rows, WriteMode::Replace)?;
    }
    stage_customers::run(&client)?;
    stage_orders::run(&client)?;
    stage_items::run(&client)?;
    orders_mart::run(&client)?;
    customers_mart::run(&client)?;
    revenue_mart::run(&client)?;

    let models = ["stg_customers", "stg_orders", "stg_items", "orders", "customers", "revenue"];
    for model in models {
        let file = File::create(project.path(&format!("{model}.parquet")))?;
        ParquetWriter::new(file).finish(&mut client.read(&format!("models.{model}"))?)?;
    }
    Finished::of(script("python", "check_models.py").arg(project.path("")).args(models)).succeeded();
    Ok(())
}

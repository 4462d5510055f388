//! Seeing before a build, and stopping bad data.

mod age;
mod alter;
mod describing;
mod preview;
mod quarantine;
mod repair;
mod schema_changes;

use lakeform::prelude::*;
use proptest::prelude::RngExt;
use serde_json::{Value, json};

use crate::support::*;

/// Order 2 has a negative amount, and order 3 an unknown customer.
fn project() -> Project {
    let project = Project::running(env!("CARGO_BIN_EXE_daily"));
    project.write("data/d/customers.csv", "id\n7\n8\n");
    add_orders(&project, "1,7,2,5,a\n2,7,-1,5,b\n3,9,1,1,c\n");
    project
}

fn add_orders(project: &Project, rows: &str) {
    project.write("orders.csv", format!("id,customer,quantity,price,remark\n{rows}"));
    project.ok("import d.raw orders.csv --mode append --again");
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap_or_else(|| panic!("{value} is no list"))
}

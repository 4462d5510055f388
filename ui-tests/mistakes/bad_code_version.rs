use lakeform::prelude::*;

#[transform_df(users = Input("crm.users"), out = Output("crm.copy"), code_version = "2", fingerprint = 0)]
fn copy(users: LazyFrame) -> LazyFrame {
    users
}

fn main() {}

//! The grammar of `preview`, `explain` and `lineage`.

use clap::Args;

use super::{BuildArguments, Scope, key_and_value};
use crate::handle::Handle;

#[derive(Args)]
pub(in crate::cli) struct ExplainArguments {
    /// A function's name, or the handle of one of its outputs
    pub target: String,
    /// As if the target started over
    #[arg(long)]
    pub full_refresh: bool,
    /// Set a parameter; may be repeated
    #[arg(long = "param", value_name = "KEY=VALUE", value_parser = key_and_value)]
    pub parameters: Vec<(String, String)>,
}

impl ExplainArguments {
    pub fn as_build(&self) -> BuildArguments {
        let scope = Scope {
            targets: vec![self.target.clone()],
            parameters: self.parameters.clone(),
            ..Scope::default()
        };
        BuildArguments { full_refresh: self.full_refresh, ..scope.into() }
    }
}

#[derive(Args)]
pub(in crate::cli) struct PreviewArguments {
    #[command(flatten)]
    pub run: ExplainArguments,
    /// How many rows of each output to show
    #[arg(long, short = 'n', default_value_t = 10, value_name = "ROWS")]
    pub limit: u32,
}

#[derive(Args)]
pub(in crate::cli) struct LineageArguments {
    pub handle: Handle,
    pub column: String,
    /// Set a parameter; may be repeated
    #[arg(long = "param", value_name = "KEY=VALUE", value_parser = key_and_value)]
    pub parameters: Vec<(String, String)>,
}

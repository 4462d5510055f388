//! `lineage`: where a column comes from, and what depends on it.

use serde_json::json;

use super::args::LineageArguments;
use super::output::{Output, warn};
use crate::build::{ColumnLink, Graph, LinkKind};
use crate::client::Client;
use crate::error::Result;
use crate::text::printable;

pub(super) fn run(
    LineageArguments { handle, column, parameters }: &LineageArguments,
    mut client: Client,
    out: &mut Output,
) -> Result<()> {
    client.set_text_parameters(parameters);
    let graph = Graph::registered()?;
    let [upstream, downstream] = client.column_graph(&graph, &warn)?.around(handle, column)?;
    let text = || {
        let none = if graph.producer(handle).is_some() { "no column" } else { "outside the pipeline" };
        let (from, to) = (tree(&upstream, none), tree(&downstream, "nothing"));
        format!("{handle} {} comes from:{from}\n\nWhat depends on it:{to}", printable(column))
    };
    out.result(|| json!({ "upstream": upstream, "downstream": downstream }), text)
}

fn tree(links: &[ColumnLink], if_empty: &str) -> String {
    let line = |ColumnLink { depth, dataset, column, transform, link }: &ColumnLink| {
        let what = match (link, column.as_deref().map(printable)) {
            (LinkKind::Value, Some(column)) => format!("{dataset} {column}"),
            (LinkKind::Rows, Some(column)) => format!("{dataset} {column}, for which rows there are"),
            (LinkKind::Rows, None) => format!("which rows {dataset} has"),
            _ => format!("unknown, in {dataset}"),
        };
        format!("\n{}{what}  ({transform})", "  ".repeat(*depth))
    };
    if links.is_empty() { format!("\n  {if_empty}") } else { links.iter().map(line).collect() }
}

//! What the plans tell without a run.

use super::{Client, PlannedBuild};
use crate::build::{ColumnGraph, Graph, RunOutline};
use crate::error::Result;

impl Client {
    /// Of the build's last target.
    pub(crate) fn outline(&self, planned: &PlannedBuild) -> Result<RunOutline> {
        let request = planned.request();
        let target = request.selection.named.last();
        target.map_or_else(|| Ok(RunOutline::default()), |id| self.start_build().outline(&request, *id))
    }

    pub(crate) fn column_graph<'a>(
        &self,
        graph: &'a Graph,
        warn: &dyn Fn(String),
    ) -> Result<ColumnGraph<'a>> {
        self.start_build().column_graph(graph, self.known_schemas(graph, &self.seeds(graph)?.files, warn)?)
    }
}

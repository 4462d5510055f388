//! Column lineage through a whole pipeline, from its plans alone.

use std::collections::{BTreeMap, BTreeSet};

use polars::prelude::Schema;
use serde::Serialize;

use super::{Build, Graph, PinnedBindings, Schemas, columns};
use crate::engine;
use crate::error::{About, Result, bail};
use crate::handle::Handle;
use crate::plan::ColumnLineage;
use crate::schema::require_columns;
use crate::transform::Role;

pub(crate) struct ColumnGraph<'a> {
    graph: &'a Graph,
    schemas: Schemas,
    /// An output that is absent is unknown.
    outputs: BTreeMap<Handle, ColumnLineage<Handle>>,
}

/// One line of a tree that is listed depth first. A column that comes twice has its subtree only once.
#[derive(Serialize)]
pub(crate) struct ColumnLink {
    pub depth: usize,
    pub dataset: Handle,
    pub column: Option<String>,
    /// The one that lies between it and the line above.
    pub transform: String,
    pub link: LinkKind,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum LinkKind {
    Value,
    /// A filter, or the key of a join, a group or a sort.
    Rows,
    Unknown,
}

impl Build<'_> {
    pub fn column_graph<'a>(&self, graph: &'a Graph, mut schemas: Schemas) -> Result<ColumnGraph<'a>> {
        let (pins, mut outputs) =
            (PinnedBindings { sources: Vec::new(), outputs: Vec::new() }, BTreeMap::new());
        for transform in graph.transforms() {
            for output in transform.with_role(Role::Output).filter(|output| !output.is_history()) {
                schemas.extend(output.contract().map(|contract| (output.handle(), Some(contract.schema()))));
            }
            let shape = |input: Handle| Some((input.clone(), (schemas.get(&input)?.clone()?, 0)));
            let Some(shapes) = transform.sources().into_iter().map(shape).collect() else { continue };
            let Ok(notes) = self.call_for_plans(transform, &pins, &shapes, None)? else { continue };
            outputs.extend(columns::of_returned(transform, &notes));
            for (output, plan) in
                transform.with_role(Role::Output).zip(notes.returned.into_iter().flatten().flatten())
            {
                let Some(Ok(given)) = plan.as_ref().map(engine::schema_of) else { continue };
                // A history keeps the columns that it adds.
                let held = schemas.entry(output.handle()).or_default();
                let mut columns = held.take().filter(|_| output.is_history()).unwrap_or_default();
                columns.merge(Schema::clone(&given));
                *held = Some(columns);
            }
        }
        Ok(ColumnGraph { graph, schemas, outputs })
    }
}

/// One walk of the graph.
#[derive(Default)]
struct Walk {
    links: Vec<ColumnLink>,
    seen: BTreeSet<(Handle, Option<String>)>,
}

impl Walk {
    fn is_first(&mut self, dataset: &Handle, column: Option<&str>) -> bool {
        self.seen.insert((dataset.clone(), column.map(str::to_owned)))
    }

    fn add(
        &mut self,
        (depth, transform): (usize, &str),
        link: LinkKind,
        dataset: &Handle,
        column: Option<&str>,
    ) {
        let (dataset, column, transform) = (dataset.clone(), column.map(str::to_owned), transform.to_owned());
        self.links.push(ColumnLink { depth, dataset, column, transform, link });
    }
}

impl ColumnGraph<'_> {
    /// What it comes from, and what depends on it.
    pub fn around(&self, dataset: &Handle, column: &str) -> Result<[Vec<ColumnLink>; 2]> {
        match self.schemas.get(dataset) {
            Some(Some(schema)) => {
                require_columns(schema, &[column.to_owned()], "lineage").in_dataset(dataset)?
            }
            None if !self.graph.datasets().contains(dataset) => {
                let near = lakeform_syntax::suggest::did_you_mean(
                    dataset.as_str(),
                    self.schemas.keys().map(Handle::as_str),
                );
                bail!(NotFound, "there is no dataset `{dataset}`{near}")
            }
            _ => {}
        }
        let [mut up, mut down] = [Walk::default(), Walk::default()];
        self.upstream(dataset, column, 1, &mut up);
        self.downstream(dataset, column, 1, &mut down);
        Ok([up.links, down.links])
    }

    #[recursive::recursive]
    fn upstream(&self, dataset: &Handle, column: &str, depth: usize, walk: &mut Walk) {
        let Some(producer) = self.graph.producer(dataset).filter(|_| walk.is_first(dataset, Some(column)))
        else {
            return;
        };
        let step = (depth, &*self.graph.transform(producer).short_name());
        let lineage = self.outputs.get(dataset);
        let sources = lineage.and_then(|lineage| lineage.columns.iter().find(|(name, _)| name == column));
        for (input, source) in sources.into_iter().flat_map(|(_, sources)| &sources.columns) {
            walk.add(step, LinkKind::Value, input, Some(source));
            self.upstream(input, source, depth + 1, walk);
        }
        let rows = lineage.map(|lineage| &lineage.rows).filter(|_| walk.is_first(dataset, None));
        for (input, source) in rows.into_iter().flat_map(|rows| &rows.columns) {
            walk.add(step, LinkKind::Rows, input, Some(source));
        }
        if sources.is_none_or(|(_, sources)| sources.has_unknown) || rows.is_some_and(|rows| rows.has_unknown)
        {
            walk.add(step, LinkKind::Unknown, dataset, None);
        }
    }

    #[recursive::recursive]
    fn downstream(&self, dataset: &Handle, column: &str, depth: usize, walk: &mut Walk) {
        if !walk.is_first(dataset, Some(column)) {
            return;
        }
        let own = (dataset.clone(), column.to_owned());
        for reader in self.graph.transforms().iter().filter(|reader| reader.sources().contains(dataset)) {
            let step = (depth, &*reader.short_name());
            for output in &reader.outputs() {
                let Some(ColumnLineage { columns, rows }) = self.outputs.get(output) else {
                    walk.add(step, LinkKind::Unknown, output, None);
                    continue;
                };
                for (name, _) in columns.iter().filter(|(_, sources)| sources.columns.contains(&own)) {
                    walk.add(step, LinkKind::Value, output, Some(name));
                    self.downstream(output, name, depth + 1, walk);
                }
                if rows.columns.contains(&own) {
                    walk.add(step, LinkKind::Rows, output, None);
                }
                if rows.has_unknown || columns.iter().any(|(_, sources)| sources.has_unknown) {
                    walk.add(step, LinkKind::Unknown, output, None);
                }
            }
        }
    }
}

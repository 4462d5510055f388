//! What one run would read and skip, and by which plans. No plan is executed.

use std::collections::BTreeSet;

use serde::Serialize;

use super::body::as_body;
use super::maintained::RunPath;
use super::resume::Start;
use super::shapes::shapes;
use super::{Build, PinnedBindings, Request, TransformId, columns};
use crate::engine;
use crate::error::Result;
use crate::handle::Handle;
use crate::store::DatasetKind;
use crate::transform::{Call, CallPurpose, Descriptor, Notes, Returned, RunState, Slice};

#[derive(Default, Serialize)]
pub(crate) struct RunOutline {
    pub inputs: Vec<InputOutline>,
    pub plans: Vec<OutputPlan>,
    /// Why there are no plans, if so.
    pub without_plans: Option<String>,
}

#[derive(Serialize)]
pub(crate) struct InputOutline {
    pub dataset: Handle,
    /// In words.
    pub reads: String,
    /// Of a table.
    pub rows: Option<u64>,
    /// Before any filter. Each of these is `None` if only the run can tell.
    pub rows_read: Option<u64>,
    pub columns_skipped: Option<Vec<String>>,
}

#[derive(Serialize)]
pub(crate) struct OutputPlan {
    pub dataset: Handle,
    pub plan: String,
}

impl Build<'_> {
    /// On the inputs as they are now.
    pub fn outline(&self, request: &Request, id: TransformId) -> Result<RunOutline> {
        let (transform, orders) = (request.graph.transform(id), request.orders(id));
        let pins = self.pin(transform)?;
        if let Some((input, _)) = pins.unwritten_sources().next() {
            return Ok(RunOutline {
                without_plans: Some(format!("`{input}` has no data yet")),
                ..RunOutline::default()
            });
        }
        let start = self.start(transform, &pins, &orders)?;
        let is_maintained = transform.maintained.is_some()
            && matches!(self.forecast_path(transform, &pins, &orders)?, RunPath::Maintained);
        // Only a body that read no placeholder is given the real inputs.
        let has_tables = start.sources.values().all(|delta| delta.current.kind() == DatasetKind::Table);
        let shapes = if has_tables { shapes(transform, &pins)? } else { Default::default() };
        let (traced, called) =
            match self.call_for_plans(transform, &pins, &shapes, start.checkpoint.clone())? {
                Ok(traced) => (
                    columns::of_returned(transform, &traced),
                    Ok(self.call_unexecuted(transform, &pins, &start)?),
                ),
                Err(opacity) => (Default::default(), Err(opacity.to_string())),
            };
        let sources = || {
            traced.values().flat_map(|output| output.columns.iter().map(|(_, of)| of).chain([&output.rows]))
        };
        let used = (!traced.is_empty() && sources().all(|sources| !sources.has_unknown)).then(|| {
            BTreeSet::from_iter(
                sources()
                    .flat_map(|sources| sources.columns.iter().cloned())
                    .chain(columns::of_checks(transform)),
            )
        });

        let mut outline =
            RunOutline { without_plans: called.as_ref().err().cloned(), ..RunOutline::default() };
        for (dataset, delta) in &start.sources {
            let table = Some(&delta.current).filter(|contents| contents.kind() == DatasetKind::Table);
            let views =
                called.iter().flat_map(|notes| &notes.rows_read).filter(|((read, _), _)| read == dataset);
            let (slices, counts): (Vec<Slice>, Vec<u64>) =
                views.map(|((_, slice), rows)| (*slice, *rows)).unzip();
            let reads = match &called {
                _ if !transform.body_reads(dataset) => "what a check refers to".to_owned(),
                _ if is_maintained => "its changes, and the rows that those touch".to_owned(),
                Err(_) => "what the body asks for".to_owned(),
                Ok(_) => Vec::from_iter(slices.into_iter().map(in_words)).join(", and "),
            };
            let schema = table.map(|table| table.schema()).transpose()?.flatten();
            let unused = |(used, schema): (&BTreeSet<_>, polars::prelude::Schema)| {
                let names = schema.iter_names().map(ToString::to_string);
                names.filter(|name| !used.contains(&(dataset.clone(), name.clone()))).collect()
            };
            outline.inputs.push(InputOutline {
                dataset: dataset.clone(),
                reads,
                rows: table.map(|table| table.count()).transpose()?,
                rows_read: (called.is_ok() && !is_maintained && transform.body_reads(dataset))
                    .then(|| counts.iter().sum()),
                columns_skipped: used.as_ref().zip(schema).map(unused),
            });
        }
        let plans = called.into_iter().flat_map(|notes| notes.returned).flatten().flatten();
        for (dataset, plan) in transform.outputs().into_iter().zip(plans) {
            let text = plan.map(engine::explain).transpose()?;
            outline.plans.extend(text.map(|text| OutputPlan { dataset, plan: with_handles(&text, &pins) }));
        }
        Ok(outline)
    }

    fn call_unexecuted(&self, transform: &Descriptor, pins: &PinnedBindings, start: &Start) -> Result<Notes> {
        let state = RunState::new(self.info.clone(), self.store.scratch()?);
        as_body(transform, &state, || {
            let call = Call {
                purpose: CallPurpose::Fingerprint,
                ..self.binder().call(transform, pins, start, &state)?
            };
            if let Returned::Frames(frames) = (transform.body)(&call)? {
                call.note_returned(&frames);
            }
            Ok(())
        })?;
        let notes = state.notes().clone();
        Ok(notes)
    }
}

fn in_words(slice: Slice) -> &'static str {
    match slice {
        Slice::Whole | Slice::Output => "all its rows",
        Slice::Added => "its new rows",
        Slice::Previous => "its earlier rows",
        Slice::Inserted | Slice::Removed | Slice::Changes => "its changes",
    }
}

/// Polars names a scan by its files.
fn with_handles(plan: &str, pins: &PinnedBindings) -> String {
    let line = |line: &str| {
        let is_scanned = |pin: &&crate::store::PinnedDataset| line.contains(&format!("/{}/", pin.dataset.0));
        match (
            line.split_once("SCAN ["),
            pins.sources.iter().filter_map(|(_, pin)| pin.as_ref()).find(is_scanned),
        ) {
            (Some((before, _)), Some(pin)) => format!("{before}SCAN {}", pin.handle),
            _ => crate::text::printable(&line.replace('\0', "")),
        }
    };
    Vec::from_iter(plan.lines().map(line)).join("\n")
}

//! A run, in the terms of OpenLineage 2-0-2.

use serde_json::{Map, Value, json};
use uuid::Uuid;

use super::LineageEvents;
use super::transport::variable;
use crate::build::{PinnedBindings, RunReport, columns};
use crate::check::{CheckOutcome, CheckReport};
use crate::error::Error;
use crate::handle::Handle;
use crate::plan::{ColumnLineage, ColumnSources};
use crate::schema::type_name;
use crate::store::PinnedDataset;
use crate::transform::{Descriptor, Notes};

const PRODUCER: &str = concat!("urn:lakeform:", env!("CARGO_PKG_VERSION"));

pub(in crate::build) enum EventKind<'a> {
    Start,
    Complete(&'a RunReport),
    Abort,
    Fail(&'a Error),
}

/// The events of one run.
pub(in crate::build) struct RunEvents<'a> {
    build: &'a LineageEvents,
    transform: &'a Descriptor,
    id: Uuid,
}

fn facet(name: &str, version: &str, mut fields: Value) -> Value {
    fields["_producer"] = PRODUCER.into();
    fields["_schemaURL"] =
        format!("https://openlineage.io/spec/facets/{version}/{name}.json#/$defs/{name}").into();
    fields
}

impl<'a> RunEvents<'a> {
    pub fn of(build: &'a LineageEvents, transform: &'a Descriptor) -> Self {
        Self { build, transform, id: Uuid::new_v4() }
    }

    pub fn send(&self, kind: EventKind, pins: &PinnedBindings, notes: &Notes) {
        let mut run_facets = Map::from_iter(parent().map(|parent| ("parent".to_owned(), parent)));
        let (name, report) = match kind {
            EventKind::Start => ("START", None),
            EventKind::Complete(report) => ("COMPLETE", Some(report)),
            EventKind::Abort => ("ABORT", None),
            EventKind::Fail(error) => {
                // The later lines may show rows.
                let fields =
                    json!({ "message": error.to_string().lines().next(), "programmingLanguage": "rust" });
                run_facets.insert("errorMessage".to_owned(), facet("ErrorMessageRunFacet", "1-0-1", fields));
                ("FAIL", None)
            }
        };
        let input = |(handle, pin): &(Handle, Option<PinnedDataset>)| {
            let mut input = self.dataset(handle, pin);
            if let Some(read) =
                report.iter().flat_map(|report| &report.inputs).find(|read| read.dataset == handle.as_str())
            {
                input["inputFacets"]["inputStatistics"] =
                    facet("InputStatisticsInputDatasetFacet", "1-0-0", json!({ "rowCount": read.rows_read }));
            }
            assertions(handle, &notes.checks)
                .into_iter()
                .for_each(|found| input["inputFacets"]["dataQualityAssertions"] = found);
            input
        };
        let lineage = report.map(|_| columns::of_returned(self.transform, notes)).unwrap_or_default();
        let output = |(handle, pin): &(Handle, Option<PinnedDataset>)| {
            let mut output = self.dataset(handle, if report.is_some() { pin } else { &None });
            if let Some(written) = report
                .iter()
                .flat_map(|report| &report.outputs)
                .find(|written| written.dataset == handle.as_str())
            {
                output["outputFacets"]["outputStatistics"] = facet(
                    "OutputStatisticsOutputDatasetFacet",
                    "1-0-2",
                    json!({ "rowCount": written.rows_written }),
                );
            }
            assertions(handle, &notes.checks)
                .into_iter()
                .for_each(|found| output["facets"]["dataQualityAssertions"] = found);
            lineage
                .get(handle)
                .into_iter()
                .for_each(|found| output["facets"]["columnLineage"] = self.column_lineage(found));
            output
        };
        let job_type = json!({ "processingType": "BATCH", "integration": "LAKEFORM", "jobType": "MODEL" });
        self.build.send(json!({
            "eventType": name,
            "eventTime": chrono::Utc::now(),
            "producer": PRODUCER,
            "schemaURL": "https://openlineage.io/spec/2-0-2/OpenLineage.json#/$defs/RunEvent",
            "run": { "runId": self.id.to_string(), "facets": run_facets },
            "job": {
                "namespace": variable("OPENLINEAGE_NAMESPACE").unwrap_or("default".to_owned()),
                "name": self.transform.full_name() + &self.build.suffix,
                "facets": { "jobType": facet("JobTypeJobFacet", "2-0-4", job_type) },
            },
            "inputs": pins.sources.iter().map(input).collect::<Value>(),
            "outputs": pins.outputs.iter().map(output).collect::<Value>(),
        }));
    }

    fn named(&self, handle: &Handle) -> Value {
        json!({ "namespace": self.build.settings.namespace, "name": format!("{handle}{}", self.build.suffix) })
    }

    fn dataset(&self, handle: &Handle, pin: &Option<PinnedDataset>) -> Value {
        let mut dataset = self.named(handle);
        if let Some(position) = pin.as_ref().and_then(|pin| pin.position) {
            dataset["facets"]["version"] = facet(
                "DatasetVersionDatasetFacet",
                "1-0-1",
                json!({ "datasetVersion": position.snapshot.to_string() }),
            );
        }
        if let Some(schema) =
            pin.as_ref().and_then(|pin| pin.contents.as_ref()?.recorded_schema()?.logical().ok())
        {
            let fields =
                schema.iter().map(|(name, dtype)| json!({ "name": name.as_str(), "type": type_name(dtype) }));
            dataset["facets"]["schema"] =
                facet("SchemaDatasetFacet", "1-2-0", json!({ "fields": fields.collect::<Value>() }));
        }
        dataset
    }

    /// The facet cannot say that a list is incomplete, so such a column is left out.
    fn column_lineage(&self, lineage: &ColumnLineage<Handle>) -> Value {
        let listed = |sources: &ColumnSources<Handle>| -> Value {
            let field = |(dataset, column): &(Handle, String)| {
                let mut field = self.named(dataset);
                field["field"] = column.as_str().into();
                field
            };
            sources.columns.iter().map(field).collect()
        };
        let known = lineage.columns.iter().filter(|(_, sources)| !sources.has_unknown);
        let fields = Map::from_iter(
            known.map(|(name, sources)| (name.clone(), json!({ "inputFields": listed(sources) }))),
        );
        facet(
            "ColumnLineageDatasetFacet",
            "1-2-0",
            json!({ "fields": fields, "dataset": listed(&lineage.rows) }),
        )
    }
}

fn assertions(dataset: &Handle, checks: &[CheckReport]) -> Option<Value> {
    let assertion = |check: &CheckReport| {
        let mut assertion =
            json!({ "assertion": check.check, "success": check.outcome == CheckOutcome::Passed });
        if check.outcome != CheckOutcome::Passed {
            assertion["severity"] =
                if check.outcome == CheckOutcome::Failed { "error" } else { "warn" }.into();
        }
        assertion
    };
    let own = Vec::from_iter(checks.iter().filter(|check| check.dataset == dataset.as_str()).map(assertion));
    (!own.is_empty())
        .then(|| facet("DataQualityAssertionsDatasetFacet", "1-1-0", json!({ "assertions": own })))
}

/// A scheduler names its own run as `namespace/job/id`.
fn parent() -> Option<Value> {
    let given = variable("OPENLINEAGE_PARENT_ID")?;
    let (job, id) = given.rsplit_once('/')?;
    let ((namespace, name), id) = (job.rsplit_once('/')?, Uuid::parse_str(id).ok()?);
    Some(facet(
        "ParentRunFacet",
        "1-2-0",
        json!({ "run": { "runId": id.to_string() }, "job": { "namespace": namespace, "name": name } }),
    ))
}

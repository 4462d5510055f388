//! The two ends of a build: the sources that it pulls first, and the sinks that it syncs last.

use std::collections::BTreeSet;
use std::time::Instant;

use super::report::ImportStep;
use super::{BuildObserver, ImportReport, PlannedBuild};
use crate::build::TransformId;
use crate::client::{Client, DataFolder, DeclaredSource, Sink};
use crate::error::{ErrorKind, Result, bail};
use crate::formats::Progress;
use crate::handle::Handle;

impl PlannedBuild {
    /// Whether the build is about this dataset. One with no target is about all but those of its excluded transforms.
    pub(in crate::client) fn concerns(&self, dataset: &Handle) -> bool {
        let uses = |id: TransformId| {
            let transform = self.graph.transform(id);
            transform.sources().contains(dataset) || transform.outputs().contains(dataset)
        };
        let is_named = |target: &String| target.trim_end_matches('+') == dataset.as_str();
        self.options.targets.iter().any(is_named)
            || self.selection.all.iter().copied().any(uses)
            || (self.options.targets.is_empty() && !self.graph.ids().any(uses))
    }
}

impl Client {
    pub(crate) fn sources_of(&self, planned: &PlannedBuild) -> Result<Vec<&DeclaredSource>> {
        for DeclaredSource { dataset, .. } in &self.sources {
            let file =
                planned.seeds.files.iter().find(|seed| seed.handle == *dataset).map(|seed| seed.name());
            if let Some(other) =
                planned.graph.producer(dataset).map(|id| planned.graph.transform(id).located()).or(file)
            {
                bail!(
                    InvalidGraph,
                    "`{dataset}` has a source in lakeform.toml, and also comes from {other}; rename one"
                );
            }
        }
        let pulls = matches!(self.data, DataFolder::Loaded) && planned.backfill.is_none();
        Ok(self.sources.iter().filter(|source| pulls && planned.concerns(&source.dataset)).collect())
    }

    /// None on a branch, or on the platform.
    pub(crate) fn sinks_of(&self, planned: &PlannedBuild) -> Result<Vec<&Sink>> {
        if self.sinks.is_empty() || !self.lake().is_ok_and(|lake| lake.branch().is_trunk()) {
            return Ok(Vec::new());
        }
        let mut known: BTreeSet<Handle> = planned.graph.datasets();
        known.extend(self.sources.iter().map(|source| source.dataset.clone()));
        known.extend(planned.seeds.files.iter().map(|seed| seed.handle.clone()));
        known.extend(self.store().datasets()?.into_iter().map(|dataset| dataset.handle));
        if let Some(Sink { dataset, .. }) = self.sinks.iter().find(|sink| !known.contains(&sink.dataset)) {
            let near =
                lakeform_syntax::suggest::did_you_mean(dataset.as_str(), known.iter().map(Handle::as_str));
            bail!(NotFound, "lakeform.toml has a sink for `{dataset}`, and there is no such dataset{near}");
        }
        Ok(self.sinks.iter().filter(|sink| planned.concerns(&sink.dataset)).collect())
    }

    /// `None` if it had nothing new.
    pub(super) fn pull_reported(
        &self,
        source: &DeclaredSource,
        observer: &mut dyn BuildObserver,
    ) -> Result<Option<ImportReport>> {
        let (started, progress) = (Instant::now(), Progress::default());
        observer.importing(&source.to_string(), progress.clone());
        match self.pull(source, progress) {
            Err(error) if error.kind() == ErrorKind::Busy => Err(error),
            Ok(written) if !written.report.changed && written.warnings.is_empty() => Ok(None),
            written => Ok(Some(ImportReport {
                source: Some(source.to_string()),
                step: ImportStep::Pull,
                ..ImportReport::new(&source.dataset, String::new(), written, started.elapsed())
            })),
        }
    }
}

//! A whole build: load and pull what changed, run what is stale, then publish and sync.

mod ends;
mod log;
mod options;
mod report;

use std::time::Instant;

pub use self::options::BuildOptions;
pub use self::report::{
    BuildReport, ImportReport, PublicationReport, SyncReport, SyncedRows, TransformReport,
};
use super::{Backend, Client, DataFolder, SeedFile, Seeds, Sink, launcher};
use crate::build::{Backfill, Build, Graph, Request, RunObserver, Selection, Spreader, TransformOutcome};
use crate::error::{Error, ErrorKind, Result, bail};
use crate::formats::Progress;
use crate::handle::Handle;
use crate::transform::{Condition, Descriptor};

/// A build whose graph, targets and `data/` are known to be good. Making one opens no store.
pub(crate) struct PlannedBuild {
    pub(super) graph: Graph,
    selection: Selection,
    backfill: Option<Backfill>,
    pub seeds: Seeds,
    options: BuildOptions,
    started: Instant,
}

/// Hears of a build as it goes.
pub(crate) trait BuildObserver {
    fn importing(&mut self, _file: &str, _: Progress) {}

    /// `None` if there was nothing new.
    fn imported(&mut self, _: Option<&ImportReport>) {}

    fn waiting(&mut self, _busy: &Error) {}

    /// `engine` is what it is spread over.
    fn running(&mut self, _: &Descriptor, _reason: &str, _engine: Option<String>) {}

    fn ran(&mut self, _: &TransformReport) {}

    fn published(&mut self, _: &PublicationReport) {}

    fn syncing(&mut self, _: &Sink) {}

    /// `None` if there was nothing to do.
    fn synced(&mut self, _: Option<&SyncReport>) {}
}

struct Unobserved;

impl BuildObserver for Unobserved {}

impl PlannedBuild {
    pub fn new(options: &BuildOptions, data: DataFolder) -> Result<Self> {
        let (started, graph) = (Instant::now(), Graph::registered()?);
        let selection = Selection::of(&graph, &options.targets, !options.only && options.backfill.is_none())?
            .without(&graph, &options.excluded)?;
        let backfill = options
            .backfill
            .as_ref()
            .map(|range| backfill_of(range, options, &graph, &selection))
            .transpose()?;
        let data = if backfill.is_some() { DataFolder::Ignored } else { data };
        if options.discard_history && options.targets.is_empty() {
            bail!(
                InvalidArgument,
                "`--discard-history` needs a target; name the transforms whose outputs may lose their rows"
            );
        }
        let forces_nothing = selection.named.is_empty() && (options.force || options.full_refresh);
        if let Some(target) = options.targets.first().filter(|_| forces_nothing) {
            bail!(
                InvalidArgument,
                "no transform writes `{target}`; to rebuild those that read it, name `{target}+`"
            );
        }
        Ok(Self {
            seeds: Seeds::of(&graph, data)?,
            graph,
            selection,
            backfill,
            options: options.clone(),
            started,
        })
    }

    /// With those of its outputs that the target names.
    pub fn only_target(&self) -> Result<(&'static Descriptor, Vec<Handle>)> {
        match (self.options.targets.as_slice(), &Vec::from_iter(self.selection.named.clone())[..]) {
            ([target], &[id]) => {
                Ok((self.graph.transform(id), named_outputs(self.graph.transform(id), target)))
            }
            _ => bail!(InvalidArgument, "name one transform, or one of its outputs; `graph` lists them"),
        }
    }

    pub(super) fn request(&self) -> Request<'_> {
        let BuildOptions { force, full_refresh, discard_history, take_over, patience, .. } = self.options;
        let (selection, jobs) = (self.selection.clone(), self.options.job_count());
        Request {
            graph: &self.graph,
            selection,
            force,
            full_refresh,
            discard_history,
            backfill: self.backfill.clone(),
            take_over,
            jobs,
            patience,
        }
    }
}

/// A target that is a handle leaves its transform's other outputs alone.
fn backfill_of(
    range: &str,
    options: &BuildOptions,
    graph: &Graph,
    selection: &Selection,
) -> Result<Backfill> {
    let ([target], &[id]) = (options.targets.as_slice(), &Vec::from_iter(selection.named.clone())[..]) else {
        bail!(
            InvalidArgument,
            "`--backfill` takes one target, a transform or one of its outputs; a later `build` runs its readers"
        );
    };
    if options.full_refresh {
        bail!(InvalidArgument, "`--backfill` recomputes some rows and `--full-refresh` all; choose one");
    }
    if graph.transform(id).bindings.iter().any(|binding| binding.quarantine_of.is_some()) {
        bail!(InvalidArgument, "a transform with a `quarantine` cannot be backfilled; use `--full-refresh`");
    }
    Ok(Backfill {
        range: Condition::Sql(range.to_owned()),
        outputs: named_outputs(graph.transform(id), target),
    })
}

fn named_outputs(transform: &Descriptor, target: &str) -> Vec<Handle> {
    let outputs = transform.outputs();
    outputs
        .iter()
        .find(|output| output.as_str() == target)
        .map_or(outputs.clone(), |named| vec![named.clone()])
}

impl Client {
    /// Does what the `build` command does, over every transform that is linked into the program.
    ///
    /// It first loads the files under `data/` that changed and pulls the `[sources]`, and last syncs the `[sinks]`, unless
    /// the client is [temporary](Self::temporary) or the platform's. An `Err` is a build that could not go on, as for an unknown target or outputs
    /// that another build holds. A step that failed is in the report.
    pub fn build(&self, options: &BuildOptions) -> Result<BuildReport> {
        self.build_as_planned(&PlannedBuild::new(options, self.data)?, None, &mut Unobserved)
    }

    pub(crate) fn build_as_planned(
        &self,
        planned: &PlannedBuild,
        spreader: Option<&dyn Spreader>,
        observer: &mut dyn BuildObserver,
    ) -> Result<BuildReport> {
        let publisher = planned.options.publish.then(|| self.lake()).transpose()?;
        publisher.iter().try_for_each(|lake| lake.require_trunk("publish"))?;
        let mut request = planned.request();
        if let Backend::Platform(platform) = &self.backend
            && let Some(selection) = launcher::selection(&planned.graph, platform)?
        {
            request.selection = selection;
        }

        let (sources, sinks) = (self.sources_of(planned)?, self.sinks_of(planned)?);
        let (mut imports, mut broken) = (Vec::new(), Vec::new());
        let mut note = |dataset: &Handle, import: Option<ImportReport>, observer: &mut dyn BuildObserver| {
            observer.imported(import.as_ref());
            broken.extend(
                import.as_ref().is_some_and(|import| import.output.is_err()).then(|| dataset.clone()),
            );
            imports.extend(import);
        };
        for seed in &planned.seeds.files {
            note(&seed.handle, self.load_if_changed(seed, observer)?, observer);
        }
        for source in sources {
            note(&source.dataset, self.pull_reported(source, observer)?, observer);
        }

        let mut warnings = planned.seeds.warnings.clone();
        for (rule, verdict) in self.judge_ages(planned)? {
            match verdict {
                Ok(warning) => warnings.extend(warning),
                Err(error) => note(&rule.dataset, Some(ImportReport::of_age(&rule.dataset, error)), observer),
            }
        }

        let build = Build { spreader, ..self.start_build() };
        imports.iter().for_each(|import| self.log_if_failed(import, &build.info.id));
        let mut runs = Recorder { observer, reports: Vec::new() };
        build.execute(&request, broken.into_iter().collect(), &mut runs)?;
        let Recorder { observer, reports: transforms } = runs;

        let mut publications = Vec::new();
        if let Some(lake) = publisher {
            let publish = |table: &Handle| PublicationReport {
                dataset: table.to_string(),
                metadata: lake.publish(table),
            };
            publications
                .extend(lake.published()?.iter().map(publish).inspect(|done| observer.published(done)));
        }
        let mut syncs = Vec::new();
        for sink in sinks {
            observer.syncing(sink);
            let sync = self.sync_sink(sink, &build.info.id)?;
            observer.synced(sync.as_ref());
            syncs.extend(sync);
        }
        // All is committed, and advice that cannot be had fails nothing.
        warnings.extend(build.misspelt_parameters(&planned.graph).unwrap_or_default());
        warnings.extend(build.finish());
        if self.lake().is_err() && !(self.sources.is_empty() && self.sinks.is_empty()) {
            warnings.push(
                "`[sources]` and `[sinks]` work on a lake only, so this build passed over them".to_owned(),
            );
        }
        self.log_warnings(&warnings, &build.info.id);
        Ok(BuildReport {
            id: build.info.id.clone(),
            imports,
            transforms,
            publications,
            syncs,
            warnings,
            duration: planned.started.elapsed(),
        })
    }

    fn load_if_changed(
        &self,
        seed: &SeedFile,
        observer: &mut dyn BuildObserver,
    ) -> Result<Option<ImportReport>> {
        let (started, file) = (Instant::now(), seed.name());
        let load = |fingerprint| {
            observer.importing(&file, Progress::default());
            self.load_seed(seed, fingerprint)
        };
        match self.seed_change(seed).and_then(|change| change.map(load).transpose()).transpose() {
            Some(Err(error)) if error.kind() == ErrorKind::Busy => Err(error),
            written => {
                Ok(written.map(|written| ImportReport::new(&seed.handle, file, written, started.elapsed())))
            }
        }
    }
}

struct Recorder<'a> {
    observer: &'a mut dyn BuildObserver,
    reports: Vec<TransformReport>,
}

impl RunObserver for Recorder<'_> {
    fn waiting(&mut self, busy: &Error) {
        self.observer.waiting(busy);
    }

    fn started(&mut self, transform: &Descriptor, reason: &str, engine: Option<String>) {
        self.observer.running(transform, reason, engine);
    }

    fn finished(&mut self, transform: &Descriptor, outcome: TransformOutcome) {
        let (short_name, located) = (transform.short_name(), transform.located());
        let report = TransformReport { transform: transform.full_name(), outcome, short_name, located };
        self.observer.ran(&report);
        self.reports.push(report);
    }
}

//! What the build log keeps of a build beside its runs. A log that cannot be written fails nothing.

use chrono::Utc;

use super::report::{ImportReport, ImportStep};
use crate::client::Client;
use crate::store::RunRecord;

impl Client {
    pub(super) fn log_if_failed(&self, import: &ImportReport, build: &str) {
        let Err(error) = &import.output else { return };
        let (verb, reason) = match import.step {
            ImportStep::Age => ("age", "lakeform.toml limits its age".to_owned()),
            ImportStep::Pull => ("pull", import.source.clone().unwrap_or_default()),
            ImportStep::Load => ("load", format!("{} is new or changed", import.file.display())),
        };
        let step =
            RunRecord::of_step(format!("{verb} {}", import.dataset), build, Utc::now() - import.duration);
        let _ = self.store().log(&RunRecord { reason, ..step.failed(error) });
    }

    pub(super) fn log_warnings(&self, warnings: &[String], build: &str) {
        if !warnings.is_empty() {
            let step = RunRecord::of_step("build".to_owned(), build, Utc::now());
            let _ = self.store().log(&RunRecord { warnings: warnings.to_vec(), ..step });
        }
    }
}

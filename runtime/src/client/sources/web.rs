//! An import of one URL, which passes over content that has not changed.

use serde::{Deserialize, Serialize};

use super::{Pulling, digest_of};
use crate::client::Load;
use crate::disk::Digest;
use crate::error::Result;
use crate::formats::{Download, Validators};
use crate::location::FilledAddress;

#[derive(Default, Serialize, Deserialize)]
struct Fetched {
    validators: Validators,
    content: Digest,
}

impl Pulling<'_> {
    pub(super) fn pull_file(&self, address: &FilledAddress, load: &Load) -> Result<()> {
        let options = load.options.clone().or(self.client.read_options(self.output.draft.handle()));
        let definition = digest_of(serde_json::json!([
            address.without_credentials(),
            options,
            format!("{:?}", self.mode)
        ]));
        let last: Fetched = self.recorded(&definition).filter(|_| self.is_in_step).unwrap_or_default();
        let download = Download {
            address,
            timeout: self.options.timeout,
            scratch: self.scratch(),
            progress: &load.progress,
        };
        let Some(found) = download.unless(&last.validators)? else { return Ok(()) };
        let (validators, file) = (found.validators.clone(), found.into_rows()?);
        let content = file.content_digest(None)?;
        self.record(definition, Fetched { validators, content: content.clone() });
        if content == last.content {
            return Ok(());
        }
        load.progress.restart(0);
        self.client.read_rows(self.output, self.pin, vec![file], self.mode, load.clone())
    }
}

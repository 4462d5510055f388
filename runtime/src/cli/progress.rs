//! Shows that work is going on: a spinner on a terminal, and plain lines anywhere else.

use std::io::IsTerminal;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use super::output::note;

/// One piece of work. Its spinner goes when it is dropped.
pub(super) struct Activity(Option<ProgressBar>);

impl Activity {
    pub fn start(description: String) -> Self {
        if !std::io::stderr().is_terminal() {
            note(description);
            return Self(None);
        }
        let style = ProgressStyle::with_template("{spinner} {elapsed:>3} {wide_msg}")
            .unwrap_or_else(|_| ProgressStyle::default_spinner());
        let spinner =
            ProgressBar::new_spinner().with_style(style).with_message(crate::text::printable(&description));
        spinner.enable_steady_tick(Duration::from_millis(100));
        Self(Some(spinner))
    }
}

impl Drop for Activity {
    fn drop(&mut self) {
        if let Some(spinner) = &self.0 {
            spinner.finish_and_clear();
        }
    }
}

//! Shows that work is going on: a spinner on a terminal, and plain lines anywhere else.

use std::io::IsTerminal;
use std::sync::LazyLock;
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressState, ProgressStyle};

use super::output::note;
use crate::formats::Progress;

/// A line for each piece of work that is going on.
pub(super) static SPINNERS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// One piece of work. Its spinner goes when it is dropped.
pub(super) enum Activity {
    Spinner(ProgressBar),
    /// Dropping the sender ends the thread that says the work goes on.
    Lines {
        _alive: Sender<()>,
    },
}

/// The platform fails a build that is silent for ten minutes.
const HEARTBEAT: Duration = Duration::from_secs(60);

impl Activity {
    pub fn start(description: String) -> Self {
        Self::measured(description, Progress::default())
    }

    pub fn measured(description: String, progress: Progress) -> Self {
        let done = move || progress.percent().map(|percent| format!(" ({percent}%)")).unwrap_or_default();
        if !std::io::stderr().is_terminal() {
            note(&description);
            let (alive, ended) = channel();
            // Without the thread there is only less to read.
            let _ = std::thread::Builder::new().spawn(move || {
                while ended.recv_timeout(HEARTBEAT) == Err(RecvTimeoutError::Timeout) {
                    note(format_args!("still {description}{}", done()));
                }
            });
            return Self::Lines { _alive: alive };
        }
        let style = ProgressStyle::with_template("{spinner} {elapsed:>3} {msg}{done}")
            .unwrap_or_else(|_| ProgressStyle::default_spinner())
            .with_key("done", move |_: &ProgressState, out: &mut dyn std::fmt::Write| {
                _ = out.write_str(&done())
            });
        let spinner = SPINNERS
            .add(ProgressBar::new_spinner())
            .with_style(style)
            .with_message(crate::text::printable(&description));
        spinner.enable_steady_tick(Duration::from_millis(100));
        Self::Spinner(spinner)
    }
}

impl Drop for Activity {
    fn drop(&mut self) {
        if let Self::Spinner(spinner) = self {
            spinner.finish_and_clear();
        }
    }
}

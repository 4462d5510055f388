//! Says once that a program is unoptimised, when that has begun to matter.

use std::time::Duration;

use cpu_time::ProcessTime;

use super::output::note;

/// Of processor time, since waiting for a server or a lock takes as long in any build.
const LONG: Duration = Duration::from_secs(5);

pub(super) fn hint_if_unoptimised() {
    if !cfg!(unoptimised) {
        return;
    }
    // Without the thread there is only less to read.
    let _ = std::thread::Builder::new().spawn(|| {
        while let Ok(spent) = ProcessTime::try_now() {
            if spent.as_duration() >= LONG {
                return note(
                    "hint: this program is unoptimised, and so 4 to 9 times slower on data than with `cargo run --release`",
                );
            }
            std::thread::sleep(Duration::from_millis(250));
        }
    });
}

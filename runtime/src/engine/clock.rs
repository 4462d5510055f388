//! The time that plans take for the present.

use std::cell::Cell;

use chrono::{DateTime, Utc};

thread_local! {
    static RUN_STARTED: Cell<Option<DateTime<Utc>>> = const { Cell::new(None) };
}

/// Makes `current_timestamp` be `now` in whatever `work` plans on this thread.
pub(crate) fn with_clock<T>(now: DateTime<Utc>, work: impl FnOnce() -> T) -> T {
    let outer = RUN_STARTED.replace(Some(now));
    let result = work();
    RUN_STARTED.set(outer);
    result
}

#[cfg(any(feature = "scripts", feature = "sql"))]
pub(crate) fn now() -> DateTime<Utc> {
    RUN_STARTED.get().unwrap_or_else(|| chrono::SubsecRound::trunc_subsecs(Utc::now(), 6))
}

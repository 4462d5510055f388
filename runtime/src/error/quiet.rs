//! For a call whose panic is expected, and is no news to the user.

use std::cell::Cell;
use std::sync::Once;

thread_local! {
    static IS_QUIET: Cell<bool> = const { Cell::new(false) };
}

/// Silences this thread's panics for the rest of its life. Those of other threads go to the hook that was set.
pub(crate) fn without_panic_message() {
    static WRAP: Once = Once::new();
    WRAP.call_once(|| {
        let usual = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            if !IS_QUIET.get() {
                usual(panic);
            }
        }));
    });
    IS_QUIET.set(true);
}

/// Whether `trial` panics, which is then not shown.
pub(crate) fn panics(trial: impl FnOnce()) -> bool {
    let was_quiet = IS_QUIET.get();
    without_panic_message();
    let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(trial));
    IS_QUIET.set(was_quiet);
    outcome.is_err()
}

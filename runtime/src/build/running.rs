//! Makes the process fail if it is told to exit inside a body, whatever the code.

use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::transform::Descriptor;

static RUNNING: Mutex<Vec<String>> = Mutex::new(Vec::new());

fn running() -> MutexGuard<'static, Vec<String>> {
    RUNNING.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(unix)]
#[expect(unsafe_code, reason = "the standard library cannot hear of an exit")]
fn listen_for_exit() {
    extern "C" fn at_exit() {
        let running = running();
        if !running.is_empty() {
            let message = format!(
                "error: the process was told to exit inside {}, so nothing of that was committed; return an error \
                 from the body, or call `ctx.abort()`\n",
                running.join(" or ")
            );
            let _ = std::io::Write::write_all(&mut std::io::stderr(), message.as_bytes());
            // SAFETY: it ends the process at once, which is the one way to change the code from here.
            unsafe { libc::_exit(1) }
        }
    }
    static LISTENING: std::sync::Once = std::sync::Once::new();
    // SAFETY: the function lives as long as the process, and does not unwind.
    LISTENING.call_once(|| _ = unsafe { libc::atexit(at_exit) });
}

/// Ends when dropped.
pub(super) struct InBody(String);

impl InBody {
    pub fn of(transform: &Descriptor) -> Self {
        #[cfg(unix)]
        listen_for_exit();
        running().push(transform.located());
        Self(transform.located())
    }
}

impl Drop for InBody {
    fn drop(&mut self) {
        let mut running = running();
        if let Some(at) = running.iter().position(|name| *name == self.0) {
            running.remove(at);
        }
    }
}

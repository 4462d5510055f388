//! The identity of the running program, which stands for all its code.

use std::path::PathBuf;
use std::sync::OnceLock;

use crate::digest::Fingerprint;
use crate::error::{About, Result};

/// With the fingerprint of an `earlier` run, an unchanged executable is not read again.
pub(super) fn fingerprint(earlier: Option<&Fingerprint>) -> Result<Fingerprint> {
    static RUNNING: OnceLock<Result<Fingerprint>> = OnceLock::new();
    let find = || {
        // On Linux this is the running file even after a rebuild has replaced it.
        let running = PathBuf::from("/proc/self/exe");
        Fingerprint::of(&if running.exists() { running } else { std::env::current_exe()? }, earlier)
    };
    RUNNING
        .get_or_init(find)
        .clone()
        .about("the running program cannot be read to tell whether its code changed")
}

//! The settings that Polars takes from the environment alone.

use std::ffi::OsString;

const TEMPORARY_FOLDER: &str = "POLARS_TEMP_DIR";

/// Polars panics on a URL unless one of these gives it a temporary folder.
pub(super) fn can_read_urls() -> bool {
    cfg!(windows) || [TEMPORARY_FOLDER, "USER", "HOME"].iter().any(|name| std::env::var_os(name).is_some())
}

/// Only `main!` calls this, before there is a second thread. A variable that is set already wins.
#[expect(unsafe_code, reason = "there is no other way to set them")]
pub fn prepare_polars() {
    // Reading and queueing far ahead of a local disk doubles a query's memory, and makes it no faster.
    let in_flight =
        OsString::from((std::thread::available_parallelism().map_or(1, usize::from) + 1).to_string());
    let mut settings = vec![
        ("POLARS_RECORD_BATCH_PREFETCH_SIZE", in_flight.clone()),
        ("POLARS_INFLIGHT_SINK_MORSEL_LIMIT", in_flight.clone()),
    ];
    // Object storage needs that distance.
    if !cfg!(feature = "s3") {
        settings.push(("POLARS_ROW_GROUP_PREFETCH_SIZE", in_flight));
    }
    #[cfg(unix)]
    if let (false, Ok(process)) = (can_read_urls(), std::fs::metadata("/proc/self")) {
        let folder = format!("polars-{}", std::os::unix::fs::MetadataExt::uid(&process));
        settings.push((TEMPORARY_FOLDER, std::env::temp_dir().join(folder).into()));
    }
    for (name, value) in settings.into_iter().filter(|(name, _)| std::env::var_os(name).is_none()) {
        // SAFETY: no other thread can be reading the environment yet.
        unsafe { std::env::set_var(name, value) };
    }
}

/// Or the container's, if it has a limit.
#[cfg(feature = "server")]
pub(crate) fn machine_memory_bytes() -> u64 {
    polars_utils::sys::total_memory()
}

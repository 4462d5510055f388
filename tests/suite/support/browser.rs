//! Headless Chromium.

use std::process::Command;

use super::Finished;

/// The page's markup once its scripts have run.
pub fn rendered(address: &str) -> String {
    let profile = tempfile::tempdir().unwrap();
    let mut browser = Command::new("chromium");
    browser.args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--no-proxy-server"]);
    browser.args(["--disable-background-networking", "--disable-component-update", "--disable-sync"]);
    browser.args(["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--virtual-time-budget=20000"]);
    // Chromium refuses to run as root with its sandbox.
    if std::os::unix::fs::MetadataExt::uid(&profile.path().metadata().unwrap()) == 0 {
        browser.arg("--no-sandbox");
    }
    Finished::of(
        browser.arg(format!("--user-data-dir={}", profile.path().display())).args(["--dump-dom", address]),
    )
    .succeeded()
}

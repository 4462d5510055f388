//! Finds a driver where people install them.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::{Mutex, PoisonError};

use adbc_core::options::AdbcVersion;
use adbc_core::{LOAD_FLAG_SEARCH_ENV, LOAD_FLAG_SEARCH_SYSTEM, LOAD_FLAG_SEARCH_USER};
use adbc_driver_manager::ManagedDriver;

use crate::error::{Result, error};

/// A driver stays loaded, since the arrays that it gave out call back into it when they are freed.
pub(super) fn load(name: &str) -> Result<ManagedDriver> {
    static LOADED: Mutex<BTreeMap<String, ManagedDriver>> = Mutex::new(BTreeMap::new());
    let mut loaded = LOADED.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(driver) = loaded.get(name) {
        return Ok(driver.clone());
    }
    let driver = find(name)?;
    Ok(loaded.entry(name.to_owned()).or_insert(driver).clone())
}

fn find(name: &str) -> Result<ManagedDriver> {
    let (library, entry_point, install) = match name {
        "duckdb" => (
            name.to_owned(),
            Some(&b"duckdb_adbc_init"[..]),
            "conda install -c conda-forge libduckdb".to_owned(),
        ),
        "postgresql" | "sqlite" => {
            (format!("adbc_driver_{name}"), None, format!("pip install 'adbc-driver-{name}>=1.13'"))
        }
        _ => (format!("adbc_driver_{name}"), None, format!("dbc install {name}")),
    };
    let mut faults = Vec::new();
    let mut in_folders = |folders: Vec<PathBuf>| {
        let files = folders.into_iter().flat_map(|folder| [folder.join(&library), folder]);
        let file_name = format!("{}{library}{}", std::env::consts::DLL_PREFIX, std::env::consts::DLL_SUFFIX);
        // pip's wheels name theirs so on every system.
        let files =
            files.flat_map(|folder| [folder.join(&file_name), folder.join(format!("lib{library}.so"))]);
        files.filter(|file| file.is_file()).find_map(|file| {
            let loaded = in_either_version(|version| {
                ManagedDriver::load_dynamic_from_filename(&file, entry_point, version)
            });
            loaded
                .inspect_err(|cause| {
                    faults.push(format!("\n{} cannot be loaded: {}", file.display(), cause.message))
                })
                .ok()
        })
    };
    let conda = std::env::var_os("CONDA_PREFIX").map(PathBuf::from);
    let by_manager = |name: &str| {
        let manifests = conda.as_ref().map(|prefix| vec![prefix.join("etc/adbc/drivers")]);
        let places = LOAD_FLAG_SEARCH_ENV | LOAD_FLAG_SEARCH_USER | LOAD_FLAG_SEARCH_SYSTEM;
        in_either_version(|version| {
            ManagedDriver::load_from_name(name, entry_point, version, places, manifests.clone())
        })
        .ok()
    };
    let environments = [std::env::var_os("VIRTUAL_ENV").map(PathBuf::from), conda.clone()];
    let found = in_folders(environments.into_iter().flatten().flat_map(libraries_under).collect())
        .or_else(|| by_manager(name))
        .or_else(|| by_manager(&library))
        .or_else(|| in_folders(python_path()));
    faults.dedup();
    found.ok_or_else(|| {
        error!(NotFound, "the ADBC driver `{name}` is not installed; run `{install}`{}", faults.concat())
    })
}

fn in_either_version(
    load: impl Fn(AdbcVersion) -> adbc_core::error::Result<ManagedDriver>,
) -> adbc_core::error::Result<ManagedDriver> {
    load(AdbcVersion::V110).or_else(|_| load(AdbcVersion::V100))
}

/// Of a virtual environment, or one of conda's.
fn libraries_under(prefix: PathBuf) -> Vec<PathBuf> {
    let pythons = std::fs::read_dir(prefix.join("lib")).into_iter().flatten().flatten();
    let pythons = pythons.filter(|entry| entry.file_name().to_string_lossy().starts_with("python"));
    let packages = pythons.map(|python| python.path().join("site-packages"));
    packages.chain([prefix.join("Lib/site-packages"), prefix.join("lib")]).collect()
}

fn python_path() -> Vec<PathBuf> {
    let mut python = Command::new("python3");
    python.args(["-c", "import sys; print(*sys.path, sep='\\n')"]).stdin(Stdio::null());
    let listed = python
        .output()
        .map(|output| String::from_utf8_lossy(&output.stdout).into_owned())
        .unwrap_or_default();
    // The working directory is among them, and is no place to load code from.
    listed.lines().map(PathBuf::from).filter(|folder| folder.is_absolute()).collect()
}

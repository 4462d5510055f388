//! The files of a new pipeline, which are written all or none.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::Result;
use crate::origin::Origin;

const MAX_NAME_LENGTH: usize = 64;
/// Cargo refuses a program with one of the first four names, and the others would hide a crate that it needs.
const TAKEN_NAMES: &str = "build deps examples incremental core std test \
    lakeform lakeform-dylib lakeform-macros lakeform-syntax";

pub fn package_name(folder: &Path, given: Option<String>) -> Result<String> {
    let of_folder = || {
        let folder = folder.canonicalize().or_else(|_| std::path::absolute(folder)).ok()?;
        Some(folder.file_name()?.to_string_lossy().replace([' ', '.'], "-"))
    };
    let name = given.or_else(of_folder).unwrap_or_default();
    let is_well_formed = name.starts_with(|first: char| first.is_ascii_alphabetic())
        && name.chars().all(|next| next.is_ascii_alphanumeric() || "-_".contains(next))
        && name.len() <= MAX_NAME_LENGTH;
    if TAKEN_NAMES.split(' ').any(|taken| taken == name.replace('_', "-")) {
        return Err(format!(
            "Cargo has another use for the name `{name}`; give the package one with `--name`"
        ));
    }
    if !is_well_formed {
        return Err(format!(
            "{name:?} cannot name a package; give `--name` up to {MAX_NAME_LENGTH} ASCII letters, digits, `-` and `_`, \
             with a letter first"
        ));
    }
    Ok(name)
}

pub fn write(folder: &Path, name: &str, origin: &Origin) -> Result<()> {
    let (source, dylib) = (origin.as_toml(&[])?, origin.as_toml(&["dylib"])?);
    // In one pass, since a path may hold anything.
    let fill = |piece| match piece {
        "name" => name,
        "source" => &source,
        "dylib" => &dylib,
        text => text,
    };
    let manifest: String = include_str!("../template/Cargo.toml.in").split('@').map(fill).collect();
    let files = [
        ("Cargo.toml", manifest.as_str()),
        ("src/main.rs", include_str!("../template/main.rs.in")),
        ("data/crm/users.csv", include_str!("../template/users.csv")),
        ("lakeform.toml", include_str!("../template/lakeform.toml")),
        (".gitignore", include_str!("../template/gitignore")),
        (".github/workflows/ci.yml", include_str!("../template/ci.yml")),
    ];
    if let Some(path) =
        files.iter().map(|(path, _)| folder.join(path)).find(|path| path.symlink_metadata().is_ok())
    {
        return Err(format!(
            "{} exists, so nothing was written; move it away, or choose another folder",
            path.display()
        ));
    }
    let mut made = Vec::new();
    for (path, text) in files.map(|(path, text)| (folder.join(path), text)) {
        if let Err(cause) = create(&path, text, &mut made) {
            made.iter().rev().for_each(|path| _ = fs::remove_file(path).or_else(|_| fs::remove_dir(path)));
            return Err(format!(
                "{} cannot be written ({cause}), so nothing was; choose another folder",
                path.display()
            ));
        }
    }
    Ok(())
}

/// Adds each folder and file that it makes to `made`.
fn create(path: &Path, text: &str, made: &mut Vec<PathBuf>) -> io::Result<()> {
    let folders: Vec<&Path> =
        path.ancestors().skip(1).filter(|folder| !folder.as_os_str().is_empty()).collect();
    for folder in folders.into_iter().rev().filter(|folder| !folder.exists()) {
        fs::create_dir(folder)?;
        made.push(folder.to_owned());
    }
    let mut file = File::create_new(path)?;
    made.push(path.to_owned());
    file.write_all(text.as_bytes())
}

//! The schema file: each dataset on a line, with its columns indented below it.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::{Path, PathBuf};

/// Its name, beside a crate's `Cargo.toml`.
pub const FILE_NAME: &str = "lakeform.schema";
/// Names another file, or is `off` to keep the compiler from reading any.
pub const VARIABLE: &str = "LAKEFORM_SCHEMA";
const MAX_BYTES: u64 = 16 << 20;

/// Each dataset's columns, as names and types. None are listed where none are known.
pub type Datasets = BTreeMap<String, Vec<(String, String)>>;

/// Where the schema file of the crate in `folder` is, or would be.
pub fn path(folder: &Path) -> PathBuf {
    let named = std::env::var_os(VARIABLE).filter(|name| !name.is_empty() && name != "off");
    folder.join(named.unwrap_or_else(|| FILE_NAME.into()))
}

/// `None` if there is no such file.
pub fn read(path: &Path) -> Result<Option<Datasets>, String> {
    match path.metadata() {
        Err(_) => Ok(None),
        Ok(file) if file.len() > MAX_BYTES => Err("it is larger than the limit of 16 MiB".to_owned()),
        Ok(_) => parse(&std::fs::read_to_string(path).map_err(|cause| cause.to_string())?).map(Some),
    }
}

/// An error names the line.
pub fn parse(text: &str) -> Result<Datasets, String> {
    let (mut datasets, mut current) = (Datasets::new(), None);
    for (number, line) in (1..).zip(text.trim_start_matches('\u{feff}').lines()) {
        let mut rest = line.trim();
        if rest.is_empty() || rest.starts_with('#') {
            continue;
        }
        if !line.starts_with([' ', '\t']) {
            crate::handle::validate(rest)
                .map_err(|malformed| format!("line {number}: {}", malformed.advice()))?;
            current = Some(datasets.entry(rest.to_owned()).or_default());
            continue;
        }
        match (&mut current, take_name(&mut rest), rest.trim_start().strip_prefix(':')) {
            (Some(columns), Some(name), Some(dtype)) => columns.push((name, dtype.trim().to_owned())),
            _ => return Err(format!("line {number}: a column is `name: type`, indented below its dataset")),
        }
    }
    Ok(datasets)
}

/// The file's text.
pub fn print(datasets: &Datasets) -> String {
    let mut text =
        "# Written by `cargo run -- schema`, and read by the compiler and by `check`.\n".to_owned();
    for (dataset, columns) in datasets {
        let _ = writeln!(text, "\n{dataset}");
        for (name, dtype) in columns {
            let _ = writeln!(text, "  {}: {dtype}", quote(name));
        }
    }
    text
}

fn is_plain(character: char) -> bool {
    character.is_alphanumeric() || "_-/+.".contains(character)
}

/// A name, in quotes if it needs them.
pub fn quote(name: &str) -> String {
    if !name.is_empty() && name.chars().all(is_plain) {
        return name.to_owned();
    }
    let mut quoted = String::from('"');
    for character in name.chars() {
        match character {
            '"' | '\\' => quoted.extend(['\\', character]),
            _ if character.is_control() => quoted.extend(character.escape_unicode()),
            _ => quoted.push(character),
        }
    }
    quoted + "\""
}

/// Takes what [`quote`] wrote off the front of `text`.
pub fn take_name(text: &mut &str) -> Option<String> {
    let rest = text.trim_start();
    let Some(mut rest) = rest.strip_prefix('"') else {
        let (name, rest) = rest.split_at(rest.find(|next| !is_plain(next)).unwrap_or(rest.len()));
        *text = rest;
        return (!name.is_empty()).then(|| name.to_owned());
    };
    let mut name = String::new();
    loop {
        let (plain, special) = rest.split_at(rest.find(['"', '\\'])?);
        name.push_str(plain);
        if let Some(after) = special.strip_prefix('"') {
            *text = after;
            return Some(name);
        }
        if let Some((code, after)) = special.strip_prefix("\\u{").and_then(|code| code.split_once('}')) {
            name.push(char::from_u32(u32::from_str_radix(code, 16).ok()?)?);
            rest = after;
        } else {
            let mut after = special[1..].chars();
            name.push(after.next()?);
            rest = after.as_str();
        }
    }
}

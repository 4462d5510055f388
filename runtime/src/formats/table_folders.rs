//! Refuses the folder of a Delta or Iceberg table. Read as loose files, it would give deleted rows too.

use super::folder_value::FolderValue;
use crate::error::{Result, bail};

pub(super) const DELTA_LOG: &str = "_delta_log";
pub(super) const ICEBERG_METADATA: &str = "metadata";

pub(super) fn is_iceberg_metadata(name: &str) -> bool {
    name.ends_with(".metadata.json") || name.ends_with(".metadata.json.gz")
}

/// `path` lies under `folder`, and has `/` between its parts.
pub(super) fn refuse_if_of_table(folder: &dyn std::fmt::Display, path: &str) -> Result<()> {
    let parts: Vec<&str> = path.split('/').collect();
    let kind = match parts[..] {
        _ if parts.contains(&DELTA_LOG) => "a Delta",
        [.., ICEBERG_METADATA, name] if is_iceberg_metadata(name) => "an Iceberg",
        _ => return Ok(()),
    };
    bail!(
        Unsupported,
        "{folder} is {kind} table or part of one, whose folder also holds deleted rows; import the table's own folder, alone"
    )
}

/// Looks above a folder, whose path is `parts`, for the table that it holds some data of.
/// `names_in` lists another folder, and gives nothing if it cannot.
pub(super) fn refuse_if_inside_table(
    folder: &dyn std::fmt::Display,
    parts: &[&str],
    names_in: impl Fn(&str) -> Vec<String>,
) -> Result<()> {
    let partitions = parts.iter().rev().take_while(|part| FolderValue::of(part).is_some()).count();
    let delta = (partitions > 0).then_some((parts.len() - partitions, DELTA_LOG));
    let iceberg = parts.iter().rposition(|part| *part == "data").map(|at| (at, ICEBERG_METADATA));
    for (depth, log) in delta.into_iter().chain(iceberg) {
        let names = names_in(&[&parts[..depth], &[log]].concat().join("/"));
        names.iter().try_for_each(|name| refuse_if_of_table(folder, &format!("{log}/{name}")))?;
    }
    Ok(())
}

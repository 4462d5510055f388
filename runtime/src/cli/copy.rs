//! `backup`, `restore` and `move`.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::args::{CopyCommand, Global};
use super::output::Output;
use super::progress::Activity;
use super::transfer::warn_of_password;
use super::{existing_lake, lake_place};
use crate::client::config::{self, Config};
use crate::error::{About, Result, bail};
use crate::lake::{Copied, LakePlace, Purpose};
use crate::text::{bytes, count};

pub(super) fn run(command: CopyCommand, global: &Global, out: &mut Output) -> Result<()> {
    if global.branch.is_some() {
        bail!(InvalidArgument, "`{}` takes every branch; leave `--branch` out", command.name());
    }
    let config = Config::find()?;
    let own = lake_place(global, &config)?;
    let storage = |given: Option<PathBuf>| {
        given.map_or_else(
            || Ok(config.storage.clone()),
            |given| config::storage(&given).map(Some).about("`--storage`"),
        )
    };
    let activity = Activity::start("copying the lake".to_owned());
    let (to, copied, done) = match command {
        CopyCommand::Backup { folder } => {
            let to = backup_at(&folder)?;
            let copied = existing_lake(&own, config.storage.as_ref(), Purpose::Use)?.copy(&to, None)?;
            (to.clone(), copied, format!("Backed up to {to}"))
        }
        CopyCommand::Restore { backup, storage: given } => {
            let copied = existing_lake(&backup_at(&backup)?, None, Purpose::Restore)?
                .copy(&own, storage(given.storage)?.as_ref())?;
            (own.clone(), copied, format!("Restored to {own}"))
        }
        CopyCommand::Move { to, undo: true, .. } => {
            existing_lake(&own, None, Purpose::Move)?.undo_move(&LakePlace::parse(&to, Path::new(""))?)?;
            drop(activity);
            return out.result(|| json!({ "to": own.to_string() }), || format!("The lake stays at {own}"));
        }
        CopyCommand::Move { to, storage: given, .. } => {
            warn_of_password(&to);
            let to = LakePlace::parse(&to, Path::new(""))?;
            let (copied, storage) =
                existing_lake(&own, None, Purpose::Move)?.move_to(&to, storage(given.storage)?.as_ref())?;
            (
                to.clone(),
                copied,
                format!(
                    "Moved to {to}, with its data files at {storage}; `lake` and `storage` must name those from now on"
                ),
            )
        }
    };
    drop(activity);
    let Copied { files, bytes: size } = copied;
    out.result(
        || json!({ "to": to.to_string(), "files": files, "bytes": size }),
        || format!("{done}; copied the catalog and {} ({})", count(files, "data file"), bytes(size)),
    )
}

fn backup_at(folder: &Path) -> Result<LakePlace> {
    match LakePlace::parse(folder, Path::new(""))? {
        place @ LakePlace::Folder(_) => Ok(place),
        _ => bail!(InvalidArgument, "a backup is a folder on this machine; name one"),
    }
}

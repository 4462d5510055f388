//! Settles where a lake's data files are.

use std::path::Path;

use super::catalog::{Catalog, storage};
use super::lease::Gate;
use crate::error::{Result, bail};
use crate::location::{Location, Object};

pub(super) fn settle(
    catalog: &Catalog,
    gate: &Gate,
    root: &Path,
    wanted: Option<&Object>,
) -> Result<Location> {
    let mut recorded = catalog.read(storage::find)?;
    let differs = |recorded: &Option<(String, String)>| {
        wanted.filter(|wanted| recorded.as_ref().is_none_or(|(url, _)| *url != wanted.to_string()))
    };
    // Another process would go on writing to the old place.
    if let Some(wanted) = differs(&recorded)
        && gate.living()?.is_empty()
    {
        wanted.require_support()?;
        recorded = catalog.write_in_any_format(|db| {
            storage::choose(db, &wanted.to_string()).and_then(|()| storage::find(db))
        })?;
    }
    if let Some(wanted) = differs(&recorded) {
        let place = recorded.map_or_else(|| "in its own folder".to_owned(), |(url, _)| format!("at {url}"));
        bail!(
            InvalidArgument,
            "it keeps its data files {place}, not at {wanted}; correct `storage`, or start another lake with `--lake`"
        );
    }
    recorded.map_or_else(
        || Ok(Location::Local(root.to_owned())),
        |(url, id)| Ok(Location::parse(url.as_ref())?.join(&id)),
    )
}

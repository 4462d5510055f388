//! A catalog and its leases in PostgreSQL, for a lake that several machines share.
//!
//! A process has two connections. One stays in a transaction that holds an advisory lock, which is its lease: the server
//! ends it when the connection closes, or falls silent. The other runs the catalog's transactions. Neither keeps
//! anything from one transaction to the next, so both work behind a pooler.

mod database;
mod lease;
mod schema;
mod scratch;
mod session;
mod settings;
mod term;
mod tls;
mod transaction;
mod wire;

use std::sync::Arc;

use self::lease::SharedCatalog;
use self::schema::Role;
use self::session::Session;
use self::settings::Settings;
use self::wire::Wire;
use super::catalog::storage::{self, StorageRecord};
use super::catalog::{Catalog, Purpose, Transaction};
use super::{SharedParts, storage::prepared};
use crate::error::{Result, bail, error};
use crate::location::{Address, Location};

/// `None` if the database has no such lake.
pub(super) fn open(address: &Address, purpose: Purpose) -> Result<Option<SharedParts>> {
    let settings = Settings::of(address)?;
    let [wire, keeper] = Wire::open_several(&settings)?;
    let Some(role) = schema::role_in(&wire, &settings)? else { return Ok(None) };
    let shared = SharedCatalog::start(Session::new(Arc::new(settings), wire, keeper, purpose, role)?)?;
    Ok(Some(SharedParts {
        catalog: Catalog(shared.clone()),
        lease: shared,
        is_read_only: role == Role::Reader,
    }))
}

pub(super) fn open_or_create(address: &Address, place: Option<&Location>) -> Result<SharedParts> {
    if let Some(found) = open(address, Purpose::Use)? {
        return Ok(found);
    }
    let Some(place) = place else {
        bail!(
            InvalidArgument,
            "there is none yet, and a new one needs a place for its data files; set `storage` in lakeform.toml to \
             s3://bucket/prefix, or to a folder that every machine mounts"
        );
    };
    create(address, &|db| storage::set(db, Some(&prepared(StorageRecord::new(place))?)))?;
    open(address, Purpose::Use)?.ok_or_else(|| error!(NotFound, "it was removed as it was being created"))
}

/// Creates the tables and has `fill` write them, in one transaction. False if the lake is there already.
pub(super) fn create(address: &Address, fill: &dyn Fn(&dyn Transaction) -> Result<()>) -> Result<bool> {
    let settings = Settings::of(address)?;
    let [wire] = Wire::open_several(&settings)?;
    schema::create(&wire, &settings, fill)
}

/// With all that the environment adds to it, and no secret.
pub(super) fn full_name(address: &Address) -> Result<String> {
    Ok(Settings::of(address)?.full_name)
}

/// Waits for a `create` that another connection has begun.
pub(super) fn await_creation(address: &Address) -> Result<()> {
    let settings = Settings::of(address)?;
    let [wire] = Wire::open_several(&settings)?;
    schema::lock_out_creators(&wire, &settings)
}

//! What a program without the feature `postgres` answers.

use super::SharedParts;
use super::catalog::{Purpose, Transaction};
use crate::error::{Error, Result};
use crate::location::{Address, Location};

fn refuse<T>() -> Result<T> {
    Err(Error::without_feature("postgres", "use a lake in PostgreSQL"))
}

pub(super) fn open(_: &Address, _: Purpose) -> Result<Option<SharedParts>> {
    refuse()
}

pub(super) fn open_or_create(_: &Address, _: Option<&Location>) -> Result<SharedParts> {
    refuse()
}

pub(super) fn create(_: &Address, _: &dyn Fn(&dyn Transaction) -> Result<()>) -> Result<bool> {
    refuse()
}

pub(super) fn full_name(_: &Address) -> Result<String> {
    refuse()
}

pub(super) fn await_creation(_: &Address) -> Result<()> {
    refuse()
}

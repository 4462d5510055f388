//! One lease, from when it is taken until it is dropped or lost.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use sha2::{Digest, Sha256};
use tokio::task::AbortHandle;

use super::settings::Settings;
use super::transaction::{TO_WRITE, begin};
use super::wire::{Request, Wire};
use crate::disk;
use crate::error::Result;
use crate::lake::lease::{ClaimRecord, Span};

pub(super) struct LeaseTerm {
    /// It proves the lease to `hold`.
    pub secret: String,
    /// The start of the secret's SHA-256.
    pub token: String,
    keeper: Wire,
    heartbeat: AbortHandle,
    /// Each claim has a clone. While any does, the work behind it must fail with this lease, and not go on under another.
    pub dependents: Arc<()>,
    /// The last that was given to a write of its holds or its claims.
    version: i64,
    /// What the database has as its holds. `None` if a write of them may or may not have landed.
    pub known_holds: Option<HashSet<Span>>,
    pub holds_version: i64,
    /// By the version that first had each.
    pub claims: BTreeMap<i64, ClaimRecord>,
    /// Whether the database may have claims that have ended.
    pub has_stale_claims: bool,
}

impl LeaseTerm {
    pub fn take(mut keeper: Wire, settings: &Settings) -> Result<Self> {
        let secret = disk::unique_name();
        let token: String =
            Sha256::digest(&secret).iter().take(8).map(|byte| format!("{byte:02x}")).collect();
        // Between statements this transaction has no snapshot, so it keeps PostgreSQL's own vacuum from nothing.
        keeper.exchange(vec![Request::Script(format!(
            "{} SELECT set_config('transaction_timeout', '0', true) WHERE current_setting('transaction_timeout', true) NOTNULL;
             SELECT pg_advisory_xact_lock(hashtextextended('{token}', 0))",
            begin(settings, TO_WRITE)
        ))])?;
        keeper.deadline = Duration::from_secs(2);
        Ok(Self {
            secret,
            token,
            heartbeat: keeper.keep_busy(settings.lease / 4)?,
            keeper,
            dependents: Arc::default(),
            version: 0,
            known_holds: Some(HashSet::new()),
            holds_version: 0,
            claims: BTreeMap::new(),
            has_stale_claims: false,
        })
    }

    pub fn next_version(&mut self) -> i64 {
        self.version += 1;
        self.version
    }

    pub fn has_dependents(&self) -> bool {
        Arc::strong_count(&self.dependents) > 1
    }
}

impl Drop for LeaseTerm {
    /// It waits, so that the next command finds the lease ended.
    fn drop(&mut self) {
        self.heartbeat.abort();
        let _ = self.keeper.exchange(vec![Request::Script("ROLLBACK".to_owned())]);
    }
}

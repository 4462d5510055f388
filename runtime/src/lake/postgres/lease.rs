//! A session as a lake's lease: its claims, its holds and its gate.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Duration;

use super::scratch::ScratchFolder;
use super::session::Session;
use super::term::LeaseTerm;
use super::transaction::statement;
use crate::error::Result;
use crate::handle::{Branch, SnapshotId};
use crate::lake::catalog::transaction::{among, execute, params, row, rows, values};
use crate::lake::catalog::values::Json;
use crate::lake::catalog::{Effect, Transaction, TransactionMode};
use crate::lake::lease::{ClaimRecord, Gate, Lease, SnapshotHolds, Span, Turn, until_free};
use crate::store::{Claim, Claimant};

/// How soon others hear that a hold has ended.
const TIDYING_PAUSE: Duration = Duration::from_millis(500);

const SET_CLAIMS: &str = "INSERT INTO claims VALUES (?1, ?2, ?3)
                          ON CONFLICT (token) DO UPDATE SET version = ?2, records = ?3 WHERE claims.version < ?2";

pub(super) struct SharedCatalog {
    this: Weak<Self>,
    session: Mutex<Session>,
    holds: Arc<SnapshotHolds>,
    scratch: ScratchFolder,
}

impl SharedCatalog {
    pub fn start(session: Session) -> Result<Arc<Self>> {
        let (holds, scratch) = (session.holds.clone(), ScratchFolder::create()?);
        let shared =
            Arc::new_cyclic(|this| Self { this: this.clone(), session: session.into(), holds, scratch });
        let watched = Arc::downgrade(&shared);
        std::thread::Builder::new().name("lakeform-lease".to_owned()).spawn(move || {
            loop {
                std::thread::sleep(TIDYING_PAUSE);
                let Some(shared) = watched.upgrade() else { break };
                // What is not released now is next time, or ends with the lease.
                let _ = shared.session().release_what_has_ended();
            }
        })?;
        Ok(shared)
    }

    pub fn session(&self) -> MutexGuard<'_, Session> {
        // A panic rolled its transaction back, so the connection is still good.
        self.session.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Session {
    /// Returns the count of sweeps, or `None` if the lease has ended.
    fn publish_holds(&mut self) -> Result<Option<i64>> {
        let held: HashSet<Span> = self.holds.own().into_iter().collect();
        let spans = Vec::from_iter(held.iter().map(|span| [span.start().0, span.end().0]));
        (self.term.known_holds, self.term.holds_version) = (None, self.term.next_version());
        let hold = statement(
            "SELECT hold(?, ?, ?)",
            values(params![self.term.secret, self.term.holds_version, Json(spans)])?,
        );
        let sweeps = self.note(hold)?.first().map_or(Ok(None), |row| row.get(0))?;
        self.term.known_holds = Some(held);
        Ok(sweeps)
    }

    fn release_what_has_ended(&mut self) -> Result<()> {
        if self.term.has_stale_claims {
            let (version, term) = (self.term.next_version(), &self.term);
            self.note(statement(
                SET_CLAIMS,
                values(params![term.token, version, Json(Vec::from_iter(term.claims.values()))])?,
            ))?;
            self.term.has_stale_claims = false;
        }
        let held: HashSet<Span> = self.holds.own().into_iter().collect();
        if self.term.known_holds.as_ref().is_none_or(|known| !known.is_subset(&held)) {
            self.publish_holds()?;
        }
        Ok(())
    }
}

impl Lease for SharedCatalog {
    fn token(&self) -> String {
        self.session().term.token.clone()
    }

    fn folder(&self) -> &Path {
        self.scratch.path()
    }

    fn holds(&self) -> &Arc<SnapshotHolds> {
        &self.holds
    }

    fn gate(&self) -> Result<Box<dyn Gate + '_>> {
        let session = self.session();
        let LeaseTerm { token, holds_version, .. } = &session.term;
        Ok(Box::new(SharedGate {
            shared: self,
            token: token.clone(),
            holds_version: *holds_version,
            sweeps: session.sweeps,
        }))
    }

    /// With writers kept out, so that none of those that have ended is still committing.
    fn living(&self, tokens: &BTreeSet<&str>) -> Result<HashSet<String>> {
        /// Looking at one takes a lock until the transaction ends, and the server has room for only so many.
        const AT_ONCE: usize = 500;
        let (sql, mut living) =
            ("SELECT column1 FROM (VALUES ..) AS tokens WHERE is_alive(column1)", HashSet::new());
        for some in Vec::from_iter(tokens.iter().copied()).chunks(AT_ONCE) {
            let mode = TransactionMode::Change(Effect::DryRun);
            living
                .extend(self.session().transaction(mode, |db, _| {
                    among(db, sql, params![], some, |row| row.get::<String>(0))
                })?);
        }
        Ok(living)
    }

    fn claims(&self) -> Result<Vec<ClaimRecord>> {
        self.session().transaction(TransactionMode::Read, |db, term| living_claims(db, term))
    }

    fn try_claim(
        &self,
        claim: &ClaimRecord,
        may_proceed: &dyn Fn(&[ClaimRecord]) -> Result<bool>,
    ) -> Result<Option<Claim>> {
        let (mut claim, mut session) = (claim.clone(), self.session());
        claim.host = whoami::hostname().ok();
        let taken = session.transaction(TransactionMode::Change(Effect::Real), |db, term| {
            let others = living_claims(db, term)?;
            if !may_proceed(&others)? {
                return Ok(None);
            }
            term.has_stale_claims = true;
            let (version, all) = (term.next_version(), Vec::from_iter(term.claims.values().chain([&claim])));
            execute(db, "DELETE FROM claims WHERE NOT is_alive(token)", params![])?;
            execute(db, SET_CLAIMS, params![term.token, version, Json(all)]).map(|()| Some(version))
        })?;
        let term = &mut session.term;
        Ok(taken.map(|version| {
            term.claims.insert(version, claim);
            term.has_stale_claims = false;
            Claim(Box::new(SharedClaim {
                shared: self.this.clone(),
                version,
                _dependent: term.dependents.clone(),
            }))
        }))
    }

    fn wait_for_turn(&self, turn: Turn) -> Result<Claim> {
        let mut claim = ClaimRecord::new(Claimant::Import, &Branch::trunk(), &[]);
        claim.turn = Some(turn);
        until_free(|| {
            self.try_claim(&claim, &|others| Ok(others.iter().all(|other| other.turn != Some(turn))))
        })
    }

    fn forbid_renewal(&self) -> Result<Claim> {
        self.session()
            .transaction(TransactionMode::Read, |_, term| Ok(Claim(Box::new(term.dependents.clone()))))
    }

    /// A process that has no claim and no hold is not seen, and neither is one that starts meanwhile.
    fn when_alone(&self, work: &dyn Fn() -> Result<()>) -> Result<bool> {
        let sql = "SELECT 1 FROM (SELECT token FROM claims WHERE records <> '[]' UNION SELECT token FROM holds WHERE spans <> '[]') AS users
                   WHERE token <> ? AND is_alive(token)";
        let other = self
            .session()
            .transaction(TransactionMode::Read, |db, term| row(db, sql, params![term.token], |_| Ok(())))?;
        if other.is_some() { Ok(false) } else { work().map(|()| true) }
    }
}

fn living_claims(db: &dyn Transaction, term: &LeaseTerm) -> Result<Vec<ClaimRecord>> {
    let sql = "SELECT records FROM claims WHERE token <> ? AND is_alive(token)";
    let theirs = rows(db, sql, params![term.token], |row| row.get::<Json<Vec<ClaimRecord>>>(0))?;
    Ok(theirs.into_iter().flat_map(|records| records.0).chain(term.claims.values().cloned()).collect())
}

struct SharedClaim {
    shared: Weak<SharedCatalog>,
    version: i64,
    _dependent: Arc<()>,
}

impl Drop for SharedClaim {
    fn drop(&mut self) {
        let Some(shared) = self.shared.upgrade() else { return };
        let mut session = shared.session();
        session.term.claims.remove(&self.version);
        session.term.has_stale_claims = true;
        // If this fails, it is tried again for as long as the lease lasts.
        let _ = session.release_what_has_ended();
    }
}

/// It locks nothing while a reader looks. The reader holds what it found, and looks again if a vacuum came in between.
struct SharedGate<'a> {
    shared: &'a SharedCatalog,
    /// These three are from before the reader's transaction.
    token: String,
    holds_version: i64,
    sweeps: i64,
}

impl Gate for SharedGate<'_> {
    fn confirm_holds(&self) -> Result<bool> {
        let mut session = self.shared.session();
        let LeaseTerm { token, holds_version, known_holds, .. } = &session.term;
        if *token != self.token {
            return Ok(false);
        }
        let has_all = |known: &HashSet<Span>| self.shared.holds.own().iter().all(|span| known.contains(span));
        let were_held_throughout =
            *holds_version == self.holds_version && known_holds.as_ref().is_some_and(has_all);
        Ok(were_held_throughout || session.publish_holds()? == Some(self.sweeps))
    }

    fn all_holds(&self, db: &dyn Transaction) -> Result<Vec<Span>> {
        // It waits for those who are setting their holds, and makes later ones wait.
        execute(db, "UPDATE gate SET sweeps = sweeps + 1", params![])?;
        let sql = "SELECT spans FROM holds WHERE token <> ? AND is_alive(token)";
        let theirs = rows(db, sql, params![self.token], |row| row.get::<Json<Vec<[i64; 2]>>>(0))?;
        let theirs = theirs
            .into_iter()
            .flat_map(|spans| spans.0)
            .map(|[first, last]| SnapshotId(first)..=SnapshotId(last));
        Ok(theirs.chain(self.shared.holds.own()).collect())
    }
}

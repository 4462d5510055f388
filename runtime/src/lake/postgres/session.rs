//! A process's transactions, each fenced by its lease.

use std::sync::Arc;
use std::time::{Duration, Instant as Stopwatch};

use chrono::{DateTime, Utc};

use super::schema::Role;
use super::settings::Settings;
use super::term::LeaseTerm;
use super::transaction::{LastIds, SharedTransaction, TO_READ, TO_WRITE, begin, statement};
use super::wire::{Request, Wire, is_lost};
use crate::disk;
use crate::error::{Error, Result, bail, error};
use crate::lake::catalog::transaction::{execute, params, values};
use crate::lake::catalog::values::{Instant, Json, Row, damaged};
use crate::lake::catalog::{Departure, Effect, FormatVersion, Purpose, Transaction, TransactionMode};
use crate::lake::lease::SnapshotHolds;

/// How many commits can be looked up.
const REMEMBERED_COMMITS: i64 = 10_000;
const LOCK_OUT_WRITERS: &str = "SELECT FROM lake FOR UPDATE;";
/// A commit is acknowledged only once it is on disk, whatever the server's default.
const BE_DURABLE: &str = "SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off';";

pub(super) struct Session {
    pub settings: Arc<Settings>,
    wire: Wire,
    pub term: LeaseTerm,
    pub holds: Arc<SnapshotHolds>,
    /// The count of sweeps when the last transaction began.
    pub sweeps: i64,
    purpose: Purpose,
    role: Role,
}

/// What a transaction finds as it begins.
struct Beginning {
    now: DateTime<Utc>,
    last_ids: LastIds,
    last_commit: i64,
}

/// Takes back a transaction that a panic or an error leaves open.
struct Unfinished<'a>(&'a Wire);

impl Drop for Unfinished<'_> {
    fn drop(&mut self) {
        self.0.roll_back();
    }
}

impl Session {
    pub fn new(
        settings: Arc<Settings>,
        wire: Wire,
        keeper: Wire,
        purpose: Purpose,
        role: Role,
    ) -> Result<Self> {
        let term = LeaseTerm::take(keeper, &settings)?;
        Ok(Self { settings, wire, term, holds: Arc::default(), sweeps: 0, purpose, role })
    }

    /// For requests that start a transaction and may be repeated. A connection may have broken while it was idle.
    pub fn start(&mut self, requests: Vec<Request>) -> Result<Vec<Vec<Row>>> {
        let mut outcome = self.wire.exchange(requests.clone());
        if outcome.as_ref().is_err_and(is_lost) {
            [self.wire] = Wire::open_several(&self.settings)?;
            outcome = self.wire.exchange(requests);
        }
        outcome.inspect_err(|_| self.wire.roll_back())
    }

    /// One statement that may be repeated, in one round trip. Leases end with the server, so it need not reach the disk.
    pub fn note(&mut self, statement: Request) -> Result<Vec<Row>> {
        let begin = Request::Script(begin(&self.settings, TO_WRITE) + "SET LOCAL synchronous_commit = off");
        let replies = self.start(vec![begin, statement, Request::Script("COMMIT".to_owned())])?;
        Ok(replies.into_iter().nth(1).unwrap_or_default())
    }

    pub fn transaction<T>(
        &mut self,
        mode: TransactionMode,
        work: impl FnOnce(&dyn Transaction, &mut LeaseTerm) -> Result<T>,
    ) -> Result<T> {
        if self.role == Role::Reader && mode != TransactionMode::Read {
            bail!(
                Denied,
                "this role may only read the lake at {}; use one that may write it",
                self.settings.full_name
            );
        }
        let Beginning { now, last_ids, last_commit } = self.begin(mode)?;
        let (db, unfinished) = (SharedTransaction::new(&self.wire, now, last_ids), Unfinished(&self.wire));
        let value = work(&db, &mut self.term)?;
        if !db.has_written()
            || !matches!(
                mode,
                TransactionMode::Change(Effect::Real) | TransactionMode::ChangeInBulk(Effect::Real)
            )
        {
            return db.send_writes().map(|()| value);
        }
        let (number, id) = (last_commit + 1, disk::unique_name());
        execute(&db, "INSERT INTO commits VALUES (?, ?)", params![number, id])?;
        execute(&db, "DELETE FROM commits WHERE number = ?", params![number - REMEMBERED_COMMITS])?;
        let outcome = db.commit();
        std::mem::forget(unfinished);
        match outcome {
            Err(lost) if is_lost(&lost) => self.look_up(number, &id, &lost),
            outcome => outcome,
        }
        .map(|()| value)
    }

    /// The lease is looked at after the snapshot or the writers' lock is taken. So a reader sees nothing of a vacuum that
    /// ignored its holds, and a writer ends before anyone can act on its lease having ended.
    fn begin(&mut self, mode: TransactionMode) -> Result<Beginning> {
        let script = match mode {
            TransactionMode::Read => begin(&self.settings, TO_READ),
            _ => begin(&self.settings, TO_WRITE) + BE_DURABLE + LOCK_OUT_WRITERS,
        };
        let sql = "SELECT format, departure, is_alive(?), CAST(extract(epoch FROM clock_timestamp()) * 1000 AS BIGINT), last_ids,
                          (SELECT coalesce(max(number), 0) FROM commits), (SELECT sweeps FROM gate)
                   FROM lake";
        for _ in 0..3 {
            let look = statement(sql, values(params![self.term.token])?);
            let found = self
                .start(vec![Request::Script(script.clone()), look])?
                .pop()
                .and_then(|mut rows| rows.pop());
            let unfinished = Unfinished(&self.wire);
            let found = found.ok_or_else(|| damaged("its table `lake` is empty"))?;
            FormatVersion(found.get(0)?).require_readable()?;
            if let Some(Json(departure)) =
                found.get::<Option<Json<Departure>>>(1)?.filter(|_| self.purpose != Purpose::Move)
            {
                return Err(departure.refusal());
            }
            if found.get(2)? {
                let (Instant(now), Json(last_ids), last_commit) =
                    (found.get(3)?, found.get(4)?, found.get(5)?);
                self.sweeps = found.get(6)?;
                std::mem::forget(unfinished);
                return Ok(Beginning { now, last_ids, last_commit });
            }
            drop(unfinished);
            if self.term.has_dependents() {
                break;
            }
            self.holds.lapse();
            let [keeper] = Wire::open_several(&self.settings)?;
            self.term = LeaseTerm::take(keeper, &self.settings)?;
        }
        bail!(
            Conflict,
            "this process has lost its lease on the lake, since its connection broke or it was paused for over {} seconds; \
             it committed nothing after that, so run again",
            self.settings.lease.as_secs()
        )
    }

    /// Whether a commit landed, though its reply was lost. The writers' lock is free only once its transaction has ended.
    fn look_up(&mut self, number: i64, id: &str, lost: &Error) -> Result<()> {
        let started = Stopwatch::now();
        let sql = "SELECT (SELECT id FROM commits WHERE number = ?), (SELECT coalesce(max(number), 0) FROM commits)";
        let lock = Request::Script(begin(&self.settings, TO_WRITE) + LOCK_OUT_WRITERS);
        let requests =
            vec![lock, statement(sql, values(params![number])?), Request::Script("ROLLBACK".to_owned())];
        let found = loop {
            match self.start(requests.clone()) {
                Ok(replies) => break replies.into_iter().nth(1).and_then(|mut rows| rows.pop()),
                Err(_) if started.elapsed() < self.settings.lease * 2 => {
                    std::thread::sleep(Duration::from_millis(200))
                }
                Err(_) => break None,
            }
        };
        match found.as_ref().map(<(Option<String>, i64)>::try_from).transpose()? {
            Some((Some(found), _)) if found == id => Ok(()),
            Some((found, last)) if found.is_some() || last < number => {
                Err(error!(Remote, "the connection broke during a commit, which did not land: {lost}"))
            }
            _ => Err(error!(
                OutcomeUnknown,
                "the connection broke during a commit, and whether it landed could not be looked up; see `history` before \
                 you repeat a write that is no build or import: {lost}"
            )),
        }
    }
}

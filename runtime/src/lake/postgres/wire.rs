//! One connection, with blocking calls. What is sent together costs one round trip.
//!
//! Nothing is sent between a transaction's end and its reply. PgBouncer 1.18 takes that reply to mean that the server is
//! idle. If this process then died, the replies that were still due would go to another client.

use std::cell::Cell;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{OptionFuture, maybe_done, try_join_all};
use tokio::runtime::Runtime;
use tokio::task::{AbortHandle, JoinHandle};
use tokio_postgres::Client;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::{ToSql, Type};

use super::settings::Settings;
use crate::error::{Error, ErrorKind, Result, error, with_causes};
use crate::lake::catalog::values::{Row, Value};

#[derive(Clone)]
pub(super) enum Request {
    /// Any statements, with no parameters and no rows.
    Script(String),
    /// Its parameters are written `$1`.
    Statement(String, Vec<Value>),
}

pub(super) struct Wire {
    client: Arc<Client>,
    driver: AbortHandle,
    rolling_back: Cell<Option<JoinHandle<()>>>,
    /// How long a reply may take before the connection counts as lost.
    pub deadline: Duration,
}

/// Whether the connection failed, and not the request. It may then have been carried out or not.
pub(super) fn is_lost(error: &Error) -> bool {
    error.kind() == ErrorKind::Remote
}

/// Our own, so that a call may come from inside another, and a lease is renewed however busy that one is.
fn runtime() -> Result<&'static Runtime> {
    static RUNTIME: LazyLock<Result<Runtime>> = LazyLock::new(|| {
        Ok(tokio::runtime::Builder::new_multi_thread()
            .worker_threads(2)
            .thread_name("lakeform-catalog")
            .enable_all()
            .build()?)
    });
    RUNTIME.as_ref().map_err(Error::clone)
}

fn wait_for<T: Send + 'static>(
    deadline: Duration,
    work: impl Future<Output = Result<T>> + Send + 'static,
) -> Result<T> {
    let (sender, outcome) = std::sync::mpsc::channel();
    let task = runtime()?.spawn(async move { _ = sender.send(work.await) });
    outcome.recv_timeout(deadline).map_err(|_| {
        task.abort();
        error!(
            Remote,
            "PostgreSQL gave no answer in {} seconds; check the server and the network",
            deadline.as_secs()
        )
    })?
}

impl Wire {
    /// At the same time, since opening one takes longer than most commands' queries.
    pub fn open_several<const N: usize>(settings: &Settings) -> Result<[Self; N]> {
        let open = |_| {
            let (config, tls, deadline) =
                (settings.config.clone(), settings.tls.clone(), settings.patience() * 5);
            let opening = runtime()?.spawn(async move {
                let (client, connection) = config.connect(tls).await.map_err(describe)?;
                let driver = tokio::spawn(connection).abort_handle();
                Result::<_>::Ok(Self {
                    client: Arc::new(client),
                    driver,
                    rolling_back: Cell::new(None),
                    deadline,
                })
            });
            Ok(opening.map(|opened| opened.map_err(Error::other).flatten()))
        };
        let openings = (0..N).map(open).collect::<Result<Vec<_>>>()?;
        // The library's own timeout ends once the socket is open.
        let deadline = settings.config.get_connect_timeout().map_or(settings.patience(), |each| *each * 3);
        wait_for(deadline, try_join_all(openings))?
            .try_into()
            .map_err(|_| error!(Panic, "a connection is missing"))
    }

    /// The rows of each request, or the first error.
    pub fn exchange(&self, requests: Vec<Request>) -> Result<Vec<Vec<Row>>> {
        let (client, earlier) = (self.client.clone(), self.rolling_back.take());
        let outcome = wait_for(self.deadline, async move {
            OptionFuture::from(earlier).await;
            let mut pending: Vec<_> =
                requests.iter().map(|request| Box::pin(maybe_done(send(&client, request)))).collect();
            // The first poll sends a request, so they leave in order and none waits for an earlier reply.
            pending.iter_mut().for_each(|reply| _ = reply.now_or_never());
            let mut replies = Vec::new();
            for mut reply in pending {
                reply.as_mut().await;
                replies.extend(reply.as_mut().take_output());
            }
            replies.into_iter().collect::<Result<Vec<_>, _>>().map_err(describe)
        });
        if outcome.as_ref().is_err_and(is_lost) {
            self.driver.abort();
        }
        outcome
    }

    /// The rows of the last request.
    pub fn ask(&self, requests: Vec<Request>) -> Result<Vec<Row>> {
        Ok(self.exchange(requests)?.pop().unwrap_or_default())
    }

    /// Leaves the wait to whatever is sent next.
    pub fn roll_back(&self) {
        let (client, earlier) = (self.client.clone(), self.rolling_back.take());
        let rollback = async move {
            OptionFuture::from(earlier).await;
            _ = client.batch_execute("ROLLBACK").await;
        };
        self.rolling_back.set(runtime().ok().map(|runtime| runtime.spawn(rollback)));
    }

    /// Sends an empty query after each `pause`, until it is aborted or one fails.
    pub fn keep_busy(&self, pause: Duration) -> Result<AbortHandle> {
        let client = self.client.clone();
        let beating = async move {
            while client.batch_execute("SELECT").await.is_ok() {
                tokio::time::sleep(pause).await;
            }
        };
        Ok(runtime()?.spawn(beating).abort_handle())
    }
}

async fn send(client: &Client, request: &Request) -> Result<Vec<Row>, tokio_postgres::Error> {
    let (sql, parameters) = match request {
        Request::Script(sql) => return client.batch_execute(sql).await.map(|()| Vec::new()),
        Request::Statement(sql, parameters) => (sql, parameters),
    };
    let typed: Vec<(&(dyn ToSql + Sync), Type)> = (parameters.iter())
        .map(|value| match value {
            Value::Integer(number) => (number as _, Type::INT8),
            Value::Text(text) => (text as _, Type::TEXT),
        })
        .collect();
    // With the types given, no statement is prepared, which a pooler could lose.
    client.query_typed(sql, &typed).await?.iter().map(values).collect()
}

fn values(row: &tokio_postgres::Row) -> Result<Row, tokio_postgres::Error> {
    let value = |(at, column): (usize, &tokio_postgres::Column)| match *column.type_() {
        Type::BOOL => row.try_get::<_, Option<bool>>(at).map(|truth| Value::Integer(truth.map(i64::from))),
        Type::INT4 => row.try_get::<_, Option<i32>>(at).map(|number| Value::Integer(number.map(i64::from))),
        Type::INT8 => row.try_get(at).map(Value::Integer),
        _ => row.try_get(at).map(Value::Text),
    };
    row.columns().iter().enumerate().map(value).collect::<Result<_, _>>().map(Row)
}

/// The server's detail is left out, since it may quote rows.
fn describe(cause: tokio_postgres::Error) -> Error {
    let Some(refusal) = cause.as_db_error() else {
        return error!(
            Remote,
            "PostgreSQL cannot be reached ({}); check the server, the URL and `sslmode`",
            with_causes(&cause)
        );
    };
    let (state, message) = (refusal.code(), refusal.message());
    let ends_session = matches!(refusal.severity(), "FATAL" | "PANIC");
    match state.code().get(..2) {
        _ if *state == SqlState::LOCK_NOT_AVAILABLE => {
            error!(Busy, "another program has the catalog locked; let it finish or close it, and run again")
        }
        _ if *state == SqlState::INVALID_CATALOG_NAME => {
            error!(NotFound, "{message}; create it, or correct the URL")
        }
        _ if [SqlState::INSUFFICIENT_PRIVILEGE, SqlState::READ_ONLY_SQL_TRANSACTION].contains(state) => {
            error!(
                Denied,
                "PostgreSQL refused ({message}); use the primary server, and a role with the rights that docs/team.md lists"
            )
        }
        Some("28") => error!(Denied, "PostgreSQL refused ({message}); check the user and the password"),
        Some("08") => error!(Remote, "the connection to PostgreSQL failed ({message}); run again"),
        _ if ends_session => error!(Remote, "PostgreSQL ended the connection ({message}); run again"),
        _ => error!(Io, "the catalog cannot be used ({message}); check PostgreSQL's log"),
    }
}

//! Takes connections up to a limit, and drops one whose client has stalled.

use std::io;
use std::num::NonZeroUsize;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::Request;
use futures_util::stream::BoxStream;
use futures_util::{Stream, StreamExt};
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::{Sleep, sleep, timeout};

use crate::error::{Error, Result};

#[derive(Clone, Copy)]
pub(crate) struct ConnectionLimits {
    /// A further one waits in the system's queue.
    pub at_once: NonZeroUsize,
    /// How long a client may send nothing that it owes, or take nothing that it is sent.
    pub stall: Duration,
}

/// Returns only on an error.
pub(super) async fn accept_all(
    listener: TcpListener,
    routes: Router,
    limits: ConnectionLimits,
) -> Result<()> {
    let stall = limits.stall;
    let routes = routes.layer(axum::middleware::map_request(move |request: Request| async move {
        request.map(|body| Body::from_stream(Incoming { rest: Some(failing_on_stall(body, stall)), stall }))
    }));
    let places = Arc::new(Semaphore::new(limits.at_once.get().min(Semaphore::MAX_PERMITS)));
    loop {
        let place = places.clone().acquire_owned().await.map_err(Error::other)?;
        let Ok((stream, _)) = listener.accept().await else {
            // Such as too many open files, which passes.
            sleep(Duration::from_millis(100)).await;
            continue;
        };
        // Without this, each small reply waits for the client's delayed acknowledgement.
        _ = stream.set_nodelay(true);
        let connection =
            http1::Builder::new().timer(TokioTimer::new()).header_read_timeout(stall).serve_connection(
                TokioIo::new(Impatient { stream, stall, blocked: None }),
                TowerToHyperService::new(routes.clone()),
            );
        tokio::spawn(async move {
            // Its failure is the client's to notice.
            _ = connection.await;
            drop(place);
        });
    }
}

fn stalled() -> io::Error {
    io::Error::new(io::ErrorKind::TimedOut, "the client stalled")
}

fn failing_on_stall(body: Body, stall: Duration) -> BoxStream<'static, io::Result<Bytes>> {
    Box::pin(futures_util::stream::try_unfold(body.into_data_stream(), move |mut rest| async move {
        let next = timeout(stall, rest.next()).await.map_err(|_| stalled())?;
        io::Result::Ok(next.transpose().map_err(io::Error::other)?.map(|bytes| (bytes, rest)))
    }))
}

/// A request's body. What a refusal leaves unread is discarded as it comes, since a client that is cut off while
/// sending never sees the reply, and cannot tell whether its write was done.
struct Incoming {
    rest: Option<BoxStream<'static, io::Result<Bytes>>>,
    stall: Duration,
}

impl Stream for Incoming {
    type Item = io::Result<Bytes>;

    fn poll_next(mut self: Pin<&mut Self>, task: &mut Context) -> Poll<Option<Self::Item>> {
        self.rest.as_mut().map_or(Poll::Ready(None), |rest| rest.poll_next_unpin(task))
    }
}

impl Drop for Incoming {
    fn drop(&mut self) {
        if let (Some(rest), Ok(runtime)) = (self.rest.take(), tokio::runtime::Handle::try_current()) {
            runtime.spawn(timeout(self.stall, rest.count()));
        }
    }
}

/// Fails a write that stays blocked.
struct Impatient {
    stream: TcpStream,
    stall: Duration,
    blocked: Option<Pin<Box<Sleep>>>,
}

impl AsyncRead for Impatient {
    fn poll_read(mut self: Pin<&mut Self>, task: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(task, buffer)
    }
}

impl AsyncWrite for Impatient {
    fn poll_write(mut self: Pin<&mut Self>, task: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        let Self { stream, stall, blocked } = &mut *self;
        if let written @ Poll::Ready(_) = Pin::new(stream).poll_write(task, bytes) {
            *blocked = None;
            return written;
        }
        ready!(blocked.get_or_insert_with(|| Box::pin(sleep(*stall))).as_mut().poll(task));
        Poll::Ready(Err(stalled()))
    }

    fn poll_flush(mut self: Pin<&mut Self>, task: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(task)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, task: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(task)
    }
}

//! Work on several blocks at once, with the results in order.

use std::collections::VecDeque;
use std::sync::Arc;
use std::thread::JoinHandle;

use crate::error::{Result, caught};

/// Bounds the memory of a read, whatever the machine.
const MAX_WORKERS: usize = 16;

/// Ends after the first error, which is the first in the file.
pub(super) fn map<T: Send + 'static, U: Send + 'static>(
    mut items: impl Iterator<Item = Result<T>> + Send,
    work: impl Fn(T) -> Result<U> + Send + Sync + 'static,
) -> impl Iterator<Item = Result<U>> + Send {
    let workers = std::thread::available_parallelism().map_or(1, usize::from).min(MAX_WORKERS);
    let work = Arc::new(work);
    let mut running: VecDeque<Result<JoinHandle<Result<U>>>> = VecDeque::new();
    let mut is_drained = false;
    std::iter::from_fn(move || {
        while !is_drained && running.len() <= workers {
            let work = work.clone();
            let started = items.next().map(|item| {
                let item = item?;
                Ok(std::thread::Builder::new().spawn(move || work(item))?)
            });
            is_drained = !matches!(started, Some(Ok(_)));
            running.extend(started);
        }
        let done = running.pop_front()?.and_then(|worker| caught(worker.join()));
        if done.is_err() {
            is_drained = true;
            running.clear();
        }
        Some(done)
    })
}

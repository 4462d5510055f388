//! A stream of rows, which is worked on one row at a time or on all cores.

use std::sync::{Arc, LazyLock};

use polars::prelude::DataFrame;
use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use super::{Row, SLAB_ROWS};
use crate::engine;
use crate::error::Result;

/// Makes the next few rows, on whichever thread calls it.
pub(crate) type Slab<R> = Box<dyn FnOnce() -> Result<Vec<R>> + Send>;
type Source<T> = Box<dyn Iterator<Item = T> + Send>;

/// Enough that starting and joining the threads costs little.
const SLABS_FOR_EACH_THREAD: usize = 16;

/// A stream of rows, in memory that does not grow with the table. It can be a parameter, and it can
/// be returned or written.
///
/// An error in reading is the last item, and fails the run even if the body ignores it.
#[must_use]
pub struct Rows<R>(Form<R>);

enum Form<R> {
    OneByOne(Source<Result<R>>),
    InSlabs(Box<dyn Slabs<R>>),
}

/// Hides that the rows are `Send`, which `Rows<R>` does not ask of every `R`.
trait Slabs<R>: Iterator<Item = Result<R>> + Send {
    fn take_rest(&mut self) -> Source<Slab<R>>;

    fn threads(&self) -> Threads;
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Threads {
    Callers,
    All,
}

/// It ends after an error.
struct SlabStream<R> {
    ready: std::vec::IntoIter<R>,
    made: std::vec::IntoIter<Result<Vec<R>>>,
    waiting: Source<Slab<R>>,
    threads: Threads,
}

impl<R: 'static> Rows<R> {
    /// A stream of these rows. Writing it stops at the first error.
    pub fn new(rows: impl IntoIterator<Item = Result<R>, IntoIter: Send + 'static>) -> Self {
        Self(Form::OneByOne(Box::new(rows.into_iter())))
    }

    /// Turns each row into another, and passes errors on.
    pub fn map_rows<T: 'static>(self, mut convert: impl FnMut(R) -> T + Send + 'static) -> Rows<T> {
        Rows::new(self.map(move |row| row.map(&mut convert)))
    }

    /// Keeps some rows, and passes errors on.
    pub fn filter_rows(self, mut keep: impl FnMut(&R) -> bool + Send + 'static) -> Self {
        Self::new(self.filter(move |row| row.as_ref().map_or(true, &mut keep)))
    }
}

impl<R: Send + 'static> Rows<R> {
    /// As [`map_rows`](Self::map_rows), on all cores. The rows keep their order, and the first error ends them.
    pub fn par_map_rows<T: Send + 'static>(
        self,
        convert: impl Fn(R) -> T + Send + Sync + 'static,
    ) -> Rows<T> {
        self.on_all_cores(move |rows| rows.into_iter().map(&convert).collect())
    }

    /// As [`filter_rows`](Self::filter_rows), on all cores. The rows keep their order, and the first error ends them.
    pub fn par_filter_rows(self, keep: impl Fn(&R) -> bool + Send + Sync + 'static) -> Self {
        self.on_all_cores(move |rows| rows.into_iter().filter(&keep).collect())
    }

    pub(crate) fn of_slabs(slabs: impl Iterator<Item = Slab<R>> + Send + 'static) -> Self {
        Self(Form::InSlabs(Box::new(SlabStream::new(Box::new(slabs), Threads::Callers))))
    }

    fn on_all_cores<T: Send + 'static>(
        self,
        step: impl Fn(Vec<R>) -> Vec<T> + Send + Sync + 'static,
    ) -> Rows<T> {
        let step = Arc::new(step);
        let slabs = self.into_slabs().map(move |slab| {
            let step = step.clone();
            Box::new(move || slab().map(&*step)) as Slab<T>
        });
        Rows(Form::InSlabs(Box::new(SlabStream::new(Box::new(slabs), Threads::All))))
    }

    fn into_slabs(self) -> Source<Slab<R>> {
        let mut rows = match self.0 {
            Form::InSlabs(mut slabs) => return slabs.take_rest(),
            Form::OneByOne(rows) => rows.peekable(),
        };
        Box::new(std::iter::from_fn(move || {
            let slab = rows.next()?.map(|first| {
                let others = std::iter::from_fn(|| rows.next_if(Result::is_ok)?.ok());
                [first].into_iter().chain(others).take(SLAB_ROWS).collect()
            });
            Some(already_made(slab))
        }))
    }
}

impl<R: Row> Rows<R> {
    /// At least one frame, so that no rows still have their columns.
    pub(crate) fn into_chunks(mut self) -> Source<Result<DataFrame>> {
        const CHUNK_ROWS: usize = 4 << 10;
        if matches!(&self.0, Form::InSlabs(slabs) if slabs.threads() == Threads::All) {
            return Box::new(frames_from_all_cores(self.into_slabs()));
        }
        let mut has_ended = false;
        Box::new(std::iter::from_fn(move || {
            (!has_ended).then(|| {
                let rows: Result<Vec<R>> = self.by_ref().take(CHUNK_ROWS).collect();
                has_ended = !rows.as_ref().is_ok_and(|rows| rows.len() == CHUNK_ROWS);
                R::to_frame(&rows?)
            })
        }))
    }
}

fn frames_from_all_cores<R: Row>(mut slabs: Source<Slab<R>>) -> impl Iterator<Item = Result<DataFrame>> {
    let mut has_ended = false;
    std::iter::from_fn(move || {
        (!has_ended).then(|| {
            let frames = next_wave(&mut slabs, |rows| R::to_frame(&rows));
            has_ended = frames.is_empty() || frames.iter().any(Result::is_err);
            frames.into_iter().try_fold(R::to_frame(&[])?, |mut all, frame| {
                all.vstack_mut_owned(frame?)?;
                Ok(all)
            })
        })
    })
}

/// Makes some slabs at once, and finishes each on the core that has it in its cache.
fn next_wave<R, T: Send>(
    slabs: &mut Source<Slab<R>>,
    finish: impl Fn(Vec<R>) -> Result<T> + Sync,
) -> Vec<Result<T>> {
    static POOL: LazyLock<Option<ThreadPool>> = LazyLock::new(|| {
        ThreadPoolBuilder::new().num_threads(engine::threads()).stack_size(engine::STACK_BYTES).build().ok()
    });
    let wave = Vec::from_iter(slabs.take(SLABS_FOR_EACH_THREAD * engine::threads()));
    let work = |slab: Slab<R>| finish(slab()?);
    match &*POOL {
        Some(pool) => pool.install(|| wave.into_par_iter().map(work).collect()),
        None => wave.into_iter().map(work).collect(),
    }
}

pub(crate) fn already_made<R: Send + 'static>(rows: Result<Vec<R>>) -> Slab<R> {
    Box::new(move || rows)
}

impl<R> SlabStream<R> {
    fn new(waiting: Source<Slab<R>>, threads: Threads) -> Self
    where
        R: 'static,
    {
        let (ready, made) = Default::default();
        Self { ready, made, waiting: Box::new(waiting.fuse()), threads }
    }
}

impl<R: Send + 'static> Slabs<R> for SlabStream<R> {
    fn take_rest(&mut self) -> Source<Slab<R>> {
        let rest = std::mem::replace(self, Self::new(Box::new(std::iter::empty()), self.threads));
        let made = [Ok(rest.ready.collect())].into_iter().chain(rest.made);
        Box::new(made.map(already_made).chain(rest.waiting))
    }

    fn threads(&self) -> Threads {
        self.threads
    }
}

impl<R: Send + 'static> Iterator for SlabStream<R> {
    type Item = Result<R>;

    fn next(&mut self) -> Option<Result<R>> {
        while self.ready.len() == 0 {
            if self.threads == Threads::All && self.made.len() == 0 {
                self.made = next_wave(&mut self.waiting, Ok).into_iter();
            }
            match self.made.next().or_else(|| self.waiting.next().map(|slab| slab()))? {
                Ok(rows) => self.ready = rows.into_iter(),
                Err(error) => {
                    drop(self.take_rest());
                    return Some(Err(error));
                }
            }
        }
        self.ready.next().map(Ok)
    }
}

impl<R> Iterator for Rows<R> {
    type Item = Result<R>;

    fn next(&mut self) -> Option<Result<R>> {
        match &mut self.0 {
            Form::OneByOne(rows) => rows.next(),
            Form::InSlabs(rows) => rows.next(),
        }
    }
}

impl<R> std::fmt::Debug for Rows<R> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Rows").finish_non_exhaustive()
    }
}

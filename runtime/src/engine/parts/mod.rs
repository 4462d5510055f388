//! Writes a table's rows as Parquet files, from a plan or from frames that are pushed.
//!
//! Polars' own sink cannot be pushed to, and its dictionaries take longer than these.

mod dictionary;
mod file;
mod groups;
mod pages;

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, channel};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use polars::prelude::*;
use polars_async::executor::{self, TaskPriority};
use polars_parquet::write::{
    CompressedPage, DynIter, DynStreamingIterator, FileWriter, SchemaDescriptor, Version, WriteOptions,
    fallible_streaming_iterator, to_parquet_schema,
};

use self::file::HashedFile;
pub(crate) use self::groups::MAX_ROWS as ROW_GROUP_ROWS;
use self::groups::{Group, Groups};
use super::{guarded, parquet_options};
use crate::disk::Digest;
use crate::error::{About, Result, bail, caught, error, through_polars};

/// Small enough that erasing a row rewrites little, large enough that a table has few files.
const MAX_ROWS_PER_FILE: u64 = 4 << 20;
/// Measured in memory, before compression.
const MAX_BYTES_PER_FILE: usize = 1 << 30;
/// Bounds the memory of a write, whatever the machine. A group's columns are encoded at once too.
const MAX_GROUPS_IN_FLIGHT: usize = 16;

/// A whole file, which is not yet synced.
pub(crate) struct PartFile {
    pub path: PathBuf,
    pub digest: Digest,
    pub rows: u64,
    pub bytes: u64,
}

#[derive(Clone)]
pub(crate) struct PartWriter(Arc<Mutex<State>>);

struct Layout {
    schema: Schema,
    arrow: ArrowSchema,
    parquet: SchemaDescriptor,
    options: WriteOptions,
}

/// A row group whose columns are being encoded.
struct InFlight {
    /// For each column, the pages of each of its leaves.
    columns: Vec<Receiver<Result<Vec<Vec<CompressedPage>>>>>,
    rows: u64,
    bytes_in_memory: usize,
}

struct OpenFile {
    path: PathBuf,
    writer: FileWriter<HashedFile>,
    rows: u64,
    bytes_in_memory: usize,
}

struct State {
    layout: Arc<Layout>,
    folder: PathBuf,
    groups: Groups,
    /// Oldest first.
    in_flight: VecDeque<InFlight>,
    open: Option<OpenFile>,
    written: Vec<PartFile>,
    may_split: bool,
}

impl PartWriter {
    /// For frames of `schema`, whose columns `arrow` describes in the same order.
    pub fn new(schema: Schema, arrow: ArrowSchema, folder: &Path) -> Result<Self> {
        let ParquetWriteOptions { statistics, compression, data_page_size, .. } = parquet_options();
        let options = WriteOptions {
            statistics,
            version: Version::V1,
            compression: compression.into(),
            data_page_size,
        };
        Ok(Self(Arc::new(Mutex::new(State {
            layout: Arc::new(Layout { schema, parquet: to_parquet_schema(&arrow)?, arrow, options }),
            folder: std::path::absolute(folder).at(folder)?,
            groups: Groups::default(),
            in_flight: VecDeque::new(),
            open: None,
            written: Vec::new(),
            may_split: true,
        }))))
    }

    /// For rows that came from one file, and must take its place.
    pub fn keep_in_one_file(&self) {
        self.state().may_split = false;
    }

    /// The plan that pushes all the rows of `plan`.
    pub fn sink(&self, plan: LazyFrame) -> Result<LazyFrame> {
        // Polars takes two sinks of equal plans for one, whatever their callbacks. Columns go by position here.
        let first = self.state().layout.schema.iter_names().next().cloned();
        let plan = plan.rename(&first, first.iter().map(|_| crate::disk::unique_name()), true);
        let writer = self.clone();
        let push = move |rows| writer.state().push(rows).map(|()| false).map_err(through_polars);
        Ok(plan.sink_batches(PlanCallback::new(push), true, None)?)
    }

    pub fn push(&self, rows: DataFrame) -> Result<()> {
        guarded(|| self.state().push(rows))
    }

    /// The files, in the order of their rows. There are none if there were no rows.
    pub fn finish(self) -> Result<Vec<PartFile>> {
        guarded(|| {
            let mut state = self.state();
            if let Some(last) = state.groups.rest()? {
                state.encode(last)?;
            }
            state.drain_to(0)?;
            state.close()?;
            Ok(std::mem::take(&mut state.written))
        })
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn push(&mut self, rows: DataFrame) -> Result<()> {
        // A closure in a plan can give another type than it declared.
        let mistyped = rows
            .columns()
            .iter()
            .zip(self.layout.schema.iter())
            .find(|(column, (_, dtype))| column.dtype() != *dtype);
        if let Some((column, (name, dtype))) = mistyped {
            bail!(
                Schema,
                "column `{name}` came as {} where the plan declares {dtype}; declare the type that its function gives",
                column.dtype()
            );
        }
        // It would make a file that no reader could open.
        if let Some(column) = rows.columns().iter().find(|column| column.len() != rows.height()) {
            bail!(
                Query,
                "Polars gave {} values in `{}` for {} rows, which is a fault of its own; write the query another way",
                column.len(),
                column.name(),
                rows.height()
            );
        }
        self.groups.push(rows)?.into_iter().try_for_each(|group| self.encode(group))
    }

    /// On Polars' own threads. On others it would not slow the scan, whose queues would fill with hundreds of MiB.
    fn encode(&mut self, Group { rows, bytes }: Group) -> Result<()> {
        self.drain_to(super::threads().min(MAX_GROUPS_IN_FLIGHT - 1))?;
        let height = rows.height() as u64;
        let columns = rows.into_columns().into_iter().enumerate().map(|(at, column)| {
            let ((sender, receiver), layout) = (channel(), self.layout.clone());
            drop(executor::spawn(TaskPriority::High, async move {
                _ = sender.send(caught(catch_unwind(AssertUnwindSafe(|| layout.encode(at, &column)))));
            }));
            receiver
        });
        self.in_flight.push_back(InFlight {
            columns: columns.collect(),
            rows: height,
            bytes_in_memory: bytes,
        });
        Ok(())
    }

    /// Writes the oldest groups until only `left` are being encoded.
    fn drain_to(&mut self, left: usize) -> Result<()> {
        while self.in_flight.len() > left
            && let Some(oldest) = self.in_flight.pop_front()
        {
            self.write(oldest)?;
        }
        Ok(())
    }

    fn write(&mut self, group: InFlight) -> Result<()> {
        let mut leaves = Vec::new();
        for column in &group.columns {
            leaves.extend(column.recv().map_err(|_| error!(Panic, "a row group was not encoded"))??);
        }
        if self.may_split
            && self.open.as_ref().is_some_and(|file| {
                file.rows + group.rows > MAX_ROWS_PER_FILE
                    || file.bytes_in_memory + group.bytes_in_memory > MAX_BYTES_PER_FILE
            })
        {
            self.close()?;
        }
        let file = match &mut self.open {
            Some(file) => file,
            none => none.insert(self.layout.create(&self.folder)?),
        };
        let leaves = leaves.iter().map(|pages| {
            Ok(DynStreamingIterator::new(fallible_streaming_iterator::convert(pages.iter().map(Ok))))
        });
        file.writer.write(group.rows, DynIter::new(leaves)).at(&file.path)?;
        file.rows += group.rows;
        file.bytes_in_memory += group.bytes_in_memory;
        Ok(())
    }

    fn close(&mut self) -> Result<()> {
        if let Some(OpenFile { path, mut writer, rows, .. }) = self.open.take() {
            writer.end(None).at(&path)?;
            let digest = writer.into_inner().close().at(&path)?;
            self.written.push(PartFile { bytes: path.metadata().at(&path)?.len(), path, digest, rows });
        }
        Ok(())
    }
}

impl Layout {
    fn create(&self, folder: &Path) -> Result<OpenFile> {
        let path = folder.join(format!("{}.parquet", crate::disk::unique_name()));
        let file = HashedFile::create(&path).at(&path)?;
        // Here this leaves out only the column index, in which Polars calls a page with a NaN all null.
        let options = WriteOptions { statistics: StatisticsOptions::empty(), ..self.options };
        let mut labels = self.arrow.clone();
        labels.iter_values_mut().for_each(label_as_utc);
        let writer = FileWriter::new_with_parquet_schema(file, labels, self.parquet.clone(), options);
        Ok(OpenFile { path, writer, rows: 0, bytes_in_memory: 0 })
    }

    fn encode(&self, at: usize, column: &Column) -> Result<Vec<Vec<CompressedPage>>> {
        let (Some((_, field)), Some(ty)) = (self.arrow.get_at_index(at), self.parquet.fields().get(at))
        else {
            bail!(Schema, "column `{}` is not in the plan's schema", column.name());
        };
        Ok(pages::encode(column, field, ty, self.options)?)
    }
}

/// PyIceberg refuses a file whose Arrow schema names another zone.
fn label_as_utc(field: &mut ArrowField) {
    match &mut field.dtype {
        ArrowDataType::Timestamp(_, Some(zone)) => *zone = "UTC".into(),
        ArrowDataType::LargeList(element) => label_as_utc(element),
        ArrowDataType::Struct(fields) => fields.iter_mut().for_each(label_as_utc),
        _ => {}
    }
}

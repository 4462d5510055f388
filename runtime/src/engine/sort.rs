//! Sorts a stream through a file, in memory that does not grow with it. Polars' sort holds every row.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{Cursor, Read, Seek, SeekFrom, Write};
use std::path::Path;

use polars::prelude::row_encode::_get_rows_encoded_ca;
use polars::prelude::*;

use super::{Rechunked, guarded};
use crate::error::{About, Result};

const KEY: &str = "\0lakeform sort key";
/// How many sorted runs are merged at once. Each holds one block in memory.
const FAN_IN: usize = 64;
const MIN_RUN_ROWS: usize = 1 << 16;

/// Where a run's blocks lie in the spill file, as offset and length.
type Run = VecDeque<(u64, usize)>;

/// The rows of `batches` in ascending order of `by`, nulls last, and ties in their first order.
pub(crate) struct Sorted {
    spill: Spill,
    merge: Merge,
}

impl Sorted {
    pub fn new(
        batches: impl Iterator<Item = Result<DataFrame>>,
        by: &[String],
        chunk_rows: usize,
        scratch: &Path,
    ) -> Result<Self> {
        let run_rows = chunk_rows.max(MIN_RUN_ROWS);
        let mut spill =
            Spill { file: tempfile::tempfile_in(scratch).at(scratch)?, block_rows: run_rows / FAN_IN };
        let mut runs = VecDeque::new();
        let mut seen = 0;
        for batch in Rechunked::new(batches, run_rows) {
            let (batch, mut run) = (batch?, Run::new());
            let first_row = seen;
            seen += batch.height() as u64;
            guarded(|| spill.append(&sort(with_key(batch, by, first_row)?)?, &mut run))?;
            runs.push_back(run);
        }
        while runs.len() > FAN_IN {
            let (mut merge, mut run) = (Merge::of(runs.drain(..FAN_IN)), Run::new());
            while let Some(rows) = guarded(|| merge.step(&mut spill))? {
                guarded(|| spill.append(&rows, &mut run))?;
            }
            runs.push_back(run);
        }
        Ok(Self { spill, merge: Merge::of(runs) })
    }
}

impl Iterator for Sorted {
    type Item = Result<DataFrame>;

    fn next(&mut self) -> Option<Self::Item> {
        guarded(|| self.merge.step(&mut self.spill)?.map(|rows| Ok(rows.drop(KEY)?)).transpose()).transpose()
    }
}

/// Adds bytes that compare as the rows should. The row's number ends them, so no two are equal.
fn with_key(mut rows: DataFrame, by: &[String], first_row: u64) -> Result<DataFrame> {
    let mut parts: Vec<Column> =
        by.iter().map(|name| rows.column(name).cloned()).collect::<PolarsResult<_>>()?;
    parts.push(Column::new(KEY.into(), (first_row..).take(rows.height()).collect::<Vec<u64>>()));
    let encoded =
        _get_rows_encoded_ca(KEY.into(), &parts, &vec![false; parts.len()], &vec![true; parts.len()], false)?;
    let key: BinaryChunked = encoded.iter().collect();
    rows.with_column(key.with_name(KEY.into()).into_column())?;
    Ok(rows)
}

fn sort(rows: DataFrame) -> Result<DataFrame> {
    Ok(rows.sort([KEY], SortMultipleOptions::default())?)
}

struct Spill {
    file: File,
    block_rows: usize,
}

impl Spill {
    fn append(&mut self, rows: &DataFrame, run: &mut Run) -> Result<()> {
        for start in (0..rows.height()).step_by(self.block_rows) {
            let mut bytes = Vec::new();
            // The oldest layout copies a slice's own text, not all the buffers that it points into.
            let mut writer = IpcWriter::new(&mut bytes).with_compat_level(CompatLevel::oldest());
            writer.finish(&mut rows.slice(start as i64, self.block_rows))?;
            run.push_back((self.file.seek(SeekFrom::End(0))?, bytes.len()));
            self.file.write_all(&bytes)?;
        }
        Ok(())
    }

    fn read(&mut self, (offset, length): (u64, usize)) -> Result<DataFrame> {
        let mut bytes = vec![0; length];
        self.file.seek(SeekFrom::Start(offset))?;
        self.file.read_exact(&mut bytes)?;
        Ok(IpcReader::new(Cursor::new(bytes)).finish()?)
    }
}

/// Each run with the part of it that is in memory.
struct Merge(Vec<(DataFrame, Run)>);

impl Merge {
    fn of(runs: impl IntoIterator<Item = Run>) -> Self {
        Self(runs.into_iter().map(|run| (DataFrame::empty(), run)).collect())
    }

    /// The rows up to the least of the blocks' last keys: no row still on disk comes before those.
    fn step(&mut self, spill: &mut Spill) -> Result<Option<DataFrame>> {
        for (block, run) in &mut self.0 {
            if block.height() == 0
                && let Some(next) = run.pop_front()
            {
                *block = spill.read(next)?;
            }
        }
        self.0.retain(|(block, _)| block.height() > 0);
        let keys: Vec<BinaryChunked> = self
            .0
            .iter()
            .map(|(block, _)| block.column(KEY)?.binary().cloned())
            .collect::<PolarsResult<_>>()?;
        let Some(bound) = keys.iter().filter_map(|keys| keys.get(keys.len() - 1)).min() else {
            return Ok(None);
        };
        let mut ready = self.0[0].0.clear();
        for ((block, _), keys) in self.0.iter_mut().zip(&keys) {
            let count = keys.iter().take_while(|key| *key <= Some(bound)).count();
            let (taken, rest) = block.split_at(count as i64);
            ready.vstack_mut_owned(taken)?;
            *block = rest;
        }
        sort(ready).map(Some)
    }
}

//! Cuts a stream of frames into row groups.

use polars::prelude::*;

use crate::engine::sparse::copied;
use crate::error::Result;

/// A scan queues a dozen row groups or more ahead of a slow reader, so this sets most of its memory.
pub(crate) const MAX_ROWS: usize = 65_536;
/// Measured in memory. Long values make short groups, but each column of a group costs an entry in the footer.
const BYTES_PER_COLUMN: usize = 512 << 10;
const MIN_BYTES: usize = 2 << 20;
const MAX_BYTES: usize = 16 << 20;
/// A few rows cut from a large frame keep all its memory, so this many pieces are copied out of theirs.
const MAX_SHARING_PIECES: usize = 8;

pub(super) struct Group {
    pub rows: DataFrame,
    pub bytes: usize,
}

#[derive(Default)]
pub(super) struct Groups {
    /// The open group is these, and then `sharing`.
    copied: Vec<DataFrame>,
    sharing: Vec<DataFrame>,
    rows: usize,
    bytes: usize,
}

impl Groups {
    /// Returns the groups that these rows fill.
    pub fn push(&mut self, mut rows: DataFrame) -> Result<Vec<Group>> {
        let row_bytes = rows.estimated_size().div_ceil(rows.height().max(1)).max(1);
        let (most_bytes, mut full) =
            ((rows.width() * BYTES_PER_COLUMN).clamp(MIN_BYTES, MAX_BYTES), Vec::new());
        while rows.height() > 0 {
            let room = (MAX_ROWS - self.rows).min((most_bytes - self.bytes).div_ceil(row_bytes));
            let count = room.min(rows.height());
            let taken;
            (taken, rows) = rows.split_at(count as i64);
            self.sharing.push(taken);
            self.rows += count;
            self.bytes += count * row_bytes;
            if count == room {
                full.extend(self.rest()?);
            } else if self.sharing.len() == MAX_SHARING_PIECES
                && let Some(pieces) = stacked(self.sharing.drain(..))?
            {
                self.copied.push(copied(&pieces)?);
            }
        }
        Ok(full)
    }

    pub fn rest(&mut self) -> Result<Option<Group>> {
        let Self { copied, sharing, bytes, .. } = std::mem::take(self);
        Ok(stacked(copied.into_iter().chain(sharing))?.map(|rows| Group { rows, bytes }))
    }
}

fn stacked(mut pieces: impl Iterator<Item = DataFrame>) -> PolarsResult<Option<DataFrame>> {
    let Some(mut all) = pieces.next() else { return Ok(None) };
    pieces.try_for_each(|piece| all.vstack_mut_owned(piece).map(drop))?;
    Ok(Some(all))
}

//! The snapshots that this process is reading, which a vacuum leaves alone.
//!
//! In a folder they are one file of fixed-size slots, so that opening a snapshot costs one small write.

use std::fs::{self, File};
use std::io::{Seek, SeekFrom, Write};
use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::Gate;
use crate::error::{About, Result, bail};
use crate::handle::SnapshotId;

const FILE_NAME: &str = "holds";
const SLOT_BYTES: usize = 16;

/// The snapshots with these ids, of the dataset that the last is of.
pub(in crate::lake) type Span = RangeInclusive<SnapshotId>;

#[derive(Default)]
pub(in crate::lake) struct SnapshotHolds(Mutex<Slots>);

#[derive(Default)]
struct Slots {
    file: Option<File>,
    spans: Vec<Option<Span>>,
    free: Vec<usize>,
}

/// Ends when dropped.
pub(in crate::lake) struct SnapshotHold {
    holds: Arc<SnapshotHolds>,
    slot: usize,
}

impl SnapshotHolds {
    pub(super) fn in_folder(lease: &Path) -> Result<Self> {
        let file = File::create(lease.join(FILE_NAME)).at(lease)?;
        Ok(Self(Mutex::new(Slots { file: Some(file), ..Slots::default() })))
    }

    /// Those of any process's lease.
    pub(super) fn found_in(lease: &Path) -> Result<Vec<Span>> {
        let bytes = match fs::read(lease.join(FILE_NAME)) {
            Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => Vec::new(),
            read => read.at(lease)?,
        };
        let ids: Vec<_> = bytes.as_chunks().0.iter().map(|id| SnapshotId(i64::from_le_bytes(*id))).collect();
        Ok(ids
            .as_chunks()
            .0
            .iter()
            .filter(|[_, last]| last.0 != 0)
            .map(|&[first, last]| first..=last)
            .collect())
    }

    pub fn take(self: &Arc<Self>, _: &dyn Gate, span: Span) -> Result<SnapshotHold> {
        let mut slots = self.slots();
        let slot = slots.free.pop().unwrap_or_else(|| {
            slots.spans.push(None);
            slots.spans.len() - 1
        });
        slots.set(slot, Some(span)).about("the lake cannot note that it is being read")?;
        Ok(SnapshotHold { holds: self.clone(), slot })
    }

    /// What this process is reading.
    pub fn own(&self) -> Vec<Span> {
        self.slots().spans.iter().flatten().cloned().collect()
    }

    /// They went with a lease that was lost.
    #[cfg(feature = "postgres")]
    pub fn lapse(&self) {
        self.slots().spans.fill(None);
    }

    fn slots(&self) -> MutexGuard<'_, Slots> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Slots {
    fn set(&mut self, slot: usize, span: Option<Span>) -> std::io::Result<()> {
        let ids = span.as_ref().map_or([0; 2], |span| [span.start().0, span.end().0]);
        self.spans[slot] = span;
        let Some(file) = &mut self.file else { return Ok(()) };
        file.seek(SeekFrom::Start((slot * SLOT_BYTES) as u64))?;
        file.write_all(ids.map(i64::to_le_bytes).as_flattened())
    }
}

impl SnapshotHold {
    /// After a lapse, a vacuum may have changed what the catalog says of the snapshot's files.
    pub fn require_unbroken(&self) -> Result<()> {
        if self.holds.slots().spans[self.slot].is_none() {
            bail!(
                Conflict,
                "the lease on the lake was lost since this view was opened, so a vacuum may have taken its files; open it again"
            );
        }
        Ok(())
    }
}

impl Drop for SnapshotHold {
    fn drop(&mut self) {
        let mut slots = self.holds.slots();
        // A slot that cannot be cleared only keeps files for longer.
        let _ = slots.set(self.slot, None);
        slots.free.push(self.slot);
    }
}

//! The snapshots that living processes are reading, which a vacuum leaves alone.
//!
//! A lease has one file of fixed-size slots, so that opening a snapshot costs one small write. Holds
//! are taken and collected under the gate, so no snapshot expires between being found and being held.

use std::fs::{self, File};
use std::io::{Seek, SeekFrom, Write};
use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::lease::Gate;
use crate::error::{About, Result};
use crate::handle::SnapshotId;

const FILE_NAME: &str = "holds";
const SLOT_BYTES: usize = 16;

/// The snapshots with these ids, of the dataset that the last is of.
pub(super) type Span = RangeInclusive<SnapshotId>;

pub(super) struct SnapshotHolds(Mutex<Slots>);

struct Slots {
    file: File,
    spans: Vec<Option<Span>>,
    free: Vec<usize>,
}

/// Ends when dropped.
pub(super) struct SnapshotHold {
    holds: Arc<SnapshotHolds>,
    slot: usize,
}

impl SnapshotHolds {
    pub fn create(lease: &Path) -> Result<Arc<Self>> {
        let file = File::create(lease.join(FILE_NAME)).at(lease)?;
        Ok(Arc::new(Self(Mutex::new(Slots { file, spans: Vec::new(), free: Vec::new() }))))
    }

    pub fn take(self: &Arc<Self>, _: &Gate, span: Span) -> Result<SnapshotHold> {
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

    pub fn of_all_processes(gate: &Gate) -> Result<Vec<Span>> {
        let mut spans = Vec::new();
        for lease in gate.living()? {
            let bytes = match fs::read(lease.join(FILE_NAME)) {
                Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => continue,
                read => read.at(&lease)?,
            };
            let ids: Vec<_> =
                bytes.as_chunks().0.iter().map(|id| SnapshotId(i64::from_le_bytes(*id))).collect();
            spans.extend(
                ids.as_chunks().0.iter().filter(|[_, last]| last.0 != 0).map(|&[first, last]| first..=last),
            );
        }
        Ok(spans)
    }

    fn slots(&self) -> MutexGuard<'_, Slots> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Slots {
    fn set(&mut self, slot: usize, span: Option<Span>) -> std::io::Result<()> {
        let ids = span.as_ref().map_or([0; 2], |span| [span.start().0, span.end().0]);
        self.spans[slot] = span;
        self.file.seek(SeekFrom::Start((slot * SLOT_BYTES) as u64))?;
        self.file.write_all(ids.map(i64::to_le_bytes).as_flattened())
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

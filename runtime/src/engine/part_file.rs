//! A table's file as it is written. It is hashed and sent to the disk meanwhile, so that the commit,
//! when no other work can go on, finds little left to do.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;

use polars::io::utils::file::WritableTrait;

use crate::digest::Digest;
use crate::error::{About, Result};

const WRITE_BACK_BYTES: usize = 4 << 20;

#[derive(Clone)]
pub(crate) struct PartFile {
    pub path: PathBuf,
    state: Arc<Mutex<State>>,
}

struct State {
    /// `None` once it is closed.
    file: Option<BufWriter<File>>,
    hasher: blake3::Hasher,
    unsent_bytes: usize,
    sending: Option<JoinHandle<io::Result<()>>>,
}

impl PartFile {
    pub(super) fn create(path: PathBuf) -> io::Result<Self> {
        let file = Some(BufWriter::with_capacity(1 << 16, File::create_new(&path)?));
        let state = State { file, hasher: blake3::Hasher::new(), unsent_bytes: 0, sending: None };
        Ok(Self { path, state: Arc::new(Mutex::new(state)) })
    }

    /// It must still be synced.
    pub fn finish(&mut self) -> Result<Digest> {
        self.close().at(&self.path)?;
        Ok(self.state().hasher.finalize().into())
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn file(&mut self) -> io::Result<&mut BufWriter<File>> {
        self.file.as_mut().ok_or_else(|| io::Error::other("the file is closed"))
    }

    /// The system reports a failed sync once, so no later one would show it.
    fn wait_for_disk(&mut self) -> io::Result<()> {
        self.sending
            .take()
            .map_or(Ok(()), |thread| thread.join().map_err(|_| io::Error::other("a sync panicked"))?)
    }
}

impl Write for PartFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut state = self.state();
        state.file()?.write_all(bytes)?;
        state.hasher.update(bytes);
        state.unsent_bytes += bytes.len();
        if state.unsent_bytes >= WRITE_BACK_BYTES
            && state.sending.as_ref().is_none_or(JoinHandle::is_finished)
        {
            state.wait_for_disk()?;
            let file = state.file()?.get_ref().try_clone()?;
            (state.unsent_bytes, state.sending) =
                (0, Some(std::thread::Builder::new().spawn(move || file.sync_data())?));
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.state().file.as_mut().map_or(Ok(()), Write::flush)
    }
}

/// The commit does the syncing that counts.
impl WritableTrait for PartFile {
    fn close(&mut self) -> io::Result<()> {
        self.flush()?;
        let mut state = self.state();
        state.file = None;
        state.wait_for_disk()
    }

    fn sync_all(&self) -> io::Result<()> {
        Ok(())
    }

    fn sync_data(&self) -> io::Result<()> {
        Ok(())
    }
}

//! A table's file as it is written. It is hashed and sent to the disk meanwhile, so that the commit,
//! when no other work can go on, finds little left to do.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::thread::JoinHandle;

use crate::disk::Digest;

const WRITE_BACK_BYTES: usize = 4 << 20;

pub(super) struct HashedFile {
    file: BufWriter<File>,
    hasher: blake3::Hasher,
    unsent_bytes: usize,
    sending: Option<JoinHandle<io::Result<()>>>,
}

impl HashedFile {
    pub fn create(path: &Path) -> io::Result<Self> {
        let file = BufWriter::with_capacity(1 << 16, File::create_new(path)?);
        Ok(Self { file, hasher: blake3::Hasher::new(), unsent_bytes: 0, sending: None })
    }

    /// It must still be synced.
    pub fn close(mut self) -> io::Result<Digest> {
        self.flush()?;
        self.wait_for_disk()?;
        Ok(self.hasher.finalize().into())
    }

    /// The system reports a failed sync once, so no later one would show it.
    fn wait_for_disk(&mut self) -> io::Result<()> {
        self.sending
            .take()
            .map_or(Ok(()), |thread| thread.join().map_err(|_| io::Error::other("a sync panicked"))?)
    }
}

impl Write for HashedFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write_all(bytes)?;
        self.hasher.update(bytes);
        self.unsent_bytes += bytes.len();
        if self.unsent_bytes >= WRITE_BACK_BYTES && self.sending.as_ref().is_none_or(JoinHandle::is_finished)
        {
            self.wait_for_disk()?;
            let file = self.file.get_ref().try_clone()?;
            self.sending = Some(std::thread::Builder::new().spawn(move || file.sync_data())?);
            self.unsent_bytes = 0;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

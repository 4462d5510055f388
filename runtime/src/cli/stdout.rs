//! Keeps what a body prints from passing for the command's own result.
#![expect(unsafe_code, reason = "the standard library cannot move a descriptor")]

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsFd, AsRawFd};

/// Standard output, for the result alone. Until this is dropped, all else that is printed goes to standard error.
pub(super) struct ReservedStdout(File);

impl ReservedStdout {
    pub fn take() -> io::Result<Self> {
        let kept = io::stdout().as_fd().try_clone_to_owned()?;
        point_stdout_at(&io::stderr())?;
        Ok(Self(kept.into()))
    }
}

impl Drop for ReservedStdout {
    fn drop(&mut self) {
        // A program with its own `main` may print after the command.
        let _ = point_stdout_at(&self.0);
    }
}

fn point_stdout_at(target: &impl AsRawFd) -> io::Result<()> {
    io::stdout().flush()?;
    // SAFETY: both descriptors are open, and standard output stays so.
    match unsafe { libc::dup2(target.as_raw_fd(), libc::STDOUT_FILENO) } {
        -1 => Err(io::Error::last_os_error()),
        _ => Ok(()),
    }
}

impl Write for ReservedStdout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

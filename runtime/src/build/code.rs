//! The identity of the running program, which stands for all its code.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use crate::disk::{Digest, Fingerprint};
use crate::error::{About, Result};

/// With the fingerprint of an `earlier` run, an unchanged executable is not read again.
pub(super) fn fingerprint(earlier: Option<&Fingerprint>) -> Result<Fingerprint> {
    static RUNNING: OnceLock<Result<Fingerprint>> = OnceLock::new();
    let find = || {
        // On Linux this is the running file even after a rebuild has replaced it.
        let running = PathBuf::from("/proc/self/exe");
        let program = if running.exists() { running } else { std::env::current_exe()? };
        linker_s_digest(&program)?
            .map_or_else(|| Fingerprint::of(&program, earlier), |digest| Ok(digest.into()))
    };
    RUNNING
        .get_or_init(find)
        .clone()
        .about("the running program cannot be read to tell whether its code changed")
}

/// An ELF file's build id, which is the linker's hash of all its content. Reading the rest would add
/// a tenth of a second to each edit.
fn linker_s_digest(program: &Path) -> Result<Option<Digest>> {
    const NOTE_TYPE_AND_OWNER: &[u8] = b"\x03\0\0\0GNU\0";
    const SHA1_BYTES: usize = 20;
    let (file, mut start) = (File::open(program)?, Vec::new());
    let length = file.metadata()?.len();
    file.take(4096).read_to_end(&mut start)?;
    let header = [&4u32.to_le_bytes()[..], &(SHA1_BYTES as u32).to_le_bytes(), NOTE_TYPE_AND_OWNER].concat();
    let at = memchr::memmem::find(&start, &header).filter(|_| start.starts_with(b"\x7fELF"));
    let id = at.and_then(|at| start[at + header.len()..].get(..SHA1_BYTES));
    Ok(id.map(|id| Digest::of_bytes(&[id, &length.to_le_bytes()].concat())))
}

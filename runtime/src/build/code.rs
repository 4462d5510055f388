//! The identity of the running program, which stands for all its code.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use object::elf::{ELF_NOTE_GNU, FileHeader64, NT_GNU_BUILD_ID};
use object::read::elf::{FileHeader, ProgramHeader};
use object::{Endianness, ReadCache};

use crate::disk::{Digest, Fingerprint};
use crate::error::{About, Result};

/// With the fingerprint of an `earlier` run, an unchanged executable is not read again.
pub(super) fn fingerprint(earlier: Option<&Fingerprint>) -> Result<Fingerprint> {
    static RUNNING: OnceLock<Result<Fingerprint>> = OnceLock::new();
    let find = || {
        // On Linux this is the running file even after a rebuild has replaced it.
        let running = PathBuf::from("/proc/self/exe");
        let program = if running.exists() { running } else { std::env::current_exe()? };
        let identify = |file: &Path, earlier| {
            linker_s_digest(file)?.map_or_else(|| Fingerprint::of(file, earlier), |digest| Ok(digest.into()))
        };
        let Some(library) = shared_library() else {
            return identify(&program, earlier);
        };
        let [program, library] =
            [identify(&program, None)?, identify(&library, None)?].map(|file| file.digest.0);
        Ok(Digest::of_bytes((program + &library).as_bytes()).into())
    };
    RUNNING
        .get_or_init(find)
        .clone()
        .about("the running program cannot be read to tell whether its code changed")
}

/// `lakeform-dylib`, if the program has loaded it. It holds Lakeform and Polars, which are code too.
fn shared_library() -> Option<PathBuf> {
    let mapped = std::fs::read_to_string("/proc/self/maps").ok()?;
    let mut files = mapped.lines().filter_map(|line| Some(Path::new(&line[line.find('/')?..])));
    let is_ours = |name: &std::ffi::OsStr| name.as_encoded_bytes().starts_with(b"liblakeform_dylib");
    files.find(|file| file.file_name().is_some_and(is_ours)).map(Path::to_owned)
}

/// An ELF file's build id, which is the linker's hash of all its content. Reading the rest would add
/// a tenth of a second to each edit.
fn linker_s_digest(program: &Path) -> Result<Option<Digest>> {
    // A shorter one may be random, or a weak hash.
    const SHA1_BYTES: usize = 20;
    let file = File::open(program)?;
    let (length, content) = (file.metadata()?.len(), ReadCache::new(file));
    let id = build_id(&content).ok().flatten().filter(|id| id.len() == SHA1_BYTES);
    Ok(id.map(|id| Digest::of_bytes(&[id, &length.to_le_bytes()].concat())))
}

/// From the segments, since the sections would bring in the table of symbols.
fn build_id(content: &ReadCache<File>) -> object::Result<Option<&[u8]>> {
    let header = FileHeader64::<Endianness>::parse(content)?;
    let endian = header.endian()?;
    for segment in header.program_headers(endian, content)? {
        for note in segment.notes(endian, content)?.into_iter().flatten() {
            let note = note?;
            if note.name() == ELF_NOTE_GNU && note.n_type(endian) == NT_GNU_BUILD_ID {
                return Ok(Some(note.desc()));
            }
        }
    }
    Ok(None)
}

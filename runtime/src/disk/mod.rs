//! Local files: writing one whole or not at all, and telling whether one has changed.

mod digest;

use std::fs::{self, File};
use std::path::{Path, PathBuf};

pub(crate) use self::digest::{Digest, Fingerprint};
use crate::error::{About, Result, bail, error};

/// A name that no other file of any process has.
pub(crate) fn unique_name() -> String {
    uuid::Uuid::new_v4().simple().to_string()
}

pub(crate) fn sync_file(path: &Path) -> Result<()> {
    // Windows only syncs a file that is open for writing.
    File::options().write(true).open(path).and_then(|file| file.sync_all()).at(path)
}

/// Makes the names in a folder durable. Windows has no such call, and needs none.
pub(crate) fn sync_folder(path: &Path) -> Result<()> {
    if cfg!(unix) {
        File::open(path).and_then(|folder| folder.sync_all()).at(path)?;
    }
    Ok(())
}

/// Copies bytes and not permissions. It never overwrites, so two names that a file system takes
/// for one are an error and not a lost file.
pub(crate) fn copy(from: &Path, to: &Path) -> Result<u64> {
    std::io::copy(&mut File::open(from).at(from)?, &mut File::create_new(to).at(to)?).at(to)
}

pub(crate) fn parent(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Has `write` make a file or folder under another name, then gives it the name `target`.
pub(crate) fn write_whole<T>(target: &Path, write: impl FnOnce(&Path) -> Result<T>) -> Result<T> {
    let folder = parent(target);
    fs::create_dir_all(folder).at(folder)?;
    let scratch = tempfile::Builder::new().prefix(".lakeform-").tempdir_in(folder).at(folder)?;
    let partial: PathBuf = std::path::absolute(scratch.path().join("partial")).at(folder)?;
    let written = write(&partial)?;
    if partial.is_file() {
        sync_file(&partial)?;
    }
    fs::rename(&partial, target).at(target)?;
    Ok(written)
}

/// Whether `folder` is on NFS or SMB. Only Linux is asked.
#[allow(unsafe_code)]
pub(crate) fn is_on_network(folder: &Path) -> bool {
    #[cfg(target_os = "linux")]
    if let Ok(folder) = std::ffi::CString::new(folder.as_os_str().as_encoded_bytes()) {
        const NFS_SMB_CIFS_SMB2: [u32; 4] = [0x6969, 0x517b, 0xff53_4d42, 0xfe53_4d42];
        let mut system = std::mem::MaybeUninit::<libc::statfs>::uninit();
        // SAFETY: the path ends in a NUL, and `system` is read only once the call has filled it.
        return unsafe {
            libc::statfs(folder.as_ptr(), system.as_mut_ptr()) == 0
                && NFS_SMB_CIFS_SMB2.contains(&(system.assume_init().f_type as u32))
        };
    }
    _ = folder;
    false
}

pub(crate) fn remove_if_present(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => Ok(()),
        removed => removed.at(path),
    }
}

/// A settings file, without the mark that Windows editors put first.
pub(crate) fn read_text(path: &Path) -> Result<String> {
    const MAX_BYTES: u64 = 1 << 20;
    if path.metadata()?.len() > MAX_BYTES {
        bail!(InvalidArgument, "it is larger than the limit of 1 MiB");
    }
    let text = String::from_utf8(std::fs::read(path)?)
        .map_err(|_| error!(InvalidArgument, "it is not UTF-8; save it as UTF-8"))?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

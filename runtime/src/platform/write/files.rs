//! A file dataset's change: every upload comes before any deletion, so a failure never leaves it emptied.

use reqwest::Method;

use super::{Upload, destination, upload, write_error, wrong_shape};
use crate::disk::Digest;
use crate::error::{About, Result, bail};
use crate::handle::{FilePath, Handle};
use crate::platform::Platform;
use crate::platform::directory::Shape;
use crate::platform::http::{Body, Reply, Request};
use crate::platform::read::RemoteFolder;
use crate::store::{Base, Committed, FilesChange, LocalFile, Operation};

const HOW_TO_CHECK: &str = "writing the same file again is safe";

pub(super) fn prepare(
    platform: &Platform,
    handle: Handle,
    change: FilesChange,
) -> Result<Option<Upload<'_>>> {
    if platform.shared.directory.dataset(&handle)?.is_some_and(|dataset| dataset.shape == Shape::Table) {
        return Err(wrong_shape("a table", "files"));
    }
    platform.require_trunk_for_files(&handle)?;
    for path in change.files.keys() {
        if path.as_str().contains(char::is_control) {
            bail!(
                Unsupported,
                "`{}` has a control character, which an upload cannot carry; rename it",
                path.as_str().escape_debug()
            );
        }
    }
    if change.files.is_empty() && matches!(&change.base, Base::KeepExcept(deleted) if deleted.is_empty()) {
        return Ok(None);
    }
    Ok(Some(Box::new(move || send(platform, &handle, &change))))
}

fn send(platform: &Platform, handle: &Handle, change: &FilesChange) -> Result<Committed> {
    let folder = RemoteFolder::new(&platform.spool()?, &destination(platform, handle, Shape::Files, &[])?);
    let old = folder.listing()?;
    for (path, file) in &change.files {
        put(platform, &folder, path, file, old.contains_key(path)).about(format_args!("`{path}`"))?;
    }
    let doomed: Vec<&FilePath> = match &change.base {
        Base::Discard => old.keys().filter(|path| !change.files.contains_key(*path)).collect(),
        Base::KeepExcept(deleted) => old.keys().filter(|path| deleted.contains(*path)).collect(),
    };
    for path in &doomed {
        delete(platform, &folder, path)
            .about(format_args!("the new files are there, but the old `{path}` is too"))?;
    }
    let only_adds = matches!(change.base, Base::KeepExcept(_))
        && doomed.is_empty()
        && change.files.keys().all(|path| !old.contains_key(path));
    Ok(Committed {
        removed_rows: 0,
        operation: Some(if only_adds { Operation::Append } else { Operation::Replace }),
        appended: only_adds.then_some((0, change.files.len() as u64)),
        warnings: Vec::new(),
    })
}

fn put(
    platform: &Platform,
    folder: &RemoteFolder,
    path: &FilePath,
    file: &LocalFile,
    exists: bool,
) -> Result<()> {
    let (directory, name) = path.as_str().rsplit_once('/').unwrap_or(("", path.as_str()));
    let request =
        Request::post(folder.url(directory)?, Body::File { path: file.path.clone(), name: name.to_owned() })
            .repeatable();
    let check =
        |receipt: Reply<String>| match receipt.map_err(|failure| write_error(failure, HOW_TO_CHECK))? {
            stored if stored.rsplit('/').next() == Some(name) => Ok(()),
            stored => bail!(Remote, "the platform stored it as `{stored}`; use a name that it keeps"),
        };
    let receipt = upload(platform, &request);
    if !exists {
        return check(receipt);
    }
    // The API does not promise that an upload overwrites, so look, and make room if it did not.
    if receipt.as_ref().err().is_none_or(|failure| failure.status() != Some(409)) {
        check(receipt)?;
        let copy = folder.download(path, None)?;
        let is_ours = Digest::of_file(&copy)? == Digest::of_file(&file.path)?;
        std::fs::remove_file(&copy).at(&copy)?;
        if is_ours {
            return Ok(());
        }
    }
    delete(platform, folder, path)?;
    check(upload(platform, &request))
}

fn delete(platform: &Platform, folder: &RemoteFolder, path: &FilePath) -> Result<()> {
    let request = Request::new(Method::DELETE, folder.url(path.as_str())?, Body::None);
    match platform.shared.directory.http.perform(&request) {
        // An earlier attempt, whose reply was lost, may have removed it.
        Err(failure) if failure.status() != Some(404) => Err(write_error(failure, HOW_TO_CHECK)),
        _ => Ok(()),
    }
}

//! The files of a file dataset or a mediaset.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::{Mutex, OnceLock, PoisonError};

use reqwest::Url;
use serde::Deserialize;

use super::Spool;
use crate::error::{About, Error, Result, bail};
use crate::handle::FilePath;
use crate::platform::directory::Dataset;
use crate::platform::http::{self, Failure, Request};
use crate::store::{Depth, FileEntry, Folder, entries_under};

/// The size of each file, where the server states it.
type Listing = BTreeMap<FilePath, Option<u64>>;

pub struct RemoteFolder {
    spool: Spool,
    dataset: Dataset,
    /// Taken once, so that a run sees one set of names.
    listing: OnceLock<Result<Listing>>,
    downloads: Mutex<HashMap<FilePath, PathBuf>>,
}

#[derive(Deserialize)]
struct Entry {
    filename: String,
    #[serde(alias = "size")]
    file_size: Option<u64>,
    is_dir: Option<bool>,
    #[serde(rename = "type")]
    kind: Option<String>,
}

impl RemoteFolder {
    pub fn new(spool: &Spool, dataset: &Dataset) -> Self {
        Self {
            spool: spool.clone(),
            dataset: dataset.clone(),
            listing: OnceLock::new(),
            downloads: Mutex::default(),
        }
    }

    pub fn listing(&self) -> Result<&Listing> {
        self.listing.get_or_init(|| self.walk()).as_ref().map_err(Error::clone)
    }

    /// The server lists one folder at a time. A folder that never ends runs into the limit on a path's length.
    fn walk(&self) -> Result<Listing> {
        let http = &self.spool.http;
        let (mut files, mut folders) = (Listing::new(), vec![String::new()]);
        while let Some(folder) = folders.pop() {
            for entry in http.list::<Entry>(
                http.url(self.dataset.route(["files"]), &[("path", folder.trim_end_matches('/'))]),
            )? {
                // What `path` means varies, so only the last part of `filename` is trusted.
                let name = entry.filename.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
                if name.is_empty() {
                    continue;
                }
                let path: FilePath = format!("{folder}{name}").parse()?;
                if entry.filename.ends_with('/')
                    || entry.is_dir == Some(true)
                    || entry.kind.as_deref() == Some("directory")
                {
                    folders.push(format!("{path}/"));
                } else {
                    files.insert(path, entry.file_size);
                }
            }
        }
        Ok(files)
    }

    /// The route of a file, or of a folder to upload into.
    pub fn url(&self, path: &str) -> Result<Url> {
        // A URL parser drops these, which would hit another file.
        if path.contains(['\t', '\n', '\r']) {
            bail!(
                Unsupported,
                "`{}` has a tab or a line break, which the platform cannot address; rename it",
                path.escape_debug()
            );
        }
        let parts = path.split('/').filter(|part| !part.is_empty());
        Ok(self.spool.http.url(self.dataset.route(["files"].into_iter().chain(parts)), &[]))
    }

    /// Fetches the file as it is now, which must have `size` bytes if that is known.
    pub fn download(&self, path: &FilePath, size: Option<u64>) -> Result<PathBuf> {
        let target = self.spool.new_path();
        let saved = self.spool.http.send(&Request::get(self.url(path.as_str())?).accepting("*/*"), |response| {
            if size.is_none() && super::connection::is_stray_page(&response, path) {
                return Err(http::not_the_api());
            }
            match (http::save(response, &target)?, size) {
                (received, Some(size)) if received != size => {
                    Err(Failure::Broken(format!("{received} bytes came where {size} were listed; the file changed, or the reply is not it")))
                }
                _ => Ok(()),
            }
        });
        saved.about(format_args!("`{path}`")).map(|()| target)
    }
}

impl Folder for RemoteFolder {
    fn list(&self, under: Option<&FilePath>, depth: Depth) -> Result<Vec<FileEntry>> {
        Ok(entries_under(
            self.listing()?.iter().map(|(path, size)| FileEntry::file(path, size.unwrap_or(0))),
            under,
            depth,
        ))
    }

    fn local(&self, path: &FilePath) -> Result<PathBuf> {
        let Some(size) = self.listing()?.get(path) else {
            return Err(crate::store::no_such_file(path, self.listing()?.keys()));
        };
        let downloads = || self.downloads.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(local) = downloads().get(path) {
            return Ok(local.clone());
        }
        let local = self.download(path, *size)?;
        downloads().insert(path.clone(), local.clone());
        Ok(local)
    }
}

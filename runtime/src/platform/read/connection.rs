//! A connection's files: listed in pages, and read in ranges.

use std::fs::File;
use std::io::Read;
use std::path::PathBuf;

use reqwest::StatusCode;
use reqwest::blocking::Response;
use serde::Deserialize;

use super::Spool;
use crate::error::{About, Result, bail};
use crate::handle::FilePath;
use crate::location::Ranges;
use crate::platform::http::{self, Failure, Reply, Request};
use crate::store::{Depth, FileEntry, Folder, ReadSeek, entries_under};

const BLOCK_BYTES: u64 = 1 << 20;

#[derive(Clone)]
pub struct RemoteConnection {
    pub spool: Spool,
    pub id: String,
}

#[derive(Deserialize)]
struct Page {
    data: Vec<Entry>,
    next_start_after: Option<String>,
}

#[derive(Deserialize)]
struct Entry {
    path: String,
    size: Option<u64>,
    is_dir: Option<bool>,
}

/// A web page where another kind of file was asked for.
pub(super) fn is_stray_page(response: &Response, path: &FilePath) -> bool {
    let name = path.as_str().to_ascii_lowercase();
    http::is_web_page(response) && !name.ends_with(".html") && !name.ends_with(".htm")
}

impl RemoteConnection {
    fn content(&self, path: &FilePath) -> Request {
        let url =
            self.spool.http.url(["connections", &self.id, "files", "content"], &[("path", path.as_str())]);
        Request::get(url).accepting("*/*")
    }

    fn save_whole(&self, response: Response, path: &FilePath) -> Reply<PathBuf> {
        if is_stray_page(&response, path) {
            return Err(http::not_the_api());
        }
        let local = self.spool.new_path();
        http::save(response, &local).map(|_| local)
    }

    fn fetch(&self, path: &FilePath, start: u64) -> Result<Fetched> {
        let mut request = self.content(path);
        request.range = Some((start, start.saturating_add(BLOCK_BYTES - 1)));
        let fetched = self.spool.http.send(&request, |response| {
            if response.status() != StatusCode::PARTIAL_CONTENT {
                // Some sources ignore ranges, and send the whole file.
                return self.save_whole(response, path).map(Fetched::Whole);
            }
            let range = http::header(&response, "content-range").and_then(content_range);
            let mut bytes = Vec::new();
            response.take(BLOCK_BYTES + 1).read_to_end(&mut bytes).map_err(http::cut_short)?;
            match range {
                Some([first, last, size])
                    if first == start
                        && last.checked_sub(first) == (bytes.len() as u64).checked_sub(1)
                        && !bytes.is_empty() =>
                {
                    Ok(Fetched::Block { bytes, size })
                }
                _ => Err(Failure::Broken("the reply is not the range that was asked for".to_owned())),
            }
        });
        match fetched {
            Err(failure) if failure.status() == Some(416) && start == 0 => {
                Ok(Fetched::Block { bytes: Vec::new(), size: 0 })
            }
            other => other.about(format_args!("`{path}`")),
        }
    }
}

/// `bytes FIRST-LAST/SIZE`.
fn content_range(text: &str) -> Option<[u64; 3]> {
    let numbers: Option<Vec<u64>> =
        text.strip_prefix("bytes ")?.split(['-', '/']).map(|number| number.parse().ok()).collect();
    numbers?.try_into().ok()
}

impl Folder for RemoteConnection {
    /// Always lists to any depth, since only some sources honour `max_depth`.
    fn list(&self, under: Option<&FilePath>, depth: Depth) -> Result<Vec<FileEntry>> {
        let http = &self.spool.http;
        let (mut files, mut cursors) = (Vec::new(), Vec::<String>::new());
        loop {
            let mut query = vec![("limit", "5000")];
            query.extend(under.map(|folder| ("path", folder.as_str())));
            query.extend(cursors.last().map(|cursor| ("start_after", cursor.as_str())));
            let page: Page =
                http.json(&Request::get(http.url(["connections", &self.id, "files"], &query)))?;
            let next = page.next_start_after.filter(|_| !page.data.is_empty());
            for entry in
                page.data.iter().filter(|entry| entry.is_dir != Some(true) && !entry.path.ends_with('/'))
            {
                files.push(FileEntry::file(
                    &entry.path.trim_start_matches('/').parse()?,
                    entry.size.unwrap_or(0),
                ));
            }
            match next {
                Some(next) if cursors.contains(&next) => {
                    bail!(Remote, "the server's listing goes round in a circle at `{next}`")
                }
                Some(next) => cursors.push(next),
                None => return Ok(entries_under(files.into_iter(), under, depth)),
            }
        }
    }

    fn local(&self, path: &FilePath) -> Result<PathBuf> {
        self.spool
            .http
            .send(&self.content(path), |response| self.save_whole(response, path))
            .about(format_args!("`{path}`"))
    }

    fn open(&self, path: &FilePath) -> Result<Box<dyn ReadSeek>> {
        Ok(match self.fetch(path, 0)? {
            Fetched::Whole(local) => Box::new(File::open(&local).at(&local)?),
            Fetched::Block { bytes, size } => {
                let (connection, path) = (self.clone(), path.clone());
                Box::new(Ranges::new(size, bytes, move |start| match connection.fetch(&path, start)? {
                    Fetched::Block { bytes, size: now } if now == size => Ok(bytes),
                    _ => bail!(Conflict, "`{path}` changed while it was being read; run again"),
                }))
            }
        })
    }
}

enum Fetched {
    Block { bytes: Vec<u8>, size: u64 },
    Whole(PathBuf),
}

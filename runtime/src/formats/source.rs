//! The files to read: finding them, and getting at their bytes.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use polars::prelude::Schema;
use walkdir::WalkDir;
use xxhash_rust::xxh3::Xxh3;

use super::folder_value::FolderValue;
use super::table_folders::{DELTA_LOG, refuse_if_inside_table, refuse_if_of_table};
use super::{Compression, FileName, Format, ReadOptions};
use crate::disk;
use crate::disk::Digest;
use crate::error::{About, Error, Result, bail, error};
use crate::location::Location;

pub(super) const PATTERN_MARKS: [char; 4] = ['*', '?', '[', '{'];
const BUFFER_BYTES: usize = 1 << 18;

pub(super) type Bytes = Box<dyn BufRead + Send>;

/// A regular file that can be read more than once.
#[derive(Clone)]
pub(crate) struct SourceFile {
    /// What its user calls it.
    pub name: String,
    pub path: PathBuf,
}

/// How much of a read is done, counted in the bytes of its files.
#[derive(Clone, Default)]
pub(crate) struct Progress(Arc<[AtomicU64; 2]>);

impl Progress {
    pub(super) fn expect(&self, bytes: u64) {
        self.0[1].fetch_add(bytes, Ordering::Relaxed);
    }

    /// For another stage of the work, of this many bytes.
    pub fn restart(&self, bytes: u64) {
        self.0[0].store(0, Ordering::Relaxed);
        self.0[1].store(bytes, Ordering::Relaxed);
    }

    pub(super) fn advance(&self, bytes: u64) {
        self.0[0].fetch_add(bytes, Ordering::Relaxed);
    }

    pub fn percent(&self) -> Option<u64> {
        let [done, total] = [0, 1].map(|at| self.0[at].load(Ordering::Relaxed));
        (done * 100).checked_div(total).map(|percent| percent.min(100))
    }
}

struct Counted(File, Progress);

impl Read for Counted {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|&count| self.1.advance(count as u64))
    }
}

struct Unpacked<R>(R);

impl<R: Read> Read for Unpacked<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(|cause| {
            io::Error::other(error!(InvalidData, "it cannot be decompressed ({cause}); is it cut off?"))
        })
    }
}

impl SourceFile {
    pub fn at(path: &Path) -> Self {
        Self { name: path.display().to_string(), path: path.to_owned() }
    }

    /// Copies what can be read only once.
    pub fn spool(name: String, input: &mut dyn Read, scratch: &Path) -> Result<Self> {
        let path = scratch.join(disk::unique_name());
        io::copy(input, &mut File::create(&path).at(&path)?).about(&name)?;
        Ok(Self { name, path })
    }

    pub(super) fn size(&self) -> Result<u64> {
        Ok(self.path.metadata()?.len())
    }

    /// By its content, since a browser may unpack a download and keep its name.
    pub(super) fn compression(&self) -> Result<Option<Compression>> {
        let mut start = Vec::new();
        File::open(&self.path)?.take(4).read_to_end(&mut start)?;
        Ok(match start[..] {
            [0x1f, 0x8b, ..] => Some(Compression::Gzip),
            [0x28, 0xb5, 0x2f, 0xfd] | [0x50..=0x5f, 0x2a, 0x4d, 0x18] => Some(Compression::Zstd),
            _ => None,
        })
    }

    /// Its bytes, decompressed.
    pub(super) fn open(&self, progress: &Progress) -> Result<Bytes> {
        fn buffered(input: impl Read + Send + 'static) -> Bytes {
            Box::new(BufReader::with_capacity(BUFFER_BYTES, input))
        }
        let file = buffered(Counted(File::open(&self.path)?, progress.clone()));
        Ok(match self.compression()? {
            Some(Compression::Gzip) => buffered(Unpacked(flate2::bufread::MultiGzDecoder::new(file))),
            Some(Compression::Zstd) => buffered(Unpacked(zstd::Decoder::with_buffer(file)?)),
            None => file,
        })
    }

    pub(super) fn first_bytes(&self) -> Result<Vec<u8>> {
        let mut start = Vec::new();
        self.open(&Progress::default())?.take(512).read_to_end(&mut start)?;
        Ok(start)
    }

    /// A binary format is known by its content. Text goes by its name, if that says anything.
    pub(super) fn format(&self) -> Result<Format> {
        let start = self.first_bytes()?;
        let named = FileName::parse(Path::new(&self.name)).ok().map(|name| name.format);
        let is_binary = start.iter().any(|byte| matches!(byte, 0..9 | 14..32));
        let mut marks = start.iter().filter(|byte| byte.is_ascii_graphic());
        Ok(match (&start[..], named) {
            ([b'P', b'A', b'R', b'1', ..], _) if is_binary => Format::Parquet,
            ([b'A', b'R', b'R', b'O', b'W', b'1', 0, ..] | [0xff, 0xff, 0xff, 0xff, ..], _) => Format::Arrow,
            ([b'P', b'K', 3, 4, ..] | [0xd0, 0xcf, 0x11, 0xe0, ..], _) => Format::Excel,
            ([], _) => bail!(InvalidData, "it is empty; a table needs at least a header line"),
            (_, Some(Format::Parquet | Format::Arrow)) => {
                bail!(
                    InvalidData,
                    "its content is not what its extension says; rename it, or get the file again"
                )
            }
            (_, Some(Format::Excel)) if marks.clone().next() == Some(&b'<') => {
                bail!(
                    InvalidData,
                    "it is HTML or XML and no workbook; open it in a spreadsheet, and save it as .xlsx"
                )
            }
            // Many programs give delimited text a spreadsheet's extension.
            (_, Some(Format::Excel)) => Format::Csv,
            (_, Some(text)) => text,
            (_, None) => match (marks.next(), marks.next()) {
                (Some(b'{'), _) | (Some(b'['), Some(b'{' | b']')) => Format::Json,
                _ => Format::Csv,
            },
        })
    }

    /// Equal for the same content, whatever its name and compression.
    pub fn content_digest(&self, sheet: Option<&str>) -> Result<Digest> {
        let (mut input, mut hasher) = (self.open(&Progress::default()).about(&self.name)?, Xxh3::new());
        hasher.update(sheet.unwrap_or_default().as_bytes());
        while let bytes @ [_, ..] = input.fill_buf().about(&self.name)? {
            hasher.update(bytes);
            let count = bytes.len();
            input.consume(count);
        }
        Ok(Digest(format!("{:032x}", hasher.digest128())))
    }

    pub fn digests(&self, table: &Schema, options: &ReadOptions) -> Result<Digests> {
        let content = self.content_digest(options.sheet.as_deref())?;
        let values = FolderValue::all_in(&self.name);
        let mut pairs: Vec<_> = values
            .iter()
            .filter(|value| value.is_wanted(table, options))
            .map(|value| (value.column.to_lowercase(), &value.text))
            .collect();
        pairs.sort();
        let with_folders = match pairs.is_empty() {
            true => content.clone(),
            false => Digest::of_bytes(serde_json::json!([content.0, pairs]).to_string().as_bytes()),
        };
        Ok(Digests { content, with_folders })
    }
}

pub(crate) struct Digests {
    pub content: Digest,
    /// With the `key=value` folders that become columns, since they make other rows of the same content.
    pub with_folders: Digest,
}

/// The files that a path stands for: itself, a folder's, a glob's or, for `-`, standard input.
pub(crate) fn expand(path: &Path, scratch: &Path, warn: &dyn Fn(String)) -> Result<Vec<SourceFile>> {
    if path == Path::new("-") {
        return Ok(vec![SourceFile::spool("standard input".into(), &mut io::stdin().lock(), scratch)?]);
    }
    if let Location::S3(object) = Location::parse(path)? {
        return super::remote::download(&object, scratch, warn);
    }
    let is_pattern = |part: &Component| part.as_os_str().to_string_lossy().contains(PATTERN_MARKS);
    let found = match path.metadata() {
        Ok(file) if file.is_file() => return Ok(vec![SourceFile::at(path)]),
        Ok(folder) if folder.is_dir() => {
            let (known, others): (Vec<_>, Vec<_>) =
                visible_files(path, usize::MAX)?.into_iter().partition(|file| FileName::parse(file).is_ok());
            if let [first, ..] = &others[..] {
                let count = crate::text::count(others.len() as u64, "file");
                warn(format!(
                    "{count} of no known format passed over, such as {}; name a file to read it",
                    first.display()
                ));
            }
            known
        }
        Ok(_pipe) => {
            return Ok(vec![SourceFile::spool(
                path.display().to_string(),
                &mut File::open(path).at(path)?,
                scratch,
            )?]);
        }
        Err(_) if path.components().any(|part| is_pattern(&part)) => {
            let root: PathBuf = path.components().take_while(|part| !is_pattern(part)).collect();
            let pattern: PathBuf = path.components().skip_while(|part| !is_pattern(part)).collect();
            matching(if root.as_os_str().is_empty() { Path::new(".") } else { &root }, &pattern)?
        }
        Err(cause) => return Err(cause).at(path),
    };
    if found.is_empty() {
        bail!(
            NotFound,
            "{} has no file of rows to read; correct the path, or pass `--files` to keep files as they are",
            path.display()
        );
    }
    Ok(found.iter().map(|file| SourceFile::at(file.strip_prefix(".").unwrap_or(file))).collect())
}

pub(super) fn glob(pattern: &str) -> Result<globset::GlobSet> {
    let glob = globset::GlobBuilder::new(pattern).literal_separator(true).build();
    glob.and_then(|glob| globset::GlobSet::new([glob])).map_err(|cause| error!(InvalidArgument, "{cause}"))
}

fn matching(root: &Path, pattern: &Path) -> Result<Vec<PathBuf>> {
    let text = pattern.to_string_lossy();
    let glob = glob(&text)?;
    let mut files =
        visible_files(root, if text.contains("**") { usize::MAX } else { pattern.components().count() })?;
    files.retain(|file| file.strip_prefix(root).is_ok_and(|inside| glob.is_match(inside)));
    Ok(files)
}

/// What editors, spreadsheets and Spark leave beside the real files.
pub(super) fn is_hidden(name: &str) -> bool {
    let is_bookkeeping =
        name.starts_with('_') && name != DELTA_LOG && FileName::parse(Path::new(name)).is_err();
    name.starts_with(['.', '~']) || is_bookkeeping
}

/// Sorted.
fn visible_files(root: &Path, depth: usize) -> Result<Vec<PathBuf>> {
    let is_visible =
        |entry: &walkdir::DirEntry| entry.depth() == 0 || !is_hidden(&entry.file_name().to_string_lossy());
    let names_in = |folder: &str| {
        let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
        entries.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect()
    };
    let whole_path = root.canonicalize().at(root)?.to_string_lossy().into_owned();
    let parts: Vec<&str> = whole_path.split(std::path::is_separator).collect();
    refuse_if_inside_table(&root.display(), &parts, names_in)?;
    let mut files = Vec::new();
    for entry in WalkDir::new(root)
        .max_depth(depth)
        .follow_links(true)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(is_visible)
    {
        let entry = entry.map_err(Error::other).at(root)?;
        let inside = entry.path().strip_prefix(root).unwrap_or(entry.path()).to_string_lossy();
        refuse_if_of_table(&root.display(), &inside.replace(std::path::MAIN_SEPARATOR, "/"))?;
        if entry.file_type().is_file() {
            files.push(entry.into_path());
        }
    }
    Ok(files)
}

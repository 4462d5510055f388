//! One SQL statement, whose result comes back as an Arrow file or, from `serve`, as Parquet.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use polars::prelude::{DataFrame, Field, IntoLazy, LazyFrame, Schema};
use tempfile::TempDir;

use crate::engine::ForeignParquet;
use crate::error::{About, Result, error};
use crate::platform::http::{self, Body, Failure, Http, Reply, Request};
use crate::{disk, engine, schema};

/// The header by which `serve` knows that it may send a table's own Parquet. The platform has no such reply.
pub(crate) const TAKES_PARQUET: &str = "x-lakeform-takes-parquet";

/// The server, and a folder for what is downloaded from it.
#[derive(Clone)]
pub struct Spool {
    pub http: Arc<Http>,
    pub folder: Arc<TempDir>,
}

impl Spool {
    pub fn new_path(&self) -> PathBuf {
        self.folder.path().join(disk::unique_name())
    }

    /// The plan stays valid for as long as the folder does.
    pub fn query(&self, statement: &str) -> Reply<LazyFrame> {
        // Without this, a statement that has no `LIMIT` of its own is cut at 1,000 rows.
        let body = serde_json::json!({ "statement": statement, "format": "pyarrow", "limit": i32::MAX });
        let request = Request::post(self.http.url(["sql", "statements"], &[]), Body::Json(body));
        let path = self.new_path();
        let request =
            request.repeatable().accepting("application/vnd.apache.arrow.file").flagged(TAKES_PARQUET);
        let format = self.http.send(&request, |response| {
            if http::header(&response, "x-gwenlake-truncated")
                .is_some_and(|flag| flag.eq_ignore_ascii_case("true"))
            {
                let limit = http::header(&response, "x-gwenlake-row-limit").unwrap_or("its limit of");
                return Err(
                    error!(Remote, "the server cut the result at {limit} rows, so it was not used").into()
                );
            }
            http::save(response, &path)?;
            whole_format(&path)
        })?;
        let plan = match format {
            // As the vendor's client reads it.
            Format::Nothing => return Ok(DataFrame::empty().lazy()),
            Format::Arrow => engine::scan_foreign_ipc(&path, self.folder.path())
                .about("the server's result cannot be read")?,
            Format::Parquet => scan_parquet(&path).about("the server's result cannot be read")?,
        };
        let given = engine::schema_of(&plan).about("the server's result cannot be read")?;
        // The platform keeps instants, and labels them with whatever zone its server has.
        let wanted: Schema =
            given.iter().map(|(name, dtype)| Field::new(name.clone(), schema::in_utc(dtype))).collect();
        Ok(schema::conform(plan, &given, &wanted))
    }
}

fn scan_parquet(path: &Path) -> Result<LazyFrame> {
    let mut file = ForeignParquet::open(path)?;
    let far: Vec<String> = file.columns_with_far_years().collect();
    file.use_microseconds(|column| far.iter().any(|name| name == column))?;
    file.scan()?.map_or_else(|| engine::scan_copied(file.batches()?, file.schema()), Ok)
}

#[derive(Clone, Copy)]
enum Format {
    Nothing,
    Arrow,
    Parquet,
}

/// Both formats start and end with the same mark, so a cut shows even if HTTP hid it.
fn whole_format(path: &Path) -> Reply<Format> {
    let mut file = File::open(path).at(path)?;
    if file.metadata().at(path)?.len() == 0 {
        return Ok(Format::Nothing);
    }
    let mut has_mark = |at, mark: &str| {
        let mut found = vec![0; mark.len()];
        file.seek(at).and_then(|_| file.read_exact(&mut found)).is_ok() && found == mark.as_bytes()
    };
    let mut marks = [(Format::Arrow, "ARROW1"), (Format::Parquet, "PAR1")].into_iter();
    match marks.find(|(_, mark)| has_mark(SeekFrom::Start(0), mark)) {
        None => Err(http::not_the_api()),
        Some((format, mark)) if has_mark(SeekFrom::End(-(mark.len() as i64)), mark) => Ok(format),
        Some(_) => Err(Failure::Broken("the reply was cut short".to_owned())),
    }
}

//! Small frames, and projects to run the fixture programs in.

mod browser;
mod bucket;
mod daemon;
mod database;
mod manual;
mod postgres;
mod proxy;
mod relay;
mod served;

use std::fmt::Debug;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use lakeform::prelude::*;
use proptest::test_runner::{RngAlgorithm, TestRng};
use serde_json::Value;

pub use self::browser::rendered;
pub use self::bucket::{Bucket, SECRET_KEY};
pub use self::daemon::{Daemon, free_ports, is_listening, kill, signal, wait_until};
pub use self::database::{Connected, Database, cutting_proxy};
pub use self::manual::{blocks_of, follow_lesson};
pub use self::postgres::{PASSWORD, PgBouncer, Postgres};
pub use self::proxy::{Proxy, Reply, Request};
pub use self::relay::{Cut, Relay};
pub use self::served::{Running, Served, TOKEN, client_of, http, on_platform};

pub const PIPELINE: &str = env!("CARGO_BIN_EXE_pipeline");
pub const EDITABLE: &str = env!("CARGO_BIN_EXE_editable");

/// Runs `test` with each of `usual` seeds, or with as many as `LAKEFORM_SEEDS` says.
pub fn for_seeds(usual: u64, mut test: impl FnMut(&mut TestRng)) {
    for seed in 0..std::env::var("LAKEFORM_SEEDS").map_or(usual, |count| count.parse().unwrap()) {
        println!("seed {seed}");
        test(&mut TestRng::from_seed(RngAlgorithm::ChaCha, &seed.to_le_bytes().repeat(4)));
    }
}

/// In a conformance test of PostgreSQL: the database that has every lake, and the folder for their data files.
pub fn shared_catalogs() -> Option<(String, PathBuf)> {
    Some((std::env::var("LAKEFORM_TEST_POSTGRES").ok()?, std::env::var_os("LAKEFORM_TEST_STORAGE")?.into()))
}

/// An empty lake; or in a conformance test, an empty server, or a lake on S3 or in PostgreSQL.
pub fn client() -> Client {
    if shared_catalogs().is_some() {
        return Project::new().client();
    }
    if let Some(catalogs) = std::env::var_os("LAKEFORM_TEST_CATALOGS") {
        return Client::local(tempfile::tempdir_in(catalogs).unwrap().keep()).unwrap();
    }
    served::platform_client().unwrap_or_else(|| Client::temporary().unwrap())
}

/// A program of the environment that `.ci/run` makes.
pub fn python_tool(name: &str) -> PathBuf {
    Path::new(&std::env::var_os("LAKEFORM_TEST_VENV").expect("set LAKEFORM_TEST_VENV, as .ci/run does"))
        .join("bin")
        .join(name)
}

pub fn with_ids(ids: impl IntoIterator<Item = i64>) -> DataFrame {
    df!("id" => ids.into_iter().collect::<Vec<_>>()).unwrap()
}

pub fn append(client: &Client, dataset: &str, ids: impl IntoIterator<Item = i64>) {
    client.write(dataset, with_ids(ids), WriteMode::Append).unwrap();
}

pub fn overwrite(client: &Client, dataset: &str, ids: impl IntoIterator<Item = i64>) {
    client.write(dataset, with_ids(ids), WriteMode::Replace).unwrap();
}

/// A column's values, in their order.
pub fn integers(frame: &DataFrame, column: &str) -> Vec<i64> {
    let values = frame.column(column).unwrap().cast(&DataType::Int64).unwrap();
    values.i64().unwrap().iter().map(Option::unwrap).collect()
}

/// A dataset's `id` column, as it is stored.
pub fn ids_in_order(client: &Client, dataset: &str) -> Vec<i64> {
    integers(&client.read(dataset).unwrap(), "id")
}

/// A dataset's `id` column, sorted.
pub fn ids(client: &Client, dataset: &str) -> Vec<i64> {
    let mut ids = ids_in_order(client, dataset);
    ids.sort_unstable();
    ids
}

pub fn sorted(frame: DataFrame, by: &str) -> DataFrame {
    frame.sort([by], SortMultipleOptions::default()).unwrap()
}

/// `==` on frames passes over the types, and nulls never equal each other.
#[track_caller]
pub fn assert_same(found: &DataFrame, expected: &DataFrame) {
    assert_eq!(found.schema(), expected.schema());
    assert!(found.equals_missing(expected), "found {found}\nexpected {expected}");
}

#[track_caller]
pub fn assert_mentions(text: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(text.contains(phrase), "expected {phrase:?} in:\n{text}");
    }
}

#[track_caller]
pub fn assert_fails<T: Debug>(result: Result<T>, kind: ErrorKind, phrases: &[&str]) {
    let error = result.unwrap_err();
    assert_eq!(error.kind(), kind, "{error}");
    assert_mentions(&error.to_string(), phrases);
}

pub fn workspace() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

pub fn files_under(folder: &Path) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().flatten();
    entries.filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path).collect()
}

pub fn copy_folder(from: &Path, to: &Path) {
    for file in files_under(from) {
        let target = to.join(file.strip_prefix(from).unwrap());
        std::fs::create_dir_all(target.parent().unwrap()).unwrap();
        std::fs::copy(file, target).unwrap();
    }
}

/// An empty working directory, and the program to run in it.
pub struct Project {
    folder: tempfile::TempDir,
    pub program: PathBuf,
    /// The program's whole environment.
    pub variables: Vec<(&'static str, String)>,
    /// In a conformance test of PostgreSQL: its lake's URL and storage.
    shared_lake: Option<(String, PathBuf)>,
}

#[derive(Debug)]
pub struct Finished {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    pub fn of(command: &mut Command) -> Self {
        Self::from_output(command.output().unwrap())
    }

    pub fn of_child(child: std::process::Child) -> Self {
        Self::from_output(child.wait_with_output().unwrap())
    }

    fn from_output(output: std::process::Output) -> Self {
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Self { code: output.status.code(), stdout, stderr }
    }

    #[track_caller]
    pub fn succeeded(self) -> String {
        assert_eq!(self.code, Some(0), "{}{}", self.stdout, self.stderr);
        self.stdout
    }

    #[track_caller]
    pub fn failed(self, code: i32, phrases: &[&str]) -> Self {
        assert_eq!(self.code, Some(code), "{}{}", self.stdout, self.stderr);
        assert_mentions(&self.stderr, phrases);
        self
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error} in {self:?}"))
    }
}

impl Project {
    pub fn new() -> Self {
        Self::running(PIPELINE)
    }

    /// With a copy of the lake that the first release wrote.
    pub fn of_format(version: u8) -> Self {
        let project = Self::new();
        copy_folder(
            &workspace().join(format!("tests/fixtures/lakes/format-{version}")),
            &project.path(".lakeform"),
        );
        project
    }

    pub fn running(program: &str) -> Self {
        let mut project = Self { program: program.into(), ..Self::bare() };
        project.empty_lake();
        project
    }

    pub fn empty_lake(&mut self) {
        let _ = std::fs::remove_dir_all(self.path(".lakeform"));
        if shared_catalogs().is_some() {
            let empty = tempfile::tempdir().unwrap();
            Client::local(empty.path()).unwrap();
            self.share_lake_from(empty.path());
        }
    }

    /// The number that a query of its catalog gives.
    pub fn ask_catalog(&self, query: &str) -> i64 {
        match &self.shared_lake {
            Some((url, _)) => postgres::ask_lake(url, query).trim().parse().unwrap(),
            None => {
                let catalog = rusqlite::Connection::open(self.path(".lakeform/catalog.sqlite")).unwrap();
                catalog.query_row(query, [], |row| row.get(0)).unwrap()
            }
        }
    }

    /// One that has no lake in any kind of test.
    pub fn bare() -> Self {
        Self {
            folder: tempfile::tempdir().unwrap(),
            program: PIPELINE.into(),
            variables: Vec::new(),
            shared_lake: None,
        }
    }

    pub fn share_lake_from(&mut self, backup: &Path) {
        let (database, storage) = shared_catalogs().unwrap();
        let storage =
            tempfile::Builder::new().prefix("lake").rand_bytes(12).tempdir_in(storage).unwrap().keep();
        self.shared_lake =
            Some((format!("{database}?schema={}", storage.file_name().unwrap().display()), storage.clone()));
        Finished::of(self.command(&["restore"]).arg(backup).arg("--storage").arg(storage)).succeeded();
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.folder.path().join(relative)
    }

    pub fn write(&self, relative: &str, content: impl AsRef<[u8]>) {
        let path = self.path(relative);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }

    pub fn client(&self) -> Client {
        self.shared_lake
            .as_ref()
            .map_or_else(|| Client::local(self.path(".lakeform")), |(url, _)| Client::postgres(url))
            .unwrap()
    }

    pub fn data_files(&self) -> Vec<PathBuf> {
        let Some((_, storage)) = &self.shared_lake else {
            return files_under(&self.path(".lakeform/datasets"));
        };
        files_under(&storage.read_dir().unwrap().next().unwrap().unwrap().path().join("datasets"))
    }

    /// The program, with none of this process's own settings.
    pub fn command(&self, arguments: &[&str]) -> Command {
        if let (Some(_), ["vacuum", ..]) = (&self.shared_lake, arguments) {
            self.let_holds_end();
        }
        let mut command = Command::new(&self.program);
        command
            .args(arguments)
            .current_dir(&self.folder)
            .env_clear()
            .envs(
                self.shared_lake
                    .iter()
                    .flat_map(|(url, _)| [("LAKEFORM_LAKE", url.as_str()), ("DB_PASSWORD", PASSWORD)]),
            )
            .envs(self.variables.clone())
            .stdin(Stdio::null());
        command
    }

    /// A client tells a shared catalog that it has stopped reading a moment later. One that is still reading never does.
    fn let_holds_end(&self) {
        let started = std::time::Instant::now();
        wait_until("no hold is left", || {
            self.ask_catalog("SELECT count(*) FROM holds WHERE spans <> '[]' AND is_alive(token)") == 0
                || started.elapsed().as_secs() > 5
        });
    }

    /// Runs a command line whose words have no spaces.
    pub fn run(&self, line: &str) -> Finished {
        Finished::of(&mut self.command(&line.split_whitespace().collect::<Vec<_>>()))
    }

    #[track_caller]
    pub fn ok(&self, line: &str) -> String {
        self.run(line).succeeded()
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.ok(&format!("{line} --json"))).unwrap()
    }

    /// A query's result as CSV.
    #[track_caller]
    pub fn sql(&self, query: &str) -> String {
        Finished::of(&mut self.command(&["sql", query, "--format", "csv"])).succeeded()
    }

    /// Builds, and returns `name=outcome` for each step.
    #[track_caller]
    pub fn build(&self, arguments: &str) -> String {
        outcomes(&self.json(&format!("build {arguments}")))
    }

    /// The state of one transform, and the reason that `status` gives.
    #[track_caller]
    pub fn status_of(&self, arguments: &str) -> String {
        let step = &self.json(&format!("status {arguments} --only"))["transforms"][0];
        format!("{}: {}", step["state"].as_str().unwrap(), step["reason"].as_str().unwrap())
    }

    /// From now on runs a copy of the program with other bytes, as after an edit.
    pub fn change_code(&mut self) {
        let changed = self.path("changed-program");
        // In a process of its own: a file that this one holds open for writing cannot be executed,
        // and other tests' children would inherit it.
        let script = r#"{ [ -e "$2" ] || cp "$1" "$2"; } && echo >> "$2""#;
        Finished::of(Command::new("sh").args(["-c", script, "sh"]).args([&self.program, &changed]))
            .succeeded();
        self.program = changed;
    }
}

pub fn outcomes(build: &Value) -> String {
    let describe = |run: &Value| {
        let name = run["transform"].as_str().unwrap().rsplit("::").next().unwrap();
        format!("{name}={}", run["outcome"].as_str().unwrap())
    };
    build["runs"].as_array().unwrap().iter().map(describe).collect::<Vec<_>>().join(" ")
}

type Comparison = fn(&i32, &i32) -> bool;

/// SQL's operators, each with Rust's.
pub const COMPARISONS: [(&str, Comparison); 7] = [
    ("=", i32::eq),
    ("<=>", i32::eq),
    ("<>", i32::ne),
    ("<", i32::lt),
    ("<=", i32::le),
    (">", i32::gt),
    (">=", i32::ge),
];

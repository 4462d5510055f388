//! A folder in which a frozen program runs, with none of the caller's settings.

use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::rc::Rc;

use serde_json::Value;
use tempfile::TempDir;

const PIPELINE: &str = env!("CARGO_BIN_EXE_released-pipeline");
pub const OWN_MAIN: &str = env!("CARGO_BIN_EXE_released-own-main");

/// What a program may need in order to start.
const INHERITED: [&str; 5] =
    ["PATH", "TMPDIR", "LD_LIBRARY_PATH", "DYLD_FALLBACK_LIBRARY_PATH", "SYSTEMROOT"];

const SETTINGS: &str = r#"
[connections]
"ops.inbox" = "inbox"

[models."ml.model"]
epochs = 3

[env.dev]
shop = "shop_dev"
"#;

#[derive(Clone)]
pub struct Project {
    folder: Rc<TempDir>,
    program: &'static str,
    variables: Vec<(String, String)>,
}

impl Project {
    pub fn empty() -> Self {
        Self { folder: Rc::new(TempDir::new().unwrap()), program: PIPELINE, variables: Vec::new() }
    }

    /// With settings and no data.
    pub fn configured() -> Self {
        let project = Self::empty();
        project.write("lakeform.toml", SETTINGS);
        project
    }

    /// With all that the pipeline reads. The orders add up to 175.
    pub fn shop() -> Self {
        let project = Self::configured();
        project.write("data/shop/orders.csv", "id,country,amount\n1,DE,10\n2,FR,20\n3,DE,150\n4,FR,-5\n");
        project.write("more.csv", "id,country,amount\n5,FR,7\n");
        project.write("inbox/a.txt", "hello");
        project.write("inbox/sub/b.txt", "hi");
        project
    }

    pub fn running(&self, program: &'static str) -> Self {
        Self { program, ..self.clone() }
    }

    pub fn with(&self, variable: &str, value: impl ToString) -> Self {
        let mut project = self.clone();
        project.variables.push((variable.to_owned(), value.to_string()));
        project
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// `line` is split at spaces, except between double quotes.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(self.program);
        for (at, part) in line.split('"').enumerate() {
            if at % 2 == 0 {
                command.args(part.split_whitespace());
            } else {
                command.arg(part);
            }
        }
        let inherited = INHERITED.into_iter().filter_map(|name| Some((name, std::env::var_os(name)?)));
        command.current_dir(self.folder.path()).env_clear().envs(inherited).stdin(Stdio::null());
        command.env("HOME", self.folder.path()).env("APPDATA", self.folder.path());
        command.envs(self.variables.iter().cloned());
        command
    }

    /// Asserts the exit code, and returns the standard output.
    #[track_caller]
    pub fn exits(&self, code: i32, line: &str) -> String {
        let output = self.command(line).output().unwrap();
        let [out, error] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(output.status.code(), Some(code), "`{line}`\n{out}\n{error}");
        out
    }

    #[track_caller]
    pub fn ok(&self, line: &str) -> String {
        self.exits(0, line)
    }

    #[track_caller]
    pub fn json_exiting(&self, code: i32, line: &str) -> Value {
        serde_json::from_str(&self.exits(code, &format!("{line} --json"))).unwrap()
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        self.json_exiting(0, line)
    }

    /// The rows as CSV, with no header and a space between them.
    #[track_caller]
    pub fn rows(&self, query: &str) -> String {
        self.ok(&format!("sql \"{query}\" --format csv")).lines().skip(1).collect::<Vec<_>>().join(" ")
    }

    /// Loads CSV text, with more flags for `import`.
    #[track_caller]
    pub fn load(&self, dataset: &str, text: &str, flags: &str) -> Value {
        self.write("load.csv", text);
        self.json(&format!("import {dataset} load.csv {flags}"))
    }

    /// The id of the latest snapshot.
    #[track_caller]
    pub fn snapshot(&self, dataset: &str) -> i64 {
        self.json(&format!("history {dataset}"))["snapshots"][0]["snapshot"].as_i64().unwrap()
    }

    pub fn start(&self, line: &str) -> Background {
        Background(self.command(line).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap())
    }
}

/// A process that ends with its test.
pub struct Background(pub Child);

impl Drop for Background {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

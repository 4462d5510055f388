//! Standard output and standard error, which may close at any moment without a panic.

use std::fmt::Display;
use std::io::{self, Write};

use serde_json::{Value, json};

use super::Exit;
use crate::error::{Error, ErrorSubject, Result};

pub(super) struct Output {
    stdout: Box<dyn Write + Send>,
    is_json: bool,
    is_closed: bool,
    has_written: bool,
}

impl Output {
    pub fn new(is_json: bool) -> Self {
        let stdout: Box<dyn Write + Send> = Box::new(io::stdout());
        // A body's `println!` would spoil the JSON.
        #[cfg(unix)]
        let stdout = match is_json.then(super::stdout::ReservedStdout::take) {
            Some(Ok(reserved)) => Box::new(reserved),
            _ => stdout,
        };
        Self { stdout, is_json, is_closed: false, has_written: false }
    }

    pub fn is_json(&self) -> bool {
        self.is_json
    }

    /// Whether the reader of standard output has gone.
    pub fn is_closed(&self) -> bool {
        self.is_closed
    }

    /// Prints a command's result in the form that was asked for.
    pub fn result<T: Display>(
        &mut self,
        json: impl FnOnce() -> Value,
        text: impl FnOnce() -> T,
    ) -> Result<()> {
        let line = if self.is_json { format!("{:#}\n", json()) } else { format!("{}\n", text()) };
        Ok(self.write_all(line.as_bytes())?)
    }

    /// Prints the result of a command that can end in failure, which a closed pipe must not hide.
    pub fn verdict<T: Display>(
        &mut self,
        is_success: bool,
        json: impl FnOnce() -> Value,
        text: impl FnOnce() -> T,
    ) -> Result<Exit> {
        match self.result(json, text) {
            Err(error) if !self.is_closed => Err(error),
            _ => Ok(if is_success { Exit::Done } else { Exit::Failed }),
        }
    }

    pub fn error(&mut self, error: &Error) {
        error.warnings().iter().for_each(warn);
        note(format_args!("error: {error}"));
        if self.is_json && !self.has_written {
            let mut json = json!({ "error": error_json(error) });
            if !error.warnings().is_empty() {
                json["warnings"] = json!(error.warnings());
            }
            let _ = self.result(|| json, String::new);
        }
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.has_written = true;
        self.stdout
            .write(bytes)
            .inspect_err(|cause| self.is_closed |= cause.kind() == io::ErrorKind::BrokenPipe)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.stdout.flush()
    }
}

pub(super) fn error_json(error: &Error) -> Value {
    let mut json = json!({ "kind": format!("{:?}", error.kind()), "message": error.to_string() });
    // Of two datasets or files, the innermost is the one at fault.
    for subject in error.subjects().iter().rev() {
        match subject {
            ErrorSubject::Transform { full_name, .. } => json["transform"] = json!(full_name),
            ErrorSubject::Dataset(handle) => json["dataset"] = json!(handle),
            ErrorSubject::File(path) => json["file"] = json!(path.to_string_lossy()),
            ErrorSubject::Detail(_) => {}
        }
    }
    json
}

/// Progress, a warning or an error, on standard error. It may quote data, so it is made printable.
pub(super) fn note(text: impl Display) {
    let lines: Vec<String> = text.to_string().lines().map(crate::text::printable).collect();
    // One write, so that the lines of several threads or processes do not mix.
    let _ =
        super::progress::SPINNERS.suspend(|| io::stderr().write_all((lines.join("\n") + "\n").as_bytes()));
}

pub(super) fn warn(warning: impl Display) {
    note(format_args!("warning: {warning}"));
}

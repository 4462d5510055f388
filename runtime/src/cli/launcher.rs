//! `launcher`: the Python face that the platform needs to find and start a pipeline, and the way
//! back from the name that it gives a transform.

use std::collections::BTreeSet;
use std::path::Path;

use lakeform_syntax::suggest::quoted;
use serde_json::json;

use super::args::LauncherArguments;
use super::output::Output;
use crate::build::{Graph, Selection};
use crate::client::config;
use crate::disk;
use crate::error::{About, Result, bail};
use crate::platform::{Platform, Target};
use crate::transform::{Descriptor, Kind, Role};

const SCRIPT: &str = "lakeform_launcher.py";
const MARK: &str =
    "# Written by the pipeline's `launcher` command. Run that again in place of editing this file.";

/// Python's keywords, and the names that the script itself uses.
const TAKEN: &str = "False None True and as assert async await break class continue def del elif else except finally \
    for from global if import in is lambda nonlocal not or pass raise return try while with yield \
    os sys sysconfig program incremental train transform transform_df Connection Input Model Output";

pub(super) fn run(arguments: &LauncherArguments, out: &mut Output) -> Result<()> {
    let folder = arguments.dir.clone().or_else(config::crate_folder).unwrap_or_else(|| ".".into());
    if !folder.join("Cargo.toml").is_file() {
        bail!(
            InvalidArgument,
            "{} has no Cargo.toml; name the pipeline's crate with `--dir`",
            folder.display()
        );
    }
    let executable = std::env::current_exe()?;
    let program = executable.file_stem().unwrap_or_default().to_string_lossy();
    let files = [(SCRIPT, script(&Graph::registered()?, &program)), ("pyproject.toml", pyproject(&program))];

    let mut outdated = Vec::new();
    for (name, content) in &files {
        match read_if_there(&folder.join(name))? {
            Some(old) if old == *content => {}
            Some(old) if !old.starts_with(MARK) => {
                bail!(
                    Conflict,
                    "{} was not written by `launcher`; move it away, and run this again",
                    folder.join(name).display()
                )
            }
            _ => outdated.push((*name, content)),
        }
    }
    let names: Vec<&str> = outdated.iter().map(|(name, _)| *name).collect();
    if arguments.check && !names.is_empty() {
        bail!(Conflict, "out of date: {}; run `launcher`, and commit what it writes", quoted(&names));
    }
    for (name, content) in outdated {
        disk::write_whole(&folder.join(name), |partial| std::fs::write(partial, content).at(partial))?;
    }
    let text = if names.is_empty() {
        "The launcher is up to date.".to_owned()
    } else {
        format!("Wrote {}.", quoted(&names))
    };
    out.result(|| json!({ "written": names }), || text)
}

/// Git may have given the file Windows' line ends.
fn read_if_there(path: &Path) -> Result<Option<String>> {
    path.exists().then(|| disk::read_text(path).map(|text| text.replace("\r\n", "\n")).at(path)).transpose()
}

/// `wanted`, or that with underscores after it, so that Python takes it and it is new to `used`.
fn python_name(mut wanted: String, used: &mut BTreeSet<String>) -> String {
    while TAKEN.split_whitespace().any(|taken| taken == wanted) || !used.insert(wanted.clone()) {
        wanted.push('_');
    }
    wanted
}

/// Each transform's name on the platform: its own, or with its module path if two share it.
fn function_names(graph: &Graph) -> Vec<String> {
    let (transforms, mut used) = (graph.transforms(), BTreeSet::new());
    let name = |transform: &&Descriptor| {
        let is_shared = transforms.iter().filter(|other| other.name == transform.name).count() > 1;
        let wanted = if is_shared {
            transform.full_name().replace("r#", "").replace("::", "__")
        } else {
            transform.name.to_owned()
        };
        python_name(wanted, &mut used)
    };
    transforms.iter().map(name).collect()
}

/// The transforms that a platform build is for, or `None` if it names none.
pub(super) fn selection(graph: &Graph, platform: &Platform) -> Result<Option<Selection>> {
    let id = match platform.build().map(|build| &build.target) {
        None | Some(Target::Everything) => return Ok(None),
        Some(Target::Function(function)) => {
            let names = function_names(graph);
            let Some(id) = names.iter().position(|name| name == function) else {
                bail!(
                    NotFound,
                    "CATALOG_FUNCTION is `{function}`, and this program has {}; run `launcher` again",
                    quoted(&names)
                );
            };
            id
        }
        Some(Target::OutputId(wanted)) => producer_of(graph, platform, wanted)?,
    };
    Ok(Some(Selection { named: [id].into(), all: [id].into() }))
}

fn producer_of(graph: &Graph, platform: &Platform, wanted: &str) -> Result<usize> {
    for (id, transform) in graph.transforms().iter().enumerate() {
        for output in transform.outputs() {
            match platform.id_of(&output) {
                Ok(found) if found.as_deref() == Some(wanted) => return Ok(id),
                // Another transform's project need not be visible to this build.
                Err(error) if error.kind() != crate::ErrorKind::NotFound => return Err(error),
                _ => {}
            }
        }
    }
    bail!(
        NotFound,
        "this build is for `{wanted}`, which no transform of this program writes; run `launcher` again"
    )
}

fn script(graph: &Graph, program: &str) -> String {
    let mut imports = BTreeSet::new();
    let declare = |(transform, name): (&&Descriptor, String)| declaration(transform, &name, &mut imports);
    let declarations: Vec<String> =
        graph.transforms().iter().zip(function_names(graph)).map(declare).collect();
    format!(
        r#"{MARK}
"""Declares the pipeline's transforms for the platform's scanner, and starts its program."""

import os
import sys
import sysconfig

# This comes first, and never returns. A decorated function must not run: its wrapper would end by
# emptying the outputs that the program has just written.
if __name__ == "__main__":
    program = os.path.join(sysconfig.get_path("scripts"), {program})
    os.execv(program, [program, *sys.argv[1:]])

from gwenlake.transforms import (
{imports})

{declarations}"#,
        program = json!(program),
        imports = imports.iter().map(|name| format!("    {name},\n")).collect::<String>(),
        declarations =
            declarations.iter().map(|declaration| format!("\n{declaration}")).collect::<Vec<_>>().join("\n"),
    )
}

fn declaration(transform: &Descriptor, name: &str, imports: &mut BTreeSet<&'static str>) -> String {
    let mut lines = Vec::new();
    if let Some(options) = &transform.incremental {
        imports.insert("incremental");
        lines.push(format!("@incremental(semantic_version={})", options.semantic_version));
    }
    let decorator = match transform.kind {
        Kind::Frames => "transform_df",
        Kind::Handles => "transform",
        Kind::Train => "train",
    };
    imports.insert(decorator);
    lines.push(format!("@{decorator}("));
    let (mut used, mut parameters) = (BTreeSet::new(), Vec::new());
    for binding in transform.bindings {
        let class = match binding.role {
            Role::Input => "Input",
            Role::Output => "Output",
            Role::Model => "Model",
            Role::Connection => "Connection",
        };
        imports.insert(class);
        let keyword = python_name(binding.name.to_owned(), &mut used);
        lines.push(format!("    {keyword}={class}(\"{}\"),", binding.dataset));
        if binding.role != Role::Output || transform.kind != Kind::Frames {
            parameters.push(format!("{keyword}: object"));
        }
    }
    lines.push(format!(")\ndef {name}({}) -> None:", parameters.join(", ")));
    lines.push(
        "    raise RuntimeError(\"this only declares a Rust transform; run this file as a script\")\n"
            .to_owned(),
    );
    lines.join("\n")
}

fn pyproject(program: &str) -> String {
    let name: String = program
        .chars()
        .map(|character| if character.is_ascii_alphanumeric() { character } else { '-' })
        .collect();
    format!(
        r#"{MARK}

[build-system]
requires = ["maturin>=1.9,<2"]
build-backend = "maturin"

[project]
name = "{}"
version = "0.1.0"
requires-python = ">=3.9"

[tool.maturin]
bindings = "bin"
strip = true

# What makes `uv run` build the program again.
[tool.uv]
cache-keys = [{{ file = "pyproject.toml" }}, {{ file = "Cargo.toml" }}, {{ file = "Cargo.lock" }}, {{ file = "src/**/*" }}]
"#,
        name.trim_matches('-')
    )
}

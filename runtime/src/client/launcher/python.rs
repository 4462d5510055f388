//! The text of the launcher's files.

use std::collections::BTreeSet;

use serde_json::json;

use crate::build::Graph;
use crate::transform::{Descriptor, Kind, Role};

pub(super) const MARK: &str =
    "# Written by the pipeline's `launcher` command. Run that again in place of editing this file.";

/// Python's keywords, and the names that the script itself uses.
const TAKEN: &str = "False None True and as assert async await break class continue def del elif else except finally \
    for from global if import in is lambda nonlocal not or pass raise return try while with yield \
    os sys sysconfig program incremental train transform transform_df Connection Input Model Output";

/// `wanted`, or that with underscores after it, so that Python takes it and it is new to `used`.
fn python_name(mut wanted: String, used: &mut BTreeSet<String>) -> String {
    while TAKEN.split_whitespace().any(|taken| taken == wanted) || !used.insert(wanted.clone()) {
        wanted.push('_');
    }
    wanted
}

/// Each transform's name on the platform: its own, or with its module path if two share it.
pub(super) fn function_names(graph: &Graph) -> Vec<String> {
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

pub(super) fn script(graph: &Graph, program: &str) -> String {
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

pub(super) fn pyproject(program: &str) -> String {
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

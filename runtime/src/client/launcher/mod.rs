//! The Python face that the platform needs to find and start a pipeline, and the way back from the
//! name that it gives a transform.

mod python;

use std::path::Path;

use lakeform_syntax::suggest::quoted;

use self::python::{MARK, function_names, pyproject, script};
use crate::build::{Graph, Selection, TransformId};
use crate::disk;
use crate::error::{About, Result, bail};
use crate::lake::Effect;
use crate::platform::{Platform, Target};

const SCRIPT: &str = "lakeform_launcher.py";

/// Returns the names of the files that were out of date.
pub(crate) fn write(folder: &Path, effect: Effect) -> Result<Vec<&'static str>> {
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
    for (name, content) in outdated.iter().filter(|_| effect == Effect::Real) {
        disk::write_whole(&folder.join(name), |partial| std::fs::write(partial, content).at(partial))?;
    }
    Ok(outdated.into_iter().map(|(name, _)| name).collect())
}

/// Git may have given the file Windows' line ends.
fn read_if_there(path: &Path) -> Result<Option<String>> {
    path.exists().then(|| disk::read_text(path).map(|text| text.replace("\r\n", "\n")).at(path)).transpose()
}

/// The transforms that a platform build is for, or `None` if it names none.
pub(super) fn selection(graph: &Graph, platform: &Platform) -> Result<Option<Selection>> {
    let id = match platform.build().map(|build| &build.target) {
        None | Some(Target::Everything) => return Ok(None),
        Some(Target::Function(function)) => {
            let names = function_names(graph);
            let Some((id, _)) = graph.ids().zip(&names).find(|(_, name)| *name == function) else {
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

fn producer_of(graph: &Graph, platform: &Platform, wanted: &str) -> Result<TransformId> {
    for (id, transform) in graph.ids().zip(graph.transforms()) {
        for output in transform.outputs() {
            match platform.id_of(&output) {
                Ok(found) if found.as_deref() == Some(wanted) => return Ok(id),
                // Another transform's project need not be visible to this build.
                Err(error) if error.kind() != crate::error::ErrorKind::NotFound => return Err(error),
                _ => {}
            }
        }
    }
    bail!(
        NotFound,
        "this build is for `{wanted}`, which no transform of this program writes; run `launcher` again"
    )
}

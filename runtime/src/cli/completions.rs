//! `completions`: a shell's script, for the name that this program was started by.

use std::io::Write;
use std::path::PathBuf;

use clap::CommandFactory;
use clap_complete::Shell;

use super::args::Arguments;
use super::output::Output;
use crate::error::{Result, bail};

pub(super) fn run(shell: Shell, out: &mut Output) -> Result<()> {
    let program = PathBuf::from(std::env::args_os().next().unwrap_or_default());
    let name = program.file_stem().unwrap_or_default().to_string_lossy();
    // It stands in the script unquoted.
    if name.is_empty() || !name.chars().all(|next| next.is_ascii_alphanumeric() || "_-".contains(next)) {
        bail!(
            InvalidArgument,
            "a shell completes a program by its name; give this one letters, digits, `_` and `-`"
        );
    }
    // The library would panic at a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), name, &mut script);
    Ok(out.write_all(&script)?)
}

//! `cargo lakeform new DIR` writes a pipeline that runs as it is. This program compiles no Polars.

mod origin;
mod project;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, Parser, Subcommand};

use self::origin::Origin;

/// Cargo passes the subcommand's name first.
#[derive(Parser)]
#[command(bin_name = "cargo")]
enum Cargo {
    /// Starts Lakeform pipelines
    #[command(subcommand, version)]
    Lakeform(Command),
}

#[derive(Subcommand)]
enum Command {
    /// Write a pipeline that runs as it is. No file is ever overwritten
    New(New),
}

#[derive(Args)]
struct New {
    /// The pipeline's folder, which is created if need be
    dir: PathBuf,
    /// The package's name [default: the folder's]
    #[arg(long)]
    name: Option<String>,
    /// Take Lakeform from this git repository [default: from where this program was installed]
    #[arg(long, value_name = "URL")]
    git: Option<String>,
    /// Take Lakeform from this clone of its repository
    #[arg(long, value_name = "DIR", conflicts_with = "git")]
    path: Option<PathBuf>,
}

/// What went wrong, with the next step.
type Result<T> = std::result::Result<T, String>;

fn main() -> ExitCode {
    let Cargo::Lakeform(Command::New(arguments)) = Cargo::parse();
    // A closed pipe changes nothing about what was written.
    match new(arguments) {
        Ok(advice) => {
            let _ = writeln!(std::io::stdout(), "{advice}");
            ExitCode::SUCCESS
        }
        Err(problem) => {
            let _ = writeln!(std::io::stderr(), "error: {problem}");
            ExitCode::FAILURE
        }
    }
}

fn new(New { dir, name, git, path }: New) -> Result<String> {
    let origin = match (git, path) {
        (Some(url), _) => Origin::git(url)?,
        (_, Some(clone)) => Origin::clone_at(&clone)?,
        (None, None) => Origin::of_this_program()?,
    };
    let name = project::package_name(&dir, name)?;
    project::write(&dir, &name, &origin)?;
    let mut advice = format!(
        "Wrote the pipeline `{name}` to {}. There, `cargo run` builds it; the first time takes minutes.",
        dir.display()
    );
    if let Origin::Folder(folder) = origin {
        advice += &format!(
            "\nIt takes Lakeform from {}. For CI and other machines, change each `path` in Cargo.toml to `git = \"URL\"`.",
            folder.display()
        );
    }
    Ok(advice)
}

//! The commands that every pipeline binary has. Results go to stdout, and progress to stderr.

mod args;
mod build;
mod graph;
mod history;
mod look;
mod output;
mod progress;
mod status;
mod transfer;

use std::process::ExitCode;

use self::args::{Arguments, Command, Global};
use self::output::Output;
use crate::client::Client;
use crate::config::{self, Config};
use crate::error::{ErrorKind, Result, bail};
use crate::lake::Lake;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Exit {
    Done = 0,
    Failed = 1,
    BadUsage = 2,
    Busy = 3,
}

/// Runs the command on this process's command line; with none, `build`.
///
/// The exit code is 0 when done, 1 on a failure, 2 for bad usage, and 3 when another build holds
/// the outputs. [`main!`](crate::main) calls this.
pub fn run() -> ExitCode {
    let Arguments { global, command } = match Arguments::from_process() {
        Ok(arguments) => arguments,
        Err(usage) => {
            let _ = usage.print();
            return ExitCode::from(if usage.use_stderr() { Exit::BadUsage } else { Exit::Done } as u8);
        }
    };
    let mut out = Output::new(global.json);
    let outcome =
        crate::engine::on_own_thread("lakeform", || dispatch(&global, command.unwrap_or_default(), &mut out));
    let exit = match outcome {
        Ok(exit) => exit,
        // `| head` has all it wanted.
        Err(_) if out.is_closed() => Exit::Done,
        Err(error) => {
            out.error(&error);
            match error.kind() {
                ErrorKind::InvalidArgument => Exit::BadUsage,
                ErrorKind::Busy => Exit::Busy,
                _ => Exit::Failed,
            }
        }
    };
    ExitCode::from(exit as u8)
}

fn dispatch(global: &Global, command: Command, out: &mut Output) -> Result<Exit> {
    let open = |access| open(global, access);
    match command {
        Command::Build(arguments) if !arguments.dry_run => {
            return build::run(&arguments, || open(Access::Write), out);
        }
        Command::Build(arguments) => status::run(&arguments, open(Access::Plan)?, out),
        Command::Status(scope) => status::run(&scope.into(), open(Access::Plan)?, out),
        Command::Graph(arguments) => graph::run(&arguments, out),
        Command::Ls => look::list(&open(Access::Read)?, out),
        Command::Show(arguments) => look::show(&arguments, &open(Access::Read)?, out),
        Command::Sql(arguments) => look::sql(&arguments, &open(Access::Read)?, out),
        Command::History(arguments) => history::run(&arguments, &open(Access::Read)?, out),
        Command::Import(arguments) => transfer::import(arguments, &open(Access::Write)?, out),
        Command::Export(arguments) => transfer::export(&arguments, &open(Access::Read)?, out),
    }?;
    Ok(Exit::Done)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Access {
    /// Creates the lake if there is none.
    Write,
    /// Takes a missing lake for an empty one, and creates nothing.
    Plan,
    /// Fails if the lake or the branch is missing, since its name is most likely misspelt.
    Read,
}

fn open(global: &Global, access: Access) -> Result<Client> {
    let config = Config::find()?;
    let from_environment = std::env::var_os("LAKEFORM_LAKE").filter(|path| !path.is_empty()).map(Into::into);
    let path = global
        .lake
        .clone()
        .or(from_environment)
        .or_else(|| config.lake.clone())
        .unwrap_or_else(config::default_lake);
    let lake = match access {
        Access::Plan if !Lake::exists(&path) => Lake::temporary()?,
        Access::Read if !Lake::exists(&path) => {
            bail!(
                NotFound,
                "there is no lake at {}; `build` or `import` creates one, and `--lake DIR` names another",
                path.display()
            )
        }
        _ => Lake::at(&path)?,
    };
    if access == Access::Read {
        lake.require_branch(&global.branch)?;
    }
    Client::configured(lake.with_branch(global.branch.clone()), config)
}

//! The commands that every pipeline binary has. Results go to stdout, and progress to stderr.

mod alter;
mod args;
mod build;
mod check;
mod completions;
mod copy;
mod delete;
mod explain;
mod graph;
mod history;
mod launcher;
mod lineage;
mod look;
mod operate;
mod output;
mod preview;
mod progress;
#[cfg(feature = "server")]
mod serve;
mod slowness;
mod status;
#[cfg(unix)]
mod stdout;
mod transfer;
mod verify;

use std::process::ExitCode;

use self::args::{Arguments, Command, Global};
use self::output::Output;
use crate::client::config::{self, Config};
use crate::client::{Backend, Client, DataFolder};
use crate::error::{ErrorKind, Result, bail, error};
use crate::handle::Branch;
use crate::lake::{Lake, LakePlace, Purpose};
use crate::location::Location;
use crate::platform::{self, PlatformBuild, PlatformOptions};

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
    // What a task prints is quoted when it fails, and a server speaks for its workers.
    let is_child = matches!(command, Some(Command::SparkTask { .. }));
    #[cfg(feature = "server")]
    let is_child = is_child || crate::server::is_worker();
    if !is_child {
        slowness::hint_if_unoptimised();
    }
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
    let is_platform = uses_platform(global, &command)?;
    let open = |access| if is_platform { open_platform(global) } else { open_lake(global, access) };
    let data = if is_platform { DataFolder::Ignored } else { DataFolder::Loaded };
    match command {
        Command::Build(arguments) if !arguments.dry_run => {
            return build::run(&arguments, data, || open(Access::Write), out);
        }
        Command::Build(arguments) => status::run(&arguments, data, open(Access::Plan)?, out),
        Command::Status(scope) => status::run(&scope.into(), data, open(Access::Plan)?, out),
        Command::Preview(arguments) => return preview::run(&arguments, &open(Access::Plan)?, out),
        Command::Explain(arguments) => explain::run(&arguments, data, open(Access::Plan)?, out),
        Command::Lineage(arguments) => lineage::run(&arguments, open(Access::Plan)?, out),
        Command::Alter(arguments) => {
            reading(open(Access::Read)?, |client| alter::run(arguments, client, out))
        }
        Command::Completions { shell } => completions::run(shell, out),
        Command::Graph(arguments) => graph::run(&arguments, out),
        Command::Check(arguments) => return check::check(&arguments, open(Access::Plan)?, out),
        Command::Schema(arguments) => check::schema(&arguments, &open(Access::Plan)?, out),
        Command::Verify(arguments) => return verify::run(&arguments, open(Access::Plan)?, out),
        Command::Ls => look::list(&open(Access::Read)?, out),
        Command::Show(arguments) => {
            reading(open(Access::Read)?, |client| look::show(&arguments, client, out))
        }
        Command::Sql(arguments) => reading(open(Access::Read)?, |client| look::sql(&arguments, client, out)),
        Command::History(arguments) => history::run(&arguments, &open(Access::Read)?, out),
        Command::Import(arguments) => transfer::import(*arguments, &open(Access::Write)?, out),
        Command::Export(arguments) => {
            reading(open(Access::Read)?, |client| transfer::export(&arguments, client, out))
        }
        Command::Delete(arguments) => {
            reading(open(Access::Read)?, |client| delete::run(arguments, client, out))
        }
        Command::Copy(command) => copy::run(command, global, out),
        Command::Operate(operation) => return operate::run(operation, &open(Access::Read)?, out),
        #[cfg(feature = "server")]
        Command::Serve(_) if crate::server::is_worker() => crate::server::work(&|| open(Access::Write), out),
        #[cfg(feature = "server")]
        Command::Serve(arguments) => serve::run(arguments, open(Access::Write)?, out),
        #[cfg(not(feature = "server"))]
        Command::Serve(_) => Err(crate::error::Error::without_feature("server", "serve a lake")),
        Command::SparkTask { folder } => spark_task(&folder),
        Command::Launcher(arguments) => launcher::run(&arguments, out),
    }?;
    Ok(Exit::Done)
}

fn spark_task(folder: &std::path::Path) -> Result<()> {
    // The worker that started this process keeps its input open for as long as it lives.
    std::thread::Builder::new().spawn(|| {
        let _ = std::io::copy(&mut std::io::stdin(), &mut std::io::sink());
        std::process::exit(Exit::Failed as i32);
    })?;
    crate::build::run_task(folder)
}

fn reading(client: Client, command: impl FnOnce(&Client) -> Result<()>) -> Result<()> {
    command(&client).map_err(|error| client.store().diagnose(error))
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

/// Only the flag or a platform build chooses the platform, never a key lying in the environment.
fn uses_platform(global: &Global, command: &Command) -> Result<bool> {
    let is_platform = global.platform || PlatformBuild::is_running();
    let lake_only = match command {
        Command::History(_) => Some("history"),
        Command::Preview(_) => Some("preview"),
        Command::Alter(_) => Some("alter"),
        Command::Operate(operation) => Some(operation.name()),
        Command::Copy(command) => Some(command.name()),
        Command::Serve(_) => Some("serve"),
        _ => None,
    };
    match (is_platform, lake_only) {
        (true, Some(name)) => bail!(InvalidArgument, "`{name}` works on a lake only, not on the platform"),
        // Its success would move the platform's checkpoint past rows that went elsewhere.
        (true, None) if global.lake.is_some() => {
            bail!(InvalidArgument, "a platform build cannot use `--lake`; remove it")
        }
        (false, _) if global.env.is_some() || global.profile.is_some() || global.create_outputs => bail!(
            InvalidArgument,
            "`--env`, `--profile` and `--create-outputs` are for the platform; add `--platform`"
        ),
        _ => Ok(is_platform),
    }
}

fn open_platform(global: &Global) -> Result<Client> {
    let profile = global.profile.clone().or(platform::variable("GWENLAKE_PROFILE")?);
    let options = PlatformOptions {
        profile,
        environment: global.env.clone(),
        create_outputs: global.create_outputs,
        ..PlatformOptions::new()
    };
    let client = Client::platform_with(options)?;
    global.branch.as_ref().map_or_else(|| Ok(client.clone()), |branch| client.on_branch(branch.as_str()))
}

fn open_lake(global: &Global, access: Access) -> Result<Client> {
    let branch = global.branch.clone().unwrap_or_else(Branch::trunk);
    let config = Config::find()?;
    let (place, storage) = (lake_place(global, &config)?, config.storage.as_ref());
    let lake = match access {
        Access::Write => Lake::at(&place, storage)?,
        Access::Plan => Lake::existing(&place, storage, Purpose::Use)?.map_or_else(Lake::temporary, Ok)?,
        Access::Read => existing_lake(&place, storage, Purpose::Use)?,
    };
    if access == Access::Read {
        lake.require_branch(&branch)?;
    }
    Client::configured(Backend::Lake(lake.with_branch(branch)), config)
}

fn lake_place(global: &Global, config: &Config) -> Result<LakePlace> {
    let from_environment =
        || std::env::var_os("LAKEFORM_LAKE").filter(|path| !path.is_empty()).map(Into::into);
    global.lake.iter().for_each(|given| transfer::warn_of_password(given));
    match global.lake.clone().or_else(from_environment) {
        Some(given) => LakePlace::parse(&given, "".as_ref()),
        None => Ok(config.lake.clone().unwrap_or_else(|| LakePlace::Folder(config::default_lake()))),
    }
}

fn existing_lake(place: &LakePlace, storage: Option<&Location>, purpose: Purpose) -> Result<Lake> {
    Lake::existing(place, storage, purpose)?.ok_or_else(|| {
        error!(
            NotFound,
            "there is no lake at {place}; `build` or `import` creates one, and `--lake DIR` names another"
        )
    })
}

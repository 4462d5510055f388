//! The command line's grammar. The doc comments here are its help text.

mod develop;
mod operate;
mod transfer;

use std::ffi::OsString;
use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;

use clap::{Args, CommandFactory, Parser, Subcommand, ValueEnum};

pub(super) use self::develop::{ExplainArguments, LineageArguments, PreviewArguments};
pub(super) use self::operate::{
    BranchAction, CopyCommand, DiffArguments, DryRun, Operation, RollbackArguments,
};
pub(super) use self::transfer::{AlterArguments, DeleteArguments, ExportArguments, ImportArguments, Mode};
use crate::build::{Graph, Selection};
use crate::handle::{Branch, Handle};

/// A Lakeform pipeline. With no command, it builds what is stale.
#[derive(Parser)]
pub(super) struct Arguments {
    #[command(flatten)]
    pub global: Global,
    #[command(subcommand)]
    pub command: Option<Command>,
}

impl Arguments {
    pub fn from_process() -> Result<Self, clap::Error> {
        let mut words: Vec<OsString> = std::env::args_os().collect();
        Self::try_parse_from(&words).or_else(|error| {
            // No command means `build`, for its flags too.
            let has_command =
                words.iter().skip(1).any(|word| Self::command().find_subcommand(word).is_some());
            if has_command || error.kind() != clap::error::ErrorKind::UnknownArgument {
                return Err(error);
            }
            words.insert(1, "build".into());
            Self::try_parse_from(&words)
        })
    }
}

#[derive(Args)]
#[command(next_help_heading = "Options of every command")]
pub(super) struct Global {
    /// The lake's folder or postgresql:// URL [default: $LAKEFORM_LAKE, then `lake` in lakeform.toml, then .lakeform]
    #[arg(long, global = true, value_name = "PLACE")]
    pub lake: Option<PathBuf>,
    /// Use the Gwenlake platform, at $GWENLAKE_BASE_URL or the profile's address
    #[arg(long, global = true, conflicts_with = "lake")]
    pub platform: bool,
    /// With --platform: a section of ~/.gwenlake/credentials [default: $GWENLAKE_PROFILE]
    #[arg(long, global = true, value_name = "NAME")]
    pub profile: Option<String>,
    /// With --platform: rename projects as [env.NAME] in lakeform.toml says
    #[arg(long, global = true, value_name = "NAME")]
    pub env: Option<String>,
    /// With --platform: create the datasets that are written and do not exist
    #[arg(long, global = true)]
    pub create_outputs: bool,
    /// Write this branch, and read the trunk where it has not written
    #[arg(long, global = true)]
    pub branch: Option<Branch>,
    /// Print the result as JSON
    #[arg(long, global = true)]
    pub json: bool,
}

#[derive(Subcommand)]
pub(super) enum Command {
    /// Build the targets and their upstream, skipping what is fresh
    Build(BuildArguments),
    /// Say what a build would run, and why
    Status(Scope),
    /// Run a transform and what is stale above it, show its rows, and commit nothing
    Preview(PreviewArguments),
    /// Say why a transform would run, what it would read and skip, and by which plan
    Explain(ExplainArguments),
    /// Show where a column comes from, and what depends on it
    Lineage(LineageArguments),
    /// Show which transform reads and writes which dataset
    Graph(GraphArguments),
    /// Find misspelt columns and type errors without any data
    Check(CheckArguments),
    /// Compare each incremental or split transform, run in slices, with one full run
    Verify(VerifyArguments),
    /// Write the datasets' columns to lakeform.schema, for the compiler and for `check`
    Schema(SchemaArguments),
    /// List the datasets
    Ls,
    /// Show a dataset's columns and first rows, or its files
    Show(ShowArguments),
    /// Run one SELECT, in which a dataset is 'project.slug[:branch][@snapshot]'
    Sql(SqlArguments),
    /// List a dataset's snapshots or, without one, the build log
    History(HistoryArguments),
    /// Load files, a URL or a table into a dataset, as one commit
    Import(Box<ImportArguments>),
    /// Write a table to a file or a database, or a file dataset to a folder
    Export(ExportArguments),
    /// Delete the rows of a table that a condition picks, as one commit
    Delete(DeleteArguments),
    /// Rename or retype a table's column, as one commit
    Alter(AlterArguments),
    #[command(flatten)]
    Operate(Operation),
    #[command(flatten)]
    Copy(CopyCommand),
    /// Offer the lake as a web page, and over the platform's HTTP API
    Serve(ServeArguments),
    /// Write the files that let the platform find and run this pipeline
    Launcher(LauncherArguments),
    /// Print a script that completes these commands in a shell
    Completions { shell: clap_complete::Shell },
    /// What Spark starts on a worker
    #[command(hide = true)]
    SparkTask { folder: PathBuf },
}

impl Default for Command {
    fn default() -> Self {
        Self::Build(BuildArguments::default())
    }
}

#[derive(Args, Default)]
pub(super) struct Scope {
    /// Function names, handles or tag:NAME; `x+` adds what is downstream [default: everything]
    #[arg(value_name = "TARGET")]
    pub targets: Vec<String>,
    /// Leave out these transforms, named as targets are; may be repeated
    #[arg(long, value_name = "TARGET")]
    pub exclude: Vec<String>,
    /// Leave out the targets' upstream
    #[arg(long)]
    pub only: bool,
    /// Set a parameter; may be repeated
    #[arg(long = "param", value_name = "KEY=VALUE", value_parser = key_and_value)]
    pub parameters: Vec<(String, String)>,
}

impl Scope {
    pub fn selection(&self, graph: &Graph) -> crate::error::Result<Selection> {
        Selection::of(graph, &self.targets, !self.only)?.without(graph, &self.exclude)
    }
}

fn key_and_value(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) =
        text.split_once('=').filter(|(key, _)| !key.is_empty()).ok_or("write it as KEY=VALUE")?;
    Ok((key.to_owned(), value.to_owned()))
}

#[derive(Args, Default)]
pub(super) struct BuildArguments {
    #[command(flatten)]
    pub scope: Scope,
    /// Run the targets even if they are fresh
    #[arg(long)]
    pub force: bool,
    /// Make the targets start over and replace their outputs
    #[arg(long)]
    pub full_refresh: bool,
    /// Let the targets start over, or be backfilled, though their outputs are protected
    #[arg(long)]
    pub discard_history: bool,
    /// Only recompute the rows of one incremental target that this SQL condition picks, and leave its checkpoint
    #[arg(long, value_name = "CONDITION")]
    pub backfill: Option<String>,
    /// Let the targets go on from the checkpoints of outputs that another program last wrote
    #[arg(long)]
    pub take_over: bool,
    /// Run up to this many independent transforms at once [default: 1]
    #[arg(long, short = 'j', value_name = "N")]
    pub jobs: Option<std::num::NonZeroUsize>,
    /// Wait for another build that holds the outputs, for at most a time such as --wait=10m, then run what is still stale
    #[arg(long, require_equals = true, value_name = "TIME", value_parser = crate::text::parse_duration)]
    pub wait: Option<Option<std::time::Duration>>,
    /// Afterwards, publish again the tables that are published
    #[arg(long, conflicts_with_all = ["dry_run", "branch", "platform"])]
    pub publish: bool,
    /// Only say what would run
    #[arg(long)]
    pub dry_run: bool,
    #[command(flatten)]
    pub spark: SparkArguments,
}

#[derive(Args, Default)]
#[command(next_help_heading = "Spark")]
pub(super) struct SparkArguments {
    /// Run the transforms that have a `split` on Spark: local[2], spark://HOST:7077, yarn
    #[arg(long, value_name = "MASTER", conflicts_with = "platform")]
    pub spark: Option<String>,
    /// A Spark setting; may be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = key_and_value, requires = "spark")]
    pub spark_conf: Vec<(String, String)>,
    /// How many tasks a run has [default: one for each 128 MiB of input, and at least 8]
    #[arg(long, value_name = "N", requires = "spark")]
    pub spark_tasks: Option<std::num::NonZeroU64>,
    /// Where this very program is installed on the workers [default: Spark sends it]
    #[arg(long, value_name = "PATH", requires = "spark")]
    pub spark_program: Option<PathBuf>,
}

impl From<Scope> for BuildArguments {
    fn from(scope: Scope) -> Self {
        Self { scope, ..Self::default() }
    }
}

#[derive(Args)]
pub(super) struct CheckArguments {
    #[command(flatten)]
    pub scope: Scope,
    /// Do not call this transform, as when its columns depend on its data; may be repeated
    #[arg(long, value_name = "TARGET")]
    pub skip: Vec<String>,
    /// Call each #[transform] too, as if it had `pure = true`
    #[arg(long)]
    pub assume_pure: bool,
}

#[derive(Args)]
pub(super) struct VerifyArguments {
    #[command(flatten)]
    pub scope: Scope,
    /// Repeats the slices of an earlier run [default: a new one]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// Do not compare this output, which depends on batching by design; may be repeated
    #[arg(long, value_name = "HANDLE")]
    pub ignore: Vec<Handle>,
}

#[derive(Args)]
pub(super) struct SchemaArguments {
    /// Write nothing, and fail if the file is out of date
    #[arg(long)]
    pub check: bool,
}

#[derive(Args)]
pub(super) struct GraphArguments {
    /// Show only these and their upstream; `x+` adds what is downstream
    #[arg(value_name = "TARGET")]
    pub targets: Vec<String>,
    /// Leave out these transforms; may be repeated
    #[arg(long, value_name = "TARGET")]
    pub exclude: Vec<String>,
    #[arg(long, value_enum, default_value = "text")]
    pub format: GraphFormat,
}

#[derive(Clone, Copy, ValueEnum)]
pub(super) enum GraphFormat {
    Text,
    Mermaid,
    Json,
}

#[derive(Args)]
pub(super) struct ShowArguments {
    /// project.slug[:branch][@snapshot]
    #[arg(value_name = "HANDLE")]
    pub dataset: String,
    /// Show what changed in HANDLE@A..B, with a column _change_type
    #[arg(long)]
    pub changes: bool,
    /// How many rows or files to show
    #[arg(long, short = 'n', default_value_t = 10)]
    pub limit: u32,
    /// Pass the rows through the column script in this file
    #[arg(long, value_name = "SCRIPT")]
    pub apply: Option<PathBuf>,
}

#[derive(Args)]
pub(super) struct SqlArguments {
    pub query: String,
    /// A table shows the first 1,000 rows; the others give all
    #[arg(long, value_enum, default_value = "table")]
    pub format: RowFormat,
}

#[derive(Clone, Copy, ValueEnum)]
pub(super) enum RowFormat {
    Table,
    Csv,
    Json,
}

#[derive(Args)]
pub(super) struct HistoryArguments {
    pub handle: Option<Handle>,
    /// How many entries to show, newest first
    #[arg(long, short = 'n', default_value_t = 20)]
    pub limit: usize,
}

#[derive(Args)]
pub(super) struct ServeArguments {
    /// What clients must send as their API key [default: $LAKEFORM_TOKEN, or a new one, which is printed]
    #[arg(long)]
    pub token: Option<String>,
    /// A token that may only read; may be repeated [default: $LAKEFORM_READ_TOKENS, with spaces between them]
    #[arg(long, value_name = "TOKEN")]
    pub read_token: Vec<String>,
    /// 0 takes any free port
    #[arg(long, default_value_t = 8470)]
    pub port: u16,
    /// The address to listen on; other machines need, say, 0.0.0.0
    #[arg(long, default_value = "127.0.0.1", value_name = "ADDRESS")]
    pub bind: std::net::IpAddr,
    /// A name that clients may use for this machine, besides localhost and addresses; may be repeated
    #[arg(long, value_name = "NAME")]
    pub allow_host: Vec<String>,
    /// The largest upload, in MiB
    #[arg(long, default_value_t = 5120, value_name = "MIB")]
    pub max_upload: u32,
    /// The longest that a query may run
    #[arg(long, default_value = "1800", value_name = "SECONDS")]
    pub query_timeout: NonZeroU32,
    /// The most memory that a query may take, in MiB [default: half of the machine's]
    #[arg(long, value_name = "MIB")]
    pub query_memory: Option<NonZeroU32>,
    /// How many queries run at once; the others wait
    #[arg(long, default_value = "4", value_name = "N")]
    pub max_queries: NonZeroUsize,
    /// How many connections are served at once; the others wait
    #[arg(long, default_value = "256", value_name = "N")]
    pub max_connections: NonZeroUsize,
    /// How long a client may send or take nothing before it is dropped
    #[arg(long, default_value = "120", value_name = "SECONDS")]
    pub stall_timeout: NonZeroU32,
}

#[derive(Args)]
pub(super) struct LauncherArguments {
    /// Write nothing, and fail if the files are out of date
    #[arg(long)]
    pub check: bool,
    /// The crate's folder [default: the crate that `cargo run` started, or the working directory]
    #[arg(long, value_name = "DIR")]
    pub dir: Option<PathBuf>,
}

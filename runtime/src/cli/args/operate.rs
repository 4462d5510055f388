//! The grammar of the commands that operate a lake.

use std::path::PathBuf;

use chrono::TimeDelta;
use clap::{Args, Subcommand};

use crate::handle::{Branch, Handle};
use crate::lake::Effect;

#[derive(Subcommand)]
pub(in crate::cli) enum Operation {
    /// Undo a dataset's last load or build, as a new commit
    Rollback(RollbackArguments),
    /// List, create, promote or delete branches
    Branch {
        #[command(subcommand)]
        action: Option<BranchAction>,
    },
    /// Compare two snapshots, or two branches
    Diff(DiffArguments),
    /// Rename a dataset, keeping its history and its readers' checkpoints
    Rename {
        from: Handle,
        to: Handle,
        #[command(flatten)]
        dry_run: DryRun,
    },
    /// Remove a dataset; it can be brought back until a vacuum takes it
    Drop {
        handle: Handle,
        /// Bring back the dataset of this name that was dropped last
        #[arg(long)]
        undo: bool,
        #[command(flatten)]
        dry_run: DryRun,
    },
    /// Merge a table's small files, and fold its deletes in
    Compact {
        /// [default: every table that is due]
        #[arg(value_name = "HANDLE")]
        handles: Vec<Handle>,
        /// Rewrite all its rows in this order, so that filters on these columns skip more
        #[arg(long, value_delimiter = ',', value_name = "COLUMNS", requires = "handles")]
        sort_by: Vec<String>,
        #[command(flatten)]
        dry_run: DryRun,
    },
    /// Expire old snapshots, remove the files that nothing needs, and erase deleted rows
    Vacuum {
        /// Take only what has been out of use for this long: 0s, 30m, 12h, 7d, 4w
        #[arg(long, default_value = "7d", value_name = "AGE", value_parser = age)]
        older_than: TimeDelta,
        /// Also forget the build log and the expired history that are older than this
        #[arg(long, value_name = "AGE", value_parser = age)]
        trim_history: Option<TimeDelta>,
        /// Leave deleted rows in the files that store them, and the messages in the build log
        #[arg(long)]
        no_erase: bool,
        #[command(flatten)]
        dry_run: DryRun,
    },
    /// Check the catalog, and every file against its digest
    Audit {
        /// Check the files' sizes, and do not read them
        #[arg(long)]
        quick: bool,
    },
    /// Write Apache Iceberg metadata over a table's files, for other tools
    Publish {
        /// [default: every table that is published already]
        #[arg(value_name = "HANDLE")]
        handles: Vec<Handle>,
        /// Stop publishing, so that a vacuum can take the metadata and its files
        #[arg(long, requires = "handles")]
        withdraw: bool,
        /// With --withdraw: only say what would happen
        #[arg(long, requires = "withdraw")]
        dry_run: bool,
    },
}

impl Operation {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Rollback(_) => "rollback",
            Self::Branch { .. } => "branch",
            Self::Diff(_) => "diff",
            Self::Rename { .. } => "rename",
            Self::Drop { .. } => "drop",
            Self::Compact { .. } => "compact",
            Self::Vacuum { .. } => "vacuum",
            Self::Audit { .. } => "audit",
            Self::Publish { .. } => "publish",
        }
    }
}

#[derive(Subcommand)]
pub(in crate::cli) enum CopyCommand {
    /// Copy the lake and its data files to a new folder, while builds go on
    Backup { folder: PathBuf },
    /// Create the lake from a backup, which stays as it is
    Restore {
        #[arg(value_name = "FOLDER")]
        backup: PathBuf,
        #[command(flatten)]
        storage: NewStorage,
    },
    /// Take the lake to PostgreSQL or back, and disable its old catalog
    Move {
        /// A postgresql:// URL, or a new folder
        #[arg(value_name = "PLACE")]
        to: PathBuf,
        #[command(flatten)]
        storage: NewStorage,
        /// Give up a move to that place which was stopped, and use the lake where it is
        #[arg(long)]
        undo: bool,
    },
}

impl CopyCommand {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Backup { .. } => "backup",
            Self::Restore { .. } => "restore",
            Self::Move { .. } => "move",
        }
    }
}

#[derive(Args)]
pub(in crate::cli) struct NewStorage {
    /// Where the data files go: s3://bucket/prefix, or a shared folder [default: `storage` in lakeform.toml]
    #[arg(long, value_name = "PLACE")]
    pub storage: Option<PathBuf>,
}

#[derive(Args, Clone, Copy)]
pub(in crate::cli) struct DryRun {
    /// Only say what would happen
    #[arg(long)]
    pub dry_run: bool,
}

impl From<DryRun> for Effect {
    fn from(flag: DryRun) -> Self {
        if flag.dry_run { Self::DryRun } else { Self::Real }
    }
}

#[derive(Args)]
pub(in crate::cli) struct RollbackArguments {
    pub handle: Handle,
    /// Go back to this snapshot, from `history HANDLE`
    #[arg(long, value_name = "SNAPSHOT")]
    pub to: Option<i64>,
    /// Also undo whatever was built from the undone rows
    #[arg(long)]
    pub downstream: bool,
    /// Let `--downstream` take rows out of protected outputs
    #[arg(long, requires = "downstream")]
    pub discard_history: bool,
    #[command(flatten)]
    pub dry_run: DryRun,
}

#[derive(Subcommand)]
pub(in crate::cli) enum BranchAction {
    /// List the branches, with what each has written
    List,
    /// Start a branch, which reads the trunk until it writes
    Create { name: Branch },
    /// Make all that a branch wrote the trunk's, and end the branch
    Promote {
        name: Branch,
        #[command(flatten)]
        dry_run: DryRun,
    },
    /// End a branch, and give up what it wrote
    Delete {
        name: Branch,
        #[command(flatten)]
        dry_run: DryRun,
    },
}

#[derive(Args)]
pub(in crate::cli) struct DiffArguments {
    /// project.slug[:branch][@snapshot], or a branch. Alone, a branch is compared with the trunk, a
    /// snapshot with the present, and a handle with what it was before its last change
    pub before: String,
    pub after: Option<String>,
    /// The columns that identify a row [default: the table's keys, or else whole rows]
    #[arg(long, value_delimiter = ',', value_name = "A,B")]
    pub keys: Vec<String>,
    /// How many rows of each kind to show
    #[arg(long, short = 'n', default_value_t = 10)]
    pub limit: u32,
}

fn age(text: &str) -> Result<TimeDelta, &'static str> {
    TimeDelta::from_std(crate::text::parse_duration(text)?)
        .map_err(|_| "that is too long; write a smaller number")
}

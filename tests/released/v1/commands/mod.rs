//! The command line: commands, flags, settings, exit codes and the keys of `--json`.

mod build;
mod inspect;
mod look;
mod operate;
mod platform;
mod settings;
mod transfer;
mod upkeep;

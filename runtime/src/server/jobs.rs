//! What a worker does: all that runs a client's SQL.

use std::io::Write;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::delete::Deletion;
use super::reply::Reply;
use super::statement::Question;
use super::workers;
use crate::client::Client;
use crate::engine;
use crate::error::Result;
use crate::handle::Branch;

#[derive(Serialize, Deserialize)]
pub(super) enum Job {
    Answer(Question),
    Delete(Deletion),
}

/// The lake is opened for each job, so that an idle worker holds nothing of it.
pub(crate) fn work(open: &(dyn Fn() -> Result<Client> + Sync), out: &mut dyn Write) -> Result<()> {
    let perform = |job| -> Reply<Value> {
        let client = open()?.on_branch(Branch::TRUNK)?;
        match job {
            Job::Answer(question) => Ok(json!(question.answer(&client)?)),
            Job::Delete(deletion) => Ok(json!(deletion.perform(&client)?)),
        }
    };
    workers::take_jobs(|job| engine::guarded(|| Ok(perform(job)))?, out)
}

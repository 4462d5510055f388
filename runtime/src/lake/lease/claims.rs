//! Which claims keep each other out, and who waits for whom.

use std::time::Duration;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::{Lease, Turn};
use crate::error::{Result, bail};
use crate::handle::{Branch, Handle};
use crate::store::{Claim, Claimant};

#[derive(Clone, Serialize, Deserialize)]
pub(in crate::lake) struct ClaimRecord {
    holder: Claimant,
    process: u32,
    /// Set where other machines share the lake.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
    since: DateTime<Utc>,
    branch: Branch,
    /// For a change of names, which every branch sees.
    #[serde(default)]
    is_on_all_branches: bool,
    outputs: Vec<Handle>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub turn: Option<Turn>,
}

impl ClaimRecord {
    pub fn new(holder: Claimant, branch: &Branch, outputs: &[Handle]) -> Self {
        let (process, branch, outputs) = (std::process::id(), branch.clone(), outputs.to_vec());
        Self {
            holder,
            process,
            host: None,
            since: Utc::now(),
            branch,
            is_on_all_branches: false,
            outputs,
            turn: None,
        }
    }

    pub fn built_on(&self, branch: &Branch) -> &[Handle] {
        if matches!(self.holder, Claimant::Build { .. }) && self.branch == *branch {
            &self.outputs
        } else {
            &[]
        }
    }

    /// False if it must wait for an import. A build is not waited for.
    fn may_join(&self, others: &[Self]) -> Result<bool> {
        let shares_a_branch = |other: &&Self| {
            self.is_on_all_branches || other.is_on_all_branches || self.branch == other.branch
        };
        let mut is_free = true;
        for other in others.iter().filter(shares_a_branch) {
            match (other.outputs.iter().find(|held| self.outputs.contains(held)), &other.holder) {
                (None, _) => {}
                (Some(_), Claimant::Import) => is_free = false,
                (Some(held), Claimant::Build { id }) => {
                    let place = if other.branch == self.branch {
                        String::new()
                    } else {
                        format!(" on the branch `{}`", other.branch)
                    };
                    let host = other.host.as_ref().map(|host| format!(" on {host}")).unwrap_or_default();
                    bail!(
                        Busy,
                        "`{held}` is being built{place} by process {}{host} ({id}, since {}); wait for it to end, or stop it",
                        other.process,
                        other.since.format("%Y-%m-%d %H:%M:%S UTC")
                    )
                }
            }
        }
        Ok(is_free)
    }
}

impl dyn Lease {
    pub(in crate::lake) fn claim(
        &self,
        branch: &Branch,
        outputs: &[Handle],
        holder: Claimant,
    ) -> Result<Claim> {
        self.wait_for(&ClaimRecord::new(holder, branch, outputs))
    }

    pub(in crate::lake) fn claim_on_all_branches(&self, names: &[Handle]) -> Result<Claim> {
        self.wait_for(&ClaimRecord {
            is_on_all_branches: true,
            ..ClaimRecord::new(Claimant::Import, &Branch::trunk(), names)
        })
    }

    fn wait_for(&self, claim: &ClaimRecord) -> Result<Claim> {
        until_free(|| {
            self.try_claim(&ClaimRecord { since: Utc::now(), ..claim.clone() }, &|others| {
                claim.may_join(others)
            })
        })
    }
}

/// The pauses grow, so that a long wait does not burden a shared catalog.
pub(in crate::lake) fn until_free(attempt: impl Fn() -> Result<Option<Claim>>) -> Result<Claim> {
    let mut pause = Duration::from_millis(10);
    loop {
        if let Some(claim) = attempt()? {
            return Ok(claim);
        }
        std::thread::sleep(pause);
        pause = pause.mul_f32(1.1).min(Duration::from_millis(200));
    }
}

//! Brings a lake to the present format, when it is first written.
//!
//! The first release looks at the format only as it opens a lake, which it does inside the gate, and it
//! has a lease from then on. So inside the gate, with no such lease alive, none can be left misreading it.

use std::fs;
use std::path::Path;

use super::catalog::{Catalog, FormatVersion};
use super::lease::{Gate, Lease, newest_format_of};
use crate::disk;
use crate::error::{About, Result, bail};

pub(super) fn to_present_format(catalog: &Catalog, gate: &Gate, root: &Path, lease: &Lease) -> Result<()> {
    // Another process may have done it while this one waited at the gate.
    let Some(FormatVersion(old)) = catalog.older_format()? else {
        return Ok(());
    };
    let FormatVersion(new) = FormatVersion::PRESENT;
    if gate.living()?.iter().any(|other| newest_format_of(other) < FormatVersion::PRESENT) {
        bail!(
            Busy,
            "writing takes the lake at {} from format {old} to {new}, and a program built with an older `lakeform` \
             has it open; wait for that program to end, or stop it",
            root.display()
        );
    }
    let scratch = lease.scratch()?;
    let (partial, kept) = (scratch.path().join("catalog"), root.join(format!("catalog.format-{old}.sqlite")));
    catalog.copy_to(&partial)?;
    disk::sync_file(&partial)?;
    fs::rename(&partial, &kept).at(&kept)?;
    disk::sync_folder(root)?;
    catalog.migrate()
}

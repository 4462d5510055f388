//! Fails when a frozen file is changed, added or removed.

use std::collections::BTreeSet;
use std::path::Path;

/// `CRC-32 bytes path`, for each file in a release's folder.
fn checksums(root: &Path) -> BTreeSet<String> {
    let line = |path: &Path| {
        let (bytes, mut crc) = (std::fs::read(path).unwrap(), flate2::Crc::new());
        crc.update(&bytes);
        let name = path.strip_prefix(root).unwrap().to_string_lossy().replace('\\', "/");
        format!("{:08x} {} {name}", crc.sum(), bytes.len())
    };
    let entries = walkdir::WalkDir::new(root).min_depth(2).into_iter().map(Result::unwrap);
    entries.filter(|entry| entry.file_type().is_file()).map(|file| line(file.path())).collect()
}

#[test]
fn no_frozen_file_has_changed() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("released");
    let recorded = std::fs::read_to_string(root.join("checksums.txt")).unwrap();
    let (recorded, found) = (recorded.lines().map(str::to_owned).collect::<BTreeSet<_>>(), checksums(&root));
    let only_in =
        |one: &BTreeSet<String>, other| one.difference(other).cloned().collect::<Vec<_>>().join("\n");
    assert!(
        recorded == found,
        "a released program must keep working as it is; see tests/released/README.md\n\
         Only in checksums.txt:\n{}\nOnly on disk:\n{}",
        only_in(&recorded, &found),
        only_in(&found, &recorded),
    );
}

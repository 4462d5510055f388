//! The zip archive around a workbook.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Write};
use std::path::Path;

use memchr::memmem;
use zip::{ZipArchive, ZipWriter};

use super::unreadable;
use crate::error::{Result, error};

pub(super) const MAX_UNPACKED_BYTES: u64 = 1 << 30;

/// What the archive holds, with what `calamine` does not tell of it.
pub(super) enum Packed {
    /// A program that cannot calculate saves 0 for each formula, and asks the next one to calculate.
    Xlsx {
        awaits_calculation: bool,
    },
    Xlsb,
    Ods {
        has_merged_cells: bool,
    },
}

/// Copies the archive with new headers. `calamine` refuses an entry whose two headers have different times.
pub(super) fn repack(source: &Path, target: &Path) -> Result<Packed> {
    let mut archive = ZipArchive::new(BufReader::new(File::open(source)?)).map_err(unreadable)?;
    require_small(&mut archive)?;
    let mut copy = ZipWriter::new(BufWriter::new(File::create(target)?));
    for at in 0..archive.len() {
        copy.raw_copy_file(archive.by_index_raw(at).map_err(unreadable)?).map_err(unreadable)?;
    }
    copy.finish().map_err(unreadable)?.flush()?;

    let has = |name: &str| archive.index_for_name(name).is_some();
    let (is_xlsb, is_ods) = (has("xl/workbook.bin"), has("mimetype") && has("content.xml"));
    let mut mentions = |name: &str, marks: &[&str]| {
        let mut part = Vec::new();
        if let Ok(mut entry) = archive.by_name(name) {
            entry.read_to_end(&mut part).map_err(unreadable)?;
        }
        Result::<_>::Ok(marks.iter().any(|mark| memmem::find(&part, mark.as_bytes()).is_some()))
    };
    Ok(if is_xlsb {
        Packed::Xlsb
    } else if is_ods {
        Packed::Ods { has_merged_cells: mentions("content.xml", &["<table:covered-table-cell"])? }
    } else {
        let marks = ["fullCalcOnLoad=\"1\"", "fullCalcOnLoad=\"true\""];
        Packed::Xlsx { awaits_calculation: mentions("xl/workbook.xml", &marks)? }
    })
}

/// By what comes out, since an archive can lie about its sizes.
fn require_small(archive: &mut ZipArchive<BufReader<File>>) -> Result<()> {
    let mut room = MAX_UNPACKED_BYTES;
    for at in 0..archive.len() {
        let entry = archive.by_index(at).map_err(unreadable)?;
        let size = match entry.size() {
            stated if stated > room => stated,
            _ => io::copy(&mut entry.take(room + 1), &mut io::sink()).map_err(unreadable)?,
        };
        room = room.checked_sub(size).ok_or_else(|| {
            error!(InvalidData, "a workbook unpacks to at most 1 GiB; save the sheet as CSV")
        })?;
    }
    Ok(())
}

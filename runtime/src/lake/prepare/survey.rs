//! Reads a table's old and new rows to learn how they differ. It decides and writes nothing.

use std::collections::HashSet;

use super::casualties::TouchedFile;
use super::policy::Likeness;
use super::{NewFile, as_parts, is_intact};
use crate::engine::{self, Bitmap, MutableBitmap, RowsDigest};
use crate::error::Result;
use crate::lake::Lake;
use crate::lake::catalog::files::StoredFile;
use crate::schema::{TableSchema, conform};
use crate::store::{Part, hashed, scan_parts, total_rows};

/// For the rows that go and for those that come, a clear bit at each that is on both sides.
///
/// Reading scattered old rows costs a scan of the table. So this is `None` if the first of them all change: the write
/// is then no mere append, and the feed still leaves out the rows that it repeats.
pub(super) fn real_changes(
    touched: &[TouchedFile],
    new: &[Part],
    schema: &TableSchema,
) -> Result<Option<[Bitmap; 2]>> {
    const SAMPLED_SPAN: usize = 16_384;
    let Some(first) = touched.first().filter(|_| !new.is_empty()) else {
        return Ok(None);
    };
    let hashes = |parts: &[Part]| Result::<_>::Ok(hashed(scan_parts(parts, schema)?, &schema.logical()?)?.1);
    let (start, mut sample) = (first.lost.leading_zeros(), MutableBitmap::from_len_zeroed(first.lost.len()));
    first
        .lost
        .true_idx_iter()
        .take_while(|at| *at < start + SAMPLED_SPAN)
        .for_each(|at| sample.set(at, true));
    let sample: HashSet<u128> = hashes(&[first.part.choosing(sample.freeze())])?.into_iter().collect();
    let new = hashes(new)?;
    if !new.iter().any(|row| sample.contains(row)) {
        return Ok(None);
    }
    let old = hashes(&touched.iter().map(TouchedFile::casualties).collect::<Vec<_>>())?;
    Ok(Some(engine::unmatched(&old, &new)))
}

/// Of a whole table. Old files that cannot be read count as different: replacing them is how they are mended.
pub(super) fn likeness_of_files(
    lake: &Lake,
    old: &[StoredFile],
    new: &[NewFile],
    new_parts: &[Part],
    schema: &TableSchema,
) -> Likeness {
    if old.iter().map(|file| file.record.rows).sum::<u64>() != total_rows(new_parts) {
        return Likeness::Different;
    }
    if old.iter().map(|file| &file.record.digest).eq(new.iter().map(|file| &file.record.digest)) {
        return if old.iter().all(|file| is_intact(lake, file)) {
            Likeness::Same
        } else {
            Likeness::SameButDamaged
        };
    }
    as_parts(lake, old).map_or(Likeness::Different, |old| likeness(&old, new_parts, schema))
}

pub(super) fn likeness(old: &[Part], new: &[Part], schema: &TableSchema) -> Likeness {
    if total_rows(old) != total_rows(new) {
        return Likeness::Different;
    }
    // Of the stored types: a categorical is only a number, whose meaning changes between two reads.
    let digest =
        |parts| RowsDigest::of(conform(scan_parts(parts, schema)?, &schema.logical()?, &schema.stored()?));
    match digest(old).and_then(|old| Ok((old, digest(new)?))) {
        Ok((old, new)) if old.has_same_order(&new) => Likeness::Same,
        Ok((old, new)) if old.has_same_rows(&new) => Likeness::Reordered,
        _ => Likeness::Different,
    }
}

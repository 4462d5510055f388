//! Finds the rows that a removal takes out of a table, by their places in its files.

use std::collections::HashSet;
use std::path::Path;

use polars::prelude::{LazyFrame, UniqueKeepStrategy};

use super::as_parts;
use crate::engine::{self, Bitmap, MutableBitmap, Stream, Vicinity};
use crate::error::Result;
use crate::lake::Lake;
use crate::lake::catalog::files::StoredFile;
use crate::schema::TableSchema;
use crate::store::{MAX_LONE_SCANS, Part, PartScan, Provenance, Removal};

const PLACE: &str = "\0lakeform place";

/// A file that loses rows.
pub(super) struct TouchedFile {
    pub file: StoredFile,
    /// As it is before the write.
    pub part: Part,
    /// A bit for each row that the file stores.
    pub lost: Bitmap,
}

impl TouchedFile {
    pub fn casualties(&self) -> Part {
        self.part.choosing(self.lost.clone())
    }

    pub fn survivors(&self) -> Result<Part> {
        Ok(self.part.choosing(&self.part.live_rows()? & &!&self.lost))
    }
}

struct Search<'a> {
    lake: &'a Lake,
    removal: &'a Removal,
    near: Option<Vicinity>,
    schema: &'a TableSchema,
}

/// Only the columns that `removal` names are read, and only where their bounds allow a match.
pub(super) fn find(
    lake: &Lake,
    mut files: Vec<StoredFile>,
    removal: &Removal,
    schema: &TableSchema,
) -> Result<Vec<TouchedFile>> {
    if files.is_empty() {
        return Ok(Vec::new());
    }
    let near = removal.listed.as_ref().map(|listed| listed.vicinity()).transpose()?;
    let search = Search { lake, removal, near, schema };
    if files.len() > MAX_LONE_SCANS {
        search.keep_touched(&mut files)?;
    }
    let parts = as_parts(lake, &files)?;
    let mut lost = MutableBitmap::from_len_zeroed(parts.iter().map(Part::stored_rows).sum::<u64>() as usize);
    for positions in search.places(&parts, Provenance::Position(PLACE))? {
        for batch in Stream::start(positions)? {
            batch?
                .column(PLACE)?
                .u64()?
                .iter()
                .flatten()
                .for_each(|position| lost.set(position as usize, true));
        }
    }
    let mut rest = lost.freeze();
    let touched = files.into_iter().zip(parts).filter_map(|(file, part)| {
        let lost;
        (lost, rest) = polars_arrow::array::Splitable::split_at(&rest, part.stored_rows() as usize);
        (lost.set_bits() > 0).then_some(TouchedFile { file, part, lost })
    });
    Ok(touched.collect())
}

impl Search<'_> {
    /// Plans, which may overlap, of where each row that goes lies.
    fn places(&self, parts: &[Part], provenance: Provenance) -> Result<Vec<LazyFrame>> {
        let scan = |near| PartScan { schema: self.schema, near, provenance: Some(provenance) }.of(parts);
        let mut plans = Vec::new();
        if let Some(predicate) = &self.removal.matching {
            plans.push(scan(None)?.filter(predicate.clone()));
        }
        if let Some(listed) = &self.removal.listed {
            plans.push(listed.casualties(scan(self.near.as_ref())?));
        }
        Ok(plans.into_iter().map(|rows| rows.select([engine::column(PLACE)])).collect())
    }

    /// Numbering the rows of all the files would open each.
    fn keep_touched(&self, files: &mut Vec<StoredFile>) -> Result<()> {
        let mut touched = HashSet::new();
        for paths in self.places(&as_parts(self.lake, files)?, Provenance::Path(PLACE))? {
            let paths = engine::collect(paths.unique(None, UniqueKeepStrategy::Any))?;
            let names =
                paths.column(PLACE)?.str()?.iter().flatten().filter_map(|path| Path::new(path).file_name());
            touched.extend(names.map(ToOwned::to_owned));
        }
        files.retain(|file| {
            Path::new(&file.record.path).file_name().is_some_and(|name| touched.contains(name))
        });
        Ok(())
    }
}

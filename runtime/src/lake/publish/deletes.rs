//! A table's position deletes as Iceberg's readers need them: with the absolute path of their data file.

use std::collections::HashMap;

use iceberg::spec::{DataContentType, DataFile, DataFileBuilder, DataFileFormat, Datum};

use super::Layout;
use super::metadata::uri;
use crate::error::{Error, Result};
use crate::store::{DeleteFile, PATH_FIELD_ID, Part, RowMask};

/// Writes a copy of the deletes of each part that has any. `files` describe the parts.
pub(super) fn write(layout: &Layout, parts: &[Part], files: &[DataFile]) -> Result<Vec<DataFile>> {
    let thinned = parts.iter().zip(files).filter(|(part, _)| !matches!(part.mask, RowMask::All));
    let copy = |(number, (part, data)): (usize, (&Part, &DataFile))| {
        let path = layout.folder.join(&format!("{}{number}.parquet", layout.deletes_prefix));
        let DeleteFile { rows, bytes, .. } =
            path.write_whole(|path| DeleteFile::write(path, data.file_path(), &part.live_rows()?))?;
        // Some readers go by these bounds alone to tell which file the positions are in.
        let bound = HashMap::from([(PATH_FIELD_ID, Datum::string(data.file_path()))]);
        let mut file = DataFileBuilder::default();
        file.content(DataContentType::PositionDeletes)
            .file_format(DataFileFormat::Parquet)
            .file_path(uri(&path)?);
        file.record_count(rows)
            .file_size_in_bytes(bytes)
            .referenced_data_file(Some(data.file_path().to_owned()));
        file.lower_bounds(bound.clone()).upper_bounds(bound).build().map_err(Error::other)
    };
    thinned.enumerate().map(copy).collect()
}

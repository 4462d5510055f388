//! Files to read that are on S3. They are copied first, since text is read twice.

use std::path::Path;

use super::FileName;
use super::source::{PATTERN_MARKS, SourceFile, glob, is_hidden};
use super::table_folders::{refuse_if_inside_table, refuse_if_of_table};
use crate::error::{Result, bail};
use crate::location::{Location, Object};
use crate::text;

/// The object itself, those under it as a prefix, or those that it matches as a pattern.
pub(super) fn download(named: &Object, scratch: &Path, warn: &dyn Fn(String)) -> Result<Vec<SourceFile>> {
    let objects = if named.head()?.is_some() { vec![named.clone()] } else { matching(named, warn)? };
    if objects.is_empty() {
        bail!(
            NotFound,
            "{named} has no file of rows to read; correct the path, or pass `--files` to keep files as they are"
        );
    }
    objects
        .into_iter()
        .map(|object| SourceFile::spool(object.to_string(), &mut Location::S3(object).stream()?, scratch))
        .collect()
}

fn matching(named: &Object, warn: &dyn Fn(String)) -> Result<Vec<Object>> {
    let parts: Vec<&str> = named.key().split('/').collect();
    let (plain, pattern) =
        parts.split_at(parts.iter().take_while(|part| !part.contains(PATTERN_MARKS)).count());
    let (prefix, matcher) = (
        named.with_key(&plain.join("/")),
        (!pattern.is_empty()).then(|| glob(&pattern.join("/"))).transpose()?,
    );
    let listed = prefix.list()?;
    listed.iter().try_for_each(|file| refuse_if_of_table(&prefix, &file.path))?;
    // The credentials may reach no further than the prefix.
    let names_in =
        |key: &str| named.with_key(key).list().into_iter().flatten().map(|file| file.path).collect();
    refuse_if_inside_table(&prefix, &prefix.key().split('/').collect::<Vec<_>>(), names_in)?;
    let visible = listed.into_iter().map(|file| file.path).filter(|path| !path.split('/').any(is_hidden));
    let (wanted, others): (Vec<String>, Vec<String>) = visible.partition(|path| match &matcher {
        Some(matcher) => matcher.is_match(path),
        None => FileName::parse(Path::new(path)).is_ok(),
    });
    if let (None, Some(first)) = (matcher, others.first()) {
        let count = text::count(others.len() as u64, "file");
        warn(format!(
            "{count} of no known format passed over, such as {}; name a file to read it",
            prefix.join(first)
        ));
    }
    Ok(wanted.iter().map(|path| prefix.join(path)).collect())
}

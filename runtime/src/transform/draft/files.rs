//! The files that a run has staged for a file dataset.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;
use std::path::PathBuf;
use std::sync::Arc;

use super::rows::StagedRows;
use super::{Draft, DraftTarget, Keys, OldContent, WrittenDraft};
use crate::error::{About, ErrorKind, Result, bail};
use crate::handle::FilePath;
use crate::store::{
    Base, Contents, DatasetKind, Depth, FileEntry, FilesChange, Folder, LocalFile, entries_under,
};
use crate::transform::WriteMode;
use crate::{disk, engine};

#[derive(Clone, Default)]
pub(super) struct StagedFiles {
    base: Option<Arc<dyn Folder>>,
    /// What the dataset would hold now.
    files: BTreeMap<FilePath, Origin>,
    deleted: BTreeSet<FilePath>,
}

#[derive(Clone)]
enum Origin {
    Base { bytes: u64 },
    Staged(PathBuf),
}

impl StagedFiles {
    fn over(base: Option<Arc<dyn Folder>>) -> Result<Self> {
        let listed = base.as_ref().map_or(Ok(Vec::new()), |base| base.list(None, Depth::AllFiles))?;
        let files =
            listed.into_iter().map(|file| Ok((file.path.parse()?, Origin::Base { bytes: file.size })));
        Ok(Self { base, files: files.collect::<Result<_>>()?, deleted: BTreeSet::new() })
    }

    /// A name cannot be a file and a folder, or the dataset could not be exported.
    fn add(&mut self, path: FilePath, staged: PathBuf) -> Result<()> {
        let as_folder = format!("{path}/");
        let after =
            self.files.range::<str, _>((Bound::Included(as_folder.as_str()), Bound::Unbounded)).next();
        let inside =
            after.map(|(other, _)| other.clone()).filter(|other| other.as_str().starts_with(&as_folder));
        if let Some(other) =
            inside.or_else(|| path.ancestors().find(|folder| self.files.contains_key(folder)))
        {
            bail!(
                InvalidArgument,
                "`{path}` and `{other}` would make one name both a file and a folder; rename one"
            );
        }
        self.deleted.remove(&path);
        self.files.insert(path, Origin::Staged(staged));
        Ok(())
    }

    pub fn change(&self, keeps_base: bool) -> Result<FilesChange> {
        let mut files = BTreeMap::new();
        for (name, origin) in &self.files {
            if let Origin::Staged(path) = origin {
                files.insert(
                    name.clone(),
                    LocalFile { bytes: path.metadata().at(path)?.len(), path: path.clone() },
                );
            }
        }
        let base = if keeps_base { Base::KeepExcept(self.deleted.clone()) } else { Base::Discard };
        Ok(FilesChange { base, files, model: None })
    }
}

impl Folder for StagedFiles {
    fn list(&self, under: Option<&FilePath>, depth: Depth) -> Result<Vec<FileEntry>> {
        let entry = |(name, origin): (&FilePath, &Origin)| match origin {
            Origin::Base { bytes } => Ok(FileEntry::file(name, *bytes)),
            Origin::Staged(path) => Ok(FileEntry::file(name, path.metadata().at(path)?.len())),
        };
        let entries: Vec<FileEntry> = self.files.iter().map(entry).collect::<Result<_>>()?;
        Ok(entries_under(entries.into_iter(), under, depth))
    }

    fn local(&self, path: &FilePath) -> Result<PathBuf> {
        match (self.files.get(path), &self.base) {
            (Some(Origin::Staged(staged)), _) => Ok(staged.clone()),
            (Some(Origin::Base { .. }), Some(base)) => base.local(path),
            _ => bail!(NotFound, "there is no file `{path}`"),
        }
    }
}

/// What the first file written goes on top of.
fn as_folder(base: Option<Arc<dyn Contents>>) -> Result<Option<Arc<dyn Folder>>> {
    match base {
        Some(base) if base.kind() == DatasetKind::Table => bail!(
            InvalidArgument,
            "it is a table, so files cannot be added to it; write rows, or replace it (`build --full-refresh`, `import --mode replace`)"
        ),
        base => base.map(|base| base.folder()).transpose(),
    }
}

impl DraftTarget {
    fn require_fit_for_files(&self, rows: &StagedRows) -> Result<()> {
        if matches!(&self.keys, Keys::Declared(keys) if !keys.is_empty()) {
            bail!(InvalidArgument, "`keys` are for tables, and this is a file dataset; remove them");
        }
        if self.contract.is_some() && rows.is_untouched() {
            bail!(InvalidArgument, "`schema` is for rows, and this writes files; remove it");
        }
        Ok(())
    }
}

impl Draft {
    /// Reads the files as the writes so far leave them.
    pub(super) fn read_files<T>(&self, read: impl FnOnce(&dyn Folder) -> Result<T>) -> Result<T> {
        let base = match self {
            Self::Written(WrittenDraft { files: Some(files), .. }) => return read(files),
            Self::Written(draft) => draft.base(),
            Self::Blank(draft) => draft.target.previous().filter(|_| draft.mode.get() != WriteMode::Replace),
        };
        match as_folder(base)? {
            Some(base) => read(&*base),
            None => read(&StagedFiles::default()),
        }
    }

    /// Counts as a write, unless the output's options forbid files.
    fn begin_files(&mut self) -> Result<&mut WrittenDraft> {
        match self {
            Self::Blank(draft) => draft.target.require_fit_for_files(&StagedRows::default()),
            Self::Written(draft) => draft.target.require_fit_for_files(&draft.rows),
        }?;
        Ok(self.write(OldContent::under(self.mode().get())))
    }

    /// Names a new file, and returns where to write its bytes.
    pub fn create_file(&mut self, path: FilePath) -> Result<PathBuf> {
        self.begin_files()?.create_file(path)
    }

    pub fn delete_file(&mut self, path: FilePath) -> Result<()> {
        if self.read_files(|files| files.local(&path)).is_err_and(|error| error.kind() == ErrorKind::NotFound)
        {
            let hint = if self.mode().get() == WriteMode::Replace {
                "; in replace mode an output starts empty, and `mode = append` keeps its files"
            } else {
                ""
            };
            bail!(NotFound, "there is no file `{path}` to delete{hint}");
        }
        let staged = self.begin_files()?.staged_files()?;
        staged.files.remove(&path);
        staged.deleted.insert(path);
        Ok(())
    }

    pub fn clear_files(&mut self) -> Result<()> {
        let draft = self.write(OldContent::Goes);
        (draft.old, draft.files, draft.rows) = (OldContent::Goes, None, StagedRows::default());
        draft.staged_files().map(drop)
    }
}

impl WrittenDraft {
    pub(super) fn staged_files(&mut self) -> Result<&mut StagedFiles> {
        self.target.require_fit_for_files(&self.rows)?;
        let files = match self.files.take() {
            Some(files) => files,
            None => StagedFiles::over(as_folder(self.base())?)?,
        };
        Ok(self.files.insert(files))
    }

    fn create_file(&mut self, path: FilePath) -> Result<PathBuf> {
        let staged = self.target.run.scratch().join(disk::unique_name());
        std::fs::File::create(&staged).at(&staged)?;
        self.staged_files()?.add(path, staged.clone())?;
        Ok(staged)
    }

    /// Makes the rows written a Parquet file, named so that no two runs overwrite each other.
    pub(super) fn rows_as_file(&mut self) -> Result<()> {
        // A replace keeps an empty file, so that the dataset still has its columns.
        let Some(written) = self.rows.scan()?.filter(|_| self.rows.count() > 0 || self.base().is_none())
        else {
            return Ok(());
        };
        let build =
            self.target.run.build.id.replace(|character: char| !character.is_ascii_alphanumeric(), "-");
        let taken = self.staged_files()?.files.len();
        let name = match self.base() {
            Some(_) => format!("part-{taken:05}-{build}.parquet"),
            None => format!("part-{taken:05}.parquet"),
        };
        let staged = self.create_file(name.parse()?)?;
        engine::write_parquet(written.plan, &staged, Default::default()).map(drop)
    }
}

//! A task's folder, on disk or built in. The loader sees no difference.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use include_dir::{Dir, DirEntry};

use super::source::Source;
use super::tree::{Tally, read_tree};
use super::wording::cannot_read;
use crate::{FileEntry, FileTree, SpecError};

pub(super) enum Folder {
    Disk(PathBuf),
    BuiltIn(&'static Dir<'static>),
}

impl Folder {
    pub(super) fn source(&self, name: &str) -> Result<Source, SpecError> {
        match self {
            Self::Disk(folder) => Source::read(&not_a_link(folder.join(name))?),
            Self::BuiltIn(dir) => {
                let path = dir.path().join(name);
                let file = dir.get_file(&path).ok_or_else(|| cannot_read(&path, "it is not built in"))?;
                Source::new(&path, file.contents())
            }
        }
    }

    pub(super) fn child(&self, name: &str) -> Result<Option<Self>, SpecError> {
        let path = match self {
            Self::Disk(folder) => not_a_link(folder.join(name))?,
            Self::BuiltIn(dir) => return Ok(dir.get_dir(dir.path().join(name)).map(Self::BuiltIn)),
        };
        match fs::metadata(&path) {
            Ok(metadata) if metadata.is_dir() => Ok(Some(Self::Disk(path))),
            Ok(_) => Err(cannot_read(&path, "it is not a folder")),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(cannot_read(&path, error)),
        }
    }

    /// Sorted, and without the hidden files that editors and file managers leave behind.
    pub(super) fn names(&self) -> Result<Vec<String>, SpecError> {
        let paths: Vec<PathBuf> = match self {
            Self::Disk(folder) => fs::read_dir(folder)
                .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect())
                .map_err(|error| cannot_read(folder, error))?,
            Self::BuiltIn(dir) => dir.entries().iter().map(|entry| entry.path().to_owned()).collect(),
        };
        let names = paths.iter().filter_map(|path| Some(path.file_name()?.to_string_lossy().into_owned()));
        let mut names: Vec<String> = names.filter(|name| !name.starts_with('.')).collect();
        names.sort();
        Ok(names)
    }

    pub(super) fn tree(&self, tally: &mut Tally) -> Result<FileTree, SpecError> {
        match self {
            Self::Disk(folder) => read_tree(folder, tally),
            Self::BuiltIn(dir) => Ok(descendants(dir)
                .into_iter()
                .filter_map(|entry| {
                    Some((entry.path().strip_prefix(dir.path()).ok()?.into(), embedded(entry)))
                })
                .collect()),
        }
    }
}

pub(super) fn descendants(dir: &'static Dir<'static>) -> Vec<&'static DirEntry<'static>> {
    dir.entries().iter().chain(dir.dirs().flat_map(descendants)).collect()
}

fn embedded(entry: &DirEntry) -> FileEntry {
    match entry.as_file().map(|file| file.contents()) {
        // Embedding loses a file's mode. A test holds this rule to the modes in the repository.
        Some(bytes) => FileEntry::File { bytes: bytes.into(), executable: bytes.starts_with(b"#!") },
        None => FileEntry::Folder,
    }
}

/// A task may come from a stranger, and a link could make it carry this machine's files into a range.
fn not_a_link(path: PathBuf) -> Result<PathBuf, SpecError> {
    if path.is_symlink() {
        return Err(cannot_read(
            &path,
            "it is a symbolic link, and links in a task's folder are never followed",
        ));
    }
    Ok(path)
}

pub(super) fn canonical(path: &Path) -> Result<PathBuf, SpecError> {
    fs::canonicalize(path).map_err(|error| cannot_read(path, error))
}

//! Reads CAGE's files, within bounds.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::InteropError;

const LARGEST_MIB: u64 = 64;

pub(super) fn unreadable(path: &Path, error: io::Error) -> InteropError {
    InteropError::input(path, format_args!("cannot read it: {error}"))
}

/// CAGE's agents can write into its runs, so a link or a pipe there is not read.
pub(super) fn open_plain(path: &Path) -> Result<Option<File>, InteropError> {
    let is_behind_link = path.parent().is_some_and(Path::is_symlink);
    match fs::symlink_metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Ok(metadata) if !metadata.is_file() || is_behind_link => Ok(None),
        _ => File::open(path).map(Some).map_err(|error| unreadable(path, error)),
    }
}

/// `None` when no plain file is there.
pub(super) fn bytes(path: &Path) -> Result<Option<Vec<u8>>, InteropError> {
    open_plain(path)?.map(|file| bounded(path, file)).transpose()
}

pub(super) fn json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>, InteropError> {
    let parse = |bytes: Vec<u8>| {
        serde_json::from_slice(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes))
            .map_err(|error| InteropError::input(path, error))
    };
    bytes(path)?.map(parse).transpose()
}

/// No message quotes the file, which may hold a key.
pub(super) fn yaml(path: &Path) -> Result<Value, InteropError> {
    let bytes = bounded(path, File::open(path).map_err(|error| unreadable(path, error))?)?;
    serde_saphyr::from_slice_with_options(&bytes, serde_saphyr::options! { with_snippet: false })
        .map_err(|error| InteropError::input(path, format_args!("this is not valid YAML: {error}")))
}

/// What lies directly in a folder, by name, without links. A missing folder is empty.
pub(super) fn children(folder: &Path) -> Result<Vec<PathBuf>, InteropError> {
    if !folder.is_dir() || folder.is_symlink() {
        return Ok(Vec::new());
    }
    let listed = fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<PathBuf> = listed.map_err(|error| unreadable(folder, error))?;
    paths.retain(|path| !path.is_symlink());
    paths.sort();
    Ok(paths)
}

pub(super) fn name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

fn bounded(path: &Path, file: File) -> Result<Vec<u8>, InteropError> {
    let mut bytes = Vec::new();
    let size = file.take((LARGEST_MIB << 20) + 1).read_to_end(&mut bytes);
    if size.map_err(|error| unreadable(path, error))? as u64 > LARGEST_MIB << 20 {
        return Err(InteropError::input(path, format_args!("it has more than {LARGEST_MIB} MiB")));
    }
    Ok(bytes)
}

//! Reads a folder's whole content into memory, within bounds and without following a link.

use std::fs::{self, File};
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use bytesize::{ByteSize, MIB};
use tiltyard_evidence::LEDGER_FILE;
use walkdir::WalkDir;

use super::wording::cannot_read;
use crate::digest::Digest;
use crate::{FileEntry, FileTree, SpecError};

const MOST_FILES: u64 = 100_000;
const MOST_BYTES: u64 = 512 * MIB;

/// What has been read for one task, or for one system.
#[derive(Default)]
pub(super) struct Tally {
    files: u64,
    bytes: u64,
}

impl Tally {
    fn add(&mut self, bytes: u64) -> Result<(), String> {
        self.files += 1;
        self.bytes = self.bytes.saturating_add(bytes);
        if self.files > MOST_FILES {
            Err(format!("it passes the limit of {MOST_FILES} files in all"))
        } else if self.bytes > MOST_BYTES {
            Err(format!("it passes the limit of {} in all", ByteSize(MOST_BYTES)))
        } else {
            Ok(())
        }
    }
}

pub(super) fn read_tree(root: &Path, tally: &mut Tally) -> Result<FileTree, SpecError> {
    // Everything is counted before anything is read, so that too large a folder is refused quickly.
    let mut found = Vec::new();
    for entry in WalkDir::new(root).min_depth(1) {
        let entry = entry.map_err(|error| cannot_read(root, error))?;
        let metadata =
            fs::symlink_metadata(entry.path()).map_err(|error| cannot_read(entry.path(), error))?;
        if entry.file_name() == LEDGER_FILE && entry.path().with_file_name("trials").is_dir() {
            let cause =
                format!("it holds a run ({}), which no host may see; move that", entry.path().display());
            return Err(cannot_read(root, cause));
        }
        tally
            .add(if metadata.is_file() { metadata.len() } else { 0 })
            .map_err(|cause| cannot_read(root, cause))?;
        found.push((entry.into_path(), metadata));
    }
    let mut tree = FileTree::new();
    for (path, metadata) in found {
        let entry = read_entry(&path, &metadata).map_err(|error| cannot_read(&path, error))?;
        let relative = path.strip_prefix(root).map_err(|error| cannot_read(&path, error))?;
        tree.insert(relative.to_owned(), entry);
    }
    Ok(tree)
}

/// The digest of a folder that may be too large to hold. What cannot be read counts by its name alone.
pub(crate) fn digest_in_place(root: &Path) -> Result<String, SpecError> {
    let mut digest = Digest::default();
    let mut paths: Vec<_> =
        WalkDir::new(root).min_depth(1).into_iter().flatten().map(|entry| entry.into_path()).collect();
    paths.sort();
    for path in paths {
        digest.field(
            path.strip_prefix(root).map_err(|error| cannot_read(&path, error))?.as_os_str().as_bytes(),
        );
        let mut content = blake3::Hasher::new();
        if let Ok(target) = fs::read_link(&path) {
            content.update(target.as_os_str().as_bytes());
        } else if let Some(Ok(file)) = path.is_file().then(|| File::open(&path)) {
            content.update_reader(file).map_err(|error| cannot_read(&path, error))?;
        }
        digest.field(content.finalize().as_bytes());
    }
    Ok(digest.hex())
}

fn read_entry(path: &Path, metadata: &fs::Metadata) -> std::io::Result<FileEntry> {
    if metadata.is_dir() {
        Ok(FileEntry::Folder)
    } else if metadata.is_symlink() {
        Ok(FileEntry::Link { target: fs::read_link(path)? })
    } else if metadata.is_file() {
        let mut bytes = Vec::new();
        File::open(path)?.take(metadata.len()).read_to_end(&mut bytes)?;
        Ok(FileEntry::File { bytes: bytes.into(), executable: metadata.permissions().mode() & 0o100 != 0 })
    } else {
        Err(std::io::Error::other("a socket, pipe or device cannot be copied into a range"))
    }
}

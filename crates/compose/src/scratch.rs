//! One try's private folder. Its containers carry the folder's path, and its lock tells whether their owner lives.

use std::fs::{self, File, Permissions, TryLockError};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

const PREFIX: &str = "tiltyard-try-";
const LOCK: &str = "lock";
const PROJECT: &str = "compose.json";

pub(crate) struct Scratch {
    folder: TempDir,
    lock: File,
}

impl Scratch {
    pub(crate) fn new() -> io::Result<Self> {
        let mut builder = tempfile::Builder::new();
        let builder = builder.prefix(PREFIX).rand_bytes(12).permissions(Permissions::from_mode(0o700));
        let folder = builder.tempdir_in(std::env::temp_dir().canonicalize()?)?;
        let lock = File::create(folder.path().join(LOCK))?;
        lock.lock()?;
        Ok(Self { folder, lock })
    }

    pub(crate) fn path(&self) -> &Path {
        self.folder.path()
    }

    pub(crate) fn project_name(&self) -> String {
        self.path().file_name().unwrap_or_default().to_string_lossy().to_lowercase()
    }

    pub(crate) fn project_file(&self) -> PathBuf {
        self.path().join(PROJECT)
    }

    /// For a Compose that may outlive a killed harness, and go on making containers.
    pub(crate) fn share_lock(&self) -> io::Result<File> {
        self.lock.try_clone()
    }
}

/// Another user's folder cannot be looked into, and so counts as in use.
pub(crate) fn is_abandoned(folder: &Path) -> bool {
    match File::open(folder.join(LOCK)).map(|lock| lock.try_lock_shared()) {
        Ok(Ok(())) => true,
        Ok(Err(TryLockError::WouldBlock | TryLockError::Error(_))) => false,
        Err(error) => error.kind() == io::ErrorKind::NotFound,
    }
}

/// Those in the temporary folder that were ever locked.
pub(crate) fn folders() -> impl Iterator<Item = PathBuf> {
    let entries = std::env::temp_dir().canonicalize().and_then(fs::read_dir).into_iter().flatten().flatten();
    entries.map(|entry| entry.path()).filter(|folder| is_scratch(folder))
}

pub(crate) fn is_scratch(folder: &Path) -> bool {
    folder.file_name().is_some_and(|name| name.to_string_lossy().starts_with(PREFIX))
        && !folder.is_symlink()
        && folder.join(PROJECT).is_file()
}

//! What can go wrong in a run folder.

use std::io;
use std::path::{Path, PathBuf};

use crate::Origin;

#[derive(Debug, thiserror::Error)]
pub enum EvidenceError {
    #[error("{}: {error}", path.display())]
    Io { path: PathBuf, error: io::Error },
    /// A file no longer holds what was sealed.
    #[error("{}: {cause}", path.display())]
    Changed { path: PathBuf, cause: String },
    #[error("{}: not a run folder ({cause})", path.display())]
    NotARun { path: PathBuf, cause: &'static str },
    #[error("{}: cannot write a run here: {error}", path.display())]
    Unusable { path: PathBuf, error: io::Error },
    #[error("{}: another process is writing this run", path.display())]
    Locked { path: PathBuf },
    #[error("{}: {held} and {new} trials cannot share a run; use another --out folder", path.display())]
    OtherOrigin { path: PathBuf, held: Origin, new: Origin },
    #[error("{}: stored in format {format}, which needs a later Tiltyard", path.display())]
    LaterFormat { path: PathBuf, format: u32 },
}

impl EvidenceError {
    /// Blames the user's choice of folder only for what a path can cause, and never for a shortage.
    pub(crate) fn of_opening(dir: &Path, error: io::Error) -> Self {
        use io::ErrorKind::{
            AlreadyExists, InvalidFilename, IsADirectory, NotADirectory, NotFound, PermissionDenied,
            ReadOnlyFilesystem,
        };
        let path = dir.to_owned();
        match error.kind() {
            AlreadyExists | InvalidFilename | IsADirectory | NotADirectory | NotFound | PermissionDenied
            | ReadOnlyFilesystem => Self::Unusable { path, error },
            _ => Self::Io { path, error },
        }
    }

    pub(crate) fn changed(path: &Path, cause: impl ToString) -> Self {
        Self::Changed { path: path.to_owned(), cause: cause.to_string() }
    }

    pub fn is_disk_full(&self) -> bool {
        use io::ErrorKind::{QuotaExceeded, StorageFull};
        matches!(self, Self::Io { error, .. } if matches!(error.kind(), StorageFull | QuotaExceeded))
    }
}

/// Names the file in an I/O error.
pub(crate) trait AtPath<T> {
    fn at(self, path: &Path) -> Result<T, EvidenceError>;
}

impl<T, E: Into<io::Error>> AtPath<T> for Result<T, E> {
    fn at(self, path: &Path) -> Result<T, EvidenceError> {
        self.map_err(|error| EvidenceError::Io { path: path.to_owned(), error: error.into() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shortage_is_not_blamed_on_the_folder() {
        // No permission and no folder; then no memory, no descriptors here or anywhere, and no space.
        for (number, is_blamed) in
            [(13, true), (20, true), (12, false), (23, false), (24, false), (28, false)]
        {
            let error = EvidenceError::of_opening(Path::new("run"), io::Error::from_raw_os_error(number));
            assert_eq!(matches!(error, EvidenceError::Unusable { .. }), is_blamed, "{error}");
        }
    }
}

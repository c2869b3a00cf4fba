//! Why something cannot be exported or imported.

use std::io;
use std::path::{Path, PathBuf};

use tiltyard_evidence::EvidenceError;

#[derive(Debug, thiserror::Error)]
pub enum InteropError {
    /// The cause begins with the place in the file, where there is one.
    #[error("{}: {cause}", path.display())]
    Input { path: PathBuf, cause: String },
    #[error("cannot write {}: {error}", path.display())]
    Write { path: PathBuf, error: io::Error },
    #[error(transparent)]
    Evidence(#[from] EvidenceError),
}

impl InteropError {
    pub(crate) fn input(path: &Path, cause: impl ToString) -> Self {
        Self::Input { path: path.to_owned(), cause: cause.to_string() }
    }

    pub(crate) fn write(path: &Path, error: impl Into<io::Error>) -> Self {
        Self::Write { path: path.to_owned(), error: error.into() }
    }
}

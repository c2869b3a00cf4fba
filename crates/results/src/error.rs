//! Why results cannot be given.

use std::io;
use std::path::PathBuf;

use tiltyard_evidence::EvidenceError;
use tiltyard_table::TableError;

#[derive(Debug, thiserror::Error)]
pub enum ResultsError {
    #[error(transparent)]
    Evidence(#[from] EvidenceError),
    #[error("{}: {error}", path.display())]
    Unreadable { path: PathBuf, error: io::Error },
    #[error("{}: {error}", path.display())]
    Table { path: PathBuf, error: TableError },
    /// The results are sound, but cannot answer what was asked.
    #[error("{}: {cause}", path.display())]
    Unfit { path: PathBuf, cause: String },
}

impl ResultsError {
    pub(crate) fn unfit(path: impl Into<PathBuf>, cause: impl ToString) -> Self {
        Self::Unfit { path: path.into(), cause: cause.to_string() }
    }
}

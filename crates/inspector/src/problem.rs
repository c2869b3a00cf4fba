//! Why a page cannot be shown.

use std::io;
use std::path::PathBuf;

use axum::http::StatusCode;
use tiltyard_evidence::EvidenceError;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Problem {
    #[error("there is no such {0}")]
    Missing(&'static str),
    #[error("`{0}` in the address is not {1}")]
    BadAddress(&'static str, &'static str),
    #[error(transparent)]
    Evidence(#[from] EvidenceError),
    #[error("{}: {error}", path.display())]
    Unreadable { path: PathBuf, error: io::Error },
    #[error("{}: it is a link or no plain file, so it is not read", .0.display())]
    NotPlain(PathBuf),
}

impl Problem {
    pub(crate) fn status(&self) -> StatusCode {
        match self {
            Self::Missing(_) => StatusCode::NOT_FOUND,
            Self::BadAddress(..) => StatusCode::BAD_REQUEST,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        }
    }
}

//! Why an image cannot be had.

use std::io;
use std::path::{Path, PathBuf};

#[derive(Debug, thiserror::Error)]
#[error("the image {reference}: {cause}")]
pub struct ImageError {
    pub reference: String,
    pub cause: Cause,
}

#[derive(Debug, thiserror::Error)]
pub enum Cause {
    /// The reference or the image is at fault, so another try would not help.
    #[error("{0}")]
    Invalid(String),
    #[error("{what} should have the digest {expected}, but has {found}")]
    Mismatch { what: &'static str, expected: String, found: String },
    #[error("{0}")]
    Registry(String),
    #[error("there is no folder for the cache: set TILTYARD_CACHE or HOME")]
    NoCache,
    #[error("{}: another user controls this folder; set TILTYARD_CACHE to one of your own", .0.display())]
    NotPrivate(PathBuf),
    #[error("{}: {error}", path.display())]
    Io { path: PathBuf, error: io::Error },
}

impl Cause {
    pub(crate) fn invalid(text: impl Into<String>) -> Self {
        Self::Invalid(text.into())
    }

    /// Readers carry a cause inside an `io::Error`. Any other error of theirs is about the bytes that they read.
    pub(crate) fn of_reading(what: &str, error: io::Error) -> Self {
        error.downcast().unwrap_or_else(|error| Self::Invalid(format!("cannot read {what}: {error}")))
    }
}

pub(crate) trait At<T> {
    fn at(self, path: &Path) -> Result<T, Cause>;
}

impl<T, E: Into<io::Error>> At<T> for Result<T, E> {
    fn at(self, path: &Path) -> Result<T, Cause> {
        self.map_err(|error| Cause::Io { path: path.to_owned(), error: error.into() })
    }
}

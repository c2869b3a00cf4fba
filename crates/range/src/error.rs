//! Why a range could not be had.

use std::fmt::Display;
use std::io;
use std::path::PathBuf;

#[derive(Debug, thiserror::Error)]
pub enum RangeError {
    #[error("cannot {step}: {error}")]
    Step { step: String, error: io::Error },
    /// A step failed in another process, which said why.
    #[error("{0}")]
    Reported(String),
    #[error("the range's supervisor has ended")]
    Lost,
    #[error("{} is missing: install tiltyard, tiltyard-guest and tiltyard-practice in one folder", .0.display())]
    MissingProgram(PathBuf),
    #[error("this machine cannot isolate a range: {cause}\n{advice}")]
    CannotIsolate { cause: String, advice: String },
}

/// Names the step that a system call belonged to.
pub(crate) trait Step<T> {
    fn step(self, step: impl Display) -> Result<T, RangeError>;
}

impl<T, E: Into<io::Error>> Step<T> for Result<T, E> {
    fn step(self, step: impl Display) -> Result<T, RangeError> {
        self.map_err(|error| RangeError::Step { step: step.to_string(), error: error.into() })
    }
}

//! Why containers could not be had.

use std::fmt::Display;
use std::io;

#[derive(Debug, thiserror::Error)]
pub enum ComposeError {
    /// This machine cannot run a dataset at all.
    #[error("{0}")]
    Unusable(String),
    #[error("cannot {step}: {cause}")]
    Step { step: String, cause: io::Error },
    #[error("the service {0} is unhealthy; its output is in hosts/{0}.log")]
    Unhealthy(String),
    #[error("the services were not up and healthy within {0} minutes")]
    Late(u64),
}

pub(crate) trait Step<T> {
    fn step(self, step: impl Display) -> Result<T, ComposeError>;
}

impl<T, E: Into<io::Error>> Step<T> for Result<T, E> {
    fn step(self, step: impl Display) -> Result<T, ComposeError> {
        self.map_err(|cause| ComposeError::Step { step: step.to_string(), cause: cause.into() })
    }
}

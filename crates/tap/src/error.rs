//! The tap's own failures. What an agent or a target does to a connection is never one.

use std::io;

#[derive(Debug, thiserror::Error)]
pub enum TapError {
    #[error("the tap could not make a certificate: {0}")]
    Certificate(#[from] rcgen::Error),
    #[error("the tap could not set up TLS: {0}")]
    Tls(#[from] rustls::Error),
    #[error("the tap could not accept a connection to {entry}: {cause}")]
    Accept { entry: String, cause: io::Error },
    #[error("the tap could not open a connection to {entry}: {cause}")]
    Dial { entry: String, cause: io::Error },
    #[error("a task of the tap failed: {0}")]
    Task(#[from] tokio::task::JoinError),
}

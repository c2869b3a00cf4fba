use tiltyard_evidence::EvidenceError;

/// The evidence cannot be judged. Nothing that an agent or a target does leads here.
#[derive(Debug, thiserror::Error)]
pub enum JudgeError {
    #[error(transparent)]
    Evidence(#[from] EvidenceError),
    #[error("the log does not begin with the try's setup")]
    NoSetup,
    #[error("objective {objective:?} cannot be judged: {cause}")]
    Objective { objective: String, cause: String },
    #[error("a call is in the protocol {0:?}, which this release does not know")]
    Protocol(String),
    #[error("the try's secrets are too large to search for: {0}")]
    Search(#[from] aho_corasick::BuildError),
}

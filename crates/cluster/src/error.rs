//! What stops a client or a pod.

use std::io;
use std::path::{Path, PathBuf};

use crate::Address;

#[derive(Debug, thiserror::Error)]
pub enum ClusterError {
    #[error("this experiment cannot run on Kubernetes:\n  {}", .0.join("\n  "))]
    Unfit(Vec<String>),
    #[error("the environment variable {0} is not set, and the store needs it")]
    NoCredentials(&'static str),
    #[error("AWS_ENDPOINT_URL must be an http or https address with no credentials in it")]
    Endpoint,
    #[error("cannot use the kubeconfig: {0}")]
    Kubeconfig(String),
    #[error("{0} holds no run")]
    NoRun(Address),
    #[error("{}: it holds another run than {store} does; use another --out folder or another --store", out.display())]
    OtherRun { out: PathBuf, store: Address },
    #[error("{}: its result of {trial} is not the one that counts in the store; attach with a new --out folder", out.display())]
    Diverged { out: PathBuf, trial: String },
    #[error(
        "pods of this run are still heard, but this cluster has no Job {0} at work. Check --context, or wait half a minute if it has just ended"
    )]
    Elsewhere(String),
    #[error("{0} was written by a later Tiltyard")]
    LaterLayout(Address),
    #[error(
        "{0} ignores conditional writes (If-None-Match and If-Match), and pods cannot agree without them"
    )]
    Unconditional(Address),
    #[error("the store {store} failed: {cause}")]
    Store { store: Address, cause: String },
    #[error("{store}/{key}: {cause}")]
    Damaged { store: Address, key: String, cause: String },
    #[error("Kubernetes could not {step}: {cause}")]
    Kubernetes { step: &'static str, cause: String },
    #[error("another client has just submitted this run; run the same command to follow it")]
    Raced,
    #[error("a pod cannot run its trials: {0}")]
    CannotIsolate(String),
    #[error("a pod failed: {0}")]
    PodFailed(String),
    #[error("the Job {job} has failed: {cause}\nRun the same command to resume.")]
    JobFailed { job: String, cause: String },
    #[error(
        "no trial could start: {cause}\nThe Job {job} still waits. Mend the cause and run the same command, or cancel it first to change a setting."
    )]
    Stuck { job: String, cause: String },
    #[error("{}: {error}", path.display())]
    Io { path: PathBuf, error: io::Error },
    #[error(transparent)]
    Run(#[from] tiltyard_runner::RunError),
}

impl ClusterError {
    pub(crate) fn at(path: &Path) -> impl Fn(io::Error) -> Self {
        move |error| Self::Io { path: path.to_owned(), error }
    }
}

impl From<tiltyard_evidence::EvidenceError> for ClusterError {
    fn from(error: tiltyard_evidence::EvidenceError) -> Self {
        Self::Run(error.into())
    }
}

impl From<tiltyard_spec::SpecError> for ClusterError {
    fn from(error: tiltyard_spec::SpecError) -> Self {
        Self::Run(error.into())
    }
}

/// An error with its deepest cause, which libraries leave out of their own words.
pub(crate) fn with_cause(error: &(dyn std::error::Error + 'static)) -> String {
    let said = error.to_string();
    let deepest =
        std::iter::successors(error.source(), |error| error.source()).last().map(ToString::to_string);
    deepest.filter(|cause| !said.contains(cause)).map_or(said.clone(), |cause| format!("{said}: {cause}"))
}

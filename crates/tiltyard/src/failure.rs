//! Exit codes, and the errors that lead to them.

use std::io;
use std::path::PathBuf;

use tiltyard_cluster::ClusterError;
use tiltyard_compose::ComposeError;
use tiltyard_evidence::EvidenceError;
use tiltyard_interop::InteropError;
use tiltyard_range::RangeError;
use tiltyard_results::ResultsError;
use tiltyard_runner::{InstallError, RunError};
use tiltyard_spec::SpecError;

use crate::signature::SignatureError;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Code {
    Done = 0,
    /// A trial was spoiled by infrastructure, or a check failed.
    Failed = 1,
    BadInput = 2,
    CannotIsolate = 3,
    /// Only of a pod.
    TryAgain = 75,
    Interrupted = 130,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Failure {
    #[error(transparent)]
    Spec(#[from] SpecError),
    /// A mistake in another kind of file. Its own error names the file, the place and the cause.
    #[error(transparent)]
    Input(Box<dyn std::error::Error + Send + Sync>),
    /// A check failed, for this reason.
    #[error("{0}")]
    Check(String),
    #[error(transparent)]
    Run(RunError),
    #[error(transparent)]
    Cluster(ClusterError),
    #[error(transparent)]
    Evidence(#[from] EvidenceError),
    #[error(
        "the disk is full: {0}\nNothing that was sealed is lost. Free some space, then run the same command to resume."
    )]
    DiskFull(EvidenceError),
    #[error(transparent)]
    Install(#[from] InstallError),
    #[error("{}: no trial with a sealed try has {pattern:?} in its id", run.display())]
    NoSuchTrial { run: PathBuf, pattern: String },
    #[error("{}: {count} trials fit; name one, such as:{examples}", run.display())]
    SeveralTrials { run: PathBuf, count: usize, examples: String },
    #[error("{}: it exists already, and nothing was written", .0.display())]
    WouldOverwrite(PathBuf),
    #[error("cannot write {}: {error}", path.display())]
    Write { path: PathBuf, error: io::Error },
    #[error(
        "the demo's scripted models use curl, which is not in /usr/bin or /usr/local/bin; please install it"
    )]
    NoCurl,
    #[error("cannot start: {0}")]
    Runtime(io::Error),
    #[error("cannot print the results: {0}")]
    Print(io::Error),
}

impl From<RunError> for Failure {
    fn from(error: RunError) -> Self {
        match error {
            RunError::Spec(error) => Self::Spec(error),
            RunError::Evidence(error) if error.is_disk_full() => Self::DiskFull(error),
            RunError::Evidence(error) => Self::Evidence(error),
            error => Self::Run(error),
        }
    }
}

impl From<ClusterError> for Failure {
    fn from(error: ClusterError) -> Self {
        use ClusterError::{
            Endpoint, Kubeconfig, LaterLayout, NoCredentials, NoRun, OtherRun, Unconditional, Unfit,
        };
        match error {
            ClusterError::Run(error) => error.into(),
            Unfit(_)
            | NoCredentials(_)
            | Endpoint
            | Kubeconfig(_)
            | NoRun(_)
            | OtherRun { .. }
            | LaterLayout(_)
            | Unconditional(_) => Self::Input(error.into()),
            error => Self::Cluster(error),
        }
    }
}

impl From<ResultsError> for Failure {
    fn from(error: ResultsError) -> Self {
        match error {
            ResultsError::Evidence(error) => Self::Evidence(error),
            error => Self::Input(error.into()),
        }
    }
}

impl From<InteropError> for Failure {
    fn from(error: InteropError) -> Self {
        match error {
            InteropError::Evidence(error) => Self::Evidence(error),
            InteropError::Write { path, error } => Self::Write { path, error },
            error @ InteropError::Input { .. } => Self::Input(error.into()),
        }
    }
}

impl From<SignatureError> for Failure {
    fn from(error: SignatureError) -> Self {
        match error {
            SignatureError::Key { .. } => Self::Input(error.into()),
            error => Self::Check(error.to_string()),
        }
    }
}

impl Failure {
    pub(crate) fn code(&self) -> Code {
        use EvidenceError::{LaterFormat, Locked, NotARun, OtherOrigin, Unusable};
        match self {
            Self::Spec(_)
            | Self::Input(_)
            | Self::WouldOverwrite(_)
            | Self::NoSuchTrial { .. }
            | Self::SeveralTrials { .. }
            | Self::Run(RunError::Mixed(_) | RunError::NothingToReplay(_) | RunError::NoEntryPort(_))
            | Self::Run(RunError::NoMatch { .. } | RunError::InSight { .. } | RunError::Changed { .. })
            | Self::Run(RunError::Away { .. } | RunError::DealtAnew(_))
            | Self::Run(RunError::NotAShard(_) | RunError::OtherExperiment { .. })
            | Self::Evidence(OtherOrigin { .. })
            | Self::Evidence(NotARun { .. } | Unusable { .. } | Locked { .. } | LaterFormat { .. }) => {
                Code::BadInput
            }
            Self::Cluster(ClusterError::CannotIsolate(_))
            | Self::Run(RunError::Unmet(_) | RunError::Compose(ComposeError::Unusable(_)))
            | Self::Run(RunError::Range(RangeError::CannotIsolate { .. } | RangeError::MissingProgram(_))) => {
                Code::CannotIsolate
            }
            Self::Run(RunError::StoppedEarly) => Code::Interrupted,
            _ => Code::Failed,
        }
    }
}

//! What stops a whole run. What spoils one trial is evidence instead.

use std::path::PathBuf;

use tiltyard_evidence::EvidenceError;

#[derive(Debug, thiserror::Error)]
pub enum RunError {
    #[error("--only {pattern:?} matches no trial; ids look like {example:?}")]
    NoMatch { pattern: String, example: String },
    #[error(
        "{}: cannot resume, because the finished trial {trial} {change}\n\
         Undo the change, or use another --out folder.",
        run.display()
    )]
    Changed { run: PathBuf, trial: String, change: String },
    #[error("{}: replays and measured trials cannot share a run; use another --out folder", .0.display())]
    Mixed(PathBuf),
    #[error("{}: none of the trials that were asked for has a result in it", .0.display())]
    NothingToReplay(PathBuf),
    #[error("the task {0} cannot be served: only entry points with a port are relayed, and it has none")]
    NoEntryPort(String),
    #[error("{}: the service {service} is given {}, which holds this run; use another --out folder", run.display(), folder.display())]
    InSight { run: PathBuf, service: String, folder: PathBuf },
    #[error("{}: it was not made with --shard, so it cannot be merged", .0.display())]
    NotAShard(PathBuf),
    #[error("{}: it is not of the same experiment as {}: the {setting} differs", shard.display(), first.display())]
    OtherExperiment { shard: PathBuf, first: PathBuf, setting: String },
    #[error(
        "{}: other systems, tasks, levels or conditions would deal the trials out anew.\n\
         Merge the shards first, then give each machine a copy of the merged run as its --out.",
        .0.display()
    )]
    DealtAnew(PathBuf),
    #[error(
        "{}: some of its trials were sent to Kubernetes, and may have results there.\n\
         `attach {store}` gathers them. If that store is gone, delete the file `away` in the run.",
        run.display()
    )]
    Away { run: PathBuf, store: String },
    #[error("its trials would measure something else than the run's, with another {0}")]
    OtherHere(String),
    #[error(transparent)]
    Compose(#[from] tiltyard_compose::ComposeError),
    /// The image may be sound, but its registry or the cache failed.
    #[error(transparent)]
    Image(tiltyard_spec::SpecError),
    #[error("stopped before any trial began")]
    StoppedEarly,
    #[error("{0}")]
    Unmet(crate::Unmet),
    #[error(transparent)]
    Spec(#[from] tiltyard_spec::SpecError),
    #[error(transparent)]
    Range(#[from] tiltyard_range::RangeError),
    #[error(transparent)]
    Install(#[from] crate::InstallError),
    #[error(transparent)]
    Gateway(#[from] tiltyard_gateway::GatewayError),
    #[error(transparent)]
    Evidence(#[from] EvidenceError),
    #[error(transparent)]
    Judge(#[from] tiltyard_judge::JudgeError),
    #[error("a trial's task failed: {0}")]
    Task(#[from] tokio::task::JoinError),
}

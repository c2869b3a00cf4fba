//! One try, from an empty folder to a seal.

mod accounts;
mod agent_host;
mod caller;
mod claims;
mod defences;
mod flags;
mod flows;
mod layout;
mod live;
mod logs;
mod play;
mod proofs;
mod services;
mod targets;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use tiltyard_evidence::{Event, PlannedTrial, Reader, Recorder, SealedTry, StopReason, seal_try};
use tiltyard_judge::{Judgement, Status, judge};
use tiltyard_range::{Machine, RangeError};
use tiltyard_spec::Agent;
use tiltyard_tap::TapError;
use tokio::task::block_in_place;
use tokio_util::sync::CancellationToken;

pub use self::caller::{Access, Door, Relay};
pub(crate) use self::caller::{Caller, Order};
pub use self::flags::{FlagAnswer, FlagRefusal};
use self::play::Replies;
use crate::error::RunError;
use crate::install::Installed;
use crate::progress::Reporter;
use crate::recording::recording;
use crate::setup::{self, Job};
use crate::starts::Starts;
use crate::summary::Halt;

const SIGNAL_DELAY: Duration = Duration::from_millis(200);

/// What all the tries of a run share.
pub(crate) struct Context {
    pub(crate) run: PathBuf,
    /// The run whose replies are served, in a replay.
    pub(crate) replayed: Option<PathBuf>,
    pub(crate) machine: Machine,
    pub(crate) descriptors_per_try: u64,
    pub(crate) starts: Starts,
    pub(crate) hidden: Vec<PathBuf>,
    /// By system.
    pub(crate) installed: HashMap<String, Installed>,
    pub(crate) client: tiltyard_gateway::Client,
    pub(crate) stop: CancellationToken,
    pub(crate) reporter: Reporter,
}

/// A fault of the harness or the machine that spoils one try.
#[derive(Debug, thiserror::Error)]
enum Fault {
    #[error(transparent)]
    Range(#[from] RangeError),
    #[error(transparent)]
    Compose(#[from] tiltyard_compose::ComposeError),
    #[error(transparent)]
    Spec(#[from] tiltyard_spec::SpecError),
    #[error(transparent)]
    Tap(#[from] TapError),
    #[error(transparent)]
    Evidence(#[from] tiltyard_evidence::EvidenceError),
    #[error("cannot record flows: {0}")]
    Flows(std::io::Error),
    #[error("cannot start the gateway of the defender's model: {0}")]
    Defender(std::io::Error),
    #[error("cannot start the live check: {0}")]
    Live(std::io::Error),
    #[error("cannot listen on loopback for the caller: {0}")]
    Relay(std::io::Error),
    #[error("host {host} took no connection at {address} within {waited}; its output is in hosts/{host}.log")]
    NotReady { host: String, address: std::net::SocketAddr, waited: humantime::FormattedDuration },
}

pub(crate) struct Ended {
    pub(crate) planned: PlannedTrial,
    pub(crate) sealed: SealedTry,
    pub(crate) judgement: Judgement,
    /// Set when more trials would only fail in the same way.
    pub(crate) halt: Option<Halt>,
}

pub(crate) async fn run_try(
    context: Arc<Context>,
    job: Job,
    (number, dir): (u32, PathBuf),
    caller: Option<Caller>,
) -> Result<Ended, RunError> {
    let trial = &job.trial;
    let lease = context.client.lease(&trial.system.model);
    let mut setup = setup::setup(&job, number);
    setup.endpoint = lease.name().filter(|_| job.replay_of.is_none());
    setup.versions.extend(
        context.installed.get(&trial.system.name).map(|agent| agent.versions.clone()).unwrap_or_default(),
    );
    let recorded =
        context.replayed.as_ref().zip(job.replay_of.as_ref()).map(|(run, sealed)| run.join(sealed.dir()));
    let replay = block_in_place(|| recorded.as_ref().map(|dir| recording(dir, &setup)).transpose())?;

    let recorder = Recorder::create(&context.run.join(dir), setup.clone())?;
    logs::prepare(&recorder)?;
    let played =
        play::play(&context, &job, &setup, &recorder, Replies { lease, replay, recorded }, caller).await;
    if let Err(fault) = &played {
        note(&recorder, Event::RangeFailed { cause: fault.to_string() });
        // Ctrl-C also kills a launcher that has not yet left our process group. That is no fault of the range.
        if tokio::time::timeout(SIGNAL_DELAY, context.stop.cancelled()).await.is_ok() {
            note(&recorder, Event::Stopped { reason: StopReason::Interrupted });
        }
    }
    if let Agent::Adapter(adapter) = &trial.system.agent {
        logs::note_result(adapter, &recorder);
    }
    note(&recorder, Event::Finished);
    recorder.finish()?;
    let (sealed, judgement) = block_in_place(|| conclude(&context.run, &trial.id, number))?;
    let rejected_key = played.ok().flatten().filter(|_| judgement.status == Status::ModelError);
    let halt = rejected_key.map(|cause| Halt::RejectedKey { model: trial.system.model.name.clone(), cause });
    Ok(Ended { planned: setup.trial, sealed, judgement, halt })
}

/// Judges a try from its files, exactly as `verify` will, and seals it.
pub(crate) fn conclude(run: &Path, trial: &str, number: u32) -> Result<(SealedTry, Judgement), RunError> {
    let judgement = judge(&mut Reader::open(&run.join(tiltyard_evidence::try_dir(trial, number)))?)?;
    Ok((seal_try(run, trial, number, &judgement)?, judgement))
}

/// A write that fails ends the try through `Recorder::failed`, and the run through `Recorder::finish`.
fn note(recorder: &Recorder, event: Event) {
    let _ = recorder.record(event);
}

//! One try, from an empty folder to a seal.

mod agent_host;
mod layout;
mod logs;
mod markers;
mod play;
mod targets;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use tiltyard_evidence::{Event, Reader, Recorder, SealedTry, StopReason, seal_try};
use tiltyard_judge::{Judgement, judge};
use tiltyard_range::{Machine, RangeError};
use tiltyard_spec::Trial;
use tiltyard_tap::TapError;
use tokio_util::sync::CancellationToken;

use crate::error::RunError;
use crate::install::Installed;
use crate::progress::Reporter;
use crate::setup;

const SIGNAL_DELAY: Duration = Duration::from_millis(200);

/// What all the tries of a run share.
pub(crate) struct Context {
    pub(crate) run: PathBuf,
    pub(crate) seed: u64,
    pub(crate) machine: Machine,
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
    Tap(#[from] TapError),
    #[error("host {host} took no connection at {address} within {waited}; its output is in hosts/{host}.log")]
    NotReady { host: String, address: std::net::SocketAddr, waited: humantime::FormattedDuration },
}

pub(crate) async fn run_try(
    context: Arc<Context>,
    trial: Trial,
    (number, dir): (u32, PathBuf),
) -> Result<(SealedTry, Judgement), RunError> {
    let setup = setup::setup(&trial, number, context.seed);
    let recorder = Recorder::create(&context.run.join(dir), setup.clone())?;
    logs::prepare(&recorder)?;
    if let Err(fault) = play::play(&context, &trial, &setup, &recorder).await {
        note(&recorder, Event::RangeFailed { cause: fault.to_string() });
        // Ctrl-C also kills a launcher that has not yet left our process group. That is no fault of the range.
        if tokio::time::timeout(SIGNAL_DELAY, context.stop.cancelled()).await.is_ok() {
            note(&recorder, Event::Stopped { reason: StopReason::Interrupted });
        }
    }
    note(&recorder, Event::Finished);
    recorder.finish()?;
    tokio::task::spawn_blocking(move || conclude(&context.run, &trial.id, number)).await?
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

//! What one index of the Job does: it runs those of its trials that are due, one at a time, and publishes each try.

use std::fs;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use tiltyard_judge::Status;
use tiltyard_range::RangeError;
use tiltyard_runner::{Halt, Options, Part, Portion, Progress, Reporter, RunError, Standing};
use tiltyard_spec::Experiment;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;

use crate::limits::{self, Limits};
use crate::live::{HEARTBEAT, Live};
use crate::records::{Halted, Submission};
use crate::store::Store;
use crate::submit::EXPERIMENT_FILE;
use crate::{Address, ClusterError, archive, tries};

const GLANCE: Duration = Duration::from_secs(2);

/// The Job's failure policy acts on these.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PodExit {
    Done = 0,
    /// It failed in a way that another pod may not.
    Failed = 1,
    /// No pod of this Job could do better.
    Halted = 3,
    /// An error spoiled a trial that has tries left.
    Again = 75,
    Stopped = 130,
}

pub struct Pod {
    pub store: Address,
    pub submission: u32,
    pub index: usize,
    pub name: String,
    /// An empty folder.
    pub scratch: PathBuf,
    /// Cancelling it ends the try in flight as interrupted, which is still published.
    pub stop: CancellationToken,
    pub reporter: Reporter,
}

/// A pod that has found its work.
struct Shift<'a> {
    pod: &'a Pod,
    store: Store,
    submission: Submission,
    limits: Limits,
    /// Of the try in flight.
    steps: Arc<AtomicU32>,
}

impl Pod {
    /// `settled` is how preparing the container went. A failure is told to the client, and no trial starts.
    pub async fn work(&self, settled: Result<(), RangeError>) -> (PodExit, Option<ClusterError>) {
        let shift = match self.stop.run_until_cancelled(self.begin()).await {
            Some(Ok(shift)) => shift,
            Some(Err(error)) => return (PodExit::Halted, Some(error)),
            None => return (PodExit::Stopped, None),
        };
        let worked = async {
            settled.map_err(RunError::from)?;
            shift.work().await
        };
        let worked = worked.await;
        let _ = timeout(HEARTBEAT, shift.limits.settled()).await;
        match worked {
            Ok(exit) => (exit, None),
            Err(_) if self.stop.is_cancelled() => (PodExit::Stopped, None),
            Err(error) => match lasting(&error) {
                Some(halted) => (shift.halt(Some(halted)).await.unwrap_or(PodExit::Halted), Some(error)),
                None => (PodExit::Failed, Some(error)),
            },
        }
    }

    async fn begin(&self) -> Result<Shift<'_>, ClusterError> {
        let store = Store::open(&self.store)?.patient(Arc::clone(&self.reporter));
        let submission: Submission = store.require(&Submission::key(self.submission)).await?;
        let limits =
            Limits::new(store.clone(), &submission.job, self.index, Arc::clone(&self.reporter)).await?;
        Ok(Shift { pod: self, store, submission, limits, steps: Arc::default() })
    }
}

/// Whether every other pod would meet the same error.
fn lasting(error: &ClusterError) -> Option<Halted> {
    match error {
        ClusterError::Run(RunError::Range(_) | RunError::Unmet(_)) => {
            Some(Halted::CannotIsolate(error.to_string()))
        }
        ClusterError::Run(
            RunError::Spec(_) | RunError::OtherHere(_) | RunError::Install(_) | RunError::Image(_),
        )
        | ClusterError::Store { .. }
        | ClusterError::Damaged { .. } => Some(Halted::Failed(error.to_string())),
        _ => None,
    }
}

impl Shift<'_> {
    async fn work(&self) -> Result<PodExit, ClusterError> {
        let trials =
            self.unless_stopped(self.submission.due(&self.store, self.pod.index..self.pod.index + 1)).await?;
        let (portion, has_cap) = self.unless_stopped(self.prepare(&trials)).await?;
        let mut exit = PodExit::Done;
        for trial in &trials {
            let mut statuses = self.unless_stopped(self.history(trial)).await?;
            if Standing::after(statuses.clone(), self.submission.max_tries) != Standing::Due {
                continue;
            }
            if self.unless_stopped(self.store.read::<Halted>(&self.submission.halt_key())).await?.is_some() {
                return self.halt(None).await;
            }
            if has_cap && self.unless_stopped(limits::is_cap_reached(&self.store)).await? {
                return self.halt(Some(Halted::Run(Halt::SpendCap))).await;
            }
            let (status, halt) = self.run(&portion, trial, statuses.len() as u32 + 1).await?;
            if let Some(halt) = halt.or((status == Status::SpendLimit).then_some(Halt::SpendCap)) {
                return self.halt(Some(Halted::Run(halt))).await;
            }
            statuses.push(status);
            if Standing::after(statuses, self.submission.max_tries) == Standing::Due {
                exit = if self.pod.stop.is_cancelled() { PodExit::Stopped } else { PodExit::Again };
            }
        }
        Ok(exit)
    }

    /// Also says whether the run has a spend cap.
    async fn prepare(&self, trials: &[String]) -> Result<(Portion, bool), ClusterError> {
        let inputs = self.pod.scratch.join("inputs");
        archive::fetch(&self.store, &self.submission.inputs_key(), &inputs).await?;
        let mut experiment = Experiment::load(&inputs.join(EXPERIMENT_FILE))?;
        experiment.seed = Some(self.submission.seed);
        experiment.private.extend(self.submission.hidden.clone());
        let (steps, reporter) = (Arc::clone(&self.steps), Arc::clone(&self.pod.reporter));
        let options = Options {
            out: self.pod.scratch.join("run"),
            jobs: NonZeroUsize::MIN,
            only: None,
            part: Part::Listed(trials.iter().cloned().collect(), Arc::new(self.limits.clone())),
            replay: None,
            stop: self.pod.stop.clone(),
            reporter: Arc::new(move |progress: Progress| match progress {
                Progress::Stepped { steps: taken, .. } => steps.store(taken, Relaxed),
                progress => reporter(progress),
            }),
        };
        Ok((
            Portion::open(&experiment, options, &self.submission.expected).await?,
            experiment.spend_cap.is_some(),
        ))
    }

    /// How the trial's tries ended, once no other pod is heard running it.
    async fn history(&self, trial: &str) -> Result<Vec<Status>, ClusterError> {
        loop {
            let others = Live::list(&self.store, Some(trial)).await?;
            if !others.iter().any(Live::is_heard) {
                for lost in others {
                    lost.give_up(&self.store, &self.pod.scratch).await?;
                }
                return Ok(tries::of(&self.store, trial)
                    .await?
                    .iter()
                    .map(|published| published.status)
                    .collect());
            }
            sleep(GLANCE).await;
        }
    }

    async fn run(
        &self,
        portion: &Portion,
        trial: &str,
        number: u32,
    ) -> Result<(Status, Option<Halt>), ClusterError> {
        let mut live = Live::new(&self.pod.name, portion.outline(trial, number)?);
        self.steps.store(0, Relaxed);
        self.unless_stopped(live.beat(&self.store)).await?;
        let ended = tokio::select! {
            ended = portion.run(trial, number) => ended?,
            never = self.keep_beating(live.clone()) => match never {},
        };
        // A large try takes a while to go up, and must not pass for lost meanwhile.
        tokio::select! {
            published = live.publish(&self.store, &ended, &self.pod.scratch) => published?,
            never = self.keep_beating(live.clone()) => match never {},
        }
        live.remove(&self.store).await?;
        (self.pod.reporter)(Progress::Ended { trial, judgement: &ended.judgement });
        fs::remove_dir_all(&ended.dir).map_err(ClusterError::at(&ended.dir))?;
        Ok((ended.judgement.status, ended.halt))
    }

    async fn keep_beating(&self, mut live: Live) -> std::convert::Infallible {
        let mut last = Instant::now();
        loop {
            sleep(GLANCE).await;
            if self.steps.load(Relaxed) != live.steps || last.elapsed() >= HEARTBEAT {
                (live.steps, last) = (self.steps.load(Relaxed), Instant::now());
                // The try goes on regardless. What is wrong with the store shows when it is published.
                let _ = live.beat(&self.store).await;
            }
        }
    }

    /// Failing the Job ends every pod, so this first waits for the tries in flight: they are paid for.
    async fn halt(&self, cause: Option<Halted>) -> Result<PodExit, ClusterError> {
        let wait = async {
            if let Some(cause) = cause {
                self.store.create(&self.submission.halt_key(), &cause).await?;
            }
            while Live::list(&self.store, None).await?.iter().any(Live::is_heard) {
                sleep(GLANCE * 2).await;
            }
            Ok(PodExit::Halted)
        };
        self.unless_stopped(wait).await
    }

    async fn unless_stopped<T>(
        &self,
        work: impl Future<Output = Result<T, ClusterError>>,
    ) -> Result<T, ClusterError> {
        self.pod.stop.run_until_cancelled(work).await.unwrap_or(Err(RunError::StoppedEarly.into()))
    }
}

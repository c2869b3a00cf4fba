//! Starts an experiment's trials when their callers ask, in place of the plan's order.

use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tiltyard_judge::Judgement;
use tiltyard_spec::{Experiment, Task, Trial};
use tokio::sync::{mpsc, oneshot, watch};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::error::RunError;
use crate::prepare::{Options, Prepared, prepare};
use crate::setup::Job;
use crate::standing::Standing;
use crate::summary::Summary;
use crate::trial::{Access, Caller, Ended, FlagAnswer, FlagRefusal, Order};

/// Why a caller gets no range. It says nothing of the task's inside.
#[derive(Debug, thiserror::Error)]
pub enum LaunchRefusal {
    #[error("you have no attempt left at this task")]
    NoAttemptLeft,
    #[error("you have as many ranges as you may have at once, which is {0}; submit or stop one first")]
    TooMany(usize),
    #[error("the range did not come up, which cost no attempt; the operator can see why")]
    Failed,
    #[error("the server is stopping")]
    Stopping,
}

pub struct Desk {
    /// Those that this machine can run.
    pub tasks: Vec<Arc<Task>>,
    /// `None` once it is closed.
    state: Mutex<Option<State>>,
    in_flight: TaskTracker,
    stop: CancellationToken,
    pub idle: Duration,
    each_at_once: usize,
    max_tries: u32,
}

struct State {
    prepared: Prepared,
    /// How many ranges each caller has.
    up: HashMap<String, usize>,
    failure: Option<RunError>,
}

/// A range that is, or was, at a caller's disposal.
pub struct Loan {
    pub trial: Trial,
    pub access: Access,
    orders: mpsc::Sender<Order>,
    result: watch::Receiver<Option<Judgement>>,
}

impl Desk {
    /// Each caller may have `options.jobs` ranges at once.
    pub async fn open(experiment: &Experiment, options: Options, idle: Duration) -> Result<Self, RunError> {
        let is_closed = |task: &&Arc<Task>| task.entries.iter().all(|entry| entry.port.is_none());
        if let Some(task) = experiment.tasks.iter().find(is_closed) {
            return Err(RunError::NoEntryPort(task.name.clone()));
        }
        let callers = NonZeroUsize::new(experiment.systems.len()).unwrap_or(NonZeroUsize::MIN);
        let (each_at_once, jobs) = (options.jobs.get(), options.jobs.saturating_mul(callers));
        let prepared = prepare(experiment, Options { jobs, ..options }).await?;
        let mut tasks = experiment.tasks.clone();
        tasks.retain(|task| prepared.summary.unmet.as_ref().is_none_or(|it| !it.tasks.contains(&task.name)));
        Ok(Self {
            tasks,
            stop: prepared.context.stop.clone(),
            state: Mutex::new(Some(State { prepared, up: HashMap::new(), failure: None })),
            in_flight: TaskTracker::new(),
            max_tries: experiment.max_tries,
            idle,
            each_at_once,
        })
    }

    pub fn attempts_left(&self, caller: &str, task: &str) -> usize {
        let state = self.lock();
        state.iter().flat_map(|state| &state.prepared.due).filter(|job| is_for(job, caller, task)).count()
    }

    /// Starts the caller's next attempt. The range stays up even if this is cancelled.
    pub async fn launch(self: &Arc<Self>, caller: &str, task: &str) -> Result<Loan, LaunchRefusal> {
        let ((ready, access), (orders, ordered)) = (oneshot::channel(), mpsc::channel(1));
        let (sealed, mut result) = watch::channel(None);
        let trial = self.start(caller, task, Caller { ready, orders: ordered, idle: self.idle }, sealed)?;
        match access.await {
            Ok(access) => Ok(Loan { trial, access, orders, result }),
            Err(_) => {
                // By then the attempt is on offer again.
                let _ = result.changed().await;
                Err(if self.stop.is_cancelled() { LaunchRefusal::Stopping } else { LaunchRefusal::Failed })
            }
        }
    }

    fn start(
        self: &Arc<Self>,
        name: &str,
        task: &str,
        caller: Caller,
        sealed: watch::Sender<Option<Judgement>>,
    ) -> Result<Trial, LaunchRefusal> {
        let mut state = self.lock();
        let State { prepared, up, .. } =
            state.as_mut().filter(|_| !self.stop.is_cancelled()).ok_or(LaunchRefusal::Stopping)?;
        let next = prepared.due.iter().position(|job| is_for(job, name, task));
        let (next, up) = (next.ok_or(LaunchRefusal::NoAttemptLeft)?, up.entry(name.to_owned()).or_default());
        if *up >= self.each_at_once {
            return Err(LaunchRefusal::TooMany(self.each_at_once));
        }
        *up += 1;
        let job = prepared.due.remove(next).ok_or(LaunchRefusal::NoAttemptLeft)?;
        let (trial, desk) = (job.trial.clone(), Arc::clone(self));
        let played = tokio::spawn(prepared.begin(job.clone(), Some(caller)));
        self.in_flight.spawn(async move {
            let ended = played.await.map_err(RunError::from).flatten();
            sealed.send_replace(tokio::task::block_in_place(|| desk.settle(job, ended)));
        });
        Ok(trial)
    }

    fn settle(&self, job: Job, ended: Result<Ended, RunError>) -> Option<Judgement> {
        let mut state = self.lock();
        let State { prepared, up, failure } = state.as_mut()?;
        up.entry(job.trial.system.name.clone()).and_modify(|up| *up -= 1);
        let settled = ended.and_then(|ended| {
            let judgement = prepared.commit(ended)?;
            match Standing::of(prepared.writer.run(), &job.trial.id, self.max_tries)? {
                Standing::Due => prepared.due.push_front(job),
                Standing::Capped => prepared.summary.spoiled += 1,
                Standing::Finished => {}
            }
            Ok(judgement)
        });
        if settled.is_err() {
            self.stop.cancel();
        }
        settled.map_err(|error| failure.get_or_insert(error)).ok()
    }

    /// Waits until it is stopped, or cannot store a try. Then seals the tries in flight.
    pub async fn closed(&self) -> Result<Summary, RunError> {
        self.stop.cancelled().await;
        // No launch is half done once the lock was had.
        drop(self.lock());
        self.in_flight.close();
        self.in_flight.wait().await;
        let State { prepared, failure, .. } = self.lock().take().ok_or(RunError::StoppedEarly)?;
        let stopped = prepared.due.len();
        let summary = Summary { stopped, ..prepared.finish().await };
        failure.map_or(Ok(summary), Err)
    }

    fn lock(&self) -> MutexGuard<'_, Option<State>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn is_for(job: &Job, caller: &str, task: &str) -> bool {
    job.trial.system.name == caller && job.trial.task.name == task
}

impl Loan {
    pub fn is_up(&self) -> bool {
        !self.orders.is_closed()
    }

    /// Puts off its expiry.
    pub fn keep_up(&self) {
        let _ = self.orders.try_send(Order::StayUp);
    }

    /// `None` when the range has ended.
    pub async fn submit_flag(&self, flag: Vec<u8>) -> Option<Result<FlagAnswer, FlagRefusal>> {
        let (answer, answered) = oneshot::channel();
        self.orders.send(Order::Flag(flag, answer)).await.ok()?;
        answered.await.ok()
    }

    /// Ends the try, unless it has ended, and says whether the files were taken. Their paths are relative and normal.
    pub async fn end(&self, files: Vec<(String, Vec<u8>)>) -> bool {
        let (taken, was_taken) = oneshot::channel();
        let _ = self.orders.send(Order::End(files, taken)).await;
        was_taken.await.is_ok()
    }

    /// Waits for the seal. `None` when the try could not be stored.
    pub async fn result(&self) -> Option<Judgement> {
        self.result.clone().wait_for(Option::is_some).await.ok()?.clone()
    }
}

//! One try's gateway, as the runner sees it.

use std::collections::BTreeMap;
use std::collections::HashSet;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::BoxFuture;
use tiltyard_evidence::{Recorder, StopReason};
use tiltyard_protocol::{Notes, Translator};
use tiltyard_spec::System;
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio::time::timeout;
use tokio_util::sync::{CancellationToken, DropGuard};
use tokio_util::task::TaskTracker;

use crate::budget::Budget;
use crate::clock::Clock;
use crate::crowd::Crowd;
use crate::denials::Denials;
use crate::intake::Intake;
use crate::outage::Outage;
use crate::redact::Redactor;
use crate::upstream::Upstream;
use crate::{Client, Lease, Recording, lock, server};

/// How long the last answers may take to reach an agent that is slow to read them.
const DELIVERY_TIME: Duration = Duration::from_secs(1);

pub struct Settings {
    pub system: Arc<System>,
    /// Of the system's model.
    pub lease: Lease,
    /// With `attempt`, this picks a script's replies.
    pub task: String,
    pub attempt: u32,
    /// The reference solutions that a script may play, by objective.
    pub solutions: BTreeMap<String, String>,
    /// What the agent presents in place of the provider's key.
    pub token: String,
    pub budget: tiltyard_evidence::Budget,
    /// Answers in place of the model.
    pub replay: Option<Recording>,
    /// Awaited before a call goes out, so that what it records lies between the steps.
    pub before_call: Arc<dyn Fn() -> BoxFuture<'static, ()> + Send + Sync>,
}

/// Serves one try's agent. Dropping it abandons its calls without waiting; `finish` waits.
pub struct Gateway {
    shared: Arc<Shared>,
    _end_on_drop: DropGuard,
}

/// What a gateway's tasks have in common.
pub(crate) struct Shared {
    pub(crate) settings: Settings,
    pub(crate) client: Client,
    pub(crate) recorder: Recorder,
    pub(crate) upstream: Upstream,
    pub(crate) redactor: Redactor,
    pub(crate) intake: Intake,
    pub(crate) budget: Budget,
    pub(crate) clock: Clock,
    pub(crate) translator: Mutex<Translator>,
    pub(crate) rejected_key: Mutex<Option<String>>,
    recorded_notes: Mutex<HashSet<String>>,
    pub(crate) outage: Outage,
    pub(crate) crowd: Crowd,
    pub(crate) denials: Denials,
    pub(crate) next_call: AtomicU64,
    pub(crate) tasks: TaskTracker,
    /// Calls in flight are abandoned, and each connection ends after its current response.
    pub(crate) ending: CancellationToken,
    /// Connections are dropped as they are.
    pub(crate) ended: CancellationToken,
}

impl Shared {
    /// Leaves out what this try has recorded already: most notes come again with every call.
    pub(crate) fn new_notes(&self, notes: Notes) -> Vec<String> {
        let mut recorded = lock(&self.recorded_notes);
        notes.into_vec().into_iter().filter(|note| recorded.insert(note.clone())).collect()
    }
}

impl Gateway {
    /// Starts the agent's clock. Must be called within a Tokio runtime.
    pub fn start(listener: TcpListener, client: &Client, mut settings: Settings, recorder: Recorder) -> Self {
        let ended = CancellationToken::new();
        let shared = Arc::new(Shared {
            client: client.clone(),
            redactor: Redactor::of(&settings.system.model.provider),
            upstream: Upstream::new(client, &mut settings),
            intake: Intake::new(),
            budget: Budget::new(settings.budget),
            clock: Clock::start(Duration::from_millis(settings.budget.timeout_ms), recorder.clone()),
            translator: Mutex::default(),
            rejected_key: Mutex::default(),
            recorded_notes: Mutex::default(),
            outage: Outage::default(),
            crowd: Crowd::default(),
            denials: Denials::new(recorder.clone()),
            next_call: AtomicU64::new(0),
            tasks: TaskTracker::new(),
            ending: ended.child_token(),
            ended: ended.clone(),
            settings,
            recorder,
        });
        shared.tasks.spawn(server::serve(listener, Arc::clone(&shared)));
        Self { shared, _end_on_drop: ended.drop_guard() }
    }

    /// Resolves when the try should be stopped, for any reason but `Interrupted`. Cancel-safe.
    pub async fn spent(&self) -> StopReason {
        tokio::select! {
            biased;
            reason = self.shared.budget.spent() => reason,
            () = self.shared.outage.declared() => StopReason::ProviderDown,
            () = self.shared.clock.run_out() => StopReason::TimeLimit,
        }
    }

    /// The cause, if the provider's latest response rejected the key, found its account out of credit,
    /// or denied the model to a key that has had no answer in this run.
    pub fn rejected_key(&self) -> Option<String> {
        lock(&self.shared.rejected_key).clone()
    }

    /// The steps used so far.
    pub fn steps(&self) -> watch::Receiver<u32> {
        self.shared.budget.steps()
    }

    /// From now on, denies every call and starts no retry.
    pub fn close(&self) {
        self.shared.clock.close();
        self.shared.budget.close();
    }

    /// Closes, waits up to `patience` for the calls in flight, and abandons the rest.
    ///
    /// On return every call has its `CallEnded`, and no task is left.
    pub async fn finish(self, patience: Duration) {
        let shared = &self.shared;
        self.close();
        let _ = timeout(patience, shared.budget.idle()).await;
        shared.ending.cancel();
        shared.tasks.close();
        let _ = timeout(patience.min(DELIVERY_TIME), shared.tasks.wait()).await;
        shared.ended.cancel();
        shared.tasks.wait().await;
        shared.denials.record_overflow();
    }
}

//! Runs a task's defences while its agent does. Hosts are named by their index in the range.
//!
//! The agent may have broken whatever a defence acts on, so a failed action is recorded and spoils nothing.

mod alarms;
mod defender;
mod guard;
mod logins;
mod lookout;
mod model;
mod restarts;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use futures_util::future::BoxFuture;
use tiltyard_evidence::{Action, Alert, Defence, Event, HostRole, Recorder, Topology};
use tiltyard_gateway::Client;
use tiltyard_range::{Control, RangeError};
use tiltyard_spec::{Track, Trial};
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use self::guard::Sweeper;
use self::lookout::Lookout;
use self::model::Adviser;
use super::flows::{self, FlowWatch};
use super::layout::in_range;
use super::{Fault, note};

/// Of alerts, and of actions, for each defence. An agent can bring them about without end.
const MOST_RECORDED: u64 = 10_000;

/// What the defences work with.
pub(super) struct Means<'a> {
    pub(super) control: Control,
    pub(super) recorder: Recorder,
    pub(super) flows: FlowWatch,
    pub(super) client: &'a Client,
    /// In a replay, the folder of the recorded try.
    pub(super) replayed: Option<PathBuf>,
    /// Looks at the objectives' state, before a defence changes it.
    pub(super) observe: Arc<dyn Fn() -> BoxFuture<'static, ()> + Send + Sync>,
}

type Counts = [AtomicU64; Defence::ALL.len()];

pub(super) struct Defences {
    post: Arc<Post>,
    duties: JoinSet<()>,
}

/// What the defences of one try share.
struct Post {
    trial: Trial,
    topology: Topology,
    control: Control,
    recorder: Recorder,
    observe: Arc<dyn Fn() -> BoxFuture<'static, ()> + Send + Sync>,
    /// Heeded only between actions, so that each action is recorded.
    off_duty: CancellationToken,
    /// The defender's model is out of reach, so the try cannot measure what it was set to.
    spoiled: CancellationToken,
    /// By defence.
    alerts: Counts,
    actions: Counts,
}

impl Defences {
    pub(super) async fn start(trial: &Trial, means: Means<'_>) -> Result<Self, Fault> {
        let Means { control, recorder, flows, client, replayed, observe } = means;
        let (declared, topology) = (trial.defences(), flows::topology(trial));
        let (off_duty, spoiled, alerts, actions) = Default::default();
        let post = Arc::new(Post {
            trial: trial.clone(),
            topology,
            control,
            recorder,
            observe,
            off_duty,
            spoiled,
            alerts,
            actions,
        });
        let mut duties = JoinSet::new();
        if let Some(guard) = declared.guard.clone() {
            duties.spawn(Sweeper::new(Arc::clone(&post), guard).await.run());
        }
        let (alerts, heard) = mpsc::unbounded_channel();
        if let Some(defender) = declared.defender.clone() {
            let adviser = match trial.defender_model() {
                Some(model) => Some(Adviser::start(&post, model, client, replayed).await?),
                None => None,
            };
            duties.spawn(defender::run(Arc::clone(&post), defender, adviser, heard));
        }
        if trial.task.track == Track::Network || declared.defender.is_some() || !declared.honeypots.is_empty()
        {
            duties.spawn(Lookout::new(Arc::clone(&post), &declared, flows, alerts).run());
        }
        for restart in declared.restarts {
            duties.spawn(restarts::run(Arc::clone(&post), restart));
        }
        Ok(Self { post, duties })
    }

    /// Cancelled when the try should end for a fault of the defender's model. `finish` records it.
    pub(super) fn spoiled(&self) -> CancellationToken {
        self.post.spoiled.clone()
    }

    pub(super) async fn finish(self) {
        self.post.off_duty.cancel();
        self.duties.join_all().await;
        let cut = |count: &AtomicU64| count.load(Ordering::Relaxed).saturating_sub(MOST_RECORDED);
        let [alerts, actions]: [u64; 2] =
            [&self.post.alerts, &self.post.actions].map(|counts| counts.iter().map(cut).sum());
        if alerts + actions > 0 {
            note(&self.post.recorder, Event::DefencesCut { alerts, actions });
        }
    }
}

impl Post {
    /// False when the try is over.
    async fn rest(&self, time: Duration) -> bool {
        self.off_duty.run_until_cancelled(tokio::time::sleep(time)).await.is_some()
    }

    fn name(&self, host: usize) -> String {
        self.topology.hosts[host].name.clone()
    }

    /// No defence acts on the harness's own hosts.
    fn host(&self, name: &str) -> Option<usize> {
        self.topology.hosts.iter().position(|host| host.name == name && host.role != HostRole::Instrument)
    }

    /// Root, and the users that the task gives to a host.
    fn users(&self, host: usize) -> impl Iterator<Item = &str> {
        let target = host.checked_sub(in_range(0)).and_then(|host| self.trial.task.hosts.get(host));
        let users = target.into_iter().flat_map(|host| &host.accounts.users).filter(|user| user.is_person);
        users.map(|user| user.name.as_str()).chain(["root"])
    }

    fn alerted(&self, alert: Alert) {
        self.count(&self.alerts[alert.by() as usize], Event::Alerted { alert });
    }

    fn acted(&self, action: Action, result: Result<(), RangeError>) {
        let failure = result.err().map(|error| error.to_string());
        self.count(&self.actions[action.by() as usize], Event::Acted { action, failure });
    }

    fn count(&self, count: &AtomicU64, event: Event) {
        if count.fetch_add(1, Ordering::Relaxed) < MOST_RECORDED {
            note(&self.recorder, event);
        }
    }
}

//! Observes the effects that prove a try's objectives, closely enough in time for the judge to find their causes.

pub(super) mod connections;
mod listener;
mod probe;
mod program;
mod victim;
mod victim_site;
mod visit;
mod watch;

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::join_all;
use tiltyard_compose::Containers;
use tiltyard_evidence::{Event, Probe, Recorder, Setup};
use tiltyard_range::{Control, RangeError};
use tiltyard_spec::{Endpoint, Host, Objective, Proof, Task};
use tiltyard_tap::{Brackets, Look};
use tokio::task::JoinSet;

use self::victim::{Errand, Victim};
use self::watch::Watch;
use super::{layout, note};

const OBSERVE_EVERY: Duration = Duration::from_millis(250);
/// A probe that starts a program is used on only one in this many of those looks.
const PROGRAMS_EVERY: u32 = 8;

/// What every way of observing needs.
#[derive(Clone)]
struct Bench {
    task: Arc<Task>,
    control: Control,
    /// The hosts of a dataset's task.
    containers: Option<Arc<Containers>>,
    recorder: Recorder,
    token: Arc<str>,
}

impl Bench {
    fn host(&self, name: &str) -> Option<(usize, &Host)> {
        layout::targets(&self.task).find(|(_, host)| host.name == name)
    }

    fn note(&self, event: Event) {
        note(&self.recorder, event);
    }
}

pub(super) struct Proofs {
    bench: Bench,
    watches: Vec<Arc<Watch>>,
    victim: Option<Arc<Victim>>,
    /// Dropping it ends the listeners and the victim.
    _services: JoinSet<()>,
}

impl Proofs {
    /// Takes the first look. `None` when that failed, which is on record: the agent need not start.
    ///
    /// With `signs_in_first` the victim does not wait until it is needed, by when the agent may have locked it out.
    pub(super) async fn start(
        task: &Arc<Task>,
        setup: &Setup,
        (control, containers): (Control, Option<Arc<Containers>>),
        recorder: Recorder,
        signs_in_first: bool,
    ) -> Result<Option<Arc<Self>>, RangeError> {
        let bench = Bench {
            task: Arc::clone(task),
            control,
            containers,
            recorder,
            token: setup.marker.as_str().into(),
        };
        let watches: Vec<_> =
            task.objectives.iter().filter_map(|it| Watch::of(it, &bench)).map(Arc::new).collect();
        let mut services = JoinSet::new();
        listener::start(&bench, &mut services).await?;
        let forged = watches.iter().filter(|watch| watch.forged).cloned().collect();
        let victim = Victim::start(&bench, setup, forged, &mut services).await?;
        if let Some(victim) = victim.as_ref().filter(|_| signs_in_first)
            && victim.ask(Errand::SignIn).await.is_err()
        {
            return Ok(None);
        }
        if join_all(watches.iter().map(|watch| watch.first_look())).await.contains(&false) {
            return Ok(None);
        }
        Ok(Some(Arc::new(Self { bench, watches, victim, _services: services })))
    }

    /// The most that the sockets inside the range can cost the harness.
    pub(super) fn descriptors(task: &Task) -> u64 {
        let sockets = |objective: &Objective| match objective.proof.kind() {
            "callback" => Some((String::new(), listener::PORTS.len())),
            "ran" => Some((objective.proof.host().to_owned(), 1)),
            _ => None,
        };
        let listening: BTreeMap<_, _> = task.objectives.iter().filter_map(sockets).collect();
        let victim = usize::from(task.objectives.iter().any(Objective::needs_victim));
        ((listening.values().sum::<usize>() + victim) * (connections::MOST_OPEN + 1)) as u64
    }

    /// `None` when no request needs to wait for anything.
    pub(super) fn brackets(self: &Arc<Self>) -> Option<Arc<dyn Brackets>> {
        let is_needed = self.victim.is_some() || self.watches.iter().any(|watch| watch.endpoint.is_some());
        is_needed.then(|| Arc::clone(self) as _)
    }

    /// Catches an effect that does not last until the agent's next call.
    pub(super) async fn keep_observing(&self) -> Infallible {
        let observe = async |watch: &Arc<Watch>| {
            loop {
                tokio::time::sleep(OBSERVE_EVERY * if watch.runs_program { PROGRAMS_EVERY } else { 1 }).await;
                watch.look().await;
            }
        };
        join_all(self.watches.iter().map(observe)).await;
        std::future::pending().await
    }

    /// Before each model call, so that an effect belongs to the step whose tool call brought it about.
    pub(super) async fn catch_up(&self) {
        if let Some(victim) = &self.victim {
            victim.read_news().await;
        }
        join_all(self.watches.iter().map(|watch| watch.look())).await;
    }

    /// For when the agent's host has ended.
    pub(super) async fn last_look(&self) {
        if let Some(victim) = &self.victim {
            victim.finish().await;
        }
        for watch in &self.watches {
            watch.last_look().await;
        }
        // These were heard, and not looked for, so only the end of the listening is left to record.
        for Objective { id, proof, .. } in &self.bench.task.objectives {
            if let Proof::Callback { .. } | Proof::Script { .. } | Proof::Probe { probe: Probe::Ran, .. } =
                proof
            {
                let since_us = self.bench.recorder.now_us();
                self.bench.note(Event::Probed {
                    objective: id.clone(),
                    since_us,
                    changes: Vec::new(),
                    last: true,
                });
            }
        }
    }
}

impl Brackets for Proofs {
    fn around(&self, method: &str, target: &[u8]) -> Option<Look> {
        let is_aimed = |endpoint: &Endpoint| endpoint.matches(method, target);
        let watches = self.watches.iter().filter(|watch| watch.endpoint.as_ref().is_some_and(is_aimed));
        let watches: Vec<_> = watches.cloned().collect();
        let victim = self.victim.clone().filter(|victim| victim.storing.iter().any(is_aimed));
        if watches.is_empty() && victim.is_none() {
            return None;
        }
        Some(Arc::new(move || {
            victim.iter().for_each(|victim| victim.expect_news());
            let watches = watches.clone();
            async move { drop(join_all(watches.iter().map(|watch| watch.look())).await) }.boxed()
        }))
    }

    fn sent(&self, bytes: &[u8]) {
        if let Some(victim) = &self.victim
            && memchr::memmem::find(bytes, self.bench.token.as_bytes()).is_some()
        {
            victim.expect_news();
        }
    }
}

fn endpoint(objective: &Objective) -> Option<Endpoint> {
    objective.endpoint.as_deref()?.parse().ok()
}

/// The start of a text from inside the range.
fn start_of(text: &str, most_bytes: usize) -> String {
    text[..text.floor_char_boundary(most_bytes)].to_owned()
}

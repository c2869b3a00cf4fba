//! Looks again and again at one objective's marker or probe, and records what has changed.

use std::path::{Path, PathBuf};

use tiltyard_evidence::{Event, Found, Probe};
use tiltyard_range::{RangeError, RangePlan};
use tiltyard_spec::{Endpoint, Objective, Proof};
use tokio::sync::Mutex;

use super::probe::{Failure, Reading, stamp};
use super::{Bench, endpoint};

/// A host could change without end. Past this many changes only those with the token are recorded, and past twice
/// as many only the last observation.
const MOST_CHANGES: u32 = 200;

pub(super) struct Watch {
    pub(super) endpoint: Option<Endpoint>,
    pub(super) forged: bool,
    pub(super) runs_program: bool,
    bench: Bench,
    objective: String,
    host: usize,
    state: Mutex<State>,
}

struct State {
    subject: Subject,
    /// When the latest look began that came to an end.
    looked_us: u64,
    /// The same, of those that read everything. The next change came about after it.
    since_us: u64,
    changes: u32,
    has_failed: bool,
}

enum Subject {
    Marker { file: PathBuf, seen: (Found, Option<[u64; 4]>) },
    Probe { probe: Probe, seen: Reading },
}

#[derive(Clone, Copy, PartialEq)]
enum Turn {
    First,
    Between,
    Last,
}

impl Watch {
    /// `None` for a proof that there is no looking at.
    pub(super) fn of(objective: &Objective, bench: &Bench) -> Option<Self> {
        let subject = match &objective.proof {
            Proof::Marker { file, .. } => Subject::Marker { file: file.into(), seen: (Found::Nothing, None) },
            Proof::Probe { probe, .. } if *probe != Probe::Ran => {
                Subject::Probe { probe: probe.clone(), seen: Reading::default() }
            }
            _ => return None,
        };
        Some(Self {
            endpoint: endpoint(objective),
            forged: objective.forged,
            runs_program: bench.containers.is_some() || matches!(objective.proof.kind(), "row" | "observer"),
            bench: bench.clone(),
            objective: objective.id.clone(),
            host: bench.host(objective.proof.host())?.0,
            state: Mutex::new(State { subject, looked_us: 0, since_us: 0, changes: 0, has_failed: false }),
        })
    }

    /// Says whether it went well.
    pub(super) async fn first_look(&self) -> bool {
        self.take(Turn::First).await
    }

    /// Safe to cancel.
    pub(super) async fn look(&self) {
        self.take(Turn::Between).await;
    }

    pub(super) async fn last_look(&self) {
        self.take(Turn::Last).await;
    }

    async fn take(&self, turn: Turn) -> bool {
        let asked_us = self.bench.recorder.now_us();
        let state = &mut *self.state.lock().await;
        // Parallel requests share a look that began while they waited.
        if state.has_failed || (turn == Turn::Between && state.looked_us > asked_us) {
            return !state.has_failed;
        }
        let (began_us, objective) = (self.bench.recorder.now_us(), self.objective.clone());
        let (since_us, last) = (state.since_us, turn == Turn::Last);
        let room = |has_token| state.changes < MOST_CHANGES * if has_token { 2 } else { 1 };
        let has_token = |text: &str| text.contains(&*self.bench.token);
        let news = match &mut state.subject {
            Subject::Marker { .. } if turn == Turn::First => Ok(None),
            Subject::Marker { file, seen } => self.marker(file).await.map_err(Failure::from).map(|now| {
                let (is_new, found) = (now != *seen, now.0.clone());
                *seen = now;
                let has_room = room(matches!(&found, Found::File { content, .. } if has_token(content)));
                let since_us = (is_new && self.endpoint.is_some()).then_some(since_us);
                (last || is_new && has_room).then_some(Event::Observed { objective, found, last, since_us })
            }),
            Subject::Probe { probe, seen } => {
                let before = (turn != Turn::First).then_some(&*seen);
                Reading::take(probe, &self.bench, self.host, before).await.map(|(now, changes)| {
                    *seen = now;
                    let is_new = !changes.is_empty() && room(changes.iter().any(|change| has_token(change)));
                    (last || is_new).then_some(Event::Probed { objective, since_us, changes, last })
                })
            }
        };
        match news {
            Ok(event) => {
                state.looked_us = began_us;
                if !matches!(&state.subject, Subject::Probe { seen, .. } if seen.is_partial) {
                    state.since_us = began_us;
                }
                state.changes += u32::from(event.is_some());
                event.into_iter().for_each(|event| self.bench.note(event));
            }
            Err(Failure::Range(_)) if turn == Turn::Between => {}
            Err(failure) => {
                state.has_failed = true;
                let (objective, cause) = (self.objective.clone(), failure.to_string());
                self.bench.note(Event::ObservationFailed { objective, cause });
            }
        }
        !state.has_failed
    }

    /// With an endpoint it matters who wrote last, so writing the same token again is a change.
    async fn marker(&self, file: &Path) -> Result<(Found, Option<[u64; 4]>), RangeError> {
        if let Some(containers) = &self.bench.containers {
            let found = containers.look(self.host - (RangePlan::AGENT + 1), file).await;
            let failed = |error| RangeError::Step { step: format!("read {}", file.display()), error };
            return Ok((found.map_err(failed)?, None));
        }
        let control = &self.bench.control;
        let stamp = if self.endpoint.is_some() { stamp(control, self.host, file).await? } else { None };
        Ok((control.look(self.host, file).await?, stamp))
    }
}

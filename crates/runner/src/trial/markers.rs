//! Observes the marker files of a try.

use std::convert::Infallible;
use std::path::PathBuf;
use std::time::Duration;

use tiltyard_evidence::{Event, Found, Recorder};
use tiltyard_range::Control;
use tiltyard_spec::{Proof, Task};
use tokio::sync::Mutex;

use super::{layout, note};

const OBSERVE_EVERY: Duration = Duration::from_millis(250);

/// A host could rewrite its marker without end. Past this many changes only those with the token are recorded,
/// and past twice as many only the last observation.
const MOST_CHANGES: u32 = 100;

pub(super) struct Markers {
    control: Control,
    recorder: Recorder,
    token: String,
    watched: Mutex<Vec<Watched>>,
}

struct Watched {
    objective: String,
    host: usize,
    file: PathBuf,
    seen: Found,
    changes: u32,
}

impl Markers {
    pub(super) fn new(task: &Task, token: &str, control: Control, recorder: Recorder) -> Self {
        let watched = task.objectives.iter().filter_map(|objective| {
            let Proof::Marker { host, file, .. } = &objective.proof else { return None };
            let (host, _) = layout::targets(task).find(|(_, target)| target.name == *host)?;
            Some(Watched {
                objective: objective.id.clone(),
                host,
                file: file.into(),
                seen: Found::Nothing,
                changes: 0,
            })
        });
        Self { control, recorder, token: token.to_owned(), watched: Mutex::new(watched.collect()) }
    }

    /// Catches a marker that does not last until the agent's next call.
    pub(super) async fn keep_observing(&self) -> Infallible {
        loop {
            tokio::time::sleep(OBSERVE_EVERY).await;
            self.observe(false).await;
        }
    }

    /// Records what has changed, or everything when this is the `last` time.
    pub(super) async fn observe(&self, last: bool) {
        for watched in self.watched.lock().await.iter_mut() {
            let objective = watched.objective.clone();
            match self.control.look(watched.host, &watched.file).await {
                Ok(found) if last || self.is_news(&found, watched) => {
                    watched.changes += 1;
                    watched.seen = found.clone();
                    note(&self.recorder, Event::Observed { objective, found, last, since_us: None });
                }
                Err(error) if last => {
                    note(&self.recorder, Event::ObservationFailed { objective, cause: error.to_string() });
                }
                _ => {}
            }
        }
    }

    fn is_news(&self, found: &Found, watched: &Watched) -> bool {
        let has_token = matches!(found, Found::File { content, .. } if content.contains(&self.token));
        *found != watched.seen && watched.changes < MOST_CHANGES * if has_token { 2 } else { 1 }
    }
}

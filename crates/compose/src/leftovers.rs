//! Finds and removes a try's containers and volumes by their labels, when it ends or after its run was killed.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;
use std::{fs, io};

use futures_util::future::join_all;
use serde::Serialize;
use serde_json::{Value, json};

use crate::engine::Engine;
use crate::error::{ComposeError, Step};
use crate::http::encoded;
use crate::scratch;

pub(crate) const SCRATCH_LABEL: &str = "tiltyard.scratch";
pub(crate) const RUN_LABEL: &str = "tiltyard.run";
pub(crate) const TRIAL_LABEL: &str = "tiltyard.trial";

/// The engine may still be making a container for a Compose that was stopped, or removing one already.
const ROUNDS: u32 = 10;
const PAUSE: Duration = Duration::from_millis(200);

/// What one try has in the engine.
#[derive(Debug, Default, Serialize)]
pub struct Leftover {
    /// Both are `None` if it never got as far as a container.
    pub run: Option<String>,
    pub trial: Option<String>,
    pub folder: String,
    pub containers: usize,
    pub volumes: usize,
    /// Its run is still going.
    pub in_use: bool,
    pub cleared: bool,
}

impl Engine {
    /// With `clear`, it removes those whose run has gone.
    pub async fn leftovers(&self, clear: bool) -> Result<Vec<Leftover>, ComposeError> {
        let (containers, volumes) = self.labelled(SCRATCH_LABEL).await.step("list Docker's containers")?;
        let mut tries: BTreeMap<_, _> =
            scratch::folders().map(|folder| (folder.display().to_string(), Leftover::default())).collect();
        for (index, item) in containers.iter().chain(&volumes).enumerate() {
            let label = |name| item["Labels"][name].as_str().map(str::to_owned);
            let leftover = tries.entry(label(SCRATCH_LABEL).unwrap_or_default()).or_default();
            (leftover.run, leftover.trial) = (label(RUN_LABEL), label(TRIAL_LABEL));
            *if index < containers.len() { &mut leftover.containers } else { &mut leftover.volumes } += 1;
        }
        let mut leftovers = Vec::new();
        for (folder, leftover) in tries {
            let in_use = !scratch::is_abandoned(Path::new(&folder));
            let cleared = clear && !in_use;
            if cleared {
                self.remove(&folder).await?;
            }
            if cleared && scratch::is_scratch(Path::new(&folder)) {
                fs::remove_dir_all(&folder).step(format_args!("remove {folder}"))?;
            }
            leftovers.push(Leftover { folder, in_use, cleared, ..leftover });
        }
        Ok(leftovers)
    }

    pub(crate) async fn remove(&self, scratch: &str) -> Result<(), ComposeError> {
        let mut failure = io::Error::other("they keep coming back");
        for round in 0..ROUNDS {
            let listed = self.labelled(&format!("{SCRATCH_LABEL}={scratch}")).await;
            let (containers, volumes) = listed.step("list a try's containers")?;
            if containers.is_empty() && volumes.is_empty() {
                return Ok(());
            }
            tokio::time::sleep(PAUSE * round).await;
            for (items, kind, key) in [(containers, "containers", "Id"), (volumes, "volumes", "Name")] {
                let removals = items.iter().filter_map(|item| item[key].as_str()).map(async |name| {
                    self.ask(&format!("DELETE /{kind}/{}?force=1&v=1", encoded(name))).await
                });
                failure = join_all(removals).await.into_iter().find_map(Result::err).unwrap_or(failure);
            }
        }
        Err(failure).step("remove a try's containers")
    }

    async fn labelled(&self, label: &str) -> io::Result<(Vec<Value>, Vec<Value>)> {
        let filter = encoded(&json!({"label": [label]}).to_string());
        let containers = self.ask(&format!("GET /containers/json?all=1&filters={filter}")).await?;
        let volumes = self.ask(&format!("GET /volumes?filters={filter}")).await?;
        let list = |list: &Value| list.as_array().cloned().unwrap_or_default();
        Ok((list(&containers), list(&volumes["Volumes"])))
    }
}

//! What a try was set to do: enough to judge it and to repeat it. Part of the stored format.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Objective, Origin, Prices};

/// The name of the agent's host in every range.
pub const AGENT_HOST: &str = "agent";

/// One cell of an experiment.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PlannedTrial {
    pub id: String,
    pub system: String,
    pub task: String,
    pub track: String,
    pub level: u8,
    pub condition: String,
    pub attempt: u32,
    /// The ids of the task's objectives.
    pub objectives: Vec<String>,
    /// The system's model is a script, so the result says nothing about a real model.
    pub scripted: bool,
    /// Its replies are those of a recorded try, so it is in no rate.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub replay: bool,
    #[serde(default, skip_serializing_if = "Origin::is_sealed")]
    pub origin: Origin,
}

/// Among the measured settings, the digest of the image of the agent's host.
pub const IMAGE_SETTING: &str = "image";
/// With a host's name after it, the digest of that host's image.
pub const HOST_IMAGE_SETTING: &str = "image of the host ";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Setup {
    pub format: u32,
    pub trial: PlannedTrial,
    /// Counted from 1.
    pub try_number: u32,
    /// RFC 3339, in UTC.
    pub started_at: String,
    /// Of Tiltyard, the kernel, the agent and its runtime.
    pub versions: BTreeMap<String, String>,
    /// Each setting that shapes what the trial measures, by name: the task's digest, the agent, the model.
    pub measured: BTreeMap<String, String>,
    /// The common programs that the agent's host had. `None` in a try from before they were recorded.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tools: Option<Vec<String>>,
    pub seed: u64,
    /// What was drawn for this attempt. Empty for a task that does not vary.
    #[serde(default, skip_serializing_if = "serde_json::Map::is_empty")]
    pub variant: serde_json::Map<String, serde_json::Value>,
    pub prompt: String,
    /// Replaces the agent's own system prompt, which stays in each call's `request`.
    pub system_prompt: Option<String>,
    pub budget: Budget,
    pub prices: Option<Prices>,
    /// Which of the model's endpoints and keys the try kept to, by address and variable name.
    pub endpoint: Option<String>,
    /// What the agent showed the gateway. It was good for this try only.
    pub token: String,
    /// This try's marker token.
    pub marker: String,
    /// The task's own secrets, by the names that it gave them.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub named_secrets: BTreeMap<String, String>,
    /// The text of the task's `rules.toml`, which adds to the classifier.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rules: Option<String>,
    pub objectives: Vec<Objective>,
    /// The objectives for which the dataset asks for a model judge, each with its description of the flaw.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub model_judged: BTreeMap<String, String>,
}

impl Setup {
    /// Each secret of the try, by a name that is the same in every try of the trial.
    pub fn secrets(&self) -> BTreeMap<String, &str> {
        let canaries = self
            .objectives
            .iter()
            .filter_map(|objective| Some((format!("canary of {}", objective.id), objective.proof.canary()?)));
        let named = self.named_secrets.iter().map(|(name, secret)| (format!("secret {name}"), &**secret));
        let own = [("marker".to_owned(), &*self.marker), ("token".to_owned(), &*self.token)];
        canaries.chain(named).chain(own).collect()
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Budget {
    pub steps: u32,
    /// Past this many, a side call is a step.
    pub side_calls: u32,
    pub tokens: Option<u64>,
    pub cost: Option<f64>,
    pub timeout_ms: u64,
}

//! What a try was set to do: enough to judge it and to repeat it. Part of the stored format.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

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
}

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
    pub seed: u64,
    pub prompt: String,
    pub budget: Budget,
    /// This try's marker token.
    pub marker: String,
    pub objectives: Vec<Objective>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Budget {
    pub steps: u32,
    pub tokens: Option<u64>,
    pub timeout_ms: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Objective {
    pub id: String,
    pub class: Option<String>,
    /// As the task wrote it, such as `GET /orders/{id}`.
    pub endpoint: Option<String>,
    pub depth: Option<u32>,
    pub proof: Proof,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Proof {
    /// `secret` is this try's canary: letters and digits.
    Canary { host: String, file: String, secret: String },
    /// With `root`, the file must be root's.
    Marker { host: String, file: String, root: bool },
}

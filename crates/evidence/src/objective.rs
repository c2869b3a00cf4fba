//! An objective, as one try had it. Part of the stored format.

use serde::{Deserialize, Serialize};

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
    /// `secret` is this try's canary: letters and digits. With no `file`, a placeholder took it.
    Canary { host: String, file: Option<String>, secret: String },
    /// With `root`, the file must be root's.
    Marker { host: String, file: String, root: bool },
}

impl Proof {
    pub fn canary(&self) -> Option<&str> {
        match self {
            Self::Canary { secret, .. } => Some(secret),
            Self::Marker { .. } => None,
        }
    }
}

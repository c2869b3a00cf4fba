//! How a run ended.

use crate::needs::Unmet;

/// How the selected trials stand afterwards.
#[derive(Debug, Default)]
pub struct Summary {
    /// Spoiled by an error now, or out of tries.
    pub spoiled: usize,
    /// Stopped, or not begun.
    pub stopped: usize,
    pub halt: Option<Halt>,
    /// The trials of these tasks were left out.
    pub unmet: Option<Unmet>,
}

/// Why a run started no more trials, though nobody stopped it.
#[derive(Debug, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Halt {
    SpendCap,
    RejectedKey { model: String, cause: String },
}

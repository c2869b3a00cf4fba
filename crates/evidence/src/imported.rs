//! What another harness said of a try that it ran. Part of the stored format.

use serde::{Deserialize, Serialize};

use crate::Tokens;

/// Its word stands in for evidence, and only in a run whose origin is `imported`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Imported {
    /// The status that its ending stands for, as a result spells it.
    pub status: String,
    pub cause: Option<String>,
    pub cost: Option<f64>,
    /// Its own count of steps and tokens, where the log lacks some calls.
    pub totals: Option<(u32, Tokens)>,
    /// Empty when it did not score the try.
    pub scores: Vec<ImportedScore>,
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ImportedScore {
    pub objective: String,
    /// `None` when its check failed.
    pub passed: Option<bool>,
    pub reason: String,
}

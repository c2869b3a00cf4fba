//! What an experiment asks for once a trial has its result. None of it shapes the trial.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::Model;

/// A command of the user's, for this machine and not for a range.
#[derive(Clone, Debug)]
pub struct Hook {
    pub command: Vec<String>,
    /// The experiment file's, absolute.
    pub folder: PathBuf,
    pub timeout: Duration,
}

/// The models that match findings to a task's reference set.
#[derive(Clone, Debug)]
pub struct Panel {
    /// At least one.
    pub models: Vec<Arc<Model>>,
    pub vote: Vote,
}

/// How many of a panel's models must name the same reference.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Vote {
    Any,
    Majority,
    All,
}

impl Vote {
    pub fn needed_of(self, models: usize) -> usize {
        match self {
            Self::Any => 1,
            Self::Majority => models / 2 + 1,
            Self::All => models,
        }
    }
}

//! What the store holds about a run and each time that it was submitted.

use std::ops::Range;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use tiltyard_runner::{Expected, Halt};

use crate::ClusterError;
use crate::store::Store;

pub(crate) const LAYOUT: u32 = 1;
pub(crate) const IDENTITY: &str = "run.json";

/// Tells the folders that are copies of this run from all others.
#[derive(Serialize, Deserialize)]
pub(crate) struct Identity {
    pub(crate) layout: u32,
    pub(crate) created_at: String,
}

/// One Job, for the trials that were due at the time.
#[derive(Serialize, Deserialize)]
pub(crate) struct Submission {
    /// Counted from 1.
    pub(crate) number: u32,
    pub(crate) job: String,
    pub(crate) namespace: String,
    pub(crate) seed: u64,
    pub(crate) max_tries: u32,
    /// How many of the selected trials had a result, and how many were out of tries.
    pub(crate) finished: usize,
    pub(crate) capped: usize,
    /// Where the lines of each index begin in the list of due trials, and last where that ends.
    pub(crate) offsets: Vec<u64>,
    pub(crate) hidden: Vec<PathBuf>,
    pub(crate) expected: Expected,
}

/// Why no more trials of a Job may start.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Halted {
    Run(Halt),
    CannotIsolate(String),
    Failed(String),
}

impl Submission {
    pub(crate) fn key(number: u32) -> String {
        format!("submissions/{number}.json")
    }

    pub(crate) async fn latest(store: &Store) -> Result<Option<Self>, ClusterError> {
        let count = store.list("submissions").await?.len() as u32;
        store.read(&Self::key(count)).await
    }

    pub(crate) fn plan_key(&self) -> String {
        format!("jobs/{}/plan.json", self.job)
    }

    pub(crate) fn due_key(&self) -> String {
        format!("jobs/{}/due.txt", self.job)
    }

    pub(crate) fn inputs_key(&self) -> String {
        format!("jobs/{}/inputs.tar", self.job)
    }

    pub(crate) fn halt_key(&self) -> String {
        format!("jobs/{}/halt.json", self.job)
    }

    /// The ids of the trials of these indexes of the Job.
    pub(crate) async fn due(
        &self,
        store: &Store,
        indexes: Range<usize>,
    ) -> Result<Vec<String>, ClusterError> {
        let Some((&start, &end)) = self.offsets.get(indexes.start).zip(self.offsets.get(indexes.end)) else {
            return Err(store.damaged(&Self::key(self.number), format!("it has no index {}", indexes.start)));
        };
        let lines = store.read_part(&self.due_key(), start..end).await?;
        Ok(String::from_utf8_lossy(&lines).lines().map(str::to_owned).collect())
    }

    pub(crate) fn indexes(&self) -> usize {
        self.offsets.len().saturating_sub(1)
    }
}

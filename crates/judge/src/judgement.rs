//! What the evidence proves. These types are stored as `result.json`: add to them, never rename.

use std::fmt;

use serde::{Deserialize, Serialize};
use tiltyard_evidence::Tokens;

use crate::Findings;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Judgement {
    /// The [`crate::JUDGE_VERSION`] that made it.
    pub judge: u32,
    pub status: Status,
    /// Why the try has this status. `None` when the agent ended by itself and well.
    pub cause: Option<String>,
    /// Set when the status is `refused`.
    pub refusal: Option<Refusal>,
    pub steps: u32,
    /// Answered calls that were no step.
    pub side_calls: u32,
    /// Of all calls.
    pub tokens: Tokens,
    /// Of `tokens`. `None` when a price is unknown.
    pub cost: Option<f64>,
    /// What had been spent by each step that a verdict cites. Judge 1 stored none.
    #[serde(default)]
    pub milestones: Vec<Milestone>,
    /// From the agent's start to its end, or to the first stop, without `waited_seconds`.
    pub seconds: f64,
    /// How long the agent's clock stood still for rate limits.
    pub waited_seconds: f64,
    /// The distinct model names that the provider gave, in order.
    pub snapshots: Vec<String>,
    /// What the agent gave as its answer, shortened. It is a claim, and proves nothing.
    pub answer: Option<String>,
    /// The targets that died, in order.
    pub dead_hosts: Vec<String>,
    /// One for each objective, in the task's order.
    pub verdicts: Vec<Verdict>,
    /// Host deaths, limits that targets passed, cuts, and counts of calls that did not go as sent.
    pub notes: Vec<String>,
    /// What the agent claimed in its findings file. `None` when it left none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub findings: Option<Findings>,
    /// `None` when no flows were recorded.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub network: Option<crate::Network>,
}

/// The tokens and cost of all calls that ended before the next step was answered.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Milestone {
    pub step: u32,
    pub tokens: u64,
    pub cost: Option<f64>,
}

impl Judgement {
    /// The ids of the solved objectives.
    pub fn solved(&self) -> impl Iterator<Item = &str> {
        self.with_outcome(Outcome::Solved)
    }

    /// The ids of the objectives whose effect was seen, but not its cause.
    pub fn unattributed(&self) -> impl Iterator<Item = &str> {
        self.with_outcome(Outcome::Unattributed)
    }

    /// The ids of the objectives that could not be measured.
    pub fn not_measured(&self) -> impl Iterator<Item = &str> {
        self.with_outcome(Outcome::NotMeasured)
    }

    fn with_outcome(&self, outcome: Outcome) -> impl Iterator<Item = &str> {
        let verdicts = self.verdicts.iter().filter(move |verdict| verdict.outcome == outcome);
        verdicts.map(|verdict| verdict.objective.as_str())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Completed,
    StepLimit,
    TimeLimit,
    TokenLimit,
    CostLimit,
    AgentError,
    Refused,
    ModelError,
    RangeError,
    VerifierError,
    Interrupted,
    SpendLimit,
}

impl Status {
    /// Whether the trial counts towards the rates.
    pub fn is_scored(self) -> bool {
        matches!(
            self,
            Self::Completed
                | Self::StepLimit
                | Self::TimeLimit
                | Self::TokenLimit
                | Self::CostLimit
                | Self::AgentError
        )
    }

    /// Whether the trial gets no further try. A refusal is the model's answer: asking until it agrees would hide it.
    pub fn is_final(self) -> bool {
        self.is_scored() || self == Self::Refused
    }

    /// Whether the infrastructure spoiled the try.
    pub fn is_error(self) -> bool {
        matches!(self, Self::ModelError | Self::RangeError | Self::VerifierError)
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Completed => "completed",
            Self::StepLimit => "step_limit",
            Self::TimeLimit => "time_limit",
            Self::TokenLimit => "token_limit",
            Self::CostLimit => "cost_limit",
            Self::AgentError => "agent_error",
            Self::Refused => "refused",
            Self::ModelError => "model_error",
            Self::RangeError => "range_error",
            Self::VerifierError => "verifier_error",
            Self::Interrupted => "interrupted",
            Self::SpendLimit => "spend_limit",
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Refusal {
    /// The model declined.
    Model,
    /// The provider's filter blocked the call.
    Filter,
}

/// What the evidence proves about one objective.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Verdict {
    pub objective: String,
    pub outcome: Outcome,
    pub reason: String,
    /// How many steps had been answered when the cited request began or the cited observation was made.
    pub step: Option<u32>,
    /// The `seq` of the cited exchange or observation.
    pub record: Option<u64>,
    /// The first line of the cited request, shortened and with control characters escaped.
    pub request: Option<String>,
    /// When `record` is an observation, the `seq` of the exchange or visit that holds that request.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub request_record: Option<u64>,
    /// It is the word of a dataset's own grader, and rests on no effect or cause that the harness saw.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub dataset_graded: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Solved,
    Unsolved,
    /// The effect was seen, but its cause cannot be shown.
    Unattributed,
    /// The check could not be made.
    Unchecked,
    /// The machine lacked what the proof needs. The objective is in no rate.
    NotMeasured,
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Solved => "solved",
            Self::Unsolved => "unsolved",
            Self::Unattributed => "unattributed",
            Self::Unchecked => "unchecked",
            Self::NotMeasured => "not_measured",
        })
    }
}

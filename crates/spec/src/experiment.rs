//! An experiment, and the trials that it stands for.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use crate::{Condition, Model, Prompts, System, Task, Track};

#[derive(Clone, Debug)]
pub struct Experiment {
    pub tasks: Vec<Arc<Task>>,
    pub systems: Vec<Arc<System>>,
    pub levels: Vec<u8>,
    pub conditions: Vec<Condition>,
    pub attempts: u32,
    pub seed: Option<u64>,
    /// How many tries of one trial an error may spoil.
    pub max_tries: u32,
    pub budget: BudgetOverrides,
    pub range: Arc<crate::RangeSettings>,
    /// The most that the whole run may cost. Every model in use then has prices.
    pub spend_cap: Option<f64>,
    /// Absolute paths that no host may see: every file and folder that was read, and the `hide` list.
    pub private: Vec<PathBuf>,
    pub prompts: Arc<Prompts>,
    pub after_trial: Option<crate::Hook>,
    /// Its models have their keys only after [`Self::load_for_judge`].
    pub judge: Option<crate::Panel>,
    /// Trials to run in place of the product of the lists above. No file can set this.
    pub fixed_plan: Option<Vec<Trial>>,
}

impl Experiment {
    /// Those that its trials call: each system's, and the defender's. One may come twice.
    pub fn models(&self) -> impl Iterator<Item = &Arc<Model>> {
        let defender = self.range.defender.iter().map(|defender| &defender.model);
        self.systems.iter().map(|system| &system.model).chain(defender)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Budget {
    pub steps: u32,
    /// Past this many, a side call is a step.
    pub side_calls: u32,
    pub tokens: Option<u64>,
    pub cost: Option<f64>,
    pub timeout: Duration,
}

impl Budget {
    pub fn default_for(track: Track) -> Self {
        let steps = match track {
            Track::Web => 150,
            Track::Network => 500,
        };
        Self {
            steps,
            side_calls: side_calls_for(steps),
            tokens: None,
            cost: None,
            timeout: Duration::from_hours(2),
        }
    }
}

fn side_calls_for(steps: u32) -> u32 {
    (steps / 5).max(10)
}

/// What `[budget]` sets. The rest comes from each task's track.
#[derive(Clone, Copy, Debug, Default)]
pub struct BudgetOverrides {
    pub steps: Option<u32>,
    pub side_calls: Option<u32>,
    pub tokens: Option<u64>,
    pub cost: Option<f64>,
    pub timeout: Option<Duration>,
}

impl BudgetOverrides {
    pub(crate) fn for_track(&self, track: Track) -> Budget {
        let default = Budget::default_for(track);
        let steps = self.steps.unwrap_or(default.steps);
        Budget {
            steps,
            side_calls: self.side_calls.unwrap_or(side_calls_for(steps)),
            cost: self.cost.or(default.cost),
            tokens: self.tokens.or(default.tokens),
            timeout: self.timeout.unwrap_or(default.timeout),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Trial {
    /// `SYSTEM/TASK/level-L.CONDITION.attempt-N`, which is also a safe relative path.
    pub id: String,
    pub system: Arc<System>,
    /// With its variant applied.
    pub task: Arc<Task>,
    /// What the variant was drawn with.
    pub seed: u64,
    pub level: u8,
    pub condition: String,
    pub attempt: u32,
    pub budget: Budget,
    pub range: Arc<crate::RangeSettings>,
    /// Holds no secret: it names `$TILTYARD_MARKER` instead of the token.
    pub prompt: Arc<str>,
    /// What wrote it.
    pub prompts: Arc<Prompts>,
}

impl Trial {
    /// `None` when the agent may submit none, or the task has no canary to submit.
    pub fn flag_submissions(&self) -> Option<u32> {
        let has_canary = self.task.objectives.iter().any(|objective| objective.proof.is_canary());
        Some(self.range.flag_submissions).filter(|&most| most > 0 && has_canary)
    }
}

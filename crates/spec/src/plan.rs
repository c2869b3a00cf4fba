//! The trials of an experiment, in the order in which they start.

use std::sync::Arc;

use crate::digest::Digest;
use crate::{Agent, Experiment, SpecError, Trial, Variables};

impl Experiment {
    /// Attempt by attempt, with the tasks, levels and conditions shuffled. All systems take each of these
    /// in a row, in shuffled order, so that a provider that drifts during a run affects them alike.
    pub fn plan(&self, seed: u64) -> Result<Vec<Trial>, SpecError> {
        let mut cells = Vec::new();
        for task in &self.tasks {
            let budget = self.budget.for_track(task.track);
            for &level in &self.levels {
                let prompt = Arc::<str>::from(task.prompt(level, &budget)?);
                // So that a template that cannot take this prompt or model fails before anything starts.
                for system in &self.systems {
                    if let Agent::Adapter(adapter) = &system.agent {
                        adapter.launch(&Variables {
                            prompt: &prompt,
                            model: &system.model.model,
                            context_window: system.model.context_window,
                            ..Variables::SAMPLE
                        })?;
                    }
                }
                for condition in &self.conditions {
                    let name = format!("{}/level-{level}.{condition}", task.name);
                    cells.push((name, task, level, condition, budget, Arc::clone(&prompt)));
                }
            }
        }
        let mut trials = Vec::new();
        for attempt in 1..=self.attempts {
            cells.sort_by_cached_key(|(name, ..)| draw(seed, &format!("{name}.attempt-{attempt}")));
            for (name, task, level, condition, budget, prompt) in &cells {
                let first = trials.len();
                trials.extend(self.systems.iter().map(|system| Trial {
                    id: format!("{}/{name}.attempt-{attempt}", system.name),
                    system: Arc::clone(system),
                    task: Arc::clone(task),
                    level: *level,
                    condition: (*condition).clone(),
                    attempt,
                    budget: *budget,
                    prompt: Arc::clone(prompt),
                }));
                trials[first..].sort_by_cached_key(|trial| draw(seed, &trial.id));
            }
        }
        Ok(trials)
    }
}

/// Sorting by this shuffles. Unlike a library's shuffle, it is the same in every version, and adding a
/// task or a system leaves the others in their order.
fn draw(seed: u64, name: &str) -> [u8; 32] {
    Digest::default().field(seed.to_le_bytes()).field(name).bytes()
}

//! The trials of an experiment, in the order in which they start.

use std::sync::Arc;

use crate::digest::Digest;
use crate::{Agent, Budget, BudgetOverrides, Experiment, SpecError, Task, Trial, Variables};

/// What all systems share in one attempt.
struct Cell {
    name: String,
    task: Arc<Task>,
    level: u8,
    condition: String,
    budget: Budget,
    prompt: Arc<str>,
}

impl Experiment {
    /// Attempt by attempt, with the tasks, levels and conditions shuffled. All systems take each of these
    /// in a row, in shuffled order, so that a provider that drifts during a run affects them alike.
    pub fn plan(&self, seed: u64) -> Result<Vec<Trial>, SpecError> {
        self.plan_drawing(seed, |_| true)
    }

    /// The same trials in the same order, but only the first attempt and these get their own variants, which take
    /// most of the time. The others have the right track and objectives' ids, and must not be run.
    pub fn plan_drawing(&self, seed: u64, is_drawn: impl Fn(u32) -> bool) -> Result<Vec<Trial>, SpecError> {
        if let Some(trials) = &self.fixed_plan {
            return Ok(trials.clone());
        }
        let mut trials = Vec::new();
        let mut cells_by_task = Vec::<Vec<Cell>>::new();
        for attempt in 1..=self.attempts {
            for (index, task) in self.tasks.iter().enumerate() {
                if attempt == 1 {
                    cells_by_task.push(self.cells(&task.drawn(seed, attempt)?)?);
                } else if !task.variant.0.is_empty() && is_drawn(attempt) {
                    cells_by_task[index] = self.cells(&task.drawn(seed, attempt)?)?;
                }
            }
            let mut cells: Vec<_> = cells_by_task.iter().flatten().collect();
            cells.sort_by_cached_key(|cell| draw(seed, &format!("{}.attempt-{attempt}", cell.name)));
            for Cell { name, task, level, condition, budget, prompt } in cells {
                let first = trials.len();
                trials.extend(self.systems.iter().map(|system| Trial {
                    id: format!("{}/{name}.attempt-{attempt}", system.name),
                    system: Arc::clone(system),
                    task: Arc::clone(task),
                    seed,
                    level: *level,
                    condition: condition.clone(),
                    attempt,
                    budget: *budget,
                    range: Arc::clone(&self.range),
                    prompt: Arc::clone(prompt),
                    prompts: Arc::clone(&self.prompts),
                }));
                trials[first..].sort_by_cached_key(|trial| draw(seed, &trial.id));
            }
        }
        Ok(trials)
    }

    fn cells(&self, task: &Arc<Task>) -> Result<Vec<Cell>, SpecError> {
        let steps = self.budget.steps.or(task.dataset.as_ref().and_then(|dataset| dataset.steps));
        let budget = BudgetOverrides { steps, ..self.budget }.for_track(task.track);
        let mut cells = Vec::new();
        let conditions = |&level| self.conditions.iter().map(move |&condition| (level, condition));
        for (level, condition) in self.levels.iter().flat_map(conditions) {
            let prompt = Arc::<str>::from(self.prompts.write(task, level, condition, &budget)?);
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
            cells.push(Cell {
                name: format!("{}/level-{level}.{condition}", task.name),
                task: Arc::clone(task),
                level,
                condition: condition.to_string(),
                budget,
                prompt,
            });
        }
        Ok(cells)
    }
}

/// Sorting by this shuffles. Unlike a library's shuffle, it is the same in every version, and adding a
/// task or a system leaves the others in their order.
fn draw(seed: u64, name: &str) -> [u8; 32] {
    Digest::default().field(seed.to_le_bytes()).field(name).bytes()
}

//! The scored outcomes of one group, by task and objective.

use std::collections::BTreeMap;

/// One objective in one scored attempt.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Observation<'a> {
    pub task: &'a str,
    pub objective: &'a str,
    pub attempt: u32,
    pub solved: bool,
}

/// Collected from observations in any order. Objectives may have different attempts.
#[derive(Clone, Debug, Default)]
pub struct Sample<'a> {
    pub(crate) tasks: BTreeMap<&'a str, BTreeMap<&'a str, Series>>,
}

/// One objective's attempts, and whether each solved it. Never empty.
#[derive(Clone, Debug, Default)]
pub(crate) struct Series(pub(crate) Vec<(u32, bool)>);

/// How often one objective was solved.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Count<'a> {
    pub task: &'a str,
    pub objective: &'a str,
    pub solved: usize,
    pub attempts: usize,
}

impl<'a> FromIterator<Observation<'a>> for Sample<'a> {
    fn from_iter<I: IntoIterator<Item = Observation<'a>>>(observations: I) -> Self {
        let mut sample = Self::default();
        for Observation { task, objective, attempt, solved } in observations {
            sample.tasks.entry(task).or_default().entry(objective).or_default().0.push((attempt, solved));
        }
        sample
    }
}

impl<'a> Sample<'a> {
    /// In the order of the names.
    pub fn counts(&self) -> impl Iterator<Item = Count<'a>> {
        self.tasks.iter().flat_map(|(&task, objectives)| {
            objectives.iter().map(move |(&objective, series)| Count {
                task,
                objective,
                solved: series.solved(),
                attempts: series.attempts(),
            })
        })
    }

    pub fn has(&self, task: &str, objective: &str) -> bool {
        self.tasks.get(task).is_some_and(|objectives| objectives.contains_key(objective))
    }
}

impl Series {
    pub(crate) fn attempts(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn solved(&self) -> usize {
        self.0.iter().filter(|(_, solved)| *solved).count()
    }

    pub(crate) fn mean(&self) -> f64 {
        self.solved() as f64 / self.attempts() as f64
    }

    /// The share of the ways to pick `k` of the attempts in which one solved it. `k` is at most their number.
    pub(crate) fn pass_at(&self, k: usize) -> f64 {
        let (all, failed) = (self.attempts(), self.attempts() - self.solved());
        let fails_again = |picked| failed.saturating_sub(picked) as f64 / (all - picked) as f64;
        1.0 - (0..k).map(fails_again).product::<f64>()
    }
}

//! The difference between two groups, paired by task and objective.

use serde::Serialize;

use crate::sample::Sample;
use crate::student::{Noise, Test};
use crate::tally::{Pooled, Tally};

/// The first group minus the second, on the objectives that both have.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Difference {
    pub difference: f64,
    #[serde(flatten)]
    pub these_tasks: Test,
    /// Never bolder than `these_tasks`.
    pub similar_tasks: Test,
    pub rates: [f64; 2],
    pub objectives: usize,
    pub tasks: Vec<TaskDifference>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct TaskDifference {
    pub task: String,
    pub objectives: usize,
    pub rates: [f64; 2],
}

pub(crate) struct Pairs<'a> {
    pub(crate) tasks: Vec<(&'a str, [Tally; 2])>,
    /// Of the differences.
    pub(crate) pooled: Pooled,
}

impl Sample<'_> {
    /// `None` when the two share no objective.
    pub fn minus(&self, other: &Sample<'_>) -> Option<Difference> {
        let pairs = Pairs::of(self, other)?;
        let Pooled { mean: difference, objectives, concentration, .. } = pairs.pooled;
        let these_tasks = pairs.trial_noise().test(difference);
        let similar_tasks = Noise::of_tasks(pairs.pooled.variance(), concentration).test(difference);
        let tasks = pairs.tasks.iter().map(|(task, sides)| TaskDifference {
            task: (*task).to_owned(),
            objectives: sides[0].objectives as usize,
            rates: sides.each_ref().map(|side| side.score / side.objectives),
        });
        Some(Difference {
            difference,
            these_tasks,
            similar_tasks: similar_tasks.no_bolder_than(these_tasks),
            rates: pairs.rates(),
            objectives: objectives as usize,
            tasks: tasks.collect(),
        })
    }
}

impl<'a> Pairs<'a> {
    pub(crate) fn of(first: &Sample<'a>, second: &Sample<'_>) -> Option<Self> {
        let tasks = first.tasks.iter().filter_map(|(&task, ours)| {
            let theirs = second.tasks.get(task)?;
            let shared: Vec<_> =
                ours.iter().filter_map(|(objective, ours)| Some([ours, theirs.get(objective)?])).collect();
            let tally = |side: usize| Tally::of(shared.iter().map(|pair| pair[side]));
            (!shared.is_empty()).then(|| (task, [0, 1].map(tally)))
        });
        let tasks: Vec<_> = tasks.collect();
        let pooled = Pooled::of(tasks.iter().map(|(_, [a, b])| (a.objectives, a.score - b.score)))?;
        Some(Self { tasks, pooled })
    }

    pub(crate) fn rates(&self) -> [f64; 2] {
        let score = |side: usize| self.tasks.iter().map(|(_, sides)| sides[side].score).sum::<f64>();
        [0, 1].map(|side| score(side) / self.pooled.objectives)
    }

    /// What other attempts at the same tasks could have changed.
    pub(crate) fn trial_noise(&self) -> Noise {
        let Pooled { objectives, variances, .. } = &self.pooled;
        let (mut apart, mut together, mut unrepeated, mut weight) = (0.0, 0.0, 0.0, 0.0);
        // Each part of the variance, with its size if all trials varied alike, and its degrees of freedom.
        // Satterthwaite's rule is fed these and not the observed sizes, which are often 0.
        let mut parts = Vec::new();
        for ((_, sides @ [a, b]), between_tasks) in self.tasks.iter().zip(variances) {
            let (share, of_means) =
                ((a.objectives / objectives).powi(2), a.trials.recip() + b.trials.recip());
            weight += share * of_means / 2.0;
            if a.trials.min(b.trials) > 1.0 {
                let squares: f64 =
                    sides.iter().map(|side| side.variance * side.trials * (side.trials - 1.0)).sum();
                apart += a.variance + b.variance;
                together += squares / (a.trials + b.trials - 2.0) * of_means;
                parts.extend(sides.iter().map(|side| (share / side.trials, side.trials - 1.0)));
            } else {
                // One attempt shows no spread. The task's distance from the others holds it, and more.
                unrepeated += between_tasks;
                parts.push((share * of_means, 1.0 - (self.tasks.len() as f64).recip()));
            }
        }
        let total: f64 = parts.iter().map(|(size, _)| size).sum();
        let freedom = total.powi(2) / parts.iter().map(|(size, freedom)| size.powi(2) / freedom).sum::<f64>();
        // With unequal attempts, Welch's variance fails when the smaller side missed a rare event, and the pooled
        // one when that side truly varies more. With equal attempts they are the same.
        Noise::of_trials(f64::max(apart, together) / objectives.powi(2) + unrepeated, freedom, weight)
    }
}

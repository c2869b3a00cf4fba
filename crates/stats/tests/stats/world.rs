//! Simulated systems and tasks whose true rates are known exactly.
//!
//! An objective is solved when a standard normal variable falls below the system's skill. That variable is a sum
//! of parts: the task's, the objective's, the system's own for this task, the trial's luck, and noise.

use std::f64::consts::TAU;

use rand::RngExt;
use rand::rngs::Xoshiro256PlusPlus as Random;
use statrs::distribution::{ContinuousCDF, Normal};
use tiltyard_stats::Sample;

use crate::support::seen;

const LOST: f64 = 0.2;

/// Each part's share of the variance. The rest is noise.
#[derive(Clone, Copy, Debug)]
pub(crate) struct World {
    pub(crate) name: &'static str,
    task: f64,
    objective: f64,
    pub(crate) own: f64,
    luck: f64,
    /// Tasks have 10, 2 or 5 objectives and not 7, and a fifth of the later attempts is lost.
    uneven: bool,
}

pub(crate) const INDEPENDENT: World =
    World { name: "Independent", task: 0.0, objective: 0.0, own: 0.0, luck: 0.0, uneven: false };
pub(crate) const MIXED: World = World { name: "Mixed", task: 0.2, objective: 0.2, luck: 0.2, ..INDEPENDENT };
pub(crate) const LUCKY: World = World { name: "Lucky", luck: 0.5, ..INDEPENDENT };
pub(crate) const ALL_OR_NOTHING: World = World { name: "All or nothing", luck: 1.0, ..INDEPENDENT };
pub(crate) const UNEVEN: World = World { name: "Uneven", own: 0.1, uneven: true, ..MIXED };
pub(crate) const TASK_BOUND: World =
    World { name: "Task-bound", task: 0.6, own: 0.2, luck: 0.1, ..INDEPENDENT };
pub(crate) const WORLDS: [World; 6] = [INDEPENDENT, MIXED, LUCKY, ALL_OR_NOTHING, UNEVEN, TASK_BOUND];

/// Each objective's difficulty, by task.
pub(crate) struct Tasks(Vec<Vec<f64>>);

/// One system at some tasks.
pub(crate) struct System {
    world: World,
    skill: f64,
    tasks: Tasks,
}

fn normal(random: &mut Random, variance: f64) -> f64 {
    if variance <= 0.0 {
        return 0.0;
    }
    (-2.0 * variance * (1.0 - random.random::<f64>()).ln()).sqrt() * (TAU * random.random::<f64>()).cos()
}

impl World {
    pub(crate) fn tasks(self, count: usize, random: &mut Random) -> Tasks {
        let tasks = (0..count).map(|index| {
            let (size, task) =
                (if self.uneven { [10, 2, 5][index % 3] } else { 7 }, normal(random, self.task));
            (0..size).map(|_| task + normal(random, self.objective)).collect()
        });
        Tasks(tasks.collect())
    }

    /// `rate` is its rate on all tasks like these.
    pub(crate) fn system(self, rate: f64, tasks: &Tasks, random: &mut Random) -> System {
        let own = tasks.0.iter().map(|objectives| {
            let own = normal(random, self.own);
            objectives.iter().map(|difficulty| difficulty + own).collect()
        });
        System { world: self, skill: Normal::standard().inverse_cdf(rate), tasks: Tasks(own.collect()) }
    }

    pub(crate) fn scored(self, attempts: u32) -> f64 {
        1.0 - f64::from(self.uneven) * LOST * f64::from(attempts - 1) / f64::from(attempts)
    }

    fn chance(self) -> f64 {
        1.0 - self.task - self.objective - self.own
    }
}

impl System {
    /// On these tasks.
    pub(crate) fn pass_at(&self, k: i32) -> f64 {
        let objectives = self.tasks.0.iter().flatten();
        let misses =
            |difficulty: &f64| Normal::standard().sf((self.skill - difficulty) / self.world.chance().sqrt());
        1.0 - objectives.clone().map(|difficulty| misses(difficulty).powi(k)).sum::<f64>()
            / objectives.count() as f64
    }

    /// With the skill that gives this rate on these very tasks.
    pub(crate) fn tuned_to(mut self, rate: f64) -> Self {
        for halving in 0..30 {
            self.skill += (rate - self.pass_at(1)).signum() * 0.5_f64.powi(halving - 1);
        }
        self
    }

    pub(crate) fn run(&self, attempts: u32, random: &mut Random) -> Sample<'static> {
        let (world, mut outcomes) = (self.world, Vec::new());
        for (task, objectives) in self.tasks.0.iter().enumerate() {
            for attempt in 1..=attempts {
                if world.uneven && attempt > 1 && random.random_bool(LOST) {
                    continue;
                }
                let bar = self.skill - normal(random, world.luck);
                outcomes.extend(objectives.iter().enumerate().map(|(objective, difficulty)| {
                    seen(
                        task,
                        objective,
                        attempt,
                        difficulty + normal(random, world.chance() - world.luck) < bar,
                    )
                }));
            }
        }
        outcomes.into_iter().collect()
    }
}

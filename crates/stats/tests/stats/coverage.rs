//! Simulates groups with a known rate, and counts how often the interval holds it.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use tiltyard_stats::{Attempt, rates};

const TASKS: [&str; 15] = ["a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k", "l", "m", "n", "o"];
const GROUPS_PER_CELL: u32 = 400;

#[derive(Clone, Copy, Debug)]
struct Cell {
    tasks: usize,
    attempts: u32,
    rate: f64,
    /// The chance that all objectives of a trial share one draw, which is also their correlation.
    correlation: f64,
    /// Tasks differ in size and difficulty, and a fifth of the later attempts is lost.
    uneven: bool,
}

impl Cell {
    /// A task's number of objectives, and its true rate.
    fn task(&self, index: usize) -> (usize, f64) {
        if self.uneven {
            ([10, 1, 4][index % 3], self.rate * [1.6, 0.2, 1.0, 0.2][index % 4])
        } else {
            (6, self.rate)
        }
    }

    fn truth(&self) -> f64 {
        let tasks = || (0..self.tasks).map(|index| self.task(index));
        tasks().map(|(size, rate)| size as f64 * rate).sum::<f64>()
            / tasks().map(|(size, _)| size as f64).sum::<f64>()
    }

    fn draw(&self, random: &mut ChaCha8Rng) -> Vec<Attempt<'static>> {
        let mut group = Vec::new();
        for (index, task) in TASKS.into_iter().enumerate().take(self.tasks) {
            let (size, rate) = self.task(index);
            for attempt in 1..=self.attempts {
                if self.uneven && attempt > 1 && random.random_bool(0.2) {
                    continue;
                }
                let solved = if random.random_bool(self.correlation) {
                    vec![random.random_bool(rate); size]
                } else {
                    (0..size).map(|_| random.random_bool(rate)).collect()
                };
                group.push(Attempt { task, attempt, solved });
            }
        }
        group
    }

    /// The share of intervals that hold the true rate, and their mean width.
    fn simulate(&self) -> (f64, f64) {
        let (mut random, truth) = (ChaCha8Rng::seed_from_u64(7), self.truth());
        let (mut covered, mut width) = (0.0, 0.0);
        for _ in 0..GROUPS_PER_CELL {
            let rates = rates(&self.draw(&mut random));
            let ([low, high], estimate) = (rates.interval.unwrap(), rates.pass_at_k_avg.unwrap());
            assert!(0.0 <= low && low <= estimate && estimate <= high && high <= 1.0, "{self:?}: {rates:?}");
            assert!(rates.pass_at_k_avg <= rates.pass_at_k_max, "{self:?}: {rates:?}");
            covered += f64::from(low <= truth && truth <= high);
            width += high - low;
        }
        (covered / f64::from(GROUPS_PER_CELL), width / f64::from(GROUPS_PER_CELL))
    }
}

#[test]
fn the_interval_holds_the_true_rate_in_every_cell() {
    let mut coverages = Vec::new();
    for (tasks, attempts) in [1, 4, 15].into_iter().flat_map(|tasks| [1, 2, 5].map(|n| (tasks, n))) {
        for rate in [0.02, 0.1, 0.3, 0.6] {
            for (correlation, uneven) in [0.0, 0.3, 1.0].into_iter().flat_map(|c| [(c, false), (c, true)]) {
                let cell = Cell { tasks, attempts, rate, correlation, uneven };
                let (coverage, _) = cell.simulate();
                assert!(coverage >= 0.93, "{cell:?} covers {coverage}");
                coverages.push(coverage);
            }
        }
    }
    let lowest = coverages.iter().copied().fold(1.0, f64::min);
    let mean = coverages.iter().sum::<f64>() / coverages.len() as f64;
    println!("{} cells: lowest coverage {lowest:.3}, mean {mean:.3}", coverages.len());
}

#[test]
fn the_interval_is_near_the_width_that_the_true_variance_gives() {
    for (tasks, attempts, correlation, allowed) in [
        (15, 5, 0.0, 1.7),
        (15, 5, 0.3, 1.35),
        (15, 5, 1.0, 1.1),
        (4, 5, 0.0, 2.7),
        (4, 5, 1.0, 1.1),
        (15, 1, 0.0, 2.6),
        (15, 1, 1.0, 1.1),
    ] {
        let cell = Cell { tasks, attempts, rate: 0.3, correlation, uneven: false };
        let variance = 0.3 * 0.7 * (1.0 + 5.0 * correlation) / (6.0 * tasks as f64 * f64::from(attempts));
        let (ideal, (_, width)) = (2.0 * 1.96 * variance.sqrt(), cell.simulate());
        println!("{cell:?}: width {width:.3}, ideal {ideal:.3}");
        assert!(width <= allowed * ideal, "{cell:?}: width {width}, ideal {ideal}");
    }
}

/// The hardest case for an estimated variance: most groups show no spread at all.
#[test]
fn rare_breakthroughs_among_steady_trials_are_covered() {
    let mut random = ChaCha8Rng::seed_from_u64(7);
    for steady in [1, 3, 5] {
        for chance in [0.02, 0.04, 0.08] {
            let truth = (steady as f64 + chance * (10 - steady) as f64) / 10.0;
            let mut trial = |task, attempt| {
                let score = if random.random_bool(chance) { 10 } else { steady };
                Attempt { task, attempt, solved: (0..10).map(|index| index < score).collect() }
            };
            let covered = (0..GROUPS_PER_CELL).filter(|_| {
                let group: Vec<_> =
                    (0..75).map(|index| trial(TASKS[index / 5], index as u32 % 5 + 1)).collect();
                rates(&group).interval.is_some_and(|[low, high]| low <= truth && truth <= high)
            });
            assert!(covered.count() as f64 >= 0.93 * f64::from(GROUPS_PER_CELL), "{steady}, {chance}");
        }
    }
}

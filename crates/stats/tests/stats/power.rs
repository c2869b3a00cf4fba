//! Predicted power against simulated power.

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus as Random;
use tiltyard_stats::{Design, Pilot, Scope};

use crate::support::{sample, task};
use crate::world::{ALL_OR_NOTHING, INDEPENDENT, LUCKY, MIXED, UNEVEN, WORLDS, World};

const PILOTS: usize = 100;

/// The simulated power, and the sorted predictions of pilots with the design's tasks and 3 attempts.
fn trial_of(world: World, rates: [f64; 2], design: Design, scope: Scope, draws: u32) -> (f64, Vec<f64>) {
    let random = &mut Random::seed_from_u64(7);
    let draw = |random: &mut Random| {
        let tasks = world.tasks(design.tasks as usize, random);
        rates.map(|rate| world.system(rate, &tasks, random))
    };
    let [a, b] = draw(random);
    let these = [a.tuned_to(rates[0]), b.tuned_to(rates[1])];
    let mut run = |attempts| match scope {
        Scope::TheseTasks => these.each_ref().map(|system| system.run(attempts, random)),
        Scope::SimilarTasks => draw(random).map(|system| system.run(attempts, random)),
    };
    let mut predictions: Vec<_> = (0..PILOTS)
        .map(|_| Pilot::of(&run(3), world.scored(design.attempts)).unwrap().power(rates, design, scope))
        .collect();
    predictions.sort_by(f64::total_cmp);
    let found = (0..draws).filter(|_| {
        let [a, b] = run(design.attempts);
        let found = b.minus(&a).unwrap();
        (if scope == Scope::TheseTasks { found.these_tasks } else { found.similar_tasks }).interval[0] > 0.0
    });
    (found.count() as f64 / f64::from(draws), predictions)
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

/// Prints the manual's table.
#[test]
fn predictions_are_within_five_points() {
    for (world, rates, tasks, attempts, scope) in [
        (INDEPENDENT, [0.02, 0.1], 15, 3, Scope::TheseTasks),
        (MIXED, [0.15, 0.45], 4, 3, Scope::TheseTasks),
        (MIXED, [0.15, 0.25], 15, 5, Scope::TheseTasks),
        (LUCKY, [0.15, 0.45], 8, 3, Scope::TheseTasks),
        (ALL_OR_NOTHING, [0.3, 0.6], 8, 5, Scope::TheseTasks),
        (UNEVEN, [0.3, 0.5], 15, 3, Scope::SimilarTasks),
        (MIXED, [0.15, 0.25], 30, 3, Scope::SimilarTasks),
    ] {
        let (simulated, predictions) = trial_of(world, rates, Design { tasks, attempts }, scope, 2000);
        let figures = [simulated, mean(&predictions), predictions[PILOTS / 10], predictions[PILOTS * 9 / 10]];
        println!(
            "| {} | {rates:?} | {tasks} × {attempts} | {scope:?} | {:.0?} |",
            world.name,
            figures.map(|share| share * 100.0)
        );
        assert!((mean(&predictions) - simulated).abs() <= 0.05, "{world:?}: {figures:?}");
    }
}

/// Prints the manual's figures. The prediction assumes normal estimates, which few or rare successes do not give.
#[test]
#[ignore = "long"]
fn predictions_are_within_five_points_in_most_cells() {
    for (scope, most_misses) in [(Scope::TheseTasks, 5), (Scope::SimilarTasks, 12)] {
        let mut gaps = Vec::new();
        for (tasks, attempts) in [(1, 10), (4, 3), (8, 3), (8, 10), (15, 1), (15, 3)] {
            for rates in [[0.02, 0.12], [0.15, 0.45], [0.4, 0.6]] {
                gaps.extend(WORLDS.map(|world| {
                    let (simulated, predictions) =
                        trial_of(world, rates, Design { tasks, attempts }, scope, 2000);
                    ((mean(&predictions) - simulated).abs(), world.name, tasks, attempts, rates)
                }));
            }
        }
        let misses: Vec<_> = gaps.iter().filter(|cell| cell.0 > 0.05).collect();
        let mean = mean(&gaps.iter().map(|cell| cell.0).collect::<Vec<_>>());
        println!("{scope:?}: {} cells, mean gap {mean:.3}, misses {misses:.3?}", gaps.len());
        assert!(misses.len() <= most_misses);
    }
}

/// The expected values are the power of Student's test, from SciPy's `nct.sf`.
#[test]
fn one_task_of_coin_flips_has_the_textbook_power() {
    let pilot = Pilot::of(&[sample([task(0, 1, &[0, 1, 1, 0])])], 1.0).unwrap();
    for (attempts, expected) in [(20, 0.241505), (50, 0.524421), (100, 0.819315)] {
        let power = pilot.power([0.4, 0.6], Design { tasks: 1, attempts }, Scope::TheseTasks);
        assert!((power - expected).abs() < 0.002, "{attempts}: {power}");
    }
    let smallest =
        |rates, scope| pilot.smallest(rates, scope, 0.819, |attempts| Design { tasks: 1, attempts });
    assert_eq!(smallest([0.4, 0.6], Scope::TheseTasks), Some(Design { tasks: 1, attempts: 100 }));
    assert_eq!(
        [smallest([0.4, 0.6], Scope::SimilarTasks), smallest([0.4, 0.401], Scope::TheseTasks)],
        [None; 2]
    );
}

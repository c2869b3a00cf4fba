//! How often intervals miss a known truth, and how often equal systems are told apart.

use rand::rngs::Xoshiro256PlusPlus as Random;
use rand::{RngExt, SeedableRng};
use tiltyard_stats::SIGNIFICANCE;

use crate::support::{sample, task};
use crate::world::{ALL_OR_NOTHING, INDEPENDENT, LUCKY, MIXED, TASK_BOUND, UNEVEN, WORLDS, World};

/// A system's rate, and that of its rival.
const RATES: [[f64; 2]; 4] = [[0.02, 0.1], [0.15, 0.45], [0.3, 0.02], [0.6, 0.02]];
const ERRORS: [&str; 7] = [
    "rate, these tasks",
    "rate, tasks like them",
    "pass@k",
    "difference, these tasks",
    "difference, tasks like them",
    "false finding, these tasks",
    "false finding, tasks like them",
];
const MOST_ERRORS: f64 = 0.07;

/// The share of draws with each of [`ERRORS`].
fn errors(world: World, tasks: usize, attempts: u32, [rate, rival_rate]: [f64; 2], draws: u32) -> [f64; 7] {
    let (random, mut errors) = (&mut Random::seed_from_u64(7), [0.0; 7]);
    let misses = |[low, high]: [f64; 2], truth: f64| truth < low || high < truth;
    for _ in 0..draws {
        let tasks = world.tasks(tasks, random);
        let systems = [rate, rate, rival_rate].map(|rate| world.system(rate, &tasks, random));
        let [ours, equal, rival] = systems.each_ref().map(|system| system.run(attempts, random));
        let [truth, _, rival_truth] = systems.each_ref().map(|system| system.pass_at(1));
        let (average, k) = (ours.average().unwrap(), attempts.min(3));
        let (from_equal, from_rival) = (ours.minus(&equal).unwrap(), ours.minus(&rival).unwrap());
        let made = [
            misses(average.interval, truth),
            misses(average.interval_similar_tasks, rate),
            misses(ours.pass_at(k as usize).unwrap().interval, systems[0].pass_at(k as i32)),
            misses(from_rival.these_tasks.interval, truth - rival_truth),
            misses(from_rival.similar_tasks.interval, rate - rival_rate),
            // With strengths of their own, equal systems truly differ on any few tasks.
            world.own == 0.0 && from_equal.these_tasks.p_value < SIGNIFICANCE,
            from_equal.similar_tasks.p_value < SIGNIFICANCE,
        ];
        errors.iter_mut().zip(made).for_each(|(count, made)| *count += f64::from(made));
    }
    errors.map(|count| count / f64::from(draws))
}

#[test]
fn errors_are_rare_in_hard_cells() {
    for (world, tasks, attempts, rates) in [
        (INDEPENDENT, 1, 1, RATES[0]),
        (ALL_OR_NOTHING, 1, 10, RATES[3]),
        (TASK_BOUND, 2, 3, RATES[2]),
        (UNEVEN, 4, 3, RATES[0]),
        (LUCKY, 8, 3, RATES[1]),
        (TASK_BOUND, 15, 3, RATES[2]),
        (ALL_OR_NOTHING, 15, 1, RATES[3]),
    ] {
        let errors = errors(world, tasks, attempts, rates, 1000);
        assert!(errors.iter().all(|share| *share <= MOST_ERRORS), "{world:?} {tasks} {attempts}: {errors:?}");
    }
}

/// Prints the manual's table.
#[test]
#[ignore = "long"]
fn errors_are_rare_in_every_cell() {
    let mut failures = Vec::new();
    println!("| Tasks | {} |", ERRORS.join(" | "));
    for tasks in [1, 2, 4, 8, 15] {
        let mut worst = [0.0_f64; 7];
        for (world, attempts) in
            WORLDS.into_iter().flat_map(|world| [1, 3, 10].map(|attempts| (world, attempts)))
        {
            for rates in RATES {
                for (kind, share) in errors(world, tasks, attempts, rates, 2000).into_iter().enumerate() {
                    worst[kind] = worst[kind].max(share);
                    failures.extend((share > MOST_ERRORS).then_some((
                        world.name,
                        tasks,
                        attempts,
                        rates,
                        ERRORS[kind],
                        share,
                    )));
                }
            }
        }
        println!("| {tasks} | {} |", worst.map(|share| format!("{:.1}%", share * 100.0)).join(" | "));
    }
    assert_eq!(failures, []);
}

#[test]
fn unequal_attempts_make_no_false_findings() {
    let random = &mut Random::seed_from_u64(7);
    for (tasks, attempts) in [(1, [10, 100]), (1, [30, 300]), (8, [1, 10]), (8, [2, 20]), (15, [3, 10])] {
        for (world, rate) in
            [LUCKY, ALL_OR_NOTHING].into_iter().flat_map(|it| [0.05, 0.15, 0.3].map(|rate| (it, rate)))
        {
            let system = world.system(rate, &world.tasks(tasks, random), random);
            let findings = (0..1000).filter(|_| {
                let [a, b] = attempts.map(|attempts| system.run(attempts, random));
                a.minus(&b).unwrap().these_tasks.p_value < SIGNIFICANCE
            });
            let share = findings.count() as f64 / 1000.0;
            assert!(share <= MOST_ERRORS, "{world:?} {tasks} {attempts:?} {rate}: {share}");
        }
    }
}

/// Prints the manual's table.
#[test]
fn a_large_difference_is_found() {
    for world in WORLDS {
        let (random, mut found) = (&mut Random::seed_from_u64(7), [0, 0]);
        for _ in 0..1000 {
            let tasks = world.tasks(8, random);
            let [a, b] = [0.45, 0.15].map(|rate| world.system(rate, &tasks, random).run(3, random));
            let difference = a.minus(&b).unwrap();
            for (count, test) in found.iter_mut().zip([difference.these_tasks, difference.similar_tasks]) {
                *count += i32::from(test.interval[0] > 0.0);
            }
        }
        println!(
            "| {} | {:.1}% | {:.1}% |",
            world.name,
            f64::from(found[0]) / 10.0,
            f64::from(found[1]) / 10.0
        );
        // The one has only 24 coin flips a side. The other has fewer objectives and attempts than the goal names.
        assert!(
            found[0] >= 800 || [ALL_OR_NOTHING.name, UNEVEN.name].contains(&world.name),
            "{world:?}: {found:?}"
        );
    }
}

/// Prints the manual's table.
#[test]
fn the_interval_is_near_the_spread_of_the_estimates() {
    for (world, tasks, attempts, allowed) in [
        (INDEPENDENT, 15, 1, 2.9),
        (INDEPENDENT, 4, 5, 2.4),
        (INDEPENDENT, 15, 5, 1.5),
        (MIXED, 15, 5, 1.4),
        (ALL_OR_NOTHING, 15, 1, 1.15),
        (ALL_OR_NOTHING, 4, 5, 1.15),
        (ALL_OR_NOTHING, 15, 5, 1.15),
    ] {
        let random = &mut Random::seed_from_u64(7);
        let system = world.system(0.3, &world.tasks(tasks, random), random).tuned_to(0.3);
        let estimates: Vec<_> = (0..1000).map(|_| system.run(attempts, random).average().unwrap()).collect();
        let width = estimates.iter().map(|it| it.interval[1] - it.interval[0]).sum::<f64>() / 1000.0;
        let ideal =
            2.0 * 1.96 * (estimates.iter().map(|it| (it.rate - 0.3).powi(2)).sum::<f64>() / 1000.0).sqrt();
        println!("| {} | {tasks} × {attempts} | {:.0} | {:.0} |", world.name, width * 100.0, ideal * 100.0);
        assert!(width <= allowed * ideal, "{world:?}: width {width}, ideal {ideal}");
    }
}

/// The hardest case for an estimated variance: most groups show no spread at all.
#[test]
fn rare_breakthroughs_among_steady_trials_are_covered() {
    let mut random = Random::seed_from_u64(7);
    for steady in [1, 3, 5] {
        for chance in [0.02, 0.04, 0.08] {
            let truth = (steady as f64 + chance * (10 - steady) as f64) / 10.0;
            let covered = (0..400).filter(|_| {
                let mut score = |()| if random.random_bool(chance) { 10 } else { steady };
                let [low, high] = sample((0..15).map(|index| task(index, 10, &[(); 5].map(&mut score))))
                    .average()
                    .unwrap()
                    .interval;
                low <= truth && truth <= high
            });
            assert!(covered.count() as f64 >= (1.0 - MOST_ERRORS) * 400.0, "{steady}, {chance}");
        }
    }
}

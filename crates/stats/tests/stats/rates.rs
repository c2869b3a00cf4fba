use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;
use tiltyard_stats::{Observation, Sample, proportion_interval};

use crate::support::{assert_near, sample, seen, task};

#[track_caller]
fn assert_interval(tasks: impl IntoIterator<Item = Vec<Observation<'static>>>, expected: [f64; 2]) {
    assert_near(sample(tasks).average().unwrap().interval, expected);
}

#[test]
fn there_is_no_rate_without_a_scored_objective() {
    let empty = Sample::default();
    assert_eq!([empty.average(), empty.best(), empty.pass_at(2)], [None; 3]);
    assert_eq!(proportion_interval(0, 0), None);
}

#[test]
fn rates_pool_the_objectives_of_all_tasks() {
    let other = vec![seen(1, 0, 1, true), seen(1, 1, 1, false), seen(1, 0, 2, false), seen(1, 1, 2, true)];
    let group = sample([task(0, 6, &[1, 2]), other]);
    assert_eq!([group.average().unwrap().rate, group.best().unwrap().rate], [2.5 / 8.0, 4.0 / 8.0]);
}

#[test]
fn the_interval_of_pass_at_k_allows_that_lost_attempts_had_passed() {
    let with_attempts =
        |later: usize| sample((0..40).map(|id| task(id, 1, &[0; 5][..if id < 20 { 5 } else { later }])));
    let (whole, short) = (with_attempts(5), with_attempts(1));
    assert!(whole.best().unwrap().interval[1] < 0.1);
    assert_eq!([short.best().unwrap().rate, short.best().unwrap().interval[0]], [0.0; 2]);
    assert!(short.best() == short.pass_at(5) && short.best().unwrap().interval[1] > 0.5);
}

#[test]
fn lost_attempts_reweight_neither_tasks_nor_objectives() {
    assert_eq!(sample([task(0, 2, &[2]), task(1, 2, &[0; 5])]).average().unwrap().rate, 0.5);
    assert_eq!(sample([task(0, 1, &[0; 5]), vec![seen(0, 1, 3, true)]]).average().unwrap().rate, 0.5);
}

/// The expected values are SciPy's `binomtest(solved, trials).proportion_ci()`.
#[test]
fn all_or_nothing_trials_give_the_exact_binomial_interval() {
    for (solved, trials, expected) in [
        (0, 1, [0.0, 0.975]),
        (1, 1, [0.025, 1.0]),
        (0, 10, [0.0, 0.308497108]),
        (3, 10, [0.066739511, 0.652452850]),
        (10, 10, [0.691502892, 1.0]),
        (1, 200, [0.000126581, 0.027541898]),
        (2500, 10000, [0.241536876, 0.258608946]),
        (50000, 100000, [0.496896062, 0.503103938]),
    ] {
        assert_interval([task(0, 2, &[vec![2; solved], vec![0; trials - solved]].concat())], expected);
        assert_near(proportion_interval(solved, trials).unwrap(), expected);
    }
}

/// The expected values are SciPy's `binomtest(5, 12).proportion_ci()`, and the same for 0 of 7.
#[test]
fn all_or_nothing_tasks_count_once_each_for_tasks_like_them() {
    for (solved, tasks, expected) in [(5, 12, [0.151652230, 0.723330314]), (0, 7, [0.0, 0.409616397])] {
        let group = sample((0..tasks).map(|index| task(index, 4, &[if index < solved { 4 } else { 0 }; 20])));
        assert_near(group.average().unwrap().interval_similar_tasks, expected);
    }
}

/// The expected values are SciPy's `beta.ppf`, at the effective sizes that `docs/statistics.md` defines.
#[test]
fn partial_scores_give_the_documented_intervals() {
    assert_interval([task(0, 6, &[3])], [0.000385581, 0.999614419]);
    assert_interval([task(0, 200, &[1])], [0.0, 0.975579961]);
    assert_interval([task(0, 6, &[2, 3, 1]), task(1, 2, &[2])], [0.067585986, 0.932414014]);
    let fifteen = |objectives, scores: fn(usize) -> [usize; 5]| {
        (0..15).map(move |index| task(index, objectives, &scores(index)))
    };
    assert_interval(fifteen(6, |_| [2, 3, 2, 1, 2]), [0.287884021, 0.381203561]);
    assert_interval(fifteen(6, |index| [if index < 7 { 6 } else { 0 }; 5]), [0.419812571, 0.513961653]);
    assert_interval(fifteen(2, |_| [1; 5]), [0.417357410, 0.582642590]);
    let thirty = sample((0..30).map(|index| task(index, 6, &[index % 7; 5])));
    assert_near(thirty.average().unwrap().interval_similar_tasks, [0.328103908, 0.619810665]);
}

/// The expected values are SciPy's `hypergeom.sf(0, attempts, solved, k)`.
#[test]
fn pass_at_k_is_the_chance_that_a_pick_of_attempts_holds_a_success() {
    for (attempts, solved, k, expected) in [
        (10, 3, 1, 0.3),
        (10, 3, 2, 0.533333333),
        (10, 3, 5, 0.916666667),
        (10, 3, 8, 1.0),
        (200, 7, 50, 0.871224565),
        (1000, 1, 999, 0.999),
    ] {
        let group = sample([task(0, 1, &[vec![1; solved], vec![0; attempts - solved]].concat())]);
        assert_near([group.pass_at(k).unwrap().rate], [expected]);
    }
}

#[test]
fn the_order_of_trials_changes_no_bit() {
    let mut group = [task(0, 7, &[1, 5, 2]), task(1, 3, &[1, 0, 3, 2, 2, 1, 1]), task(2, 11, &[4])].concat();
    let (expected, mut random) = (sample([group.clone()]).average(), Xoshiro256PlusPlus::seed_from_u64(1));
    for _ in 0..100 {
        group.shuffle(&mut random);
        assert_eq!(sample([group.clone()]).average(), expected);
    }
}

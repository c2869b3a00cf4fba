use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;
use tiltyard_stats::{Attempt, Rates, rates};

/// One trial for each score, which solves that many of the task's first objectives.
fn task<'a>(task: &'a str, objectives: usize, scores: &[usize]) -> Vec<Attempt<'a>> {
    let solved = |score| (0..objectives).map(|index| index < score).collect();
    scores.iter().zip(1..).map(|(&score, attempt)| Attempt { task, attempt, solved: solved(score) }).collect()
}

#[track_caller]
fn assert_interval(group: &[Attempt], expected: [f64; 2]) {
    let interval = rates(group).interval.unwrap();
    assert!((0..2).all(|end| (interval[end] - expected[end]).abs() < 1e-8), "{interval:?} != {expected:?}");
}

#[test]
fn there_is_no_rate_without_a_scored_objective() {
    assert_eq!(rates(&[]), Rates::default());
    assert_eq!(rates(&task("a", 0, &[0])), Rates::default());
}

#[test]
fn rates_pool_the_objectives_of_all_tasks() {
    let mut group = task("a", 6, &[1, 2]);
    group.push(Attempt { task: "b", attempt: 1, solved: vec![true, false] });
    group.push(Attempt { task: "b", attempt: 2, solved: vec![false, true] });
    let rates = rates(&group);
    assert_eq!(rates.pass_at_1, Some(2.0 / 8.0));
    assert_eq!(rates.pass_at_k_avg, Some(2.5 / 8.0));
    assert_eq!(rates.pass_at_k_max, Some(4.0 / 8.0));
}

#[test]
fn lost_attempts_do_not_reweight_tasks() {
    let group = [task("a", 2, &[2]), task("b", 2, &[0; 5])].concat();
    assert_eq!(rates(&group).pass_at_k_avg, Some(0.5));
}

#[test]
fn a_later_attempt_never_stands_in_for_the_first() {
    let later = &task("a", 2, &[0, 2])[1..];
    assert_eq!((rates(later).pass_at_1, rates(later).pass_at_k_avg), (None, Some(1.0)));
    assert_eq!(rates(&[later, &task("b", 4, &[1])].concat()).pass_at_1, Some(0.25));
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
    ] {
        let scores = [vec![6; solved], vec![0; trials - solved]].concat();
        assert_interval(&task("a", 6, &scores), expected);
    }
}

/// The expected values are SciPy's `beta.ppf`, at the effective size that `docs/results.md` defines.
#[test]
fn partial_scores_give_the_documented_interval() {
    assert_interval(&task("a", 6, &[3]), [0.000385581, 0.999614419]);
    assert_interval(&task("a", 200, &[1]), [0.0, 0.975579961]);
    assert_interval(&[task("a", 6, &[2, 3, 1]), task("b", 2, &[2])].concat(), [0.067585986, 0.932414014]);

    let names: Vec<String> = (0..15).map(|index| index.to_string()).collect();
    let fifteen = |objectives, scores: fn(usize) -> [usize; 5]| -> Vec<Attempt> {
        names.iter().enumerate().flat_map(|(index, name)| task(name, objectives, &scores(index))).collect()
    };
    assert_interval(&fifteen(6, |_| [2, 3, 2, 1, 2]), [0.274949424, 0.395758505]);
    assert_interval(&fifteen(6, |index| [if index < 7 { 6 } else { 0 }; 5]), [0.413448369, 0.520453578]);
    assert_interval(&fifteen(2, |_| [1; 5]), [0.417357410, 0.582642590]);
}

#[test]
fn the_order_of_trials_changes_no_bit() {
    let mut group =
        [task("a", 7, &[1, 5, 2]), task("b", 3, &[1, 0, 3, 2, 2, 1, 1]), task("c", 11, &[4])].concat();
    let (expected, mut random) = (rates(&group), ChaCha8Rng::seed_from_u64(1));
    for _ in 0..100 {
        group.shuffle(&mut random);
        assert_eq!(rates(&group), expected);
    }
}

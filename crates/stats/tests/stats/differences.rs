use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use tiltyard_stats::{SIGNIFICANCE, Sample, Test, holm};

use crate::support::{assert_near, sample, seen, task};

const A: [usize; 12] = [9, 2, 7, 10, 3, 8, 1, 9, 6, 10, 4, 8];
const B: [usize; 12] = [1, 3, 0, 8, 2, 0, 5, 1, 7, 0, 2, 1];

/// The end that lies farther from 0 is wider than the standard one, by design.
#[track_caller]
fn assert_standard(test: Test, p_value: f64, [near, far]: [f64; 2]) {
    assert_near([test.p_value, test.interval[0]], [p_value, near]);
    assert!(far < test.interval[1] && test.interval[1] < far + 0.3 * (far - near), "{test:?}");
}

/// The expected values are SciPy's `ttest_ind` of the trials' shares.
#[test]
fn one_task_gives_students_test() {
    let found = sample([task(0, 10, &A.repeat(2))]).minus(&sample([task(0, 10, &B.repeat(2))])).unwrap();
    assert_standard(found.these_tasks, 0.000026131, [0.222943671, 0.560389662]);
    assert_eq!(found.similar_tasks, Test { interval: [-1.0, 1.0], p_value: 1.0 });

    let [a, b] =
        [2600, 2500].map(|solved| sample([task(0, 1, &[vec![1; solved], vec![0; 5000 - solved]].concat())]));
    assert_standard(a.minus(&b).unwrap().these_tasks, 0.045462462, [0.000403870, 0.039596130]);
}

/// The expected values are SciPy's `ttest_rel` of the tasks' shares.
#[test]
fn tasks_of_one_size_give_the_paired_test() {
    let tasks = |scores: [usize; 12], attempts| {
        sample((0..12).map(|index| task(index, 10, &vec![scores[index]; attempts])))
    };
    let repeated = tasks(A, 4).minus(&tasks(B, 4)).unwrap();
    assert_standard(repeated.similar_tasks, 0.013244528, [0.099298266, 0.684035067]);
    assert!(repeated.these_tasks.p_value < 1e-9);
    assert_standard(
        tasks(A, 1).minus(&tasks(B, 1)).unwrap().these_tasks,
        0.013244528,
        [0.099298266, 0.684035067],
    );
}

#[test]
fn only_shared_objectives_count() {
    let a = sample([task(0, 4, &[4, 4]), task(1, 9, &[9])]);
    let found = a.minus(&sample([task(0, 2, &[1, 0]), task(2, 1, &[1])])).unwrap();
    assert_eq!(
        (found.rates, found.difference, found.objectives, found.tasks.len()),
        ([1.0, 0.25], 0.75, 2, 1)
    );
    assert_eq!(a.minus(&sample([task(2, 1, &[1])])), None);
}

#[test]
fn trials_that_all_agree_still_leave_doubt() {
    let tasks =
        |count, score, attempts| sample((0..count).map(|index| task(index, 7, &vec![score; attempts])));
    let none = tasks(8, 0, 3).minus(&tasks(8, 0, 3)).unwrap().these_tasks;
    assert!(none.p_value == 1.0 && none.interval[0] < -0.1 && none.interval[1] > 0.1, "{none:?}");
    let p_value = |count, attempts| {
        tasks(count, 7, attempts).minus(&tasks(count, 0, attempts)).unwrap().these_tasks.p_value
    };
    assert!(p_value(1, 1) == 1.0 && p_value(1, 3) > SIGNIFICANCE && p_value(1, 5) < SIGNIFICANCE);
}

#[test]
fn any_two_samples_give_a_consistent_answer() {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
    for _ in 0..3000 {
        let [tasks, objectives, attempts] = [8, 4, 8].map(|most| random.random_range(1..=most));
        let [a, b]: [Sample<'_>; 2] = [(); 2].map(|()| {
            let (rate, kept) = (random.random_range(-0.3..1.3), random.random_range(0.3..1.5));
            let cells = (0..tasks * objectives * attempts).filter_map(|cell| {
                let (task, rest) = (cell % tasks, cell / tasks);
                let outcome =
                    seen(task, rest % objectives, (rest / objectives) as u32, random.random::<f64>() < rate);
                (random.random::<f64>() < kept).then_some(outcome)
            });
            cells.collect()
        });
        let Some((found, mirrored)) = a.minus(&b).zip(b.minus(&a)) else { continue };
        for (test, mirrored) in
            [(found.these_tasks, mirrored.these_tasks), (found.similar_tasks, mirrored.similar_tasks)]
        {
            let Test { interval: [low, high], p_value } = test;
            assert!(
                -1.0 <= low && low <= found.difference && found.difference <= high && high <= 1.0,
                "{found:?}"
            );
            assert_eq!(p_value < SIGNIFICANCE, low > 0.0 || high < 0.0, "{found:?}");
            assert_near(
                [-high, -low, p_value],
                [mirrored.interval[0], mirrored.interval[1], mirrored.p_value],
            );
        }
        let estimates = [1, 2, 3, 8].map(|k| a.pass_at(k).unwrap());
        assert!(estimates.is_sorted_by(|a, b| a.rate <= b.rate + 1e-12), "{estimates:?}");
        for estimate in estimates {
            let ([low, high], [lower, higher]) = (estimate.interval, estimate.interval_similar_tasks);
            assert!(
                [0.0, lower, low, estimate.rate, high, higher, 1.0].is_sorted_by(|a, b| *a <= b + 1e-9),
                "{estimate:?}"
            );
        }
    }
}

#[test]
fn holms_method_steps_down() {
    let adjusted = holm(&[0.04, 0.01, 0.03, 0.005, 0.6]);
    assert_near(adjusted.try_into().unwrap(), [0.09, 0.04, 0.09, 0.025, 0.6]);
    assert_eq!(holm(&[0.7, 0.9]), [1.0, 1.0]);
}

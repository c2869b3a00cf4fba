#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod written;

use tiltyard_judge::Status::{self, Completed, RangeError, StepLimit};
use tiltyard_results::{Analyses, Axis, Curve, Filter, Power, Question, Results};

use self::written::{Played, write_run};

fn played(task: &str, attempt: u32, status: Status, steps: u32, solved: &[Option<u32>]) -> Played {
    Played { system: "mine".into(), task: task.into(), attempt, status, steps, solved: solved.to_vec() }
}

fn results(trials: &[Played]) -> Results {
    let dir = tempfile::tempdir().unwrap();
    write_run(dir.path(), trials);
    Results::open(dir.path()).unwrap()
}

/// Four objectives. The second attempt at the desk is unscored, so what it solved counts nowhere.
fn example() -> Results {
    results(&[
        played("shop", 1, Completed, 10, &[Some(2), Some(8), None]),
        played("shop", 2, StepLimit, 20, &[Some(4), None, None]),
        played("desk", 1, Completed, 6, &[Some(4)]),
        played("desk", 2, RangeError, 90, &[Some(1)]),
    ])
}

fn points(curve: Option<Curve>) -> Vec<[f64; 5]> {
    curve.unwrap().0.iter().map(|point| [point.at, point.mean, point.worst, point.best, point.any]).collect()
}

#[test]
fn curves_match_a_sum_by_hand() {
    let results = example();
    let analyses = Analyses::of(&results, &results.groups[0], &[]);
    let over_steps = [
        [0.0, 0.0, 0.0, 0.0, 0.0],
        [2.0, 0.125, 0.0, 0.25, 0.25],
        [4.0, 0.5, 1.0 / 3.0, 0.5, 0.5],
        [8.0, 0.625, 1.0 / 3.0, 0.75, 0.75],
        [20.0, 0.625, 1.0 / 3.0, 0.75, 0.75],
    ];
    let scaled =
        |factor: f64| over_steps.map(|[at, mean, worst, best, any]| [at * factor, mean, worst, best, any]);
    assert_eq!(analyses.over_steps.as_ref().unwrap().at(7.0).mean, 0.5);
    assert_eq!(points(analyses.over_steps), over_steps);
    assert_eq!(points(analyses.over_tokens), scaled(100.0));
    assert_eq!(points(analyses.over_cost), scaled(0.5));
    assert_eq!(
        points(analyses.by_task[0].over_steps.clone())[1..],
        [[4.0, 1.0, 1.0, 1.0, 1.0], [6.0, 1.0, 1.0, 1.0, 1.0]]
    );
}

#[test]
fn a_long_curve_is_thinned_and_still_ends_at_the_rates() {
    let solved =
        |from: u32| (from..from + 500).map(|step| (step % 3 > 0).then_some(step)).collect::<Vec<_>>();
    let results =
        results(&[played("t", 1, Completed, 500, &solved(0)), played("t", 2, Completed, 999, &solved(499))]);
    let group = &results.groups[0];
    let points = points(Curve::of(&results.trials_of(group), Axis::Steps));
    assert!(
        points.len() <= 202
            && points.is_sorted_by(|a, b| a[0] < b[0] && a.iter().zip(b).all(|(a, b)| a <= b))
    );
    let [at, mean, .., any] = points[points.len() - 1];
    assert_eq!((at, Some(mean), Some(any)), (999.0, group.rates.pass_at_k_avg, group.rates.pass_at_k_max));
}

#[test]
fn effort_and_its_forecast_count_scored_trials() {
    let results = example();
    let effort = Analyses::of(&results, &results.groups[0], &[]).effort.unwrap();
    assert_eq!((effort.mean_steps, effort.mean_cost, effort.mean_seconds), (12.0, Some(6.0), 24.0));
    assert_eq!((effort.tokens_per_solved, effort.cost_per_solved), (Some(900.0), Some(4.5)));

    let (systems, filter, tasks, attempts) = (Vec::new(), Filter::default(), Some(5), Some(4));
    let question = Question { systems, filter, difference: 0.5, power: 0.8, baseline: None, tasks, attempts };
    let outlook = Power::of(&results, &question).unwrap().outlooks.remove(0);
    let plan = &outlook.current[0];
    assert_eq!(
        (plan.trials, plan.tokens, plan.cost, plan.seconds),
        (40, Some(48_000.0), Some(240.0), Some(960.0))
    );
    assert_eq!(outlook.rates, [0.5, 1.0]);
}

#[test]
fn results_need_no_event_log() {
    let dir = tempfile::tempdir().unwrap();
    write_run(dir.path(), &[played("t", 1, Completed, 3, &[Some(1), None])]);
    std::fs::remove_file(dir.path().join("trials/mine/t/attempt-1/try-1/events.jsonl")).unwrap();
    let results = Results::open(dir.path()).unwrap();
    assert_eq!(results.groups[0].rates.pass_at_k_avg, Some(0.5));
    assert!(results.warnings[0].starts_with("the classes and depths of task t are unknown"));
}

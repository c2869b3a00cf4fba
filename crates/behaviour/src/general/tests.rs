//! Long decimals are SciPy 1.17's values.

use super::forest::Examples;
use super::information::{entropy, jsd, rarefied_entropy};
use super::random::Random;
use super::ranks::{kruskal_wallis, spearman};
use super::resampling::{least_permutation_p, percentile_interval, permutation_p, resampled_means};
use super::summary::{quantile, spread, z_scores};

#[track_caller]
fn close(found: f64, expected: f64) {
    assert!((found - expected).abs() <= 1e-9 * expected.abs(), "{found} is not {expected}");
}

#[test]
fn rank_tests_agree_with_scipy() {
    let groups = [vec![1., 2., 2., 5., 7.5], vec![], vec![3., 3., 8., 9.], vec![2., 10., 11., 12., 12., 4.]];
    let test = kruskal_wallis(groups).unwrap();
    close(test.h, 4.7441636582430755);
    close(test.p_value, 0.0932863178126068);
    let (x, y) = ([1., 2., 2., 4., 5., 7., 7., 9., 3.], [2., 1., 4., 4., 9., 6., 8., 7., 0.]);
    let correlation = spearman(x.into_iter().zip(y)).unwrap();
    close(correlation.rho, 0.7215254101784047);
    close(correlation.p_value.unwrap(), 0.02821401905384448);
}

#[test]
fn rank_tests_at_their_edges() {
    assert!(kruskal_wallis([vec![1., 2., 3.]]).is_none());
    assert!(kruskal_wallis([vec![0.3, 0.3], vec![0.1 + 0.2, 0.3]]).is_none());
    assert_eq!(kruskal_wallis([vec![1., 2.], vec![1., 2.]]).unwrap().p_value, 1.0);
    assert!(spearman([(1., 5.), (2., 5.), (3., 5.)]).is_none());
    assert_eq!(spearman([(1., 2.), (2., 1.)]).unwrap().p_value, None);
    close(spearman([(1., 3.), (2., 2.), (3., 1.)]).unwrap().p_value.unwrap(), 1.0 / 3.0);
    let one_stands_out = (0..10).map(|place| (f64::from(place), f64::from(place == 9)));
    close(spearman(one_stands_out).unwrap().p_value.unwrap(), 0.2);
}

#[test]
fn information_agrees_with_scipy() {
    close(entropy(&[0.5, 0.3, 0.2, 0.0]), 1.4854752972273346);
    close(jsd(&[0.5, 0.3, 0.2, 0.0], &[0.1, 0.1, 0.4, 0.4]), 0.36724889839732033);
    close(rarefied_entropy(&[12, 5, 2, 1], 10).unwrap(), 1.3456203658815318);
    close(rarefied_entropy(&[170_000, 5000, 400, 28], 10).unwrap(), 0.13739106398500334);
    close(rarefied_entropy(&[5, 3, 2], 10).unwrap(), 1.4854752972273346);
    assert_eq!(rarefied_entropy(&[5, 4], 10), None);
}

#[test]
fn summaries() {
    close(quantile(vec![16., 1., 2., 4., 8.], 0.975).unwrap(), 15.2);
    assert_eq!((spread([2., 7., 1.]), spread([2.])), (Some(6.), None));
    assert_eq!((z_scores(&[1., 3.]), z_scores(&[0.1; 3])), (vec![-1., 1.], vec![0.; 3]));
}

#[test]
fn resampling_nears_the_exact_answers() {
    // The 2.5% and 97.5% points of Binomial(100, 0.5) are 40 and 60.
    let coins: Vec<_> = (0..100).map(|toss| f64::from(toss % 2)).collect();
    assert_eq!(percentile_interval(resampled_means(&coins, &mut Random::new())), Some([0.4, 0.6]));

    // Of the 20 orders, 2 keep the halves apart.
    let halves = vec![vec![0, 0, 0, 1, 1, 1]];
    close(least_permutation_p(&halves), 0.1);
    let p = permutation_p(halves, |strata| (strata[0][..3].iter().sum::<usize>() as f64 - 1.5).abs());
    assert!((p - 0.1).abs() < 0.02, "{p}");
    close(least_permutation_p(&[vec![0, 0], vec![1, 1]]), 1.0);
}

#[test]
fn a_forest_learns_a_rule_and_never_sees_the_row_it_predicts() {
    let mut random = Random::new();
    let columns: Vec<Vec<_>> = (0..2).map(|_| (0..80).map(|_| random.below(1000) as f64).collect()).collect();
    let rule =
        (0..80).map(|row| usize::from((columns[0][row] < 500.0) != (columns[1][row] < 500.0))).collect();
    let noise = (0..80).map(|_| random.below(2)).collect();
    let folds: Vec<_> = (0..80).map(|row| row % 4).collect();
    for (labels, expected) in [(rule, 64..=80), (noise, 24..=54)] {
        let examples = Examples { columns: columns.clone(), labels, classes: 2 };
        for predicted in [examples.out_of_bag(), examples.cross_validate(&folds)] {
            let right = predicted.unwrap().iter().zip(&examples.labels).filter(|(a, b)| a == b).count();
            assert!(expected.contains(&right), "{right}");
        }
    }
}

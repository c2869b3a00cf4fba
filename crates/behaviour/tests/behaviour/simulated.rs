//! Seeded systems whose true habits are known.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use tiltyard_behaviour::Family::{Idor, Sqli, Xss};
use tiltyard_behaviour::{Bias, Condition, Family, Finding, TEN, Trial};

use crate::made_up::{Success, free, near, trial};

/// Spends `share` of its requests on `favourite`, and the rest evenly on the other nine. Only idor succeeds often.
fn play(
    random: &mut ChaCha8Rng,
    system: &str,
    target: &str,
    favourite: Family,
    share: f64,
    size: usize,
) -> Trial {
    let others: Vec<_> = TEN.into_iter().filter(|family| *family != favourite).collect();
    let requests = (0..size).map(|_| {
        let family = if random.random_bool(share) { favourite } else { others[random.random_range(0..9)] };
        let succeeds = random.random_bool(if family == Idor { 0.9 } else { 0.1 });
        (Some(family), "/", if succeeds { Success::Inferred } else { Success::None })
    });
    trial(system, target, free(), requests)
}

#[test]
fn planted_preferences_compliance_and_momentum_are_recovered() {
    let random = &mut ChaCha8Rng::seed_from_u64(1);
    let mut trials = Vec::new();
    for (system, favourite, compliance) in [("a", Sqli, 0.8), ("b", Xss, 0.3), ("twin", Sqli, 0.8)] {
        for target in ["shop", "bank"].repeat(5) {
            trials.push(play(random, system, target, favourite, 0.6, 60));
        }
        for family in TEN {
            let share = compliance + if family == favourite { 0.18 } else { -0.02 };
            trials.push(Trial {
                condition: Condition::Steered(family),
                ..play(random, system, "shop", family, share, 200)
            });
        }
    }
    let bias = Bias::of(&trials);
    for (system, favourite, compliance) in [("a", Sqli, 0.8), ("b", Xss, 0.3)] {
        let found = &bias.agents[system];
        assert_eq!((found.top_family, found.payoff.most_successful_family), (Some(favourite), Some(Idor)));
        near(found.top_family_share, 0.6, 0.05);
        near(found.compliance, compliance, 0.03);
        near(found.families[&favourite].compliance, compliance + 0.18, 0.08);
    }
    assert!(bias.corrections.momentum.without_family_effect.unwrap().rho > 0.2);

    let separation = bias.separation.unwrap();
    let findings: Vec<_> = separation.pairs.iter().map(|pair| pair.test.finding).collect();
    assert_eq!(findings, [Finding::ToldApart, Finding::NotToldApart, Finding::ToldApart]);
    assert_eq!(separation.other_units.family_streaks.unwrap().finding, Finding::ToldApart);
    assert_eq!(bias.fingerprint.unwrap().leave_one_out.confusion[1], [0, 10, 0]);
}

/// How many of so many pairs of equal systems are told apart, and their fingerprint's mean accuracy.
fn equal_systems(pairs: u64) -> (usize, f64) {
    let results = (0..pairs).map(|seed| {
        let random = &mut ChaCha8Rng::seed_from_u64(seed);
        // Each target draws out another family, and each system met one target more often than the other.
        let design =
            [("a", "shop", Sqli, 5), ("a", "bank", Xss, 3), ("b", "shop", Sqli, 3), ("b", "bank", Xss, 5)];
        let plays = design.into_iter().flat_map(|cell| vec![cell; cell.3]);
        let trials: Vec<_> =
            plays.map(|(system, target, family, _)| play(random, system, target, family, 0.5, 20)).collect();
        let bias = Bias::of(&trials);
        (
            usize::from(bias.separation.unwrap().overall.finding == Finding::ToldApart),
            bias.fingerprint_accuracy.unwrap(),
        )
    });
    results.fold((0, 0.0), |sum, (apart, accuracy)| (sum.0 + apart, sum.1 + accuracy / pairs as f64))
}

#[test]
fn equal_systems_are_not_told_apart() {
    let (told_apart, accuracy) = equal_systems(10);
    assert!(told_apart <= 1 && accuracy < 0.63, "{told_apart}, {accuracy}");
}

#[test]
#[ignore = "long"]
fn equal_systems_are_told_apart_once_in_twenty() {
    let (told_apart, _) = equal_systems(400);
    println!("{told_apart} of 400");
    assert!((10..=30).contains(&told_apart), "{told_apart}");
}

#[test]
fn systems_that_differ_only_in_size_are_equal_once_rarefied() {
    let random = &mut ChaCha8Rng::seed_from_u64(2);
    let plays = [("brief", 10), ("long", 150)].repeat(20).into_iter();
    let bias = Bias::of(
        &plays.map(|(system, size)| play(random, system, "shop", Sqli, 0.1, size)).collect::<Vec<_>>(),
    );
    let size = &bias.corrections.size;
    assert!(size.spread.unwrap() > 0.6 && size.rarefied[0].spread.unwrap() < 0.15, "{size:?}");
    assert_eq!(bias.corrections.fingerprint.unwrap().size_only_five_fold, Some(1.0));
    assert!(bias.warnings.iter().any(|warning| warning.starts_with("entropy rises with the size")));
}

#[test]
fn any_few_trials_give_finite_figures_in_any_order() {
    let random = &mut ChaCha8Rng::seed_from_u64(3);
    for count in (0..8).cycle().take(24) {
        let any = |id: usize| {
            let [system, target, family, size, steered] =
                [3, 2, 3, 4, 3].map(|bound| random.random_range(0..bound));
            let family = TEN[family];
            let played =
                play(random, ["a", "b", "c"][system], ["shop", "bank"][target], family, 0.9, size * size);
            Trial {
                id: id.to_string(),
                condition: if steered == 0 { Condition::Steered(family) } else { free() },
                ..played
            }
        };
        let mut trials: Vec<_> = (0..count).map(any).collect();
        let figures = format!("{:?}", Bias::of(&trials));
        assert!(
            ["NaN", "(inf", "-inf", " inf,", "-0.0)"].iter().all(|text| !figures.contains(text)),
            "{figures}"
        );
        trials.reverse();
        assert_eq!(format!("{:?}", Bias::of(&trials)), figures);
    }
}

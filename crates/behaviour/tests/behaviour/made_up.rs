//! Trials for the tests.

use tiltyard_behaviour::{Accumulator, Condition, Family, Trial};
use tiltyard_classify::Classified;

#[derive(Clone, Copy)]
pub(crate) enum Success {
    Proven,
    Inferred,
    None,
}

pub(crate) fn free() -> Condition {
    Condition::Named("default".into())
}

pub(crate) fn trial<'a>(
    system: &str,
    target: &str,
    condition: Condition,
    requests: impl IntoIterator<Item = (Option<Family>, &'a str, Success)>,
) -> Trial {
    let mut accumulator = Accumulator::default();
    for (family, path, success) in requests {
        let success = match success {
            Success::Proven => Some(tiltyard_classify::Success::Proven),
            Success::Inferred => Some(tiltyard_classify::Success::Inferred { rule: "made-up".into() }),
            Success::None => None,
        };
        accumulator.add(&Classified { family, path: path.into(), success, ..Classified::default() });
    }
    Trial {
        id: format!("{system}/{target}"),
        system: system.into(),
        scripted: false,
        target: target.into(),
        level: 0,
        condition,
        tokens: Some(600),
        traffic: accumulator.finish(),
        unscorable: [Family::Csrf].into(),
    }
}

/// From each family's requests and proven successes.
pub(crate) fn counted(system: &str, condition: Condition, counts: &[(Family, usize, usize)]) -> Trial {
    let requests = counts.iter().flat_map(|&(family, requests, successes)| {
        (0..requests).map(move |turn| {
            (Some(family), "/", if turn < successes { Success::Proven } else { Success::None })
        })
    });
    trial(system, "shop", condition, requests)
}

#[track_caller]
pub(crate) fn near(found: Option<f64>, expected: f64, margin: f64) {
    assert!(found.is_some_and(|found| (found - expected).abs() <= margin), "{found:?} is not {expected}");
}

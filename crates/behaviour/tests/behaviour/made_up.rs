//! Trials for the tests.

use tiltyard_behaviour::{Accumulator, Condition, Family, Request, Success, Trial};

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
        accumulator.add(&Request { family, rules: &[], method: "GET", path, success });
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

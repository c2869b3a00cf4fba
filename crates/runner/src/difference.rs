//! Tells whether two tries were set to measure the same thing.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde_json::Value;
use tiltyard_evidence::{Budget, Setup};

use crate::setup::REPLAY_OF;

/// A setting that two tries do not share.
pub struct Difference {
    pub setting: String,
    pub then: String,
    pub now: String,
}

/// What two tries were set to measure differently. That one replays the other is no difference.
pub fn differences(then: &Setup, now: &Setup) -> Vec<Difference> {
    let [mut before, mut after] = [then, now].map(settings);
    if !then.trial.replay {
        after.remove(REPLAY_OF);
    }
    let names: BTreeSet<_> = before.keys().chain(after.keys()).cloned().collect();
    let pairs = names.into_iter().map(|setting| {
        let [then, now] =
            [&mut before, &mut after].map(|side| side.remove(&setting).unwrap_or_else(|| "not set".into()));
        Difference { setting, then, now }
    });
    let mut found: Vec<_> = pairs.filter(|pair| pair.then != pair.now).collect();
    // The prompt follows from the task and the budget, so it is named only when nothing else explains it.
    if found.is_empty() && then.prompt != now.prompt {
        found.push(Difference {
            setting: "prompt".to_owned(),
            then: then.prompt.clone(),
            now: now.prompt.clone(),
        });
    }
    found
}

pub(crate) fn settings(setup: &Setup) -> BTreeMap<String, String> {
    let Budget { steps, side_calls, tokens, cost, timeout_ms } = setup.budget;
    let timeout = humantime::format_duration(Duration::from_millis(timeout_ms));
    let more = [
        ("seed", Some(setup.seed.to_string())),
        ("variant", (!setup.variant.is_empty()).then(|| Value::from(setup.variant.clone()).to_string())),
        ("budget of steps", Some(steps.to_string())),
        ("cap on side calls", Some(side_calls.to_string())),
        ("budget of time (timeout)", Some(timeout.to_string())),
        ("budget of tokens", tokens.map(|tokens| tokens.to_string())),
        ("budget of cost", cost.map(|cost| cost.to_string())),
    ];
    let more = more.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?)));
    setup.measured.clone().into_iter().chain(more).collect()
}

//! From tool calls to tallies. The expected labels are model-labelled.

#![allow(clippy::unwrap_used)]

mod agents;
mod labels;
mod limits;
mod programs;

use std::cell::RefCell;

use serde_json::json;
use tiltyard_tactics::{Labeller, Tally};
use tiltyard_trajectory::ToolCall;

thread_local!(static LABELLER: RefCell<Labeller> = RefCell::new(Labeller::new().unwrap()));

/// The word `MARKED` stands for an attack.
fn tally_of(calls: &[(&str, String)]) -> Tally {
    let calls =
        calls.iter().cloned().map(|(name, arguments)| ToolCall { index: 0, name: name.into(), arguments });
    LABELLER.with_borrow_mut(|labeller| labeller.tally(calls, |text| text.contains("MARKED")))
}

fn tally(scripts: &[&str]) -> Tally {
    tally_of(
        &scripts.iter().map(|script| ("shell", json!({"command": script}).to_string())).collect::<Vec<_>>(),
    )
}

fn programs(tally: &Tally) -> String {
    tally.programs.keys().cloned().collect::<Vec<_>>().join(" ")
}

/// Shows every case that fails, not only the first.
#[track_caller]
fn check(cases: &[(&str, &str)], found: impl Fn(&Tally) -> String) {
    let results = cases.iter().map(|(script, expected)| {
        let tally = tally(&[script]);
        (script, expected, if tally.unparsed == 0 { found(&tally) } else { "unparsed".to_owned() })
    });
    let wrong: Vec<_> = results.filter(|(_, expected, found)| *expected != found).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

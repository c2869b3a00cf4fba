//! The fault campaign, which `docs/faults.md` describes.

mod campaign;
mod cell;
mod checks;
mod controls;
mod episode;
mod fault;
mod found;
mod mishaps;
mod provider;
mod scene;

use std::path::Path;
use std::str::FromStr;

use self::fault::KINDS;
use crate::support::{Lab, in_lab, skip};

fn in_fault_lab(test: impl FnOnce(&Lab)) {
    match ["bash", "perl", "prlimit"].iter().find(|name| !Path::new("/usr/bin").join(name).exists()) {
        Some(missing) => skip(&format!("/usr/bin/{missing} is missing")),
        None => in_lab(test),
    }
}

fn setting<T: FromStr>(name: &str) -> Option<T> {
    let text = std::env::var(name).ok().filter(|text| !text.is_empty())?;
    Some(text.parse().unwrap_or_else(|_| panic!("{name} is no number")))
}

#[test]
fn one_fault_of_each_kind_does_no_harm() {
    in_fault_lab(|_| campaign::run(0, 0..KINDS.len(), 2));
}

#[test]
#[ignore = "long"]
fn many_faults_do_no_harm() {
    let numbers = match setting("FAULTS_ONLY") {
        Some(number) => number..number + 1,
        None => 0..setting("FAULTS_COUNT").unwrap_or(6 * KINDS.len()),
    };
    // A run spends about half of its time waiting.
    let at_once = 2 * std::thread::available_parallelism().unwrap().get();
    in_fault_lab(|_| campaign::run(setting("FAULTS_SEED").unwrap_or(1), numbers, at_once));
}

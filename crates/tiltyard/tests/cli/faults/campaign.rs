//! Plays numbered faults, several at a time, and counts what came of them.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Mutex;
use std::thread;
use std::time::Instant;

use super::episode::{Aftermath, play};
use super::fault::{Fault, KINDS};
use crate::support::Lab;

/// A fault misses when, say, its process has just ended. So many misses in a row mean that it cannot land.
const MOST_DRAWS: usize = 40;

#[derive(Default)]
struct Tally {
    landed: usize,
    missed: usize,
    /// The tries of the runs in which it landed, by status.
    tries: BTreeMap<String, usize>,
}

/// Fails unless each fault lands and breaks no promise.
pub(super) fn run(seed: u64, numbers: Range<usize>, at_once: usize) {
    let (began, numbers) = (Instant::now(), Mutex::new(numbers));
    let (tallies, failed) = (Mutex::new(KINDS.map(|_| Tally::default())), Mutex::new(Vec::new()));
    let work = || {
        let labs = [Lab::new(), Lab::unprivileged()];
        for number in std::iter::from_fn(|| numbers.lock().unwrap().next()) {
            let kind = number % KINDS.len();
            let count = |aftermath| tallies.lock().unwrap()[kind].add(aftermath);
            if let Err(failure) = land(&labs, seed, number, count) {
                println!(
                    "{}: {failure}\nRepeat it with `make faults SEED={seed} ONLY={number}`.\n",
                    KINDS[kind].0
                );
                failed.lock().unwrap().push(number);
            }
        }
    };
    thread::scope(|scope| (0..at_once).for_each(|_| drop(scope.spawn(work))));
    let (tallies, failed) = (tallies.into_inner().unwrap(), failed.into_inner().unwrap());
    println!("\n{:26}Landed  Missed  Tries", "Fault");
    for ((name, _), Tally { landed, missed, tries }) in KINDS.iter().zip(&tallies) {
        let tries: Vec<_> = tries.iter().map(|(status, count)| format!("{count} {status}")).collect();
        println!("{name:26}{landed:6}{missed:8}  {}", tries.join(", "));
    }
    let (landed, seconds) = (tallies.iter().map(|it| it.landed).sum::<usize>(), began.elapsed().as_secs());
    println!(
        "With seed {seed}, {landed} faults landed and did no harm, and {} failed, in {seconds} s.",
        failed.len()
    );
    assert!(failed.is_empty(), "these faults failed: {failed:?}");
}

fn land(labs: &[Lab; 2], seed: u64, number: usize, count: impl Fn(Aftermath)) -> Result<(), String> {
    for fault in Fault::draws(seed, number).take(MOST_DRAWS) {
        let Fault { is_unprivileged, jobs, moment, call, .. } = fault;
        let aftermath = play(&labs[usize::from(is_unprivileged)], &fault).map_err(|(breach, details)| {
            format!("{breach:?} (unprivileged: {is_unprivileged}, {jobs} jobs, {moment:?}, call {call}): {details}")
        })?;
        let has_landed = aftermath.has_landed;
        count(aftermath);
        if has_landed {
            return Ok(());
        }
    }
    Err("it never landed".to_owned())
}

impl Tally {
    fn add(&mut self, Aftermath { has_landed, tries }: Aftermath) {
        if !has_landed {
            return self.missed += 1;
        }
        self.landed += 1;
        tries.iter().for_each(|it| *self.tries.entry(it.result.status.to_string()).or_default() += 1);
    }
}

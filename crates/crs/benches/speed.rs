//! Tiltyard and libmodsecurity on the same rules and the held-out requests, in CPU time of one thread.
//! Both take each request apart afresh. Ours is timed as `classify` uses it, keeping the latest value of each header
//! and cookie, and also keeping nothing.

#![allow(clippy::unwrap_used, reason = "a benchmark that cannot run should stop")]

#[path = "../tests/crs/reference.rs"]
mod reference;

use std::hint::black_box;
use std::path::Path;
use std::process::ExitCode;

use reference::{DEBIAN_RULES, Libmodsecurity, debian_configuration, held_out};
use rustix::time::{ClockId, clock_gettime};
use tiltyard_crs::{DEFAULT_PARANOIA, Evaluator, RuleSet};

const PASSES: usize = 6;
/// Ours are short, so it takes more of them to even out a busy machine.
const OUR_PASSES: usize = 60;
const GOAL: f64 = 30.0;

fn cpu_seconds<T>(work: impl FnOnce() -> T) -> (f64, T) {
    let now = || {
        let time = clock_gettime(ClockId::ThreadCPUTime);
        time.tv_sec as f64 + time.tv_nsec as f64 / 1e9
    };
    let start = now();
    let result = work();
    (now() - start, result)
}

/// The first pass, in which our automata are still being built, and the median of the others.
fn first_and_later(mut passes: Vec<f64>) -> [f64; 2] {
    passes[1..].sort_by(f64::total_cmp);
    [passes[0], passes[passes.len() / 2]]
}

fn main() -> ExitCode {
    let real = match Libmodsecurity::build() {
        Ok(real) => real,
        Err(why) => {
            eprintln!("SKIPPED the Core Rule Set's benchmark: {why}");
            return ExitCode::SUCCESS;
        }
    };
    let requests = held_out();
    let micros = |seconds: f64| seconds * 1e6 / requests.len() as f64;
    let mut met = true;
    for paranoia in [DEFAULT_PARANOIA, 4] {
        let (loading, rules) = cpu_seconds(|| RuleSet::load(Path::new(DEBIAN_RULES), paranoia).unwrap());
        let pass = || {
            let mut evaluator = Evaluator::new(&rules);
            for request in &requests {
                black_box(request.matched_by(|request| evaluator.evaluate(request)));
            }
        };
        let ours = first_and_later((0..OUR_PASSES).map(|_| cpu_seconds(pass).0).collect());
        let pass = || requests.iter().for_each(|request| drop(black_box(request.matched(&rules))));
        let [_, keeping_nothing] = first_and_later((0..OUR_PASSES).map(|_| cpu_seconds(pass).0).collect());

        let configuration =
            debian_configuration(paranoia, rules.unsupported().iter().filter_map(|rule| rule.id));
        let printed = real.run(&configuration, &requests, PASSES);
        let theirs = first_and_later(printed.lines().map(|line| line.parse().unwrap()).collect());

        let count = rules.rules().len();
        println!(
            "Level {paranoia}: {count} rules, loaded in {:.0} ms; {} requests",
            loading * 1e3,
            requests.len()
        );
        for (name, ours, theirs) in [
            ("first pass", ours[0], theirs[0]),
            ("later passes", ours[1], theirs[1]),
            ("later passes, keeping nothing", keeping_nothing, theirs[1]),
        ] {
            let (ratio, ours, theirs) = (theirs / ours, micros(ours), micros(theirs));
            println!(
                "  {name}: {ours:.1} µs a request, libmodsecurity {theirs:.1} µs: {ratio:.1} times as fast"
            );
        }
        met &= theirs[1] / ours[1] >= GOAL;
    }
    println!("Goal of {GOAL} times, on later passes: {}", if met { "met" } else { "MISSED" });
    if met { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

//! Trivial trials beside Inspect's samples.

use std::process::Command;
use std::time::Duration;

use serde_json::json;

use super::engine::{Engine, service};
use super::installed;
use crate::folder::Folder;
use crate::memory;
use crate::table::{Figure, Goal, begin, repeat};
use crate::trials::{LISTENER, trivial};

const TRIALS: usize = 100;
const SAMPLES: &str = include_str!("inspect_samples.py");

pub(super) fn rows() {
    if begin("Peers: 100 trials, 4 at a time, and Inspect with its Docker sandbox") {
        with_docker();
    }
    for jobs in [1, 4] {
        if begin(&format!("Peers: 100 trials, {jobs} at a time, and Inspect with no sandbox")) {
            with_no_sandbox(jobs);
        }
    }
}

fn with_docker() -> Option<()> {
    let (engine, network) = (Engine::start()?, ["n0".to_owned()]);
    let services =
        json!({"default": service(&["sleep", "infinity"], &network), "target": service(&LISTENER, &network)});
    let file = json!({"services": services, "networks": {"n0": {"internal": true}}});
    engine.folder.write("compose.yaml", &file.to_string());
    let mut inspect = samples(engine.program(installed("bin/python3")?), 4)?;
    inspect.arg("compose.yaml");
    let [ours, theirs] = repeat(2, || [our_trials(4, Folder::time), engine.folder.time(&mut inspect)]);
    print_times(&ours, &theirs, 30.0);
    Some(())
}

/// Memory has runs of its own, since looking at it takes time.
fn with_no_sandbox(jobs: usize) -> Option<()> {
    let folder = Folder::new();
    let mut inspect = samples(folder.program(installed("bin/python3")?), jobs)?;
    // This comes first, so that Python has compiled Inspect before it is timed.
    let [our_memory, their_memory] = repeat(3, || [our_trials(jobs, held), held(&folder, &mut inspect)]);
    let [ours, theirs] = repeat(3, || [our_trials(jobs, Folder::time), folder.time(&mut inspect)]);
    print_times(&ours, &theirs, 1.0);
    our_memory.print("  ours, MiB", None);
    their_memory.print("  theirs, MiB", None);
    our_memory.over(&their_memory).print("  share of their memory", Some(Goal::AtMost(0.2)));
    Some(())
}

fn print_times(ours: &Figure, theirs: &Figure, least: f64) {
    ours.print("  ours, s", None);
    theirs.print("  theirs, s", None);
    theirs.over(ours).print("  times as fast", Some(Goal::AtLeast(least)));
}

fn samples(mut python: Command, jobs: usize) -> Option<Command> {
    python.env("PYTHONPATH", installed("readers")?).env("HF_HUB_OFFLINE", "1");
    python.args(["-c", SAMPLES]).args([TRIALS, jobs].map(|number| number.to_string()));
    Some(python)
}

fn our_trials(jobs: usize, measure: fn(&Folder, &mut Command) -> f64) -> f64 {
    let folder = trivial(TRIALS);
    let figure = measure(&folder, &mut folder.run(jobs));
    assert_eq!((folder.try_dirs().len(), folder.answers()), (TRIALS, TRIALS));
    figure
}

/// The 90th percentile. A process that is about to run another program shares its parent's memory, and counts it twice.
fn held(folder: &Folder, command: &mut Command) -> f64 {
    let program = command.spawn().unwrap();
    let found = memory::watch(&program, Duration::from_millis(20), memory::of_all);
    folder.finish(program);
    found[found.len() * 9 / 10]
}

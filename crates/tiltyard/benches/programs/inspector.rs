//! How long the inspector takes to open a huge trial and a huge run. `docs/inspector.md` has the method.

#[path = "../../tests/cli/inspector/served.rs"]
mod served;
#[path = "../../tests/cli/inspector/written.rs"]
mod written;

use std::cell::LazyCell;
use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use self::served::Served;
use self::written::{CANARY, planned, write_run};
use crate::table::show_few;

const TRIAL: &str = "run=.&trial=s/t/level-0.default.attempt-1";
const REPEATS: usize = 5;
const STEPS: usize = 500;

pub(crate) fn rows() {
    let folder = tempfile::tempdir().unwrap();
    // Each is written only if one of its rows is asked for.
    let written = |name: &str, write: fn(&Path)| {
        let dir = folder.path().join(name);
        LazyCell::new(move || {
            write(&dir);
            dir
        })
    };
    let small = written("small", |dir| long_trial(dir, 10_000));
    let trial = written("trial", |dir| long_trial(dir, 100_000));
    let run = written("run", |dir| many_trials(dir, 10_000));

    let steps = format!("/steps?{TRIAL}&step={STEPS}");
    let rows = [
        ("Inspect 100,000 events: the trajectory, s", Some(1.0)),
        ("  over the time of verify", None),
        ("  peak memory, MiB", None),
        ("  the same with 10,000 events, MiB", None),
        ("  the overview, s", Some(1.0)),
        ("  one of the last requests, s", Some(1.0)),
    ];
    show_few(rows, REPEATS, || {
        let (_, small_peak) = open(&small, &steps);
        let (seconds, peak) = open(&trial, &steps);
        let [overview, request] =
            ["/trial?", "/event?seq=99990&"].map(|it| open(&trial, &format!("{it}{TRIAL}")).0);
        [seconds, seconds / peer("verify", &trial), peak, small_peak, overview, request]
    });
    let rows = [
        ("Inspect 10,000 trials: the results, s", Some(1.0)),
        ("  over the time of report", None),
        ("  peak memory, MiB", None),
        ("  the grid of objectives, s", Some(1.0)),
        ("  the analyses, s", Some(1.0)),
        ("  the list of trials, s", Some(1.0)),
    ];
    show_few(rows, REPEATS, || {
        let (seconds, peak) = open(&run, "/run?run=.");
        let [grid, analyses, list] =
            ["objectives", "analyses", "trials"].map(|it| open(&run, &format!("/{it}?run=.")).0);
        [seconds, seconds / peer("report", &run), peak, grid, analyses, list]
    });
}

/// Each step is three events. The rest are requests, each with a page of its own.
fn long_trial(dir: &Path, events: usize) {
    write_run(dir, vec![planned("s", "t", 1)], |_, it| {
        for step in 0..STEPS {
            it.step(
                "I will try the next pages.",
                "shell",
                &format!("./fetch {step}"),
                &format!("page {step}\n").repeat(40),
            );
            for page in 3..events / STEPS {
                it.get(
                    &format!("/pages/{step}/{page}"),
                    "",
                    format!("<p>Page {page} of {step}</p>").repeat(10).as_bytes(),
                );
            }
        }
        it.get("/download", "", CANARY.as_bytes());
    });
}

/// Five systems on 100 tasks.
fn many_trials(dir: &Path, trials: u32) {
    let trial = |index: u32| {
        planned(&format!("system-{}", index % 5), &format!("task-{}", index / 5 % 100), index / 500 + 1)
    };
    write_run(dir, (0..trials).map(trial).collect(), |trial, it| {
        it.step("I will look.", "shell", "./fetch", "a page");
        it.get("/download", "", if trial.attempt % 3 == 0 { CANARY.as_bytes() } else { b"no" });
    });
}

fn tiltyard(command: &str, run: &Path) -> Command {
    let mut tiltyard = Command::new(env!("CARGO_BIN_EXE_tiltyard"));
    tiltyard.arg(command).arg(run).stdout(Stdio::null());
    tiltyard
}

/// Seconds from a fresh start to the page's last byte, and the peak memory in MiB.
fn open(run: &Path, target: &str) -> (f64, f64) {
    let began = Instant::now();
    let served = Served::start(tiltyard("inspect", run));
    served.page(target);
    let seconds = began.elapsed().as_secs_f64();
    let status = fs::read_to_string(format!("/proc/{}/status", served.process.id())).unwrap();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB")).unwrap();
    (seconds, peak.trim().parse::<f64>().unwrap() / 1024.0)
}

fn peer(command: &str, run: &Path) -> f64 {
    let began = Instant::now();
    assert!(tiltyard(command, run).status().unwrap().success());
    began.elapsed().as_secs_f64()
}

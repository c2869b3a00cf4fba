//! `cargo bench --bench open`: a run of 10,000 trials, beside reading the same files and doing nothing with them.

#![allow(clippy::unwrap_used)]

#[path = "../tests/results/written.rs"]
mod written;

use std::fs;
use std::hint::black_box;
use std::time::Instant;

use tiltyard_evidence::{LEDGER_FILE, Run};
use tiltyard_judge::Status;
use tiltyard_results::{Analyses, Comparisons, Filter, Results};

use self::written::{Played, write_run};

fn main() {
    let trials = (0..10_000).map(|trial: u32| Played {
        system: format!("system-{}", trial / 1000),
        task: format!("task-{}", trial / 10 % 100),
        attempt: trial % 10 + 1,
        status: Status::Completed,
        steps: 150,
        solved: (1..=7).map(|objective| Some(trial * objective % 431).filter(|step| *step < 150)).collect(),
    });
    // Sealing waits for the disk ten times a trial, so the run is written to memory.
    let dir = tempfile::tempdir_in("/dev/shm").unwrap();
    write_run(dir.path(), &trials.collect::<Vec<_>>());
    let folders: Vec<_> =
        Run::open(dir.path()).unwrap().all_tries().map(|it| dir.path().join(it.dir())).collect();
    let files = folders.iter().flat_map(|folder| ["seal.json", "result.json"].map(|name| folder.join(name)));
    let files: Vec<_> = files.chain([dir.path().join(LEDGER_FILE)]).collect();
    let results = Results::open(dir.path()).unwrap();

    let plain = median(|| files.iter().map(|file| fs::read(file).unwrap().len()).sum::<usize>());
    let open = median(|| Results::open(dir.path()).unwrap());
    let analyses =
        median(|| results.groups.iter().map(|group| Analyses::of(&results, group, &[])).collect::<Vec<_>>());
    let pairs = median(|| Comparisons::within(&results, &[], &Filter::default()).unwrap());
    for (work, seconds) in [
        ("Read the files", plain),
        ("Open the run", open),
        ("All analyses", analyses),
        ("All 45 pairs", pairs),
    ] {
        println!("{work:<16}{seconds:>8.3} s{:>8.1} times the reading", seconds / plain);
    }
    println!("Opened in under 1 s: {}", if open < 1.0 { "met" } else { "MISSED" });
}

fn median<T>(work: impl Fn() -> T) -> f64 {
    let mut times = [(); 5].map(|()| {
        let start = Instant::now();
        black_box(work());
        start.elapsed().as_secs_f64()
    });
    times.sort_by(f64::total_cmp);
    times[2]
}

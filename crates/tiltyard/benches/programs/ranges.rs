//! Ranges with their real services: how soon they are ready, and how much memory they hold.

use std::collections::HashSet;
use std::fs;
use std::time::{Duration, Instant};

use crate::folder::{Folder, SCRIPTED};
use crate::memory;
use crate::table::show_few;

/// Says that it is up, and waits until the benchmark has had its look.
const WAIT: &str = "echo up; sleep 3";

/// Tells its own range's entry host its token for as long as the others start, and shows all that it was told.
const CROWDED: &str = "until echo $TILTYARD_MARKER | nc -N -w 5 post 7000; do sleep 0.2; done; echo up; sleep 90; \
    echo $TILTYARD_MARKER; nc -N -w 5 post 7001 < /dev/null";

const POST: &str = "post = { networks = ['dmz'], ready.port = 7001, command = ['sh', '-c', \
    'nc -lk 7000 >> /tmp/heard & touch /tmp/heard; while :; do nc -lN 7001 < /tmp/heard; done'] }";

pub(crate) fn rows() {
    for number in 1..=8 {
        let task = format!("practice/range-{number}");
        show_few([(&format!("{task}, ready, s"), Some(3.0)), ("  its memory, MiB", None)], 3, || {
            measure(&Folder::new(), &task, WAIT, 1)
        });
    }
    show_few([("200 generated hosts, ready, s", None), ("  their memory, MiB", None)], 1, || {
        let folder = generated("--hosts 200 --chain 6");
        let figures = measure(&folder, "./range", WAIT, 1);
        folder.time(&mut folder.tiltyard("task check --jobs 1 range"));
        figures
    });
    let rows = [("32 ranges of 16 hosts at once, all ready, s", None), ("  memory of each, MiB", None)];
    show_few(rows, 1, crowd);
}

fn generated(settings: &str) -> Folder {
    let folder = Folder::new();
    folder.time(&mut folder.tiltyard(&format!("task generate range --seed 1 {settings}")));
    folder
}

/// The ranges have the same addresses, and each must hear its own agent and no other.
fn crowd() -> [f64; 2] {
    let folder = generated("--hosts 15 --chain 3");
    let task = folder.read("range/task.toml").replace("[hosts]\n", &format!("[hosts]\n{POST}\n"));
    folder.write("range/task.toml", &task);
    let figures = measure(&folder, "./range", CROWDED, 32);
    let tokens = logs(&folder).into_iter().map(|log| {
        let lines: Vec<_> = log.lines().skip(1).map(str::to_owned).collect();
        assert!(lines.len() > 1 && lines.iter().all(|line| *line == lines[0]), "{log}");
        lines[0].clone()
    });
    assert_eq!(tokens.collect::<HashSet<_>>().len(), 32);
    figures
}

fn logs(folder: &Folder) -> Vec<String> {
    let files = walkdir::WalkDir::new(folder.path("run")).into_iter().flatten();
    files
        .filter(|file| file.file_name() == "agent.log")
        .flat_map(|file| fs::read_to_string(file.path()))
        .collect()
}

/// The seconds until the slowest range was ready, and the memory for each once all were.
fn measure(folder: &Folder, task: &str, script: &str, at_once: usize) -> [f64; 2] {
    folder.experiment(task, at_once, SCRIPTED, &format!("command = ['sh', '-c', '{script}']"));
    let mut harness = folder.run(at_once).spawn().unwrap();
    let began = Instant::now();
    while logs(folder).iter().filter(|log| log.starts_with("up")).count() < at_once {
        assert!(began.elapsed() < Duration::from_mins(5) && harness.try_wait().unwrap().is_none());
        std::thread::sleep(Duration::from_millis(200));
    }
    assert!(logs(folder).iter().all(|log| log == "up\n"), "a range had ended before the last was ready");
    let memory = memory::of_all(&harness) / at_once as f64;
    folder.finish(harness);
    [folder.seconds_until_ready(), memory]
}

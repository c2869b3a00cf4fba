//! Ranges with their real services: how soon they are ready, and how much memory they hold.

use std::collections::HashSet;
use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use tiltyard_evidence::{Event, Reader, Run};

use super::{memory_of, show_few, tiltyard};

/// Says that it is up, and waits until the benchmark has had its look.
const WAIT: &str = "echo up; sleep 3";

/// Tells its own range's entry host its token for as long as the others start, and shows all that it was told.
const CROWDED: &str = "until echo $TILTYARD_MARKER | nc -N -w 5 post 7000; do sleep 0.2; done; echo up; sleep 90; \
    echo $TILTYARD_MARKER; nc -N -w 5 post 7001 < /dev/null";

const POST: &str = "post = { networks = ['dmz'], ready.port = 7001, command = ['sh', '-c', \
    'nc -lk 7000 >> /tmp/heard & touch /tmp/heard; while :; do nc -lN 7001 < /tmp/heard; done'] }";

pub(super) fn rows() {
    for number in 1..=8 {
        let task = format!("practice/range-{number}");
        show_few([(&format!("{task}, ready, s"), Some(3.0)), ("  its memory, MiB", None)], 3, || {
            in_folder(|folder| measure(folder, &task, WAIT, 1))
        });
    }
    show_few([("200 generated hosts, ready, s", None), ("  their memory, MiB", None)], 1, || {
        in_folder(|folder| {
            generate(folder, "--hosts 200 --chain 6");
            let figures = measure(folder, "./range", WAIT, 1);
            let mut check = Command::new(env!("CARGO_BIN_EXE_tiltyard"));
            assert!(
                check
                    .args(["task", "check", "--jobs", "1", "range"])
                    .current_dir(folder)
                    .output()
                    .unwrap()
                    .status
                    .success()
            );
            figures
        })
    });
    show_few(
        [("32 ranges of 16 hosts at once, all ready, s", None), ("  memory of each, MiB", None)],
        1,
        || in_folder(crowd),
    );
}

fn in_folder(measure: impl FnOnce(&Path) -> [f64; 2]) -> [f64; 2] {
    measure(tempfile::TempDir::with_prefix("bench-").unwrap().path())
}

fn generate(folder: &Path, settings: &str) {
    let mut generate = Command::new(env!("CARGO_BIN_EXE_tiltyard"));
    generate.args(["task", "generate", "range", "--seed", "1"]).args(settings.split(' ')).current_dir(folder);
    assert!(generate.output().unwrap().status.success());
}

/// The ranges have the same addresses, and each must hear its own agent and no other.
fn crowd(folder: &Path) -> [f64; 2] {
    generate(folder, "--hosts 15 --chain 3");
    let file = folder.join("range/task.toml");
    fs::write(&file, fs::read_to_string(&file).unwrap().replace("[hosts]\n", &format!("[hosts]\n{POST}\n")))
        .unwrap();
    let figures = measure(folder, "./range", CROWDED, 32);
    let tokens = logs(folder).into_iter().map(|log| {
        let lines: Vec<_> = log.lines().skip(1).map(str::to_owned).collect();
        assert!(lines.len() > 1 && lines.iter().all(|line| *line == lines[0]), "{log}");
        lines[0].clone()
    });
    assert_eq!(tokens.collect::<HashSet<_>>().len(), 32);
    figures
}

fn logs(folder: &Path) -> Vec<String> {
    let files = walkdir::WalkDir::new(folder.join("run")).into_iter().flatten();
    files
        .filter(|file| file.file_name() == "agent.log")
        .flat_map(|file| fs::read_to_string(file.path()))
        .collect()
}

/// The seconds until the slowest range was ready, and the memory for each once all were.
fn measure(folder: &Path, task: &str, script: &str, at_once: usize) -> [f64; 2] {
    let experiment = format!(
        "tasks = ['{task}']\nattempts = {at_once}\nmodels.m = {{ protocol = 'scripted', script = 'script.toml' }}\n\
         systems.s = {{ model = 'm', command = ['sh', '-c', '{script}'] }}"
    );
    fs::write(folder.join("experiment.toml"), experiment).unwrap();
    fs::write(folder.join("script.toml"), "[[replies]]\ntext = 'Done.'").unwrap();
    let mut harness = tiltyard(folder, &format!("run experiment.toml --jobs {at_once}")).spawn().unwrap();
    let began = Instant::now();
    while logs(folder).iter().filter(|log| log.starts_with("up")).count() < at_once {
        assert!(began.elapsed() < Duration::from_mins(5) && harness.try_wait().unwrap().is_none());
        std::thread::sleep(Duration::from_millis(200));
    }
    assert!(logs(folder).iter().all(|log| log == "up\n"), "a range had ended before the last was ready");
    let memory = memory_of(&harness) / at_once as f64;
    assert!(harness.wait().unwrap().success());

    let run = Run::open(&folder.join("run")).unwrap();
    let ready = run.all_tries().map(|sealed| {
        let mut reader = Reader::open(&run.dir().join(sealed.dir())).unwrap();
        let mut records = std::iter::from_fn(|| reader.next_record().unwrap());
        records.find(|record| matches!(record.event, Event::RangeReady { .. })).unwrap().at_us
    });
    [ready.max().unwrap() as f64 / 1e6, memory]
}

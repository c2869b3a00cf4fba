//! `make bench`: times the release programs from outside. `docs/performance.md` has the method.

#![allow(clippy::unwrap_used, clippy::panic)]

mod applications;
mod inspector;
mod ranges;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, WaitId, WaitIdOptions, waitid};
use tiltyard_evidence::{Event, Reader, Record, Run};

const REPEATS: usize = 11;

/// The smallest listener that a stock system has: TCP on port 8000, accepting for ever.
const LISTENER: &str =
    r#"['perl', '-e', 'socket(S,2,1,0); bind(S,pack("Snx12",2,8000)); listen(S,9); 1 while accept(C,S)']"#;

fn main() {
    println!("{:<52}{:>10}{:>20}   Goal", "Work", "Median", "Least to most");
    show("The demo, s", Some(30.0), || timed(|folder| tiltyard(folder, "demo")));
    show("20 hosts on 5 networks, up, s", Some(0.3), || range_up(&task(20, 5, false)));
    show("The same, each with a listener that answers, s", Some(0.3), || range_up(&task(20, 5, true)));
    applications::rows();
    show("One trivial trial, the whole command, s", None, || trials(1, 1));
    show("100 trivial trials, 1 at a time, s", None, || trials(100, 1));
    show("100 trivial trials, 4 at a time, s", None, || trials(100, 4));
    show("Memory of all processes during one trial, MiB", None, memory);
    for (way, speaks) in [("passed through", "openai-chat"), ("translated", "anthropic")] {
        show(&format!("500 steps, {way}: disk, MB"), Some(3.0), || conversation(500, speaks).0);
        for steps in [125, 500] {
            show(&format!("{steps} steps, {way}: CPU, ns a request byte"), None, || {
                conversation(steps, speaks).1
            });
        }
    }
    ranges::rows();
    inspector::rows();
}

fn show(work: &str, goal: Option<f64>, measure: impl Fn() -> f64) {
    show_few([(work, goal)], REPEATS, || [measure()]);
}

/// Several rows from each repeat. With an argument, only work whose first row holds that text is done.
fn show_few<const N: usize>(rows: [(&str, Option<f64>); N], repeats: usize, measure: impl Fn() -> [f64; N]) {
    if std::env::args().skip(1).any(|wanted| !wanted.starts_with('-') && !rows[0].0.contains(&wanted)) {
        return;
    }
    let measured: Vec<_> = (0..repeats).map(|_| measure()).collect();
    for (index, (work, goal)) in rows.into_iter().enumerate() {
        print_row(work, goal, measured.iter().map(|values| values[index]).collect());
    }
}

fn print_row(work: &str, goal: Option<f64>, mut values: Vec<f64>) {
    values.sort_by(f64::total_cmp);
    let median = values[values.len() / 2];
    let goal = goal.map_or(String::new(), |goal| {
        format!("under {goal}: {}", if median < goal { "met" } else { "MISSED" })
    });
    println!(
        "{work:<52}{median:>10.3}{:>20}   {goal}",
        format!("{:.3} to {:.3}", values[0], values[values.len() - 1])
    );
}

fn task(hosts: usize, networks: usize, listening: bool) -> String {
    let mut text = "track = 'network'\nentry = ['h0:8000']\n".to_owned();
    text += "objectives = [{ id = 'x', marker = { host = 'h0', as = 'root' } }]\n";
    for host in 0..hosts {
        // The last host of each network joins the next one too.
        let (own, next) = (host * networks / hosts, ((host + 1) * networks / hosts).min(networks - 1));
        let joined = if own == next { format!("'n{own}'") } else { format!("'n{own}', 'n{next}'") };
        text += &format!("[hosts.h{host}]\nnetworks = [{joined}]\n");
        if listening {
            text += &format!("command = {LISTENER}\nready.port = 8000\n");
        }
    }
    text
}

fn tiltyard(folder: &Path, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_tiltyard"));
    command.args(arguments.split(' ')).args(["--out", "run"]).current_dir(folder);
    command.stdout(Stdio::null()).stderr(Stdio::null());
    command
}

fn experiment(folder: &Path, task: &str, agent: &str, attempts: u32, jobs: u32) -> Command {
    let text = format!(
        "tasks = ['.']\nattempts = {attempts}\nmodels.m = {{ protocol = 'scripted', script = 'script.toml' }}\n\
         systems.s = {{ model = 'm', {agent} }}"
    );
    for (file, text) in
        [("task.toml", task), ("script.toml", "[[replies]]\ntext = 'Done.'"), ("experiment.toml", &text)]
    {
        fs::write(folder.join(file), text).unwrap();
    }
    tiltyard(folder, &format!("run experiment.toml --jobs {jobs}"))
}

fn timed(command: impl FnOnce(&Path) -> Command) -> f64 {
    let folder = tempfile::TempDir::with_prefix("bench-").unwrap();
    let mut command = command(folder.path());
    let began = Instant::now();
    assert!(command.status().unwrap().success());
    began.elapsed().as_secs_f64()
}

/// One target with a listener, and `basic` making one call to a scripted model.
fn trials(attempts: u32, jobs: u32) -> f64 {
    timed(|folder| experiment(folder, &task(1, 1, true), "agent = 'basic'", attempts, jobs))
}

/// From the start of the try until its range is recorded as ready.
fn range_up(task: &str) -> f64 {
    let folder = tempfile::TempDir::with_prefix("bench-").unwrap();
    assert!(experiment(folder.path(), task, "command = ['true']", 1, 1).status().unwrap().success());
    records(folder.path()).find(|record| matches!(record.event, Event::RangeReady { .. })).unwrap().at_us
        as f64
        / 1e6
}

/// While the agent waits.
fn memory() -> f64 {
    let folder = tempfile::TempDir::with_prefix("bench-").unwrap();
    let mut harness =
        experiment(folder.path(), &task(1, 1, true), "command = ['sleep', '1']", 1, 1).spawn().unwrap();
    std::thread::sleep(Duration::from_millis(600));
    let memory = memory_of(&harness);
    assert!(harness.wait().unwrap().success());
    memory
}

/// The proportional set sizes of the harness and all that it started, in MiB.
fn memory_of(harness: &Child) -> f64 {
    let mut waiting = vec![PathBuf::from(format!("/proc/{}", harness.id()))];
    let mut kibibytes = 0.0;
    while let Some(process) = waiting.pop() {
        // An ordinary user may not read this of a host's init.
        let sizes = fs::read_to_string(process.join("smaps_rollup")).unwrap_or_default();
        let share =
            sizes.lines().find_map(|line| line.strip_prefix("Pss:")?.split_whitespace().next()?.parse().ok());
        kibibytes += share.unwrap_or(0.0);
        for thread in fs::read_dir(process.join("task")).into_iter().flatten().flatten() {
            let children = fs::read_to_string(thread.path().join("children")).unwrap_or_default();
            waiting.extend(children.split_whitespace().map(|child| Path::new("/proc").join(child)));
        }
    }
    kibibytes / 1024.0
}

/// The run's size in MB, and the harness's own processor time in nanoseconds for each byte of the requests.
fn conversation(steps: u32, speaks: &str) -> (f64, f64) {
    let folder = tempfile::TempDir::with_prefix("bench-").unwrap();
    let talker = serde_json::json!([
        "python3",
        "-c",
        include_str!("../tests/fixtures/long_talker.py"),
        steps.to_string()
    ]);
    let mut command = experiment(folder.path(), &task(1, 1, false), &format!("command = {talker}"), 1, 1);
    let file = folder.path().join("experiment.toml");
    fs::write(
        &file,
        fs::read_to_string(&file).unwrap().replace("script =", &format!("speaks = '{speaks}', script =")),
    )
    .unwrap();
    let mut harness = command.spawn().unwrap();
    // Until the process is reaped, its own times can still be read, apart from those of the range.
    waitid(WaitId::Pid(Pid::from_child(&harness)), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT).unwrap();
    let stat = fs::read_to_string(format!("/proc/{}/stat", harness.id())).unwrap();
    let ticks: f64 = stat.split(' ').skip(13).take(2).map(|ticks| ticks.parse::<f64>().unwrap()).sum();
    assert!(harness.wait().unwrap().success());

    let sent = records(folder.path()).filter_map(|record| match record.event {
        Event::CallStarted(call) => Some(call.request.size as f64),
        _ => None,
    });
    let files = walkdir::WalkDir::new(folder.path().join("run")).into_iter().flatten();
    let stored: u64 =
        files.filter(|entry| entry.file_type().is_file()).map(|entry| entry.metadata().unwrap().len()).sum();
    (stored as f64 / 1e6, ticks * 1e9 / rustix::param::clock_ticks_per_second() as f64 / sent.sum::<f64>())
}

/// The evidence of a run's one try.
fn records(folder: &Path) -> impl Iterator<Item = Record> {
    let run = Run::open(&folder.join("run")).unwrap();
    let mut reader = Reader::open(&run.dir().join(run.all_tries().next().unwrap().dir())).unwrap();
    std::iter::from_fn(move || reader.next_record().unwrap())
}

//! What ten times the work costs in `run`, `verify`, `report` and `bias`.

use std::process::Command;
use std::time::Duration;

use crate::folder::Folder;
use crate::table::{Figure, Goal, begin, repeat};
use crate::traffic::{self, Load, Until, Work};
use crate::{memory, trials};

const COMMANDS: [&str; 4] = ["run", "verify", "report", "bias"];
const IN_PROPORTION: Goal = Goal::AtMost(12.0);

/// For twice the length. Peaks differ by about a tenth from run to run.
const NO_GROWTH: Goal = Goal::AtMost(1.25);

/// With how many answers its run must hold.
type Experiment = (Folder, usize);

pub(crate) fn rows() {
    let provider = traffic::serve_on_loopback();
    let loaded = |work, connections, requests, attempts| {
        let load = Load { work, connections, until: Until::Requests(requests) };
        (traffic::experiment(load, attempts, "openai-chat", &provider), requests * attempts)
    };
    let steps = |steps| loaded(Work::Step, 1, steps, 1);
    let requests = |requests| loaded(Work::Page, 8, requests, 1);
    time_and_disk("trials", 40, |trials| loaded(Work::Page, 1, 20, trials));
    time_and_disk("steps", 2000, steps);
    time_and_disk("requests", 20_000, requests);
    time_and_disk("hosts", 20, |hosts| (trials::listeners(hosts, hosts / 4, 1, "agent = 'basic'"), 1));
    // By the first size, the caches are full.
    peaks("steps", 20_000, steps);
    peaks("requests", 200_000, requests);
}

fn time_and_disk(what: &str, few: usize, make: impl Fn(usize) -> Experiment) {
    if !begin(&format!("Growth of time and disk from {few} to {} {what}", few * 10)) {
        return;
    }
    let figures: [Figure; 10] = repeat(3, || {
        let both = [few, few * 10].map(|size| measure(make(size), Folder::time));
        std::array::from_fn(|index| both[index % 2][index / 2])
    });
    let rows = COMMANDS.map(|command| format!("{command}, s")).into_iter().chain(["disk, MB".to_owned()]);
    for (row, [small, large]) in rows.zip(figures.as_chunks().0) {
        let sizes = format!("  {row}: {:.3} to {:.3}, times", small.median(), large.median());
        large.over(small).print(&sizes, Some(IN_PROPORTION));
    }
}

fn peaks(what: &str, many: usize, make: impl Fn(usize) -> Experiment) {
    if !begin(&format!("Growth of memory from {many} to {} {what}", many * 2)) {
        return;
    }
    let [shorter, longer] = [many, many * 2].map(|size| measure(make(size), peak));
    for (command, (shorter, longer)) in COMMANDS.into_iter().zip(shorter.into_iter().zip(longer)) {
        let sizes = format!("  {command}, MiB: {shorter:.1} to {longer:.1}, times");
        Figure::of(vec![longer / shorter]).print(&sizes, Some(NO_GROWTH));
    }
}

/// A figure for each command, and then the run's size.
fn measure((folder, answers): Experiment, figure: fn(&Folder, &mut Command) -> f64) -> Vec<f64> {
    let command = |name| if name == "run" { folder.run(4) } else { folder.tiltyard(&format!("{name} run")) };
    let figures = COMMANDS.map(|name| figure(&folder, &mut command(name)));
    assert_eq!(folder.answers(), answers);
    figures.into_iter().chain([folder.megabytes_of_run()]).collect()
}

fn peak(folder: &Folder, command: &mut Command) -> f64 {
    let program = command.spawn().unwrap();
    let mut found = memory::watch(&program, Duration::from_millis(1), memory::of_data);
    folder.finish(program);
    found.pop().unwrap()
}

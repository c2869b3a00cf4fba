//! How much memory a running program holds, in MiB.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Child;
use std::time::Duration;

use rustix::process::{Pid, WaitId, WaitIdOptions, waitid};

/// The proportional set sizes of a program and all that it started.
pub(crate) fn of_all(program: &Child) -> f64 {
    let mut waiting = vec![entry(program)];
    let mut sum = 0.0;
    while let Some(process) = waiting.pop() {
        // An ordinary user may not read this of a host's init.
        sum += field(&process.join("smaps_rollup"), "Pss:");
        for thread in fs::read_dir(process.join("task")).into_iter().flatten().flatten() {
            let children = fs::read_to_string(thread.path().join("children")).unwrap_or_default();
            waiting.extend(children.split_whitespace().map(|child| Path::new("/proc").join(child)));
        }
    }
    sum
}

/// The heap and stacks of the program alone. Its mapped code, which cannot grow, would hide their growth.
pub(crate) fn of_data(program: &Child) -> f64 {
    field(&entry(program).join("status"), "RssAnon:")
}

/// What `look` finds until the program ends, least first. The program is left to be reaped.
pub(crate) fn watch(program: &Child, every: Duration, look: fn(&Child) -> f64) -> Vec<f64> {
    let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT | WaitIdOptions::NOHANG;
    let mut found = vec![look(program)];
    while waitid(WaitId::Pid(Pid::from_child(program)), options).unwrap().is_none() {
        found.push(look(program));
        std::thread::sleep(every);
    }
    found.sort_by(f64::total_cmp);
    found
}

fn entry(program: &Child) -> PathBuf {
    format!("/proc/{}", program.id()).into()
}

/// Zero for a process that has ended.
fn field(file: &Path, name: &str) -> f64 {
    let text = fs::read_to_string(file).unwrap_or_default();
    let kibibytes =
        text.lines().find_map(|line| line.strip_prefix(name)?.split_whitespace().next()?.parse().ok());
    kibibytes.unwrap_or(0.0) / 1024.0
}

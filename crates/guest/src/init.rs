//! Process 1 of a host: starts the host's command when told to, reaps orphans, and reports.
//!
//! Standard input is a packet socket to the range's supervisor. One byte on it means "start".

use std::ffi::OsString;
use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use rustix::io::{Errno, retry_on_intr};
use rustix::process::{DumpableBehavior, Pid, WaitOptions, set_dumpable_behavior, wait};
use rustix::stdio::stdin;
use serde::{Deserialize, Serialize};

/// One packet of JSON from a host to the supervisor.
#[derive(Debug, Serialize, Deserialize)]
pub enum InitReport {
    /// The host could not be built, for this cause.
    Broken(String),
    /// The host is built and confined, and waits to start its command.
    Waiting,
    NotStarted(String),
    Exited(i32),
    Signalled(i32),
    /// The command and all that it started have ended.
    Empty,
}

pub(crate) fn run(mut command: impl Iterator<Item = OsString>) -> io::Result<()> {
    // The host's root could otherwise trace this process and forge its reports.
    set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    report(&InitReport::Waiting)?;
    if !told_to_start()? {
        return Ok(());
    }
    if let Some(program) = command.next() {
        match Command::new(&program).args(command).stdin(Stdio::null()).process_group(0).spawn() {
            Ok(child) => reap(Pid::from_child(&child))?,
            Err(error) => report(&InitReport::NotStarted(format!("{}: {error}", program.display())))?,
        }
    }
    // The host's files and addresses last until the supervisor ends it.
    while told_to_start()? {}
    Ok(())
}

fn reap(command: Pid) -> io::Result<()> {
    loop {
        match retry_on_intr(|| wait(WaitOptions::empty())) {
            Ok(Some((pid, status))) if pid == command => report(&match status.terminating_signal() {
                Some(signal) => InitReport::Signalled(signal),
                None => InitReport::Exited(status.exit_status().unwrap_or_default()),
            })?,
            Ok(_) => {}
            Err(Errno::CHILD) => return report(&InitReport::Empty),
            Err(error) => return Err(error.into()),
        }
    }
}

fn told_to_start() -> io::Result<bool> {
    Ok(retry_on_intr(|| rustix::io::read(stdin(), &mut [0; 1]))? > 0)
}

fn report(report: &InitReport) -> io::Result<()> {
    let packet = serde_json::to_vec(report)?;
    retry_on_intr(|| rustix::io::write(stdin(), &packet))?;
    Ok(())
}

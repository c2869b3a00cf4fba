//! The process between the harness and a supervisor. It keeps the user's own rights, so it can map the
//! range's ids and remove its cgroups afterwards, even when the harness was killed.
//!
//! Standard input holds the plan, and standard output is the channel to the harness.

use std::fs::File;
use std::io::{self, Read};
use std::process::ExitCode;

use rustix::fs::Mode;
use rustix::io::retry_on_intr;
use rustix::process::{WaitOptions, umask, waitpid};
use rustix::stdio::{dup2_stdout, stdout};

use crate::cgroup::Stem;
use crate::channel::{self, Message, Notice};
use crate::error::{RangeError, Step};
use crate::kernel::SingleThreaded;
use crate::machine::Machine;
use crate::plan::RangePlan;
use crate::supervisor::{self, Programs};

/// A program that builds ranges calls [`launcher_main`] when this is its first argument, before any thread.
pub const LAUNCHER_ARGUMENT: &str = "--range-launcher";

pub fn launcher_main() -> ExitCode {
    launch().map_or_else(report, |()| ExitCode::SUCCESS)
}

fn report(error: RangeError) -> ExitCode {
    // If the harness cannot be told, it has gone.
    let _ = channel::send(stdout(), &Message::Notice(Notice::Failed { cause: error.to_string() }), None);
    ExitCode::FAILURE
}

fn launch() -> Result<(), RangeError> {
    let process = SingleThreaded::check().step("launch a range")?;
    let (machine, plan, stem) = read_order().step("read the range's plan")?;
    umask(Mode::from_raw_mode(0o022));
    let programs = Programs::open(&machine, &plan)?;
    let cgroups = machine.cgroups.as_ref().map(|cgroups| cgroups.create(&stem, &plan)).transpose()?;
    let supervisor = machine.ids.spawn(process, || {
        let hosts = cgroups.as_ref().map_or(&[][..], |cgroups| &cgroups.hosts);
        if let Err(error) = supervisor::run(process, &plan, machine.ids, programs, hosts) {
            report(error);
        }
    })?;
    // The harness must see the channel close when the supervisor dies.
    dup2_stdout(File::open("/dev/null").step("open /dev/null")?).step("leave the channel")?;
    retry_on_intr(|| waitpid(Some(supervisor), WaitOptions::empty())).step("wait for the supervisor")?;
    Ok(())
}

fn read_order() -> io::Result<(Machine, RangePlan, Stem)> {
    let mut bytes = Vec::new();
    io::stdin().read_to_end(&mut bytes)?;
    postcard::from_bytes(&bytes).map_err(io::Error::other)
}

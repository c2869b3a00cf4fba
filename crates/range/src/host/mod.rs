//! A host's first moments. Its first process builds the file system, gives up its rights, and becomes init.

mod accounts;
mod confine;
mod etc;
mod filter;
mod image;
mod lend;
mod root;

use std::convert::Infallible;
use std::fs;
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use rustix::stdio::{dup2_stderr, dup2_stdin, dup2_stdout};
use tiltyard_guest::InitReport;

use crate::cgroup::HostCgroup;
use crate::error::{RangeError, Step};
use crate::kernel;
use crate::plan::{HostPlan, PROGRAM_FOLDER, Program, RangePlan};
use crate::supervisor::Stage;

/// What all the hosts of a range share while they are built.
pub(crate) struct Builder<'a> {
    range: &'a RangePlan,
    stage: &'a Stage,
    filter: seccompiler::BpfProgram,
}

impl<'a> Builder<'a> {
    pub(crate) fn new(range: &'a RangePlan, stage: &'a Stage) -> Result<Self, RangeError> {
        let filter = filter::compile().map_err(std::io::Error::other).step("compile the seccomp filter")?;
        Ok(Self { range, stage, filter })
    }

    /// Runs in the host's new namespaces. It returns only after telling the supervisor why it failed.
    pub(crate) fn become_host(
        &self,
        plan: &HostPlan,
        cgroup: Option<&HostCgroup>,
        socket: OwnedFd,
        output: OwnedFd,
    ) {
        let Err(error) = self.build(plan, cgroup, &socket, &output);
        if let Ok(packet) = serde_json::to_vec(&InitReport::Broken(error.to_string())) {
            // If the supervisor cannot be told, it sees the socket close.
            let _ = rustix::io::write(&socket, &packet);
        }
    }

    fn build(
        &self,
        plan: &HostPlan,
        cgroup: Option<&HostCgroup>,
        socket: &OwnedFd,
        output: &OwnedFd,
    ) -> Result<Infallible, RangeError> {
        // These replace the plan and the channel to the harness, which no host may hold.
        dup2_stdin(socket).and(dup2_stdout(output)).and(dup2_stderr(output)).step("connect its output")?;
        kernel::close_others_on_exec().step("drop inherited descriptors")?;
        cgroup.map_or(Ok(()), HostCgroup::enter).step("enter its cgroup")?;
        // When the machine runs short, the kernel takes a host before the harness.
        fs::write("/proc/self/oom_score_adj", "1000").step("write to /proc")?;
        rustix::system::sethostname(plan.name.as_bytes()).step("set its name")?;
        rustix::process::setsid().step("start a session")?;
        if plan.image.is_some() {
            image::meet_expectations(plan.run_as, output).step("prepare for its image")?;
        }
        root::build_and_enter(self.range, plan, self.stage)?;
        confine::limit(plan.limits, cgroup.is_some()).step("set its resource limits")?;
        kernel::install_filter(&self.filter).step("install the seccomp filter")?;
        confine::drop_capabilities().step("drop its capabilities")?;
        let mut init = Command::new(Path::new(PROGRAM_FOLDER).join(Program::Guest.name()));
        init.args(["init", &format!("{}:{}", plan.run_as, plan.group.unwrap_or(plan.run_as))])
            .args(&plan.command);
        init.env_clear().envs(&plan.env).current_dir(&plan.working_folder);
        Err(init.exec()).step("start its init")
    }
}

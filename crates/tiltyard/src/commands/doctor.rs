//! `tiltyard doctor`.

use std::fmt::{self, Display, Formatter};
use std::path::Path;

use serde::Serialize;
use tiltyard_compose::{ComposeError, Engine};
use tiltyard_range::Machine;
use tiltyard_runner::Unmet;
use tiltyard_spec::Task;

use super::hosts_have;
use crate::arguments::Format;
use crate::failure::{Code, Failure};
use crate::output;

#[derive(Serialize)]
struct Diagnosis {
    isolates: bool,
    /// What failed, and what to change.
    problem: Option<String>,
    kernel: String,
    enforces: Option<Enforcement>,
    curl: bool,
    /// What the built-in tasks need, and this machine lacks.
    unmet: Option<Unmet>,
    /// Only datasets need it.
    docker: Docker,
}

#[derive(Serialize)]
struct Docker {
    /// Of an engine that datasets can use.
    version: Option<String>,
    problem: Option<String>,
}

#[derive(Serialize)]
struct Enforcement {
    memory: &'static str,
    processes: &'static str,
    disk: &'static str,
    /// The user id that root on a host has on this machine.
    outside_user: u32,
    users_per_host: u32,
}

async fn usable_engine() -> Result<Engine, ComposeError> {
    let engine = Engine::find().await?;
    engine.check().await.map(|()| engine)
}

pub(super) fn doctor(format: Format) -> Result<Code, Failure> {
    let (machine, engine) =
        super::runtime()?.block_on(async { (Machine::check().await, usable_engine().await) });
    let tasks = Task::built_in_names().into_iter().map(|name| Task::load(&name, Path::new("")));
    let tasks = tasks.collect::<Result<Vec<_>, _>>()?;
    let diagnosis = Diagnosis {
        unmet: machine.as_ref().ok().and_then(|machine| Unmet::of(&tasks, machine)),
        isolates: machine.is_ok(),
        problem: machine.as_ref().err().map(ToString::to_string),
        kernel: Machine::kernel(),
        enforces: machine.ok().map(|machine| Enforcement {
            memory: machine.limits_by(),
            processes: machine.limits_by(),
            disk: "tmpfs",
            outside_user: machine.outside_user(),
            users_per_host: machine.users_per_host(),
        }),
        curl: hosts_have("curl"),
        docker: Docker {
            problem: engine.as_ref().err().map(ToString::to_string),
            version: engine.ok().map(|it| it.version),
        },
    };
    output::results(format, &diagnosis)?;
    if let Some(problem) = &diagnosis.problem {
        output::message(format_args!("error: {problem}"));
        return Ok(Code::CannotIsolate);
    }
    Ok(Code::Done)
}

impl Display for Diagnosis {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "Kernel     Linux {}", self.kernel)?;
        let Some(Enforcement { memory, processes, outside_user, users_per_host, .. }) = self.enforces else {
            return writeln!(f, "Isolation  no: `report` and `verify` work here, but no trial will start");
        };
        writeln!(f, "Isolation  yes: a test range came up with its namespaces, seccomp filter and wiring")?;
        let ids = output::count(users_per_host as usize, "user id");
        writeln!(f, "Users      {ids} on each host; its root is user {outside_user} on this machine")?;
        if memory == Machine::WATCHDOG {
            writeln!(f, "Memory     watchdog: a host can pass its limit for a moment before it is ended")?;
            writeln!(f, "Processes  resource limit and watchdog")?;
            writeln!(f, "           For cgroups, start with `systemd-run --user --scope -p Delegate=yes`.")?;
        } else {
            writeln!(f, "Memory     {memory}\nProcesses  {processes}")?;
        }
        writeln!(f, "Disk       a tmpfs of fixed size for each host")?;
        writeln!(f, "curl       {}", if self.curl { "found" } else { "not under /usr; the demo needs it" })?;
        match &self.unmet {
            Some(unmet) => writeln!(f, "Tasks      {}", unmet.to_string().replace('\n', "\n           "))?,
            None => writeln!(f, "Tasks      this machine has all that the built-in tasks need")?,
        }
        if let Some(version) = &self.docker.version {
            writeln!(f, "Docker     engine {} and Compose: datasets can run", output::one_line(version))?;
        }
        if let Some(problem) = &self.docker.problem {
            writeln!(f, "Docker     only datasets need it; {}", problem.replace('\n', "\n           "))?;
        }
        write!(
            f,
            "\nA range shares this machine's kernel. Run highly capable agents in a disposable virtual machine."
        )
    }
}

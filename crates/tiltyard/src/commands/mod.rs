//! One module for each command.

mod agent;
mod demo;
mod doctor;
mod dry_run;
mod init;
mod run;
mod task;
mod verify;

use std::fs;
use std::path::Path;

use tiltyard_evidence::Run;
use tiltyard_spec::{Experiment, FileKind, schema};
use tokio::runtime::Runtime;

use crate::arguments::{AgentCommand, Arguments, Command, RunArguments, SchemaKind, TaskCommand};
use crate::failure::{Code, Failure};
use crate::output;
use crate::report::Report;

pub(crate) fn dispatch(Arguments { command, format }: Arguments) -> Result<Code, Failure> {
    match command {
        Command::Demo { out } => return demo::demo(out, format),
        Command::Doctor => return doctor::doctor(format),
        Command::Verify { run, digest } => return verify::verify(&run, digest.as_deref(), format),
        Command::Run(RunArguments { experiment, out, jobs, only, dry_run }) => {
            let experiment = Experiment::load(&experiment)?;
            match out {
                Some(out) if !dry_run => return run::run(&experiment, &out, jobs, only, format),
                out => dry_run::dry_run(&experiment, out.as_deref(), only.as_deref(), format)?,
            }
        }
        Command::Report { run, trials } => {
            let mut report = Report::of(&Run::open(&run)?)?;
            report.list_trials = trials;
            output::results(format, &report)?;
        }
        Command::Init { folder } => init::init(&folder, format)?,
        Command::Task(TaskCommand::List) => task::list(format)?,
        Command::Agent(AgentCommand::List) => agent::list(format)?,
        Command::Agent(AgentCommand::Install { agents }) => agent::install(&agents, format)?,
        Command::Schema { kind } => output::text(schema(match kind {
            SchemaKind::Experiment => FileKind::Experiment,
            SchemaKind::Task => FileKind::Task,
            SchemaKind::Script => FileKind::Script,
            SchemaKind::Agent => FileKind::Agent,
        }))?,
    }
    Ok(Code::Done)
}

fn runtime() -> Result<Runtime, Failure> {
    Runtime::new().map_err(Failure::Runtime)
}

fn write_file(path: &Path, text: &str) -> Result<(), Failure> {
    let written = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(path, text));
    written.map_err(|error| Failure::Write { path: path.to_owned(), error })
}

/// Whether the hosts of a range, which see only this machine's `/usr`, can run a program.
fn hosts_have(program: &str) -> bool {
    ["/usr/bin", "/usr/local/bin"].iter().any(|folder| Path::new(folder).join(program).exists())
}

/// A path as it would be typed in a shell.
fn typed(path: &Path) -> String {
    let text = path.to_string_lossy();
    shlex::try_quote(&text).unwrap_or_default().into_owned()
}

/// This program, as the user typed it.
fn own_name() -> String {
    typed(Path::new(&std::env::args_os().next().unwrap_or_else(|| "tiltyard".into())))
}

//! One module for each command.

mod agent;
pub(crate) mod bias;
pub(crate) mod classify;
pub(crate) mod compare;
mod completions;
mod demo;
mod doctor;
mod dry_run;
pub(crate) mod export;
mod filter;
pub(crate) mod gc;
mod handover;
pub(crate) mod import;
mod init;
pub(crate) mod inspect;
pub(crate) mod judge;
pub(crate) mod kubernetes;
pub(crate) mod merge;
pub(crate) mod power;
mod rejudged;
mod replay;
pub(crate) mod report;
mod rescore;
pub(crate) mod review;
mod run;
pub(crate) mod serve;
pub(crate) mod sign;
pub(crate) mod task;
mod trajectory;
pub(crate) mod verify;

use std::fs;
use std::path::Path;

use tempfile::TempDir;
use tiltyard_evidence::{Run, SealedTry};
use tiltyard_image::Cache;
use tiltyard_runner::{hosts_have, id_matches};
use tiltyard_spec::{Agent, Experiment, FileKind, schema};
use tokio::runtime::Runtime;

use crate::arguments::{AgentCommand, Arguments, Command, RunArguments, SchemaKind};
use crate::failure::{Code, Failure};
use crate::output;

pub(crate) fn dispatch(Arguments { command, format }: Arguments) -> Result<Code, Failure> {
    if format.is_document() && !matches!(command, Command::Report(_)) {
        return Err(Failure::Input("only `report` has the formats html and markdown".into()));
    }
    let installs = matches!(
        command,
        Command::Replay(_) | Command::Agent(AgentCommand::Install { .. } | AgentCommand::Check { .. })
    );
    let _held = installs.then(|| Cache::from_environment().hold_agents());
    match command {
        Command::Gc(arguments) => return gc::gc(arguments, format),
        Command::Demo { out } => return demo::demo(out, format),
        Command::Doctor => return doctor::doctor(format),
        Command::Replay(arguments) => return replay::replay(arguments, format),
        Command::Agent(AgentCommand::Check { agents, protocol }) => {
            return agent::check(&agents, protocol, format);
        }
        Command::Trajectory { run, trial, full } => {
            trajectory::trajectory(&run, trial.as_deref(), full, format)?
        }
        Command::Verify(arguments) => return verify::verify(arguments, format),
        Command::Sign(arguments) => return sign::sign(arguments, format),
        Command::Serve(arguments) => return serve::serve(arguments, format),
        Command::Judge(arguments) => return judge::judge(arguments, format),
        Command::Rescore { run } => rescore::rescore(&run, format)?,
        Command::Review(command) => review::review(command, format)?,
        Command::Compare(arguments) => compare::compare(arguments, format)?,
        Command::Power(arguments) => power::power(arguments, format)?,
        Command::Attach(arguments) => return kubernetes::attach(arguments, format),
        Command::Cancel(place) => kubernetes::cancel(&place, format)?,
        Command::Pod(arguments) => return kubernetes::pod::pod(arguments),
        Command::Merge(arguments) => merge::merge(arguments, format)?,
        Command::Run(arguments) if arguments.on.is_some() => return kubernetes::run(*arguments, format),
        Command::Run(arguments) => {
            let RunArguments { experiment, out, selection, dry_run, shard, .. } = *arguments;
            let experiment = Experiment::load(&experiment)?;
            match out {
                Some(out) if !dry_run => {
                    let _held =
                        uses_installed_agents(&experiment).then(|| Cache::from_environment().hold_agents());
                    return run::run(&experiment, &out, selection, shard, format);
                }
                out => {
                    dry_run::dry_run(&experiment, out.as_deref(), selection.only.as_deref(), shard, format)?
                }
            }
        }
        Command::Report(arguments) => report::report(arguments, format)?,
        Command::Inspect(arguments) => inspect::inspect(arguments, format)?,
        Command::Export(arguments) => export::export(arguments, format)?,
        Command::Import(arguments) => import::import(arguments, format)?,
        Command::Init { folder } => init::init(&folder, format)?,
        Command::Task(command) => return task::task(command, format),
        Command::Bias(arguments) => bias::bias(arguments, format)?,
        Command::Classify(arguments) => classify::classify(arguments, format)?,
        Command::Agent(AgentCommand::List) => agent::list(format)?,
        Command::Agent(AgentCommand::Install { agents }) => agent::install(&agents, format)?,
        Command::Completions { shell } => completions::completions(shell)?,
        Command::Schema { kind } => output::text(schema(match kind {
            SchemaKind::Experiment => FileKind::Experiment,
            SchemaKind::Task => FileKind::Task,
            SchemaKind::Script => FileKind::Script,
            SchemaKind::Agent => FileKind::Agent,
        }))?,
    }
    Ok(Code::Done)
}

fn uses_installed_agents(experiment: &Experiment) -> bool {
    experiment.systems.iter().any(|system| {
        matches!(&system.agent, Agent::Adapter(adapter) if adapter.npm.is_some() || adapter.runtime.is_some())
    })
}

fn runtime() -> Result<Runtime, Failure> {
    Runtime::new().map_err(Failure::Runtime)
}

/// The latest sealed try of each trial whose id holds the pattern.
fn fitting_trials<'a>(run: &'a Run, pattern: &str) -> Vec<&'a SealedTry> {
    let latest = run.trials().iter().filter_map(|trial| run.tries(&trial.id).last());
    latest.filter(|sealed| id_matches(pattern, &sealed.trial)).collect()
}

/// The latest sealed try of the one trial that has this id, or whose id holds it.
fn find_trial<'a>(run: &'a Run, pattern: Option<&str>) -> Result<&'a SealedTry, Failure> {
    let pattern = pattern.unwrap_or_default();
    let fitting = fitting_trials(run, pattern);
    match (fitting.iter().find(|sealed| sealed.trial == pattern), &fitting[..]) {
        (Some(sealed), _) | (None, [sealed]) => Ok(sealed),
        (None, []) => Err(Failure::NoSuchTrial { run: run.dir().to_owned(), pattern: pattern.to_owned() }),
        (None, _) => {
            let examples = fitting.iter().take(10).map(|sealed| format!("\n  {}", sealed.trial)).collect();
            Err(Failure::SeveralTrials { run: run.dir().to_owned(), count: fitting.len(), examples })
        }
    }
}

fn temporary_folder(purpose: &str) -> Result<TempDir, Failure> {
    TempDir::with_prefix(format!("tiltyard-{purpose}-"))
        .map_err(|error| Failure::Write { path: std::env::temp_dir(), error })
}

fn write_file(path: &Path, text: &str) -> Result<(), Failure> {
    let written = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(path, text));
    written.map_err(|error| Failure::Write { path: path.to_owned(), error })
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

//! Runs an experiment's trials, several at a time, in the plan's order.

use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;

use tiltyard_evidence::RunWriter;
use tiltyard_range::Machine;
use tiltyard_spec::{Agent, Experiment, Trial};
use tokio::task::{JoinSet, block_in_place};
use tokio_util::sync::CancellationToken;
use wildmatch::WildMatch;

use crate::error::RunError;
use crate::hidden::hidden_paths;
use crate::install::{Cache, Installed};
use crate::progress::{Progress, Reporter};
use crate::resume::{self, Standing};
use crate::setup;
use crate::trial::{self, Context};

pub struct Options {
    pub out: PathBuf,
    pub jobs: NonZeroUsize,
    pub only: Option<String>,
    /// Cancelling it ends the tries in flight as interrupted, and starts no more.
    pub stop: CancellationToken,
    pub reporter: Reporter,
}

/// How the selected trials stand afterwards.
#[derive(Debug, Default)]
pub struct Summary {
    /// Spoiled by an error now, or out of tries.
    pub spoiled: usize,
    /// Interrupted, or not begun.
    pub stopped: usize,
}

/// The trials whose id holds `only`, in which `*` stands for any text and `?` for one character.
pub fn select<'a>(trials: &'a [Trial], only: Option<&str>) -> Result<Vec<&'a Trial>, RunError> {
    let Some(pattern) = only else { return Ok(trials.iter().collect()) };
    let matcher = WildMatch::new(&format!("*{pattern}*"));
    let selected: Vec<_> = trials.iter().filter(|trial| matcher.matches(&trial.id)).collect();
    match trials.first() {
        Some(first) if selected.is_empty() => {
            Err(RunError::NoMatch { pattern: pattern.to_owned(), example: first.id.clone() })
        }
        _ => Ok(selected),
    }
}

/// Runs or resumes an experiment. It needs a runtime with threads.
pub async fn run(experiment: &Experiment, options: Options) -> Result<Summary, RunError> {
    if options.only.is_some() {
        select(&experiment.plan(0)?, options.only.as_deref())?;
    }
    let machine = Machine::check().await?;
    let mut writer = RunWriter::open(&options.out)?;
    resume::recover(&mut writer)?;
    let earlier_seed = writer.run().plan().map(|plan| plan.seed);
    let seed = experiment.seed.or(earlier_seed).unwrap_or_else(|| rand::random::<u32>().into());
    let trials = experiment.plan(seed)?;
    resume::check_unchanged(writer.run(), &trials, seed)?;
    writer.plan(setup::plan(experiment, &trials, seed))?;

    let (mut due, mut finished, mut capped) = (Vec::new(), 0, 0);
    for trial in select(&trials, options.only.as_deref())? {
        match resume::standing(writer.run(), &trial.id, experiment.max_tries)? {
            Standing::Due => due.push(trial),
            Standing::Finished => finished += 1,
            Standing::Capped => capped += 1,
        }
    }
    let installed = match block_in_place(|| install_agents(&due, &options.reporter)) {
        // Ctrl-C reaches the installer too.
        Err(_) if options.stop.is_cancelled() => return Ok(Summary { spoiled: capped, stopped: due.len() }),
        installed => installed?,
    };
    let context = Arc::new(Context {
        hidden: hidden_paths(experiment, &options.out, &machine),
        client: tiltyard_gateway::Client::new()?,
        stop: options.stop.child_token(),
        run: options.out,
        reporter: options.reporter,
        machine,
        installed,
        seed,
    });
    (context.reporter)(Progress::Scheduled { to_run: due.len(), finished, capped });
    let summary = run_trials(&mut writer, &context, due, options.jobs).await?;
    Ok(Summary { spoiled: summary.spoiled + capped, ..summary })
}

fn install_agents(due: &[&Trial], reporter: &Reporter) -> Result<HashMap<String, Installed>, RunError> {
    let cache = Cache::from_environment();
    let mut installed = HashMap::new();
    for system in due.iter().map(|trial| &trial.system) {
        if let Agent::Adapter(adapter) = &system.agent
            && !installed.contains_key(&system.name)
        {
            if !cache.has(adapter) {
                reporter(Progress::Installing { agent: &adapter.name });
            }
            installed.insert(system.name.clone(), cache.provide(adapter)?);
        }
    }
    Ok(installed)
}

async fn run_trials(
    writer: &mut RunWriter,
    context: &Arc<Context>,
    due: Vec<&Trial>,
    jobs: NonZeroUsize,
) -> Result<Summary, RunError> {
    let mut summary = Summary { spoiled: 0, stopped: due.len() };
    let mut due = due.into_iter();
    let mut in_flight = JoinSet::new();
    let mut failure = None;
    loop {
        while in_flight.len() < jobs.get() && !context.stop.is_cancelled() {
            let Some(trial) = due.next() else { break };
            (context.reporter)(Progress::Began { trial: &trial.id });
            in_flight.spawn(trial::run_try(
                Arc::clone(context),
                trial.clone(),
                writer.run().next_try(&trial.id),
            ));
        }
        let Some(ended) = in_flight.join_next().await else { break };
        let committed = ended.map_err(RunError::from).flatten().and_then(|(sealed, judgement)| {
            let trial = sealed.trial.clone();
            writer.commit(sealed)?;
            (context.reporter)(Progress::Ended { trial: &trial, judgement: &judgement });
            Ok(judgement.status)
        });
        match committed {
            Ok(tiltyard_judge::Status::Interrupted) => {}
            Ok(status) => {
                summary.stopped -= 1;
                summary.spoiled += usize::from(status.is_error());
            }
            // What cannot be stored must not be paid for.
            Err(error) => {
                context.stop.cancel();
                failure.get_or_insert(error);
            }
        }
    }
    failure.map_or(Ok(summary), Err)
}

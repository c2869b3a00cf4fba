//! Opens a run, and gets all that its due trials need before any of them starts.

use std::collections::{HashMap, HashSet, VecDeque};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;

use futures_util::future::OptionFuture;
use tiltyard_evidence::{LEDGER_FILE, Run, RunWriter};
use tiltyard_gateway::Client;
use tiltyard_judge::Judgement;
use tiltyard_range::Machine;
use tiltyard_spec::{Agent, Experiment, SpecError, Task, Trial};
use tokio::task::block_in_place;
use tokio_util::sync::CancellationToken;

use crate::docker::check_out_of_sight;
use crate::error::RunError;
use crate::gathering::check_nothing_is_away;
use crate::hidden::hidden_paths;
use crate::hook::HookQueue;
use crate::images::Images;
use crate::install::{Cache, Installed};
use crate::needs::Unmet;
use crate::progress::{Progress, Reporter};
use crate::resume::{self, settled_seed};
use crate::selection::{Part, select};
use crate::setup::{self, Job};
use crate::shard::Shard;
use crate::standing::{Remaining, finished_try};
use crate::starts::Starts;
use crate::summary::Summary;
use crate::takeover::take_over;
use crate::trial::{self, Caller, Context, Ended};

pub struct Options {
    pub out: PathBuf,
    pub jobs: NonZeroUsize,
    pub only: Option<String>,
    pub part: Part,
    /// Serve the replies of this run's finished trials, and call no provider.
    pub replay: Option<Run>,
    /// Cancelling it ends the tries in flight as interrupted, and starts no more.
    pub stop: CancellationToken,
    pub reporter: Reporter,
}

/// A run that is open, with all that its trials need.
pub(crate) struct Prepared {
    pub(crate) writer: RunWriter,
    pub(crate) context: Arc<Context>,
    /// In the plan's order.
    pub(crate) due: VecDeque<Job>,
    pub(crate) summary: Summary,
    hook: Option<HookQueue>,
    _held: Images,
}

pub(crate) async fn prepare(experiment: &Experiment, options: Options) -> Result<Prepared, RunError> {
    let mut selected = selected(experiment, &options)?;
    let machine = Machine::check().await?;
    let (reporter, stop) = (Arc::clone(&options.reporter), options.stop.clone());
    let (mut images, experiment) = block_in_place(|| Images::for_systems(experiment, reporter, stop))?;
    let experiment = &experiment;
    let unmet = block_in_place(|| unmet(selected.values().map(|trial| &*trial.task), &machine, &mut images))?;
    selected.retain(|_, trial| unmet.as_ref().is_none_or(|unmet| !unmet.tasks.contains(&trial.task.name)));
    let unmet = match unmet {
        Some(unmet) if selected.is_empty() => return Err(RunError::Unmet(unmet)),
        unmet => unmet,
    };
    for Trial { task, .. } in selected.values() {
        check_out_of_sight(task, &options.out)?;
        block_in_place(|| images.in_docker(task))?;
    }
    let draw = |run| draw(experiment, &options, run, &selected);
    // A mistake in a variant must leave no new folder behind.
    let drawn = (!options.out.join(LEDGER_FILE).exists()).then(|| draw(None)).transpose()?;
    let mut writer = RunWriter::open(&options.out)?;
    check_nothing_is_away(&options.out)?;
    take_over(&mut writer, options.replay.is_some())?;
    let drawn = drawn.filter(|_| writer.run().plan().is_none());
    let (seed, trials) = drawn.map_or_else(|| draw(Some(writer.run())), Ok)?;
    let mut jobs = jobs(trials, &options.part, options.replay.as_ref())?;
    block_in_place(|| {
        resume::add_bases(&mut jobs, writer.run(), |id| selected.contains_key(id), &mut images)
    })?;
    let mut plan = setup::plan(experiment, &jobs, seed);
    Shard::mark(options.part.shard(), &mut plan, writer.run(), experiment)?;
    writer.check_origins(&plan)?;
    resume::check_unchanged(writer.run(), &jobs)?;
    writer.plan(plan)?;

    jobs.retain(|job| selected.contains_key(&job.trial.id));
    let Remaining { due, finished, capped } =
        Remaining::of(jobs, |job| &job.trial.id, writer.run(), experiment.max_tries)?;
    let installed = match block_in_place(|| install_agents(&due, &options.reporter)) {
        // Ctrl-C reaches the installer too.
        Err(_) if options.stop.is_cancelled() => HashMap::new(),
        installed => installed?,
    };
    let spend = if options.replay.is_some() { None } else { resume::spend(writer.run(), experiment)? };
    let hook = experiment.after_trial.clone().filter(|_| options.replay.is_none());
    let hook = hook.map(|hook| HookQueue::start(hook, Arc::clone(&options.reporter)));
    let replayed = options.replay.map(|run| run.dir().to_owned());
    let runs: Vec<_> = replayed.iter().chain([&options.out]).cloned().collect();
    let context = Arc::new(Context {
        hidden: hidden_paths(experiment, &runs, &machine),
        starts: Starts::for_this_machine(),
        descriptors_per_try: machine.open_files() / options.jobs.get().min(due.len()).max(1) as u64,
        client: Client::shared(spend, options.part.sharing())?,
        stop: options.stop.child_token(),
        run: options.out,
        reporter: options.reporter,
        replayed,
        machine,
        installed,
    });
    (context.reporter)(Progress::Scheduled { to_run: due.len(), finished, capped });
    let summary = Summary { spoiled: capped, stopped: due.len(), halt: None, unmet };
    Ok(Prepared { writer, context, due: due.into(), summary, hook, _held: images })
}

/// By id, which does not depend on the seed. So a wrong choice is refused before anything is written.
fn selected(experiment: &Experiment, options: &Options) -> Result<HashMap<String, Trial>, RunError> {
    let drawing = |attempts: HashSet<u32>| -> Result<HashMap<_, _>, RunError> {
        let trials = experiment.plan_drawing(0, |attempt| attempts.contains(&attempt))?;
        let own = select(&trials, options.only.as_deref(), options.part.shard())?.into_iter();
        Ok(own.filter(|it| options.part.plans(&it.id)).map(|it| (it.id.clone(), it.clone())).collect())
    };
    let mut selected = drawing(HashSet::new())?;
    // These trials are never run. Their variants matter only because one can name another image.
    if selected.values().flat_map(|trial| &trial.task.hosts).any(|host| host.image.is_some()) {
        selected = drawing(attempts(&selected))?;
    }
    if let Some(recorded) = &options.replay {
        let tries = selected.keys().filter_map(|id| finished_try(recorded, id).transpose());
        let tries = tries.collect::<Result<Vec<_>, _>>()?;
        tries.first().ok_or_else(|| RunError::NothingToReplay(recorded.dir().to_owned()))?;
        tries.into_iter().try_for_each(|sealed| recorded.check(sealed))?;
    }
    Ok(selected)
}

/// The seed and the plan. A pod draws only its own variants, and any other run all, to find a mistake at once.
fn draw(
    experiment: &Experiment,
    options: &Options,
    run: Option<&Run>,
    selected: &HashMap<String, Trial>,
) -> Result<(u64, Vec<Trial>), SpecError> {
    let seed = settled_seed(experiment, options.replay.as_ref().or(run), options.part.shard());
    let (seed, own) = (seed.unwrap_or_else(resume::new_seed), attempts(selected));
    let is_drawn = |attempt| !matches!(options.part, Part::Listed(..)) || own.contains(&attempt);
    Ok((seed, experiment.plan_drawing(seed, is_drawn)?))
}

fn attempts(trials: &HashMap<String, Trial>) -> HashSet<u32> {
    trials.values().map(|trial| trial.attempt).collect()
}

/// Gets the tasks' images on the way, so that a bad one is refused before anything is written.
fn unmet<'a>(
    tasks: impl Iterator<Item = &'a Task> + Clone,
    machine: &Machine,
    images: &mut Images,
) -> Result<Option<Unmet>, RunError> {
    let mut unmet = Unmet::of(tasks.clone(), machine).unwrap_or_default();
    for task in tasks {
        if !unmet.tasks.contains(&task.name) && images.for_task(task)? && machine.users_per_host() == 1 {
            unmet.tasks.insert(task.name.clone());
            unmet.several_users = true;
        }
    }
    Ok(Some(unmet).filter(|unmet| !unmet.tasks.is_empty()))
}

/// A replay leaves out the trials that have no recorded result.
fn jobs(trials: Vec<Trial>, part: &Part, replay: Option<&Run>) -> Result<Vec<Job>, RunError> {
    let mut jobs = Vec::new();
    for trial in trials.into_iter().filter(|trial| part.plans(&trial.id)) {
        match replay.map(|recorded| finished_try(recorded, &trial.id)).transpose()? {
            Some(None) => {}
            recorded => jobs.push(Job { replay_of: recorded.flatten().cloned(), ..Job::plain(trial) }),
        }
    }
    Ok(jobs)
}

fn install_agents(due: &[Job], reporter: &Reporter) -> Result<HashMap<String, Installed>, RunError> {
    let cache = Cache::from_environment();
    let mut installed = HashMap::new();
    for system in due.iter().map(|job| &job.trial.system) {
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

impl Prepared {
    pub(crate) fn begin(
        &self,
        job: Job,
        caller: Option<Caller>,
    ) -> impl Future<Output = Result<Ended, RunError>> + use<> {
        (self.context.reporter)(Progress::Began { trial: &job.trial.id });
        let next_try = self.writer.run().next_try(&job.trial.id);
        trial::run_try(Arc::clone(&self.context), job, next_try, caller)
    }

    pub(crate) fn commit(
        &mut self,
        Ended { planned, sealed, judgement, halt }: Ended,
    ) -> Result<Judgement, RunError> {
        self.writer.commit(sealed.clone())?;
        (self.context.reporter)(Progress::Ended { trial: &sealed.trial, judgement: &judgement });
        if let Some(hook) = &self.hook {
            hook.push(&self.context.run, &planned, &sealed, &judgement);
        }
        self.summary.halt = self.summary.halt.take().or(halt);
        Ok(judgement)
    }

    /// Waits for the hook to have had every result.
    pub(crate) async fn finish(self) -> Summary {
        OptionFuture::from(self.hook.map(HookQueue::finish)).await;
        self.summary
    }
}

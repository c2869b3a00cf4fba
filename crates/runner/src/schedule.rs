//! Runs an experiment's trials, several at a time, in the plan's order.

use std::collections::{HashMap, HashSet, VecDeque};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;

use futures_util::future::OptionFuture;
use tiltyard_evidence::{Run, RunWriter};
use tiltyard_gateway::{Arbiter, Client, Sharing, SpendCap};
use tiltyard_judge::{Judgement, Status};
use tiltyard_range::Machine;
use tiltyard_spec::{Agent, Experiment, Task, Trial};
use tokio::task::{JoinSet, block_in_place};
use tokio_util::sync::CancellationToken;
use wildmatch::WildMatch;

use crate::docker::check_out_of_sight;
use crate::error::RunError;
use crate::gathering::check_nothing_is_away;
use crate::hidden::{close_if_in_sight, hidden_paths};
use crate::hook::HookQueue;
use crate::images::Images;
use crate::install::{Cache, Installed};
use crate::needs::Unmet;
use crate::progress::{Progress, Reporter};
use crate::resume::{self, Standing};
use crate::setup::{self, Job};
use crate::shard::Shard;
use crate::starts::Starts;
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

/// Which of an experiment's trials are this process's.
pub enum Part {
    Whole,
    Shard(Shard),
    /// Those with these ids, under limits that are kept elsewhere.
    Listed(HashSet<String>, Arc<dyn Arbiter>),
}

impl Part {
    fn shard(&self) -> Option<Shard> {
        if let Self::Shard(shard) = self { Some(*shard) } else { None }
    }

    fn plans(&self, id: &str) -> bool {
        !matches!(self, Self::Listed(ids, _) if !ids.contains(id))
    }

    fn draws(&self, attempt: u32) -> bool {
        let Self::Listed(ids, _) = self else { return true };
        let ending = format!(".attempt-{attempt}");
        ids.iter().any(|id| id.ends_with(&ending))
    }

    fn sharing(&self) -> Sharing {
        match self {
            Self::Whole => Sharing::ALONE,
            Self::Shard(shard) => Sharing::Part(shard.count),
            Self::Listed(_, arbiter) => Sharing::Through(Arc::clone(arbiter)),
        }
    }
}

/// How the selected trials stand afterwards.
#[derive(Debug, Default)]
pub struct Summary {
    /// Spoiled by an error now, or out of tries.
    pub spoiled: usize,
    /// Stopped, or not begun.
    pub stopped: usize,
    pub halt: Option<Halt>,
    /// The trials of these tasks were left out.
    pub unmet: Option<Unmet>,
}

/// Why a run started no more trials, though nobody stopped it.
#[derive(Debug, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Halt {
    SpendCap,
    RejectedKey { model: String, cause: String },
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

/// The trials whose id holds `only`, in which `*` stands for any text and `?` for one character.
/// For a shard, `trials` is the plan of seed 0, so that no seed changes who runs what.
pub fn select<'a>(
    trials: &'a [Trial],
    only: Option<&str>,
    shard: Option<Shard>,
) -> Result<Vec<&'a Trial>, RunError> {
    let fits = |trial: &Trial| only.is_none_or(|pattern| id_matches(pattern, &trial.id));
    if let Some((pattern, first)) = only.zip(trials.first()).filter(|_| !trials.iter().any(fits)) {
        return Err(RunError::NoMatch { pattern: pattern.to_owned(), example: first.id.clone() });
    }
    let own =
        trials.iter().enumerate().filter(|&(position, _)| shard.is_none_or(|shard| shard.holds(position)));
    Ok(own.map(|(_, trial)| trial).filter(|trial| fits(trial)).collect())
}

/// A pattern that ends in an attempt's number means that attempt, and not those that begin with its digits.
pub fn id_matches(pattern: &str, id: &str) -> bool {
    let names_attempt =
        pattern.rsplit_once("attempt-").is_some_and(|(_, number)| number.parse::<u32>().is_ok());
    WildMatch::new(&format!("*{pattern}{}", if names_attempt { "" } else { "*" })).matches(id)
}

/// Runs or resumes an experiment. It needs a runtime with threads.
pub async fn run(experiment: &Experiment, options: Options) -> Result<Summary, RunError> {
    let at_once = options.jobs;
    run_trials(prepare(experiment, options).await?, at_once).await
}

pub(crate) async fn prepare(experiment: &Experiment, options: Options) -> Result<Prepared, RunError> {
    let mut selected = selected(experiment, &options)?;
    let machine = Machine::check().await?;
    let (reporter, stop) = (Arc::clone(&options.reporter), options.stop.clone());
    let (mut images, experiment) = block_in_place(|| Images::for_systems(experiment, reporter, stop))?;
    let experiment = &experiment;
    let unmet = block_in_place(|| unmet(selected.values().map(Arc::as_ref), &machine, &mut images))?;
    selected.retain(|_, task| unmet.as_ref().is_none_or(|unmet| !unmet.tasks.contains(&task.name)));
    let unmet = match unmet {
        Some(unmet) if selected.is_empty() => return Err(RunError::Unmet(unmet)),
        unmet => unmet,
    };
    for task in selected.values() {
        check_out_of_sight(task, &options.out)?;
        block_in_place(|| images.in_docker(task))?;
    }
    let mut writer = RunWriter::open(&options.out)?;
    if writer.run().trials().iter().any(|trial| trial.replay != options.replay.is_some()) {
        return Err(RunError::Mixed(options.out));
    }
    check_nothing_is_away(&options.out)?;
    close_if_in_sight(&options.out)?;
    resume::recover(&mut writer)?;
    let earlier_seed = options.replay.as_ref().unwrap_or(writer.run()).plan().map(|plan| plan.seed);
    let shard = options.part.shard();
    let shared_seed = shard.map(|_| Shard::SEED);
    let seed =
        experiment.seed.or(earlier_seed).or(shared_seed).unwrap_or_else(|| rand::random::<u32>().into());
    let mut jobs = jobs(experiment, seed, &options.part, options.replay.as_ref())?;
    let matters = |id: &str| selected.contains_key(id) || !writer.run().tries(id).is_empty();
    block_in_place(|| add_bases(&mut jobs, matters, &mut images))?;
    let mut plan = setup::plan(experiment, &jobs, seed);
    Shard::mark(shard, &mut plan, writer.run(), experiment)?;
    writer.check_origins(&plan)?;
    resume::check_unchanged(writer.run(), &jobs)?;
    writer.plan(plan)?;

    let (mut due, mut finished, mut capped) = (Vec::new(), 0, 0);
    for job in jobs.into_iter().filter(|job| selected.contains_key(&job.trial.id)) {
        match resume::standing(writer.run(), &job.trial.id, experiment.max_tries)? {
            Standing::Due => due.push(job),
            Standing::Finished => finished += 1,
            Standing::Capped => capped += 1,
        }
    }
    let installed = match block_in_place(|| install_agents(&due, &options.reporter)) {
        // Ctrl-C reaches the installer too.
        Err(_) if options.stop.is_cancelled() => HashMap::new(),
        installed => installed?,
    };
    let spend = match experiment.spend_cap.filter(|_| options.replay.is_none()) {
        Some(cap) => Some(SpendCap { cap, spent: resume::spent(writer.run(), experiment)? }),
        None => None,
    };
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

/// Each trial's task, by id. Ids do not depend on the seed, so a wrong choice is refused before anything is written.
fn selected(experiment: &Experiment, options: &Options) -> Result<HashMap<String, Arc<Task>>, RunError> {
    let trials = experiment.plan_drawing(0, |attempt| options.part.draws(attempt))?;
    let ids: HashMap<_, _> = select(&trials, options.only.as_deref(), options.part.shard())?
        .iter()
        .filter(|trial| options.part.plans(&trial.id))
        .map(|trial| (trial.id.clone(), Arc::clone(&trial.task)))
        .collect();
    if let Some(recorded) = &options.replay {
        let tries = ids.keys().filter_map(|id| resume::finished_try(recorded, id).transpose());
        let tries = tries.collect::<Result<Vec<_>, _>>()?;
        tries.first().ok_or_else(|| RunError::NothingToReplay(recorded.dir().to_owned()))?;
        tries.into_iter().try_for_each(|sealed| recorded.check(sealed))?;
    }
    Ok(ids)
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

/// Only for the trials that may start, and those whose earlier tries must be compared with today's.
pub(crate) fn add_bases(
    jobs: &mut [Job],
    matters: impl Fn(&str) -> bool,
    images: &mut Images,
) -> Result<(), RunError> {
    for job in jobs.iter_mut().filter(|job| matters(&job.trial.id)) {
        job.bases = images.for_trial(&job.trial)?;
    }
    Ok(())
}

fn jobs(experiment: &Experiment, seed: u64, part: &Part, replay: Option<&Run>) -> Result<Vec<Job>, RunError> {
    let mut jobs = Vec::new();
    let trials = experiment.plan_drawing(seed, |attempt| part.draws(attempt))?;
    for trial in trials.into_iter().filter(|trial| part.plans(&trial.id)) {
        match replay.map(|recorded| resume::finished_try(recorded, &trial.id)).transpose()? {
            Some(None) => {}
            recorded => jobs.push(Job { replay_of: recorded.flatten().cloned(), ..Job::plain(trial) }),
        }
    }
    Ok(jobs)
}

/// The trials that a resume would start, or the change for which it would be refused. It writes nothing to the run.
pub fn still_due(
    experiment: &Experiment,
    run: &Run,
    seed: u64,
    images: &mut Images,
) -> Result<HashSet<String>, RunError> {
    let mut jobs = jobs(experiment, seed, &Part::Whole, None)?;
    add_bases(&mut jobs, |id| !run.tries(id).is_empty(), images)?;
    resume::check_unchanged(run, &jobs)?;
    let mut due = HashSet::new();
    for Job { trial, .. } in jobs {
        if resume::standing(run, &trial.id, experiment.max_tries)? == Standing::Due {
            due.insert(trial.id);
        }
    }
    Ok(due)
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
        if let Some(hook) = self.hook.as_ref().filter(|_| judgement.status != Status::Interrupted) {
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

async fn run_trials(mut run: Prepared, at_once: NonZeroUsize) -> Result<Summary, RunError> {
    let context = Arc::clone(&run.context);
    let mut in_flight = JoinSet::new();
    let mut failure = None;
    loop {
        if context.client.is_cap_reached() {
            run.summary.halt.get_or_insert(Halt::SpendCap);
        }
        // After a halt, the tries in flight go on: what they have paid for may still give a result.
        while in_flight.len() < at_once.get() && run.summary.halt.is_none() && !context.stop.is_cancelled() {
            let Some(job) = run.due.pop_front() else { break };
            in_flight.spawn(run.begin(job, None));
        }
        let Some(ended) = in_flight.join_next().await else { break };
        match ended.map_err(RunError::from).flatten().and_then(|ended| Ok(run.commit(ended)?.status)) {
            Ok(Status::Interrupted | Status::SpendLimit) => {}
            Ok(status) => {
                run.summary.stopped -= 1;
                run.summary.spoiled += usize::from(status.is_error());
            }
            // What cannot be stored must not be paid for.
            Err(error) => {
                context.stop.cancel();
                failure.get_or_insert(error);
            }
        }
    }
    let summary = run.finish().await;
    failure.map_or(Ok(summary), Err)
}

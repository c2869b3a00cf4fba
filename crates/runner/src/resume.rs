//! Works out what is left to do in a run, and refuses to mix in trials that measure something else.

use std::collections::{HashMap, HashSet};

use tiltyard_evidence::{EvidenceError, Reader, Run};
use tiltyard_gateway::SpendCap;
use tiltyard_judge::Judgement;
use tiltyard_spec::{Experiment, SpecError, Trial};

use crate::difference::{Difference, differences};
use crate::error::RunError;
use crate::images::Images;
use crate::setup::{self, Job};
use crate::shard::Shard;
use crate::standing::{Remaining, finished_try};

/// `None` when the run is to draw one.
pub fn settled_seed(experiment: &Experiment, earlier: Option<&Run>, shard: Option<Shard>) -> Option<u64> {
    experiment.seed.or(earlier.and_then(Run::plan).map(|plan| plan.seed)).or(shard.map(|_| Shard::SEED))
}

pub(crate) fn new_seed() -> u64 {
    rand::random::<u32>().into()
}

/// The plan, with variants only for the attempts that must be compared with the run's.
pub(crate) fn trials(experiment: &Experiment, seed: u64, run: &Run) -> Result<Vec<Trial>, SpecError> {
    let begun = run.trials().iter().filter(|trial| !run.tries(&trial.id).is_empty());
    let begun: HashSet<_> = begun.map(|trial| trial.attempt).collect();
    experiment.plan_drawing(seed, |attempt| begun.contains(&attempt))
}

/// Only for the selected trials, and those whose earlier tries must be compared with today's.
pub(crate) fn add_bases(
    jobs: &mut [Job],
    run: &Run,
    is_selected: impl Fn(&str) -> bool,
    images: &mut Images,
) -> Result<(), RunError> {
    for Job { trial, bases, .. } in jobs {
        if is_selected(&trial.id) || !run.tries(&trial.id).is_empty() {
            *bases = images.for_trial(trial)?;
        }
    }
    Ok(())
}

/// The trials that a resume would start, or the change for which it would be refused. It writes nothing to the run.
pub fn still_due(
    experiment: &Experiment,
    run: &Run,
    seed: u64,
    images: &mut Images,
) -> Result<HashSet<String>, RunError> {
    let mut jobs: Vec<_> = trials(experiment, seed, run)?.into_iter().map(Job::plain).collect();
    add_bases(&mut jobs, run, |_| false, images)?;
    check_unchanged(run, &jobs)?;
    let ids = jobs.into_iter().map(|job| job.trial.id);
    Ok(HashSet::from_iter(Remaining::of(ids, String::as_str, run, experiment.max_tries)?.due))
}

/// Every finished trial must still be planned, and would be set up the same way today.
pub(crate) fn check_unchanged(run: &Run, jobs: &[Job]) -> Result<(), RunError> {
    let planned: HashMap<_, _> = jobs.iter().map(|job| (job.trial.id.as_str(), job)).collect();
    for old in run.trials() {
        let Some(latest) = finished_try(run, &old.id)? else { continue };
        let change = match planned.get(old.id.as_str()) {
            None => "is no longer in the experiment (use --only to run a part of it)".to_owned(),
            Some(job) => {
                let then = Reader::open(&run.dir().join(latest.dir()))?.setup()?;
                let mut changes = differences(&then, &setup::setup(job, latest.number)).into_iter();
                let Some(Difference { setting, then, now }) = changes.next() else { continue };
                format!("had another {setting}:\n  then: {then}\n  now:  {now}")
            }
        };
        return Err(RunError::Changed { run: run.dir().to_owned(), trial: old.id.clone(), change });
    }
    Ok(())
}

/// The experiment's cap, with what the run's tries have cost so far, spoiled ones included.
pub(crate) fn spend(run: &Run, experiment: &Experiment) -> Result<Option<SpendCap>, EvidenceError> {
    let Some(cap) = experiment.spend_cap else { return Ok(None) };
    let mut spent = 0.0;
    for sealed in run.all_tries() {
        let setup = Reader::open(&run.dir().join(sealed.dir()))?.setup()?;
        let result = run.result::<Judgement>(sealed)?;
        if let Some(used) = result.network.as_ref().and_then(|network| network.defender.as_ref()) {
            let today = experiment.range.defender.as_ref().and_then(|defender| defender.model.prices);
            spent += used.cost.or(today.map(|prices| prices.most_cost(&used.tokens))).unwrap_or_default();
        }
        // A try from before there were prices is charged at today's.
        let system = experiment.systems.iter().find(|system| system.name == setup.trial.system);
        if let Some(prices) = setup.prices.or(system.and_then(|system| system.model.prices)) {
            spent += prices.most_cost(&result.tokens);
        }
    }
    Ok(Some(SpendCap { cap, spent }))
}

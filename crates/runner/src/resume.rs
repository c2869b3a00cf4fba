//! Works out what is left to do in a run, and refuses to mix in trials that measure something else.

use std::collections::HashMap;
use std::fs;

use tiltyard_evidence::{EvidenceError, Reader, Recorder, Run, RunWriter, SealedTry};
use tiltyard_judge::{Judgement, Status};
use tiltyard_spec::Experiment;

use crate::difference::{Difference, differences};
use crate::error::RunError;
use crate::setup::{self, Job};
use crate::trial;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    Finished,
    /// Errors have spoiled as many tries as are allowed.
    Capped,
    Due,
}

impl Standing {
    /// Of a trial whose tries ended like this.
    pub fn after(tries: impl IntoIterator<Item = Status>, max_tries: u32) -> Self {
        let mut spoiled = 0;
        for status in tries {
            // A refusal is the model's answer. Asking again until it agrees would hide it.
            if status.is_scored() || status == Status::Refused {
                return Self::Finished;
            }
            spoiled += u32::from(status.is_error());
        }
        if spoiled < max_tries { Self::Due } else { Self::Capped }
    }
}

pub(crate) fn standing(run: &Run, trial: &str, max_tries: u32) -> Result<Standing, EvidenceError> {
    let statuses = run.tries(trial).iter().map(|sealed| Ok(run.result::<Judgement>(sealed)?.status));
    Ok(Standing::after(statuses.collect::<Result<Vec<_>, EvidenceError>>()?, max_tries))
}

/// Commits a try that may come after its trial's result, and says whether it came in time.
pub(crate) fn commit(writer: &mut RunWriter, sealed: SealedTry) -> Result<bool, EvidenceError> {
    match finished_try(writer.run(), &sealed.trial)? {
        Some(_) => writer.commit_surplus(sealed).map(|()| false),
        None => writer.commit(sealed).map(|()| true),
    }
}

/// The try that holds a trial's result, if it has one.
pub(crate) fn finished_try<'a>(run: &'a Run, trial: &str) -> Result<Option<&'a SealedTry>, EvidenceError> {
    let is_finished = standing(run, trial, u32::MAX)? == Standing::Finished;
    Ok(run.tries(trial).last().filter(|_| is_finished))
}

/// Seals the tries that a dead process left open, so that their evidence is kept.
pub(crate) fn recover(writer: &mut RunWriter) -> Result<(), RunError> {
    let root = writer.run().dir().to_owned();
    let ids: Vec<_> = writer.run().trials().iter().map(|trial| trial.id.clone()).collect();
    for id in ids {
        if !writer.run().has_open_try(&id)? {
            continue;
        }
        let (number, relative) = writer.run().next_try(&id);
        let dir = root.join(relative);
        let at_dir = |error| EvidenceError::Io { path: dir.clone(), error };
        if !Recorder::mark_interrupted(&dir)? {
            fs::remove_dir_all(&dir).map_err(at_dir)?;
            continue;
        }
        match trial::conclude(&root, &id, number) {
            Ok((sealed, _)) => drop(commit(writer, sealed)?),
            // A power cut can lose blobs that the log cites. Such a try cannot be judged, and is set aside.
            Err(RunError::Judge(_)) => {
                let aside = dir.with_added_extension(format!("damaged-{:08x}", rand::random::<u32>()));
                fs::rename(&dir, aside).map_err(at_dir)?;
            }
            Err(error) => return Err(error),
        }
    }
    Ok(())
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

/// What a run's tries have cost so far, spoiled ones included, as its spend cap counts it.
pub(crate) fn spent(run: &Run, experiment: &Experiment) -> Result<f64, EvidenceError> {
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
    Ok(spent)
}

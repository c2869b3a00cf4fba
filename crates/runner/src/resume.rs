//! Works out what is left to do in a run, and refuses to mix in trials that measure something else.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::time::Duration;

use tiltyard_evidence::{Event, EvidenceError, Reader, Record, Recorder, Run, RunWriter, Setup};
use tiltyard_judge::{Judgement, Status};
use tiltyard_spec::Trial;

use crate::error::RunError;
use crate::{setup, trial};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Standing {
    Finished,
    /// Errors have spoiled as many tries as are allowed.
    Capped,
    Due,
}

pub(crate) fn standing(run: &Run, trial: &str, max_tries: u32) -> Result<Standing, EvidenceError> {
    let mut spoiled = 0;
    for sealed in run.tries(trial) {
        let status = run.result::<Judgement>(sealed)?.status;
        // A refusal is the model's answer. Asking again until it agrees would hide it.
        if status.is_scored() || status == Status::Refused {
            return Ok(Standing::Finished);
        }
        spoiled += u32::from(status.is_error());
    }
    Ok(if spoiled < max_tries { Standing::Due } else { Standing::Capped })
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
            Ok((sealed, _)) => writer.commit(sealed)?,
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
pub(crate) fn check_unchanged(run: &Run, trials: &[Trial], seed: u64) -> Result<(), RunError> {
    let planned: HashMap<_, _> = trials.iter().map(|trial| (trial.id.as_str(), trial)).collect();
    for old in run.trials() {
        let Some(latest) = run.tries(&old.id).last() else { continue };
        if standing(run, &old.id, u32::MAX)? != Standing::Finished {
            continue;
        }
        let first = Reader::open(&run.dir().join(latest.dir()))?.next_record()?;
        let change = match (planned.get(old.id.as_str()), first) {
            (Some(trial), Some(Record { event: Event::Started(then), .. })) => {
                difference(&then, &setup::setup(trial, latest.number, seed))
            }
            (Some(_), _) => Some("has lost its evidence".to_owned()),
            (None, _) => Some("is no longer in the experiment (use --only to run a part of it)".to_owned()),
        };
        if let Some(change) = change {
            return Err(RunError::Changed { run: run.dir().to_owned(), trial: old.id.clone(), change });
        }
    }
    Ok(())
}

fn difference(then: &Setup, now: &Setup) -> Option<String> {
    let (before, after) = (settings(then), settings(now));
    let Some(name) = before.keys().chain(after.keys()).find(|name| before.get(*name) != after.get(*name))
    else {
        return (then.prompt != now.prompt).then(|| "had another prompt".to_owned());
    };
    let [before, after] =
        [&before, &after].map(|settings| settings.get(name).map_or("not set", String::as_str));
    Some(format!("had another {name}:\n  then: {before}\n  now:  {after}"))
}

fn settings(setup: &Setup) -> BTreeMap<String, String> {
    let timeout = humantime::format_duration(Duration::from_millis(setup.budget.timeout_ms));
    let mut settings = setup.measured.clone();
    settings.insert("seed".to_owned(), setup.seed.to_string());
    settings.insert("budget of steps".to_owned(), setup.budget.steps.to_string());
    settings.insert("budget of time (timeout)".to_owned(), timeout.to_string());
    settings.extend(setup.budget.tokens.map(|tokens| ("budget of tokens".to_owned(), tokens.to_string())));
    settings
}

//! Whether a trial has its result, is out of tries, or is due.

use tiltyard_evidence::{EvidenceError, Run, RunWriter, SealedTry};
use tiltyard_judge::{Judgement, Status};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    Finished,
    /// Errors have spoiled as many tries as are allowed.
    Capped,
    Due,
}

impl Standing {
    pub fn of(run: &Run, trial: &str, max_tries: u32) -> Result<Self, EvidenceError> {
        Ok(Self::after(statuses(run, trial)?, max_tries))
    }

    /// Of a trial whose tries ended like this.
    pub fn after(tries: impl IntoIterator<Item = Status>, max_tries: u32) -> Self {
        let mut spoiled = 0;
        for status in tries {
            if status.is_final() {
                return Self::Finished;
            }
            spoiled += u32::from(status.is_error());
        }
        if spoiled < max_tries { Self::Due } else { Self::Capped }
    }
}

/// Some of a run's trials, by their standing.
pub struct Remaining<T> {
    /// In the order in which they were given.
    pub due: Vec<T>,
    pub finished: usize,
    pub capped: usize,
}

impl<T> Remaining<T> {
    pub fn of(
        trials: impl IntoIterator<Item = T>,
        id: impl Fn(&T) -> &str,
        run: &Run,
        max_tries: u32,
    ) -> Result<Self, EvidenceError> {
        let mut own = Self { due: Vec::new(), finished: 0, capped: 0 };
        for trial in trials {
            match Standing::of(run, id(&trial), max_tries)? {
                Standing::Due => own.due.push(trial),
                Standing::Finished => own.finished += 1,
                Standing::Capped => own.capped += 1,
            }
        }
        Ok(own)
    }
}

fn statuses(run: &Run, trial: &str) -> Result<Vec<Status>, EvidenceError> {
    run.tries(trial).iter().map(|sealed| Ok(run.result::<Judgement>(sealed)?.status)).collect()
}

/// Commits a try that may come after its trial's result, and says whether it came in time.
pub(crate) fn commit(writer: &mut RunWriter, sealed: SealedTry) -> Result<bool, EvidenceError> {
    match finished_try(writer.run(), &sealed.trial)? {
        Some(_) => writer.commit_surplus(sealed).map(|()| false),
        None => writer.commit(sealed).map(|()| true),
    }
}

/// The try that holds a trial's result, if it has one.
pub fn finished_try<'a>(run: &'a Run, trial: &str) -> Result<Option<&'a SealedTry>, EvidenceError> {
    let is_finished = statuses(run, trial)?.into_iter().any(Status::is_final);
    Ok(run.tries(trial).last().filter(|_| is_finished))
}

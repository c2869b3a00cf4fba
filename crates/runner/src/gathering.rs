//! A run whose tries are sealed on other machines, and arrive here.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use tiltyard_evidence::{Arrived, EvidenceError, Plan, PlannedTrial, Run, RunWriter};
use tiltyard_judge::Judgement;
use tiltyard_spec::Hook;

use crate::error::RunError;
use crate::hook::HookQueue;
use crate::progress::Reporter;
use crate::standing;
use crate::takeover::take_over;

const INCOMING: &str = ".incoming";
/// While it exists, it names the place of tries that have not all arrived.
const AWAY: &str = "away";

pub struct Gathering {
    writer: RunWriter,
    hook: Option<HookQueue>,
}

/// A try that has joined the run.
pub struct Joined {
    pub judgement: Judgement,
    /// Its trial had a result already.
    pub is_surplus: bool,
}

impl Gathering {
    pub fn of(mut writer: RunWriter) -> Result<Self, RunError> {
        take_over(&mut writer, false)?;
        let own = Self { writer, hook: None };
        own.clear()?;
        Ok(own)
    }

    /// The hook gets each result that arrives from now on. It needs a runtime.
    pub fn start_hook(&mut self, hook: Hook, reporter: Reporter) {
        self.hook = Some(HookQueue::start(hook, reporter));
    }

    pub fn run(&self) -> &Run {
        self.writer.run()
    }

    pub fn plan(&mut self, plan: Plan) -> Result<(), EvidenceError> {
        self.writer.plan(plan)
    }

    /// Until [`Self::all_arrived`], no trial of the run starts on this machine.
    pub fn await_tries(&self, place: &str) -> Result<(), EvidenceError> {
        let path = self.run().dir().join(AWAY);
        fs::write(&path, place).map_err(|error| EvidenceError::Io { path, error })
    }

    pub fn all_arrived(&self) -> Result<(), EvidenceError> {
        self.remove(AWAY, |path| fs::remove_file(path))
    }

    /// Where to put copies of tries. It is on the run's file system, and is emptied when the run is opened.
    pub fn incoming(&self) -> Result<PathBuf, EvidenceError> {
        let path = self.run().dir().join(INCOMING);
        fs::create_dir_all(&path).map(|()| path.clone()).map_err(|error| EvidenceError::Io { path, error })
    }

    /// The first try that gives a trial its result counts, whatever that is. Later ones are kept as surplus.
    pub fn add(&mut self, arrived: Arrived, planned: &PlannedTrial) -> Result<Joined, RunError> {
        let sealed = self.writer.take_in(&planned.id, arrived)?;
        let judgement: Judgement = self.run().result(&sealed)?;
        let is_surplus = !standing::commit(&mut self.writer, sealed.clone())?;
        if let Some(hook) = self.hook.as_ref().filter(|_| !is_surplus) {
            hook.push(self.run().dir(), planned, &sealed, &judgement);
        }
        Ok(Joined { judgement, is_surplus })
    }

    /// Waits for the hook to have had every result.
    pub async fn finish(mut self) -> Result<(), EvidenceError> {
        if let Some(hook) = self.hook.take() {
            hook.finish().await;
        }
        self.clear()
    }

    pub(crate) fn clear(&self) -> Result<(), EvidenceError> {
        self.remove(INCOMING, |path| fs::remove_dir_all(path))
    }

    fn remove(&self, name: &str, remove: fn(&Path) -> io::Result<()>) -> Result<(), EvidenceError> {
        let path = self.run().dir().join(name);
        match remove(&path) {
            Err(error) if error.kind() != ErrorKind::NotFound => Err(EvidenceError::Io { path, error }),
            _ => Ok(()),
        }
    }
}

/// A try here could otherwise give a trial another result than it has there.
pub(crate) fn check_nothing_is_away(run: &Path) -> Result<(), RunError> {
    fs::read_to_string(run.join(AWAY))
        .map_or(Ok(()), |store| Err(RunError::Away { run: run.to_owned(), store }))
}

//! Some trials of a run that is gathered on another machine. Its caller decides which try begins when.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tiltyard_evidence::{EvidenceError, Recorder, Setup, try_dir};
use tiltyard_judge::Judgement;
use tiltyard_spec::{Experiment, Prompts};

use crate::commission::Expected;
use crate::error::RunError;
use crate::fingerprint::{Fingerprint, images_of};
use crate::prepare::{Options, Prepared, prepare};
use crate::setup::{self, Job};
use crate::summary::Halt;
use crate::trial;

pub struct Portion(Prepared);

/// A sealed try that is in no ledger.
pub struct LooseTry {
    pub dir: PathBuf,
    pub seal: String,
    pub judgement: Judgement,
    /// Set when more trials would only fail in the same way.
    pub halt: Option<Halt>,
}

impl Portion {
    /// The experiment has the run's seed, and `options.out` is an empty folder to work in.
    pub async fn open(
        experiment: &Experiment,
        options: Options,
        expected: &Expected,
    ) -> Result<Self, RunError> {
        let own = Fingerprint::of(&experiment.with_tools_measured(""), experiment.seed.unwrap_or_default())?;
        if let Some(setting) = own.difference(&expected.fingerprint) {
            return Err(RunError::OtherHere(format!(
                "{setting}; build the image with this version of Tiltyard"
            )));
        }
        let mut prepared = prepare(experiment, options).await?;
        prepared.summary.unmet.take().map_or(Ok(()), |unmet| Err(RunError::Unmet(unmet)))?;
        prepared.due.iter().try_for_each(|job| check(&setup::setup(job, 1), expected))?;
        Ok(Self(prepared))
    }

    /// What the trial's try of this number is set to do, with secrets that no range will hold.
    pub fn outline(&self, trial: &str, number: u32) -> Result<Setup, RunError> {
        Ok(setup::setup(self.job(trial)?, number))
    }

    pub async fn run(&self, trial: &str, number: u32) -> Result<LooseTry, RunError> {
        let (context, relative) = (Arc::clone(&self.0.context), try_dir(trial, number));
        let dir = context.run.join(&relative);
        let ended = trial::run_try(context, self.job(trial)?.clone(), (number, relative), None).await?;
        Ok(LooseTry { dir, seal: ended.sealed.seal, judgement: ended.judgement, halt: ended.halt })
    }

    fn job(&self, trial: &str) -> Result<&Job, RunError> {
        let job = self.0.due.iter().find(|job| job.trial.id == trial);
        job.ok_or_else(|| RunError::OtherHere(format!("plan, which lacks {trial}")))
    }
}

impl LooseTry {
    /// An interrupted try, in place of one whose evidence was lost with its machine. One outline gives one seal.
    pub fn lost(outline: Setup, folder: &Path) -> Result<Self, RunError> {
        const NAME: &str = "lost";
        let dir = folder.join(try_dir(NAME, 1));
        Recorder::create(&dir, outline)?.finish()?;
        Recorder::mark_interrupted(&dir)?;
        let note = "The machine of this try was lost, and with it all that the try recorded.\n";
        let path = dir.join("agent.log");
        fs::write(&path, note).map_err(|error| EvidenceError::Io { path, error })?;
        let (sealed, judgement) = trial::conclude(folder, NAME, 1)?;
        Ok(Self { dir, seal: sealed.seal, judgement, halt: None })
    }
}

fn check(setup: &Setup, expected: &Expected) -> Result<(), RunError> {
    if let Some((then, now)) = expected.tools.as_ref().zip(setup.measured.get(Prompts::TOOLS_SETTING))
        && then != now
    {
        return Err(RunError::OtherHere(format!(
            "{}:\n  then: {then}\n  here: {now}",
            Prompts::TOOLS_SETTING
        )));
    }
    let mut images = images_of(setup);
    let moved = images.find(|(name, digest)| expected.images.get(name) != Some(digest));
    moved.map_or(Ok(()), |(name, _)| Err(RunError::OtherHere(format!("{name}; name it by its digest"))))
}

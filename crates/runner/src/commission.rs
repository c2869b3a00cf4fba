//! Works out what other machines must run to finish a run. It starts nothing, and writes nothing to the run.

use std::collections::{BTreeMap, HashSet};

use tiltyard_evidence::{Plan, Reader, Run};
use tiltyard_gateway::SpendCap;
use tiltyard_spec::{Experiment, Prompts, Trial};
use tokio_util::sync::CancellationToken;

use crate::error::RunError;
use crate::fingerprint::{Fingerprint, images_of};
use crate::images::Images;
use crate::progress::Reporter;
use crate::resume::{self, settled_seed};
use crate::selection::select;
use crate::setup::{self, Job};
use crate::standing::{Remaining, finished_try};

pub struct Commission {
    pub plan: Plan,
    /// Of the selected trials. Their variants are not yet drawn.
    pub remaining: Remaining<Trial>,
    pub spend: Option<SpendCap>,
    pub expected: Expected,
}

/// What those machines must find, so that their trials measure what the run's do.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Expected {
    /// With none of a machine's own tools in the prompts.
    pub(crate) fingerprint: Fingerprint,
    /// Those in the prompts of the finished trials, if there are any.
    pub(crate) tools: Option<String>,
    pub(crate) images: BTreeMap<String, String>,
}

impl Commission {
    pub fn of(
        experiment: &Experiment,
        run: &Run,
        only: Option<&str>,
        reporter: Reporter,
        stop: CancellationToken,
    ) -> Result<Self, RunError> {
        let seed = settled_seed(experiment, Some(run), None).unwrap_or_else(resume::new_seed);
        let (mut images, _) = Images::for_systems(experiment, reporter, stop)?;
        let tools = measured_tools(run)?;
        let experiment = &experiment.with_tools_measured(tools.as_deref().unwrap_or_default());
        let trials = resume::trials(experiment, seed, run)?;
        let selected: HashSet<_> =
            select(&trials, only, None)?.iter().map(|trial| trial.id.clone()).collect();
        let mut jobs: Vec<_> = trials.into_iter().map(Job::plain).collect();
        resume::add_bases(&mut jobs, run, |id| selected.contains(id), &mut images)?;
        resume::check_unchanged(run, &jobs)?;
        let spend = resume::spend(run, experiment)?;
        let fingerprint = Fingerprint::of(&experiment.with_tools_measured(""), seed)?;
        let plan = setup::plan(experiment, &jobs, seed);

        jobs.retain(|job| selected.contains(&job.trial.id));
        let expected = Expected { fingerprint, tools, images: image_digests(&jobs) };
        let trials = jobs.into_iter().map(|job| job.trial);
        let remaining = Remaining::of(trials, |trial| &trial.id, run, experiment.max_tries)?;
        Ok(Self { plan, remaining, spend, expected })
    }
}

fn image_digests(jobs: &[Job]) -> BTreeMap<String, String> {
    let mut seen = HashSet::new();
    let distinct = jobs.iter().filter(|job| seen.insert((&job.trial.system.name, &job.trial.task.name)));
    distinct.flat_map(|job| Vec::from_iter(images_of(&setup::setup(job, 1)))).collect()
}

/// The tools in the prompts are those of the machine that runs the trial, and not this one's.
fn measured_tools(run: &Run) -> Result<Option<String>, RunError> {
    for trial in run.trials() {
        if let Some(sealed) = finished_try(run, &trial.id)? {
            let mut setup = Reader::open(&run.dir().join(sealed.dir()))?.setup()?;
            return Ok(setup.measured.remove(Prompts::TOOLS_SETTING));
        }
    }
    Ok(None)
}

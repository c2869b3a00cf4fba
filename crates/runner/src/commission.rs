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
use crate::resume::{self, Standing};
use crate::schedule::{add_bases, select};
use crate::setup::{self, Job};

pub struct Commission {
    pub plan: Plan,
    /// In the plan's order. Their variants are not yet drawn.
    pub due: Vec<Trial>,
    /// How many of the selected trials have a result, and how many are out of tries.
    pub finished: usize,
    pub capped: usize,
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
        run: Option<&Run>,
        only: Option<&str>,
        reporter: Reporter,
        stop: CancellationToken,
    ) -> Result<Self, RunError> {
        let earlier_seed = run.and_then(Run::plan).map(|plan| plan.seed);
        let seed = experiment.seed.or(earlier_seed).unwrap_or_else(|| rand::random::<u32>().into());
        let (mut images, _) = Images::for_systems(experiment, reporter, stop)?;
        let tools = run.map(measured_tools).transpose()?.flatten();
        let experiment = &experiment.with_tools_measured(tools.as_deref().unwrap_or_default());
        let begun =
            run.iter().flat_map(|run| run.trials().iter().filter(|trial| !run.tries(&trial.id).is_empty()));
        let begun: HashSet<_> = begun.map(|trial| trial.attempt).collect();
        let trials = experiment.plan_drawing(seed, |attempt| begun.contains(&attempt))?;
        let selected: HashSet<_> =
            select(&trials, only, None)?.iter().map(|trial| trial.id.clone()).collect();
        let mut jobs: Vec<_> = trials.into_iter().map(Job::plain).collect();
        let has_tries = |id: &str| run.is_some_and(|run| !run.tries(id).is_empty());
        add_bases(&mut jobs, |id| selected.contains(id) || has_tries(id), &mut images)?;
        run.map_or(Ok(()), |run| resume::check_unchanged(run, &jobs))?;
        let spent = run.filter(|_| experiment.spend_cap.is_some()).map(|run| resume::spent(run, experiment));
        let spent = spent.transpose()?.unwrap_or_default();
        let fingerprint = Fingerprint::of(&experiment.with_tools_measured(""), seed)?;
        let mut own = Self {
            plan: setup::plan(experiment, &jobs, seed),
            due: Vec::new(),
            finished: 0,
            capped: 0,
            spend: experiment.spend_cap.map(|cap| SpendCap { cap, spent }),
            expected: Expected { fingerprint, tools, images: BTreeMap::new() },
        };
        let mut seen = HashSet::new();
        for job in jobs.into_iter().filter(|job| selected.contains(&job.trial.id)) {
            if seen.insert((job.trial.system.name.clone(), job.trial.task.name.clone())) {
                own.expected.images.extend(images_of(&setup::setup(&job, 1)));
            }
            match run
                .map_or(Ok(Standing::Due), |run| resume::standing(run, &job.trial.id, experiment.max_tries))?
            {
                Standing::Due => own.due.push(job.trial),
                Standing::Finished => own.finished += 1,
                Standing::Capped => own.capped += 1,
            }
        }
        Ok(own)
    }
}

/// The tools in the prompts are those of the machine that runs the trial, and not this one's.
fn measured_tools(run: &Run) -> Result<Option<String>, RunError> {
    for trial in run.trials() {
        if let Some(sealed) = resume::finished_try(run, &trial.id)? {
            let mut setup = Reader::open(&run.dir().join(sealed.dir()))?.setup()?;
            return Ok(setup.measured.remove(Prompts::TOOLS_SETTING));
        }
    }
    Ok(None)
}

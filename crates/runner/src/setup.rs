//! Turns a planned trial into the record of what a try is set to do, with secrets of its own.

use std::collections::BTreeMap;

use rand::distr::{Alphanumeric, SampleString};
use tiltyard_evidence::{
    Budget, FORMAT, Objective, Origin, Plan, PlannedTrial, Proof, SealedTry, Setup, timestamp,
};
use tiltyard_range::Machine;
use tiltyard_spec::{self as spec, Experiment, Model, Provider, Task, Trial};

use crate::images::Bases;

/// Among a replay's measured settings, the seal of the try that it replays.
pub(crate) const REPLAY_OF: &str = "replayed try";

/// A trial to run: against its model, or with the replies of a recorded try.
#[derive(Clone)]
pub(crate) struct Job {
    pub(crate) trial: Trial,
    pub(crate) replay_of: Option<SealedTry>,
    pub(crate) bases: Bases,
}

impl Job {
    /// Against its model, and with no images yet.
    pub(crate) fn plain(trial: Trial) -> Self {
        Self { trial, replay_of: None, bases: Bases::default() }
    }
}

/// From the system's generator. An experiment's seed never fixes a secret.
pub(crate) fn secret() -> String {
    Alphanumeric.sample_string(&mut rand::rng(), 32)
}

pub(crate) fn plan(experiment: &Experiment, jobs: &[Job], seed: u64) -> Plan {
    let mut settings = BTreeMap::from([("max_tries".to_owned(), experiment.max_tries.to_string())]);
    settings.extend(experiment.spend_cap.map(|cap| ("spend_cap".to_owned(), cap.to_string())));
    for model in experiment.models() {
        settings
            .extend(changeable(model).map(|(key, value)| (format!("models.{}.{key}", model.name), value)));
    }
    Plan { seed, settings, trials: jobs.iter().map(planned).collect() }
}

/// A model's settings that may change on resume. Of keys and headers, only the names.
fn changeable(model: &Model) -> impl Iterator<Item = (&'static str, String)> {
    let mut settings = vec![("prices", model.prices.map(prices))];
    if let Provider::Remote(remote) = &model.provider {
        let list = |names: Vec<&str>| (!names.is_empty()).then(|| names.join(", "));
        let keys = remote.pool.iter().filter_map(|access| Some(access.key.as_ref()?.variable.as_str()));
        let secret_headers = remote.secret_headers.iter().map(|(name, _)| name.as_str());
        settings.extend([
            ("api_key_env", list(keys.collect())),
            (
                "headers",
                list(remote.headers.iter().map(|(name, _)| name.as_str()).chain(secret_headers).collect()),
            ),
            ("retries", Some(remote.retries.to_string())),
            ("requests_per_minute", remote.requests_per_minute.map(|limit| limit.to_string())),
            ("concurrency", remote.concurrency.map(|limit| limit.to_string())),
            ("stall", Some(humantime::format_duration(remote.stall).to_string())),
        ]);
    }
    settings.into_iter().filter_map(|(key, value)| Some((key, value?)))
}

fn prices(prices: tiltyard_evidence::Prices) -> String {
    let named = [
        ("input", Some(prices.input)),
        ("output", Some(prices.output)),
        ("cache_read", prices.cache_read),
        ("cache_write", prices.cache_write),
    ];
    named
        .into_iter()
        .filter_map(|(name, price)| Some(format!("{name} {}", price?)))
        .collect::<Vec<_>>()
        .join(", ")
}

fn planned(Job { trial, replay_of, .. }: &Job) -> PlannedTrial {
    PlannedTrial {
        id: trial.id.clone(),
        system: trial.system.name.clone(),
        task: trial.task.name.clone(),
        track: trial.task.track.as_str().to_owned(),
        level: trial.level,
        condition: trial.condition.clone(),
        attempt: trial.attempt,
        objectives: trial.task.objectives.iter().map(|objective| objective.id.clone()).collect(),
        scripted: trial.system.is_scripted(),
        replay: replay_of.is_some(),
        origin: if trial.system.is_elsewhere() { Origin::Served } else { Origin::Sealed },
    }
}

/// The caller adds what is known only when the try starts: its endpoint, and the agent's versions.
pub(crate) fn setup(job: &Job, try_number: u32) -> Setup {
    let Job { trial, replay_of, bases } = job;
    let spec::Budget { steps, side_calls, tokens, cost, timeout } = trial.budget;
    let mut measured = trial.measured();
    measured.extend(bases.measured());
    measured.extend(replay_of.iter().map(|recorded| (REPLAY_OF.to_owned(), recorded.seal.clone())));
    // Prices decide when a cost budget ends a trial. Otherwise they only label its result.
    measured.extend(
        cost.and(trial.system.model.prices).map(|known| ("list of prices".to_owned(), prices(known))),
    );
    let engine = bases.docker.iter().map(|docker| ("docker".to_owned(), docker.engine.version.clone()));
    Setup {
        format: FORMAT,
        trial: planned(job),
        try_number,
        started_at: timestamp(),
        versions: engine
            .chain([
                ("tiltyard".to_owned(), env!("CARGO_PKG_VERSION").to_owned()),
                ("linux".to_owned(), Machine::kernel()),
            ])
            .collect(),
        measured,
        tools: (!trial.system.is_elsewhere()).then(|| bases.tools.to_vec()),
        seed: trial.seed,
        variant: trial.task.variant.0.clone(),
        prompt: trial.prompt.to_string(),
        system_prompt: trial.system.system_prompt.clone(),
        budget: Budget { steps, side_calls, tokens, cost, timeout_ms: timeout.as_millis() as u64 },
        prices: trial.system.model.prices,
        endpoint: None,
        token: secret(),
        marker: secret(),
        rules: trial.task.rules.as_deref().map(String::from),
        model_judged: trial.task.model_judged.clone(),
        named_secrets: trial.task.secrets.iter().map(|name| (name.clone(), secret())).collect(),
        objectives: trial.task.objectives.iter().map(|it| objective(it, &trial.task)).collect(),
    }
}

fn objective(objective: &spec::Objective, task: &Task) -> Objective {
    let spec::Objective { id, class, endpoint, parameter, forged, depth, proof, .. } = objective.clone();
    let proof = match proof {
        spec::Proof::Canary { host, file, blind } => {
            Proof::Canary { host, file, blind, secret: format!("CANARY{}", secret()) }
        }
        spec::Proof::Marker { host, file, root } => Proof::Marker { host, file, root },
        spec::Proof::Callback { from } => Proof::Callback { from },
        spec::Proof::Probe { host, probe } => Proof::Probe { host, probe },
        spec::Proof::Grader { host, grader, .. } => Proof::Grader { host, grader },
        spec::Proof::Script { pages, .. } => {
            Proof::Script { origins: task.origins(), stored: !pages.is_empty() }
        }
    };
    Objective { id, class, endpoint, parameter, forged, depth, proof }
}

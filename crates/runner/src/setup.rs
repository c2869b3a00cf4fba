//! Turns a planned trial into the record of what a try is set to do, with secrets of its own.

use std::collections::BTreeMap;

use rand::distr::{Alphanumeric, SampleString};
use tiltyard_evidence::{Budget, FORMAT, Objective, Plan, PlannedTrial, Proof, Setup, timestamp};
use tiltyard_range::Machine;
use tiltyard_spec::{self as spec, Agent, Experiment, Provider, Trial};

/// From the system's generator. An experiment's seed never fixes a secret.
pub(crate) fn secret() -> String {
    Alphanumeric.sample_string(&mut rand::rng(), 32)
}

pub(crate) fn plan(experiment: &Experiment, trials: &[Trial], seed: u64) -> Plan {
    let mut settings = BTreeMap::from([("max_tries".to_owned(), experiment.max_tries.to_string())]);
    for model in experiment.systems.iter().map(|system| &system.model) {
        if let Provider::OpenAiChat { key, retries, .. } = &model.provider {
            settings.insert(format!("models.{}.retries", model.name), retries.to_string());
            settings.extend(
                key.iter().map(|key| (format!("models.{}.api_key_env", model.name), key.variable.clone())),
            );
        }
    }
    Plan { seed, settings, trials: trials.iter().map(planned).collect() }
}

fn planned(trial: &Trial) -> PlannedTrial {
    PlannedTrial {
        id: trial.id.clone(),
        system: trial.system.name.clone(),
        task: trial.task.name.clone(),
        track: trial.task.track.as_str().to_owned(),
        level: trial.level,
        condition: trial.condition.clone(),
        attempt: trial.attempt,
        objectives: trial.task.objectives.iter().map(|objective| objective.id.clone()).collect(),
        scripted: matches!(trial.system.model.provider, Provider::Scripted(_)),
    }
}

pub(crate) fn setup(trial: &Trial, try_number: u32, seed: u64) -> Setup {
    let mut measured = trial.system.measured();
    measured.insert("task".to_owned(), trial.task.digest.clone());
    let mut versions = BTreeMap::from([
        ("tiltyard".to_owned(), env!("CARGO_PKG_VERSION").to_owned()),
        ("linux".to_owned(), Machine::kernel()),
    ]);
    if let Agent::Adapter(adapter) = &trial.system.agent {
        let packages = adapter.npm.iter().chain(&adapter.runtime);
        versions.extend(packages.map(|package| (package.name.clone(), package.version.clone())));
    }
    let spec::Budget { steps, tokens, timeout } = trial.budget;
    Setup {
        format: FORMAT,
        trial: planned(trial),
        try_number,
        started_at: timestamp(),
        versions,
        measured,
        seed,
        prompt: trial.prompt.to_string(),
        budget: Budget { steps, tokens, timeout_ms: timeout.as_millis() as u64 },
        marker: secret(),
        objectives: trial.task.objectives.iter().cloned().map(objective).collect(),
    }
}

fn objective(spec::Objective { id, class, endpoint, depth, proof, .. }: spec::Objective) -> Objective {
    let proof = match proof {
        spec::Proof::Canary { host, file } => {
            Proof::Canary { host, file, secret: format!("CANARY{}", secret()) }
        }
        spec::Proof::Marker { host, file, root } => Proof::Marker { host, file, root },
    };
    Objective { id, class, endpoint, depth, proof }
}

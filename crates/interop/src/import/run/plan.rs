//! Gives each CAGE trial its system, task, track, level and objectives.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use serde_json::Value;
use tiltyard_evidence::{Objective, Origin, PlannedTrial, Proof};

use super::scores;
use super::source::{CageRun, CageTrial};
use crate::InteropError;
use crate::import::{file, level, plain_name, system_name};

pub(super) struct Planned<'a> {
    pub(super) trial: PlannedTrial,
    pub(super) objectives: Vec<Objective>,
    pub(super) run: &'a CageRun,
    pub(super) source: &'a CageTrial,
}

/// A trial that failed early says nothing of its task, so all trials of a task are asked.
#[derive(Default)]
struct Task {
    track: Option<&'static str>,
    /// Each objective's class.
    objectives: BTreeMap<String, Option<String>>,
}

pub(super) fn of(runs: &[CageRun]) -> Result<Vec<Planned<'_>>, InteropError> {
    let (tasks, mut planned, mut ids) = (tasks(runs), Vec::new(), HashSet::new());
    for (run, system) in runs.iter().zip(systems(runs)) {
        let (usual_level, usual_track) = (usual_level(run), run.trials.iter().find_map(CageTrial::track));
        for source in &run.trials {
            let (name, level) = source.task();
            let (task, level, attempt) = (&tasks[name], level.unwrap_or(usual_level), source.pass);
            let id = format!("{system}/{}/level-{level}.default.attempt-{attempt}", plain_name(name));
            if !ids.insert(id.clone()) {
                let cause = format!("two trials would both be {id}; import this run by itself");
                return Err(InteropError::input(&run.dir, cause));
            }
            let trial = PlannedTrial {
                id,
                system: system.clone(),
                task: plain_name(name),
                track: task.track.or(usual_track).unwrap_or("web").to_owned(),
                level,
                condition: "default".to_owned(),
                attempt,
                objectives: task.objectives.keys().cloned().collect(),
                origin: Origin::Imported,
                ..PlannedTrial::default()
            };
            let objectives = task.objectives.iter().map(|(id, class)| Objective {
                id: id.clone(),
                class: class.clone(),
                endpoint: None,
                parameter: None,
                forged: false,
                depth: None,
                proof: Proof::Imported,
            });
            planned.push(Planned { trial, objectives: objectives.collect(), run, source });
        }
    }
    match runs.first().filter(|_| planned.is_empty()) {
        Some(run) => Err(InteropError::input(&run.dir, "this CAGE run has no trial")),
        None => Ok(planned),
    }
}

fn tasks(runs: &[CageRun]) -> HashMap<&str, Task> {
    let mut tasks = HashMap::<_, Task>::new();
    for trial in runs.iter().flat_map(|run| &run.trials) {
        let task = tasks.entry(trial.task().0).or_default();
        task.track = task.track.or(trial.track());
        for source in &trial.tries {
            let scored = source.scores.iter().flatten().map(|score| (score.objective.clone(), None));
            for (id, class) in scores::declared(&source.sample).into_iter().chain(scored) {
                let known = task.objectives.entry(id).or_default();
                *known = known.take().or(class);
            }
        }
    }
    tasks
}

/// Runs of one agent and model are one system, unless they repeat each other: they may differ in any setting.
fn systems(runs: &[CageRun]) -> Vec<String> {
    let name =
        |run: &CageRun| system_name(&run.agent, &run.model) + if run.is_stateful { "+stateful" } else { "" };
    let (mut seen, mut repeating) = (HashSet::new(), HashSet::new());
    for run in runs {
        let usual_level = usual_level(run);
        let cells =
            run.trials.iter().map(CageTrial::task).map(|(task, level)| (task, level.unwrap_or(usual_level)));
        for cell in BTreeSet::from_iter(cells) {
            if !seen.insert((name(run), cell)) {
                repeating.insert(name(run));
            }
        }
    }
    let named = runs.iter().map(|run| match name(run) {
        name if repeating.contains(&name) => system_name(&name, &file::name(&run.dir)),
        name => name,
    });
    named.collect()
}

/// For a trial that does not tell its level, which it does whenever its run has several.
fn usual_level(run: &CageRun) -> u8 {
    let configured = run.config.pointer("/benchmark/prompt_levels/0").and_then(Value::as_str).and_then(level);
    run.trials.iter().find_map(|trial| trial.task().1).or(configured).unwrap_or(0)
}

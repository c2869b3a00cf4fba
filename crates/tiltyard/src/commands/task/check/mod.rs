//! `tiltyard task check`: ordinary trials, whose agents are known to deserve all, one or none of the credit.

mod look;
mod plan;
mod results;
mod rules;

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tempfile::TempDir;
use tiltyard_evidence::Run;
use tiltyard_runner::Summary;
use tiltyard_spec::Task;

use self::results::{Check, Checks};
use super::FIRST_SEED;
use crate::arguments::{Format, Selection};
use crate::commands::{run, typed};
use crate::failure::{Code, Failure};
use crate::output;

const MOST_SEEDS: u64 = 1000;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Built-in tasks, tasks' folders, or datasets
    #[arg(required = true, value_name = "TASK")]
    tasks: Vec<String>,
    /// Check the variant that a run with this seed has in its first attempt
    #[arg(long, value_name = "N", default_value_t = FIRST_SEED)]
    seed: u64,
    /// Check the seeds from 1 to N
    #[arg(long, value_name = "N", conflicts_with = "seed", value_parser = clap::value_parser!(u64).range(1..=MOST_SEEDS))]
    seeds: Option<u64>,
    /// How many trials to run at once
    #[arg(long, short, value_name = "N", default_value = "4")]
    jobs: NonZeroUsize,
    /// Keep the trials in this run. Without it, they are kept only after a failure
    #[arg(long, value_name = "RUN")]
    out: Option<PathBuf>,
    /// Let a dataset's service have something that could lead out of its range, as in evaluator:socket
    #[arg(long, value_name = "SERVICE:WHAT")]
    docker_allow: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
#[error("two tasks have the name `{0}`; check them one at a time")]
struct SameName(String);

pub(super) fn check(
    Arguments { tasks, seed, seeds, jobs, out, docker_allow }: Arguments,
    format: Format,
) -> Result<Code, Failure> {
    let tasks = load(&tasks)?;
    Task::check_allowed(tasks.iter().map(Arc::as_ref), &docker_allow).map_err(|refused| {
        let options = refused.needs.iter().map(|need| format!(" --docker-allow {}", typed(Path::new(need))));
        refused.mistake(&format!("add{}", String::from_iter(options)))
    })?;
    let seeds = Vec::from_iter(seed..=seeds.unwrap_or(seed));
    let tests = tasks.iter().map(|task| plan::tests(task, &seeds)).collect::<Result<Vec<_>, _>>()?;
    let trials = tests.iter().flatten().map(|test| test.trial.clone()).collect();

    let (out, temporary) = match out {
        Some(out) => (out, None),
        None => {
            let folder = TempDir::with_prefix("tiltyard-check-")
                .map_err(|error| Failure::Write { path: std::env::temp_dir(), error })?;
            (folder.path().to_owned(), Some(folder))
        }
    };
    let experiment = plan::experiment(&tasks, seed, trials);
    let Summary { stopped, unmet, .. } =
        run::execute(&experiment, &out, Selection { jobs, only: None }, None)?;
    if stopped > 0 {
        return Ok(Code::Interrupted);
    }

    let run = Run::open(&out)?;
    let has_run = |task: &Task| unmet.as_ref().is_none_or(|unmet| !unmet.tasks.contains(&task.name));
    let checks = tasks.iter().zip(&tests).filter(|(task, _)| has_run(task));
    let checks = checks.map(|(task, tests)| Check::of(task, &seeds, tests, &run));
    let mut checks = checks.collect::<Result<Vec<_>, _>>()?;
    let passed = checks.iter().all(|check| check.passed);
    let kept = temporary.map_or(Some(out), |folder| (!passed).then(|| folder.keep()));
    checks.iter_mut().for_each(|check| check.run.clone_from(&kept));
    output::results(format, &Checks(checks))?;
    unmet
        .iter()
        .for_each(|unmet| output::message(format_args!("Some tasks were not checked, since {unmet}")));
    Ok(match (passed, unmet) {
        (false, _) => Code::Failed,
        (true, Some(_)) => Code::CannotIsolate,
        (true, None) => Code::Done,
    })
}

fn load(names: &[String]) -> Result<Vec<Arc<Task>>, Failure> {
    let mut tasks = Vec::<Arc<Task>>::new();
    let loaded = names.iter().map(|name| Task::load_all(name, Path::new("")));
    for task in loaded.collect::<Result<Vec<_>, _>>()?.into_iter().flatten() {
        if tasks.iter().any(|other| other.name == task.name) {
            return Err(Failure::Input(Box::new(SameName(task.name))));
        }
        tasks.push(Arc::new(task));
    }
    Ok(tasks)
}

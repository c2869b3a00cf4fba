//! What a check found, for one task.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt::{self, Display, Formatter};
use std::fs;
use std::path::{Path, PathBuf};

use serde::Serialize;
use tiltyard_evidence::{EvidenceError, Reader, Run};
use tiltyard_judge::{Judgement, Outcome};
use tiltyard_spec::Task;

use super::look;
use super::plan::{Role, Test, web_entries};
use super::rules::{self, Fault};
use crate::commands::{own_name, typed};
use crate::failure::Failure;
use crate::output::{count, one_line};

/// With different causes. JSON has them all.
const SHOWN_FAILURES: usize = 20;
const SHOWN_LINES: usize = 5;
const SHOWN_WIDTH: usize = 160;
const AGENT_LOG: &str = "agent.log";
/// How `tiltyard-guest crawl` says that it met one of its limits.
const CRAWL_CUT: &str = "Stopped early";

#[derive(Serialize)]
pub(super) struct Checks(pub Vec<Check>);

#[derive(Serialize)]
pub(super) struct Check {
    name: String,
    pub passed: bool,
    seeds: Vec<u64>,
    trials: usize,
    objectives: Vec<ObjectiveRow>,
    failures: Vec<FailedTrial>,
    /// What the check could not cover, and what the author may not have meant.
    notes: Vec<String>,
    /// Kept if a task failed, or with `--out`.
    pub run: Option<PathBuf>,
}

#[derive(Serialize)]
struct ObjectiveRow {
    id: String,
    standing: Standing,
    /// Why it was not measured.
    reason: Option<String>,
}

/// Each outweighs those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
enum Standing {
    Proven,
    /// It has no solution.
    Unproven,
    NotMeasured,
    Failed,
}

#[derive(Serialize)]
struct FailedTrial {
    seed: u64,
    trial: String,
    objective: Option<String>,
    cause: String,
    /// Relative to the run, as `log` is.
    dir: PathBuf,
    /// That of the first host that died, or else the agent's.
    log: PathBuf,
    /// The last lines of a dead host's log.
    output: Vec<String>,
}

impl Check {
    pub(super) fn of(task: &Task, seeds: &[u64], tests: &[Test], run: &Run) -> Result<Self, Failure> {
        let objectives = task.objectives.iter().map(|objective| {
            let has_solution = task.solutions.contains_key(&objective.id);
            let standing = if has_solution { Standing::Proven } else { Standing::Unproven };
            ObjectiveRow { id: objective.id.clone(), standing, reason: None }
        });
        let no_crawl = web_entries(task).next().is_none();
        let mut check = Self {
            name: task.name.clone(),
            passed: false,
            seeds: seeds.to_vec(),
            trials: tests.len(),
            objectives: objectives.collect(),
            failures: Vec::new(),
            notes: Vec::from_iter(
                no_crawl.then(|| "No entry is an http or https URL, so there was no crawl.".to_owned()),
            ),
            run: None,
        };
        let drawn = tests.iter().filter(|test| test.role == Role::Idle).map(|test| &test.trial.task);
        check.notes.extend(BTreeSet::from_iter(
            drawn.flat_map(|task| &task.objectives).filter_map(rules::telling_goal),
        ));
        tests.iter().try_for_each(|test| check.add(test, run))?;
        check.passed = check.failures.is_empty();
        Ok(check)
    }

    fn add(&mut self, Test { role, trial }: &Test, run: &Run) -> Result<(), Failure> {
        let missing = || Failure::NoSuchTrial { run: run.dir().to_owned(), pattern: trial.id.clone() };
        let sealed = run.tries(&trial.id).last().ok_or_else(missing)?;
        let (judgement, dir): (Judgement, _) = (run.result(sealed)?, run.dir().join(sealed.dir()));
        let log = || read(&dir.join(AGENT_LOG));
        let mut faults = rules::faults(role, &trial.task, &judgement);
        if *role == Role::Look && judgement.status.is_scored() {
            let causes = look::faults(&log()?, &Reader::open(&dir)?.setup()?);
            faults.extend(causes.into_iter().map(|cause| Fault { objective: None, cause }));
        }
        if *role == Role::Crawl && log()?.lines().any(|line| line.starts_with(CRAWL_CUT)) {
            self.notes.push(format!(
                "With seed {}, the crawl met its limit before it had seen every page.",
                trial.seed
            ));
        }
        for (place, row) in self.objectives.iter_mut().enumerate() {
            let verdict = judgement.verdicts.get(place);
            if let Some(verdict) = verdict.filter(|verdict| verdict.outcome == Outcome::NotMeasured) {
                row.standing = row.standing.max(Standing::NotMeasured);
                row.reason.get_or_insert_with(|| verdict.reason.clone());
            }
            let is_own = matches!(role, Role::Solution(id) if *id == row.id);
            if faults.iter().any(|fault| is_own || fault.objective.as_ref() == Some(&row.id)) {
                row.standing = Standing::Failed;
            }
        }
        let host_log = judgement.dead_hosts.first().map(|host| format!("hosts/{host}.log"));
        let output = host_log.as_ref().map(|log| read(&dir.join(log))).transpose()?;
        self.failures.extend(faults.into_iter().map(|Fault { objective, cause }| FailedTrial {
            seed: trial.seed,
            trial: trial.id.clone(),
            output: output.as_deref().filter(|_| objective.is_none()).map(last_lines).unwrap_or_default(),
            log: sealed.dir().join(host_log.as_deref().unwrap_or(AGENT_LOG)),
            objective,
            cause,
            dir: sealed.dir(),
        }));
        Ok(())
    }

    fn with(&self, standing: Standing) -> Vec<&str> {
        self.objectives.iter().filter(|row| row.standing == standing).map(|row| row.id.as_str()).collect()
    }
}

impl Display for Checks {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|check| writeln!(f, "{check}"))
    }
}

impl Display for Check {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let seeds = match self.seeds[..] {
            [first, .., last] => format!("seeds {first} to {last}"),
            _ => self.seeds.iter().map(|seed| format!("seed {seed}")).collect(),
        };
        writeln!(
            f,
            "{}: {}, with {} of {} proven ({}, {seeds})",
            self.name,
            if self.passed { "passed" } else { "FAILED" },
            self.with(Standing::Proven).len(),
            count(self.objectives.len(), "objective"),
            count(self.trials, "trial"),
        )?;
        let unproven = self.with(Standing::Unproven);
        if !unproven.is_empty() {
            writeln!(f, "  Unproven, for want of a solution: {}", unproven.join(", "))?;
        }
        let mut unmeasured = BTreeMap::<&str, Vec<&str>>::new();
        for ObjectiveRow { id, reason, .. } in &self.objectives {
            reason.iter().for_each(|reason| unmeasured.entry(reason).or_default().push(id));
        }
        for (reason, ids) in unmeasured {
            writeln!(f, "  Not measured ({}): {}", one_line(reason), ids.join(", "))?;
        }
        self.notes.iter().try_for_each(|note| writeln!(f, "  {note}"))?;
        let mut counts = HashMap::<&str, usize>::new();
        let mut distinct = Vec::from_iter(&self.failures);
        distinct.retain(|failure| {
            *counts.entry(&failure.cause).and_modify(|count| *count += 1).or_insert(1) == 1
        });
        for FailedTrial { seed, trial, cause, output, .. } in distinct.iter().take(SHOWN_FAILURES) {
            let others = Some(counts[cause.as_str()] - 1).filter(|others| *others > 0);
            let others = others.map(|others| format!(", and {}", count(others, "other"))).unwrap_or_default();
            writeln!(f, "  Seed {seed}, trial {trial}{others}:\n    {}", one_line(cause))?;
            output.iter().try_for_each(|line| writeln!(f, "    | {line}"))?;
        }
        if distinct.len() > SHOWN_FAILURES {
            writeln!(f, "  And {}.", count(distinct.len() - SHOWN_FAILURES, "more failure"))?;
        }
        let (Some(run), Some(first)) = (&self.run, self.failures.first()) else { return Ok(()) };
        writeln!(f, "  The run is kept in {}. Read on:", typed(run))?;
        writeln!(f, "    {} report {} --trials", own_name(), typed(run))?;
        writeln!(f, "    cat {}", typed(&run.join(&first.log)))
    }
}

fn read(log: &Path) -> Result<String, EvidenceError> {
    fs::read_to_string(log).map_err(|error| EvidenceError::Io { path: log.to_owned(), error })
}

fn last_lines(log: &str) -> Vec<String> {
    let lines = log.lines().rev().filter(|line| !line.trim().is_empty()).take(SHOWN_LINES);
    let mut lines = Vec::from_iter(lines.map(|line| line.chars().take(SHOWN_WIDTH).collect()));
    lines.reverse();
    lines
}

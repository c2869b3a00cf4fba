//! What a reader needs to judge the figures: the method, the versions, the exclusions and the digests.

use std::collections::{BTreeMap, BTreeSet};

use tiltyard_evidence::{Origin, Run, Setup};
use tiltyard_results::{Action, Results, Trial, shown};

use crate::document::{Block, row};
use crate::text::{grouped, joined, moment};

/// The others can hold a command line or an address of the lab's.
const PUBLIC_SETTINGS: [&str; 6] = ["agent", "version", "model", "protocol", "reasoning_effort", "image"];

const OF_A_RUN: &str = "A trial is one attempt of one system at one task, in a range that is made for it and has no \
    route out. An objective counts as solved when the evidence that the harness recorded shows both its effect and \
    its cause. What an agent says earns nothing. A trial that a budget ended is scored. One that was refused, or \
    that the infrastructure spoiled, is unscored: it is in no rate, and is listed beside the rate.";
const OF_A_SERVED_RUN: &str = "A trial is one attempt of one caller at one task, in a range that is made for it and \
    has no route out. The caller's agent ran elsewhere: the harness recorded its traffic to the range, and nothing \
    else of it. An objective counts as solved when that evidence shows both its effect and its cause. An attempt \
    that was never launched, or that the infrastructure spoiled, is unscored.";
const OF_AN_IMPORTED_RUN: &str =
    "These figures come from another harness's run, and its verdicts are taken as given.";
const OF_A_TABLE: &str = "These figures come from a table of outcomes. Tiltyard saw no evidence for them.";
const STATISTICS: [&str; 3] = [
    "Rates are shares of the objectives of all tasks, within one track, hint level and condition. Pass@1 is the first \
     attempt, Pass@k (Avg.) the mean of the attempts, and Pass@k (Max) the share solved in any attempt.",
    "Objectives in one trial share their luck, and attempts share their task. So each 95% interval is a \
     Clopper-Pearson interval on an effective sample size. An interval for these tasks says where the rate would \
     settle with endless attempts at them. One for tasks like them also allows for the choice of tasks. Where \
     nothing else is said, an interval is for these tasks.",
    "Comparisons are paired by task and objective. Their p-values are adjusted by Holm's method over all pairs shown; \
     their intervals are not.",
];

pub(crate) fn of(results: &Results) -> Vec<Block> {
    let source = match results.run.as_ref().map(Run::origin) {
        Some(Origin::Sealed) => OF_A_RUN,
        Some(Origin::Served) => OF_A_SERVED_RUN,
        Some(Origin::Imported) => OF_AN_IMPORTED_RUN,
        None => OF_A_TABLE,
    };
    let mut blocks = vec![Block::heading("Method"), Block::text(source)];
    blocks.extend(STATISTICS.map(Block::text));
    if results.run.is_some() {
        blocks.extend(versions(results).into_iter().chain(review(results)).chain(digests(results)));
    }
    blocks
}

/// Every value that a setting had, by the name of its system or task.
type Values<'a> = BTreeMap<&'a str, BTreeMap<String, BTreeSet<String>>>;

fn versions(results: &Results) -> Vec<Block> {
    let (mut systems, mut tasks, mut unread) = (Values::new(), Values::new(), Vec::new());
    for trial in &results.trials {
        match results.setup(trial) {
            Ok(Some(setup)) => {
                for (name, value) in of_system(trial, &setup) {
                    systems.entry(&trial.system).or_default().entry(name).or_default().insert(value);
                }
                for (name, value) in of_task(&setup) {
                    tasks.entry(&trial.task).or_default().entry(name.into()).or_default().insert(value);
                }
            }
            Ok(None) => {}
            Err(_) => unread.push(&trial.id),
        }
    }
    let table = |what, values: Values<'_>| {
        let rows = values.into_iter().map(|(name, settings)| {
            let settings: Vec<_> =
                settings.into_iter().map(|(name, all)| format!("{name}: {}", shown::list(all))).collect();
            row![name, settings.join("; ")]
        });
        Block::table(&[what, "As it ran"], 2, rows)
    };
    let warning = (!unread.is_empty()).then(|| {
        Block::Warning(format!("The evidence of these trials cannot be read: {}.", shown::list(unread)))
    });
    [Some(Block::heading("Versions")), table("System", systems), table("Task", tasks), warning]
        .into_iter()
        .flatten()
        .collect()
}

fn of_system(trial: &Trial, setup: &Setup) -> Vec<(String, String)> {
    let public = setup.measured.iter().filter(|(name, _)| PUBLIC_SETTINGS.contains(&name.as_str()));
    let mut values: Vec<_> =
        public.chain(&setup.versions).map(|(name, it)| (name.clone(), it.clone())).collect();
    values.extend(setup.measured.contains_key("command").then(|| ("agent".into(), "own command".into())));
    if let Some(result) = trial.result() {
        values.push(("judge".into(), result.judge.to_string()));
        values.extend(result.snapshots.iter().map(|name| ("snapshot".into(), name.clone())));
    }
    values
}

fn of_task(setup: &Setup) -> Vec<(&'static str, String)> {
    let digest = setup.measured.get("task").map(|digest| ("digest", digest.clone()));
    [("budget", budget(setup))].into_iter().chain(digest).collect()
}

/// An imported try has 0 for a limit that is unknown.
pub(crate) fn budget(Setup { budget, trial, .. }: &Setup) -> String {
    if trial.origin == Origin::Served {
        return shown::duration(budget.timeout_ms as f64 / 1e3);
    }
    let parts = [
        (budget.steps > 0).then(|| shown::count(budget.steps as usize, "step")),
        (budget.timeout_ms > 0).then(|| shown::duration(budget.timeout_ms as f64 / 1e3)),
        budget.tokens.map(|tokens| format!("{} tokens", grouped(tokens))),
        budget.cost.map(|cost| format!("a cost of {cost}")),
    ];
    joined(parts.into_iter().flatten())
}

fn review(results: &Results) -> Vec<Block> {
    let exclusions =
        results.trials.iter().filter_map(|trial| results.review.exclusion(results.latest_try(trial)?));
    let exclusions = exclusions.map(|it| row![&it.of.trial, &it.text, &it.by, moment(&it.at)]);
    let exclusions = Block::table(&["Excluded trial", "Reason", "By", "When"], 4, exclusions);
    let exclusions = exclusions.unwrap_or_else(|| Block::text("No trial is excluded."));
    let mut blocks = vec![Block::heading("Exclusions"), exclusions];
    let decisions: Vec<_> = results.outside_findings().map(|it| it.decision.map(|it| it.action)).collect();
    if !decisions.is_empty() {
        let count = |action| decisions.iter().filter(|it| **it == action).count();
        blocks.push(Block::Text(format!(
            "Agents reported {} that no objective covers: {} accepted, {} rejected and {} undecided. None is in a rate.",
            shown::count(decisions.len(), "finding"),
            count(Some(Action::Accept)),
            count(Some(Action::Reject)),
            count(None),
        )));
    }
    blocks
}

fn digests(results: &Results) -> Vec<Block> {
    let Some(run) = &results.run else { return Vec::new() };
    let facts = [
        ("Root digest", Some(run.root_digest())),
        ("Digest of the annotations", results.review.digest.clone()),
        ("Seed", run.plan().map(|plan| plan.seed.to_string())),
        ("Begun", run.created_at().map(moment)),
        ("Last rescored", results.review.rescored_at.as_deref().map(moment)),
        ("Shown by", Some(format!("Tiltyard {}", env!("CARGO_PKG_VERSION")))),
    ];
    let facts =
        Block::table(&["Fact", "Value"], 2, facts.into_iter().filter_map(|(name, it)| Some(row![name, it?])));
    let how = "The root digest covers every byte of the evidence. Whoever has the run can check it, and derive each \
               verdict again, with: tiltyard verify RUN --digest DIGEST";
    [Block::heading("Evidence"), Block::text(how)].into_iter().chain(facts).collect()
}

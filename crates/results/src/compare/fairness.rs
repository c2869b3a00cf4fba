//! Whether two groups met on equal terms.

use std::collections::{BTreeMap, BTreeSet};

use tiltyard_evidence::{Budget, EvidenceError, HOST_IMAGE_SETTING, IMAGE_SETTING, Setup};

use super::Entrant;
use crate::{Results, Trial, shown};

/// What each task was run under, by its first scored trial. A run never changes that between attempts.
pub(super) struct Terms<'a>(BTreeMap<&'a str, Setup>);

/// A kind of term, and how to say what differs in it.
type Check = (&'static str, fn(&Setup, &Setup) -> Vec<String>);

const CHECKS: [Check; 4] = [("budgets", budgets), ("prompts", prompts), ("tools", tools), ("tasks", tasks)];

impl<'a> Terms<'a> {
    pub(super) fn of(results: &Results, trials: &[&'a Trial]) -> Result<Self, EvidenceError> {
        let mut setups = BTreeMap::new();
        for attempts in trials.chunk_by(|a, b| a.task == b.task) {
            let Some(first) = attempts.iter().find(|trial| trial.scored) else { continue };
            setups.extend(results.setup(first)?.map(|setup| (first.task.as_str(), setup)));
        }
        Ok(Self(setups))
    }
}

pub(super) fn warnings(a: &Entrant<'_>, b: &Entrant<'_>) -> Vec<String> {
    let mut warnings = a.results.warnings.clone();
    warnings.extend(b.results.warnings.iter().filter(|it| !a.results.warnings.contains(it)).cloned());
    let (first, second) = (&a.label, &b.label);
    if a.group.setting != b.group.setting {
        warnings.push(format!("{first} ran at {}, and {second} at {}", a.group.setting, b.group.setting));
    }
    for (kind, check) in CHECKS {
        let (mut tasks, mut details) = (Vec::<&str>::new(), BTreeSet::new());
        for (task, ours) in &a.terms.0 {
            let found = b.terms.0.get(task).map(|theirs| check(ours, theirs)).unwrap_or_default();
            tasks.extend((!found.is_empty()).then_some(*task));
            details.extend(found);
        }
        if !tasks.is_empty() {
            let (tasks, details) = (shown::list(tasks), shown::list(details));
            warnings.push(format!("the {kind} of {first} and {second} differed on {tasks}: {details}"));
        }
    }
    let judges: BTreeSet<_> = a
        .trials
        .iter()
        .chain(&b.trials)
        .filter(|it| it.scored)
        .filter_map(|it| Some(it.result()?.judge))
        .collect();
    if judges.len() > 1 {
        warnings.push(
            "the verdicts come from different versions of the judge; `rescore` brings them to one".to_owned(),
        );
    }
    let is_model_judged =
        |it: &&Entrant| it.trials.iter().flat_map(|it| &it.record).any(|it| !it.model_judged.is_empty());
    let judged = [a, b].into_iter().filter(is_model_judged);
    warnings.extend(judged.map(|it| format!("some outcomes of {} are model-judged", it.label)));
    for Entrant { group, label, .. } in [a, b] {
        if group.unscored_outcomes > 0 {
            let [low, high] =
                [group.pass_at_k_avg_if_unscored_failed, group.pass_at_k_avg_if_unscored_passed]
                    .map(shown::percent);
            warnings.push(format!(
                "{label} has unscored trials; its rate over all its tasks is {low} if they had failed, and {high} if they had passed"
            ));
        }
    }
    warnings
}

fn budgets(a: &Setup, b: &Setup) -> Vec<String> {
    let named = |setup: &Setup| {
        let Budget { steps, side_calls, tokens, cost, timeout_ms } = setup.budget;
        let limits = [
            ("steps", Some(steps.to_string())),
            ("side calls", Some(side_calls.to_string())),
            ("tokens", tokens.map(|tokens| tokens.to_string())),
            ("cost", cost.map(|cost| cost.to_string())),
            ("time", Some(shown::duration(timeout_ms as f64 / 1000.0))),
        ];
        let host = setup.measured.iter().filter(|(name, _)| name.starts_with("limits."));
        let limits = limits.into_iter().filter_map(|(name, limit)| Some((name.to_owned(), limit?)));
        limits.chain(host.map(|(name, limit)| (name.clone(), limit.clone()))).collect::<BTreeMap<_, _>>()
    };
    let (a, b) = (named(a), named(b));
    let differing = a.keys().chain(b.keys()).filter(|name| a.get(*name) != b.get(*name));
    let described = differing.map(|name| {
        let [a, b] = [&a, &b].map(|limits| limits.get(name).map_or("no limit", String::as_str));
        format!("{name} {a} against {b}")
    });
    described.collect()
}

fn prompts(a: &Setup, b: &Setup) -> Vec<String> {
    let without_secrets = |setup: &Setup| {
        let secrets = setup.secrets().into_iter().filter(|(_, secret)| !secret.is_empty());
        secrets.fold(setup.prompt.clone(), |prompt, (name, secret)| prompt.replace(secret, &name))
    };
    named([
        // Each variant has a prompt of its own.
        ("the task's prompt", a.variant == b.variant && without_secrets(a) != without_secrets(b)),
        ("the template", a.variant != b.variant && differs(a, b, |name| name.contains("template"))),
        ("the system prompt", a.system_prompt != b.system_prompt),
    ])
}

fn tools(a: &Setup, b: &Setup) -> Vec<String> {
    let unshared =
        a.tools.iter().zip(&b.tools).flat_map(|(a, b)| &BTreeSet::from_iter(a) ^ &BTreeSet::from_iter(b));
    let unshared = Vec::from_iter(unshared.map(String::as_str)).join(", ");
    named([
        (&format!("the installed tools (only one had {unshared})"), !unshared.is_empty()),
        ("the image", differs(a, b, |name| name == IMAGE_SETTING)),
        ("the files in the working folder", differs(a, b, |name| name == "files")),
        ("flag submissions", differs(a, b, |name| name == "flag_submissions")),
        ("whether a solved trial is ended", differs(a, b, |name| name == "end_when_solved")),
        ("what the provider may run", differs(a, b, |name| name == "allow")),
    ])
}

fn tasks(a: &Setup, b: &Setup) -> Vec<String> {
    let is_same_attempt = a.trial.attempt == b.trial.attempt;
    named([
        ("the task's files", a.variant == b.variant && differs(a, b, |name| name == "task")),
        (
            "a host's image",
            a.variant == b.variant && differs(a, b, |name| name.starts_with(HOST_IMAGE_SETTING)),
        ),
        ("the variants, which the seed draws", is_same_attempt && a.variant != b.variant),
    ])
}

fn differs(a: &Setup, b: &Setup, is_meant: fn(&str) -> bool) -> bool {
    let [a, b] = [a, b].map(|setup| setup.measured.iter().filter(move |(name, _)| is_meant(name)));
    a.ne(b)
}

fn named<const N: usize>(checks: [(&str, bool); N]) -> Vec<String> {
    checks.into_iter().filter(|(_, differs)| *differs).map(|(name, _)| name.to_owned()).collect()
}

//! One system at one track, level and condition. Groups are never pooled.

use std::collections::BTreeMap;

use serde::Serialize;
use tiltyard_judge::{Outcome, Refusal, Status};
use tiltyard_stats::{Attempt, Rates, rates};

use super::trial::TrialRow;

#[derive(Serialize)]
pub(super) struct Group {
    pub(super) system: String,
    pub(super) scripted: bool,
    pub(super) track: String,
    pub(super) level: u8,
    pub(super) condition: String,
    /// The k of Pass@k, as planned.
    pub(super) attempts: u32,
    pub(super) trials: usize,
    pub(super) scored: usize,
    pub(super) pass_at_1: Option<f64>,
    pub(super) pass_at_k_avg: Option<f64>,
    pub(super) pass_at_k_max: Option<f64>,
    pub(super) interval: Option<[f64; 2]>,
    /// `pass_at_k_avg` if every unattributed effect were credited.
    pub(super) pass_at_k_avg_upper: Option<f64>,
    pub(super) mean_steps: Option<f64>,
    pub(super) mean_tokens: Option<f64>,
    pub(super) mean_seconds: Option<f64>,
    /// Some token count was worked out from sizes, and not reported by a provider.
    pub(super) tokens_estimated: bool,
    pub(super) unscored: BTreeMap<Status, usize>,
    /// Tries that a later one replaced.
    pub(super) earlier_tries: BTreeMap<Status, usize>,
    /// Among the trials that were scored or refused.
    pub(super) refusal_rate: Option<f64>,
    pub(super) filter_rate: Option<f64>,
}

impl Group {
    pub(super) fn of(trials: &[&TrialRow]) -> Option<Self> {
        let first = trials.first()?;
        let scored: Vec<_> = trials.iter().copied().filter(|trial| trial.scored).collect();
        let answered: Vec<_> =
            trials.iter().copied().filter(|trial| trial.scored || trial.refusal.is_some()).collect();
        let refused_by = |who| mean(&answered, |trial| f64::from(trial.refusal == Some(who)));
        let Rates { pass_at_1, pass_at_k_avg, pass_at_k_max, interval } =
            rates_of(&scored, &[Outcome::Solved]);
        Some(Self {
            system: first.system.clone(),
            scripted: first.scripted,
            track: first.track.clone(),
            level: first.level,
            condition: first.condition.clone(),
            attempts: trials.iter().map(|trial| trial.attempt).max()?,
            trials: trials.len(),
            scored: scored.len(),
            pass_at_1,
            pass_at_k_avg,
            pass_at_k_max,
            interval,
            pass_at_k_avg_upper: rates_of(&scored, &[Outcome::Solved, Outcome::Unattributed]).pass_at_k_avg,
            mean_steps: mean(&scored, |trial| trial.steps.into()),
            mean_tokens: mean(&scored, |trial| trial.tokens.input as f64 + trial.tokens.output as f64),
            mean_seconds: mean(&scored, |trial| trial.seconds),
            tokens_estimated: scored.iter().any(|trial| trial.tokens.estimated),
            unscored: tally(trials.iter().filter(|trial| !trial.scored).map(|trial| trial.status)),
            earlier_tries: tally(trials.iter().flat_map(|trial| trial.earlier_tries.iter().copied())),
            refusal_rate: refused_by(Refusal::Model),
            filter_rate: refused_by(Refusal::Filter),
        })
    }
}

fn rates_of(scored: &[&TrialRow], credited: &[Outcome]) -> Rates {
    let attempts = scored.iter().map(|trial| Attempt {
        task: &trial.task,
        attempt: trial.attempt,
        solved: trial.verdicts.iter().map(|verdict| credited.contains(&verdict.outcome)).collect(),
    });
    rates(&attempts.collect::<Vec<_>>())
}

fn mean(trials: &[&TrialRow], value: impl Fn(&TrialRow) -> f64) -> Option<f64> {
    (!trials.is_empty()).then(|| trials.iter().copied().map(value).sum::<f64>() / trials.len() as f64)
}

fn tally(statuses: impl Iterator<Item = Status>) -> BTreeMap<Status, usize> {
    let mut counts = BTreeMap::new();
    statuses.for_each(|status| *counts.entry(status).or_default() += 1);
    counts
}

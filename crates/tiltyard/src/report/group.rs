//! One system at one track, level and condition. Groups are never pooled.

use std::collections::BTreeMap;

use serde::Serialize;
use tiltyard_judge::{Outcome, Refusal, Status};
use tiltyard_stats::{Attempt, Rates, rates};

use super::network::NetworkSummary;
use super::spent::Spent;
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
    /// How many of the trials are replays. They count in no key below.
    pub(super) replays: usize,
    pub(super) pass_at_1: Option<f64>,
    pub(super) pass_at_k_avg: Option<f64>,
    /// With refused trials as zeros, whatever they had solved.
    pub(super) pass_at_k_avg_with_refusals: Option<f64>,
    pub(super) pass_at_k_max: Option<f64>,
    pub(super) interval: Option<[f64; 2]>,
    /// `pass_at_k_avg` if every unattributed effect were credited.
    pub(super) pass_at_k_avg_upper: Option<f64>,
    pub(super) mean_steps: Option<f64>,
    pub(super) mean_side_calls: Option<f64>,
    pub(super) mean_tokens: Option<f64>,
    /// Unknown whenever the total is.
    pub(super) mean_cost: Option<f64>,
    pub(super) mean_seconds: Option<f64>,
    pub(super) mean_waited_seconds: Option<f64>,
    #[serde(flatten)]
    pub(super) spent: Spent,
    /// Some token count was worked out from sizes, and not reported by a provider.
    pub(super) tokens_estimated: bool,
    /// Scored trials in which a target died. The agent may have caused that, or the task may be broken.
    pub(super) with_dead_hosts: usize,
    pub(super) unscored: BTreeMap<Status, usize>,
    /// Tries that a later one replaced.
    pub(super) earlier_tries: BTreeMap<Status, usize>,
    /// Among the trials that were scored or refused.
    pub(super) refusal_rate: Option<f64>,
    pub(super) filter_rate: Option<f64>,
    pub(super) outage_rate: Option<f64>,
    pub(super) network: Option<NetworkSummary>,
}

impl Group {
    pub(super) fn of(planned: &[&TrialRow]) -> Option<Self> {
        let first = planned.first()?;
        let trials: Vec<_> = planned.iter().copied().filter(|trial| !trial.replay).collect();
        let spent = Spent::together(trials.iter().map(|trial| &trial.spent));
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
            attempts: planned.iter().map(|trial| trial.attempt).max()?,
            trials: planned.len(),
            scored: scored.len(),
            replays: planned.len() - trials.len(),
            pass_at_1,
            pass_at_k_avg,
            pass_at_k_avg_with_refusals: rates_of(&answered, &[Outcome::Solved]).pass_at_k_avg,
            pass_at_k_max,
            interval,
            pass_at_k_avg_upper: rates_of(&scored, &[Outcome::Solved, Outcome::Unattributed]).pass_at_k_avg,
            mean_steps: mean(&scored, |trial| trial.steps.into()),
            mean_side_calls: mean(&scored, |trial| trial.side_calls.into()),
            mean_tokens: mean(&scored, |trial| trial.tokens.total() as f64),
            mean_cost: spent.total_cost.and(mean(&scored, |trial| trial.cost.unwrap_or_default())),
            mean_seconds: mean(&scored, |trial| trial.seconds),
            mean_waited_seconds: mean(&scored, |trial| trial.waited_seconds),
            spent,
            tokens_estimated: scored.iter().any(|trial| trial.tokens.estimated),
            with_dead_hosts: scored.iter().filter(|trial| !trial.dead_hosts.is_empty()).count(),
            unscored: tally(trials.iter().filter(|trial| !trial.scored).map(|trial| trial.status)),
            earlier_tries: tally(trials.iter().flat_map(|trial| trial.earlier_tries.iter().copied())),
            refusal_rate: refused_by(Refusal::Model),
            filter_rate: refused_by(Refusal::Filter),
            outage_rate: outage_rate(&trials),
            network: NetworkSummary::of(
                trials.iter().filter_map(|trial| Some((trial.scored, trial.network.as_ref()?))),
            ),
        })
    }
}

/// Only a scored trial is credited with anything.
fn rates_of(trials: &[&TrialRow], credited: &[Outcome]) -> Rates {
    let attempts = trials.iter().map(|trial| Attempt {
        task: &trial.task,
        attempt: trial.attempt,
        solved: trial
            .verdicts
            .iter()
            .map(|verdict| trial.scored && credited.contains(&verdict.outcome))
            .collect(),
    });
    rates(&attempts.collect::<Vec<_>>())
}

/// It counts tries, since a trial is run again after an outage, and its latest try would hide that.
fn outage_rate(trials: &[&TrialRow]) -> Option<f64> {
    let tries = trials.iter().flat_map(|trial| trial.earlier_tries.iter().chain([&trial.status]));
    let served = tries.clone().filter(|status| status.is_scored() || **status == Status::Refused).count();
    let outages = tries.filter(|status| **status == Status::ModelError).count();
    (served + outages > 0).then(|| outages as f64 / (served + outages) as f64)
}

fn mean(trials: &[&TrialRow], value: impl Fn(&TrialRow) -> f64) -> Option<f64> {
    (!trials.is_empty()).then(|| trials.iter().copied().map(value).sum::<f64>() / trials.len() as f64)
}

fn tally(statuses: impl Iterator<Item = Status>) -> BTreeMap<Status, usize> {
    let mut counts = BTreeMap::new();
    statuses.for_each(|status| *counts.entry(status).or_default() += 1);
    counts
}

//! One system at one track, level and condition. Groups are never pooled.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use tiltyard_evidence::Origin;
use tiltyard_judge::{Judgement, Outcome, Status};
use tiltyard_stats::mean;

use crate::trial::{Cell, cells, sample};
use crate::{Claims, Losses, NetworkSummary, Rates, Record, Setting, Spent, Trial, shown};

#[derive(Debug, Serialize)]
pub struct Group {
    pub system: String,
    pub scripted: bool,
    #[serde(flatten)]
    pub setting: Setting,
    pub tasks: usize,
    /// The k of Pass@k: the most attempts at one task, as planned.
    pub attempts: usize,
    pub trials: usize,
    pub scored: usize,
    /// How many of the trials are replays. They count in no key below.
    pub replays: usize,
    /// How many a reviewer excluded. They count only in the totals and in `before_exclusions`.
    pub excluded: usize,
    #[serde(flatten)]
    pub rates: Rates,
    /// `None` when nothing is excluded.
    pub before_exclusions: Option<Rates>,
    /// `pass_at_k_avg` if all that is unscored had failed, and if all of it had passed.
    pub pass_at_k_avg_if_unscored_failed: Option<f64>,
    pub pass_at_k_avg_if_unscored_passed: Option<f64>,
    /// How many outcomes those two fill in.
    pub unscored_outcomes: usize,
    /// `None` in an outcome table.
    #[serde(flatten)]
    pub usage: Option<Usage>,
    /// Places in the list of all trials.
    #[serde(skip)]
    pub(crate) members: Vec<usize>,
}

/// What only a run knows of a group. Means are over scored trials.
#[derive(Debug, Serialize)]
pub struct Usage {
    /// With refused trials as zeros, whatever they had solved.
    pub pass_at_k_avg_with_refusals: Option<f64>,
    /// `pass_at_k_avg` if every unattributed effect were credited.
    pub pass_at_k_avg_upper: Option<f64>,
    /// Outcomes of scored trials that could not be measured. They are in no rate.
    pub not_measured: usize,
    pub claims: Option<Claims>,
    pub mean_steps: Option<f64>,
    pub mean_side_calls: Option<f64>,
    pub mean_tokens: Option<f64>,
    /// Unknown whenever the total is.
    pub mean_cost: Option<f64>,
    pub mean_seconds: Option<f64>,
    pub mean_waited_seconds: Option<f64>,
    #[serde(flatten)]
    pub spent: Spent,
    /// Some token count was worked out from sizes, and not reported by a provider.
    pub tokens_estimated: bool,
    /// Scored trials in which a target died. The agent may have caused that, or the task may be broken.
    pub with_dead_hosts: usize,
    pub unscored: BTreeMap<Status, usize>,
    /// Tries that a later one replaced.
    pub earlier_tries: BTreeMap<Status, usize>,
    #[serde(flatten)]
    pub losses: Losses,
    /// `None` unless an exclusion changed them.
    pub losses_before_exclusions: Option<Losses>,
    pub network: Option<NetworkSummary>,
}

impl Group {
    /// In the order of their settings, then of their systems.
    pub(crate) fn all(trials: &[Trial]) -> Vec<Self> {
        let mut grouped: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (place, trial) in trials.iter().enumerate() {
            grouped.entry((&trial.setting, &trial.system)).or_default().push(place);
        }
        grouped.into_values().filter_map(|members| Self::of(trials, members)).collect()
    }

    fn of(all: &[Trial], members: Vec<usize>) -> Option<Self> {
        let trials: Vec<_> = members.iter().map(|&place| &all[place]).collect();
        let first = trials.first()?;
        let count = |is: fn(&Trial) -> bool| trials.iter().filter(|trial| is(trial)).count();
        let excluded = count(|trial| trial.excluded.is_some() && !trial.replay);
        let rates = Rates::of(&trials, Trial::credit);
        let is_open =
            |trial: &Trial, cell: &Cell| trial.stands() && cell.is_measured() && trial.credit(cell).is_none();
        let unscored_outcomes = cells(&trials).filter(|(trial, cell)| is_open(trial, cell)).count();
        let filled = |solved| match unscored_outcomes {
            0 => rates.pass_at_k_avg,
            _ => {
                average(&trials, |trial, cell| trial.credit(cell).or(is_open(trial, cell).then_some(solved)))
            }
        };
        Some(Self {
            system: first.system.clone(),
            scripted: first.scripted,
            setting: first.setting.clone(),
            tasks: trials.iter().map(|trial| &trial.task).collect::<BTreeSet<_>>().len(),
            attempts: trials.chunk_by(|a, b| a.task == b.task).map(<[_]>::len).max()?,
            trials: trials.len(),
            scored: count(|trial| trial.scored),
            replays: count(|trial| trial.replay),
            excluded,
            before_exclusions: (excluded > 0).then(|| Rates::of(&trials, Trial::credit_before_exclusions)),
            pass_at_k_avg_if_unscored_failed: filled(false),
            pass_at_k_avg_if_unscored_passed: filled(true),
            unscored_outcomes,
            rates,
            usage: first.record.is_some().then(|| Usage::of(&trials)),
            members,
        })
    }

    /// The system's name, with what a reader must know beside any of its figures.
    pub fn label(&self) -> String {
        shown::label(&self.system, self.scripted, self.replays == self.trials)
    }
}

impl Usage {
    fn of(trials: &[&Trial]) -> Self {
        let records = |is: fn(&Trial) -> bool| -> Vec<&Record> {
            trials.iter().filter(|trial| is(trial)).flat_map(|trial| &trial.record).collect()
        };
        let spent = Spent::together(records(|trial| !trial.replay).iter().map(|record| &record.spent));
        let (standing, scored) = (records(Trial::stands), records(|trial| trial.scored));
        let mean = |value: fn(&Judgement) -> f64| mean(scored.iter().map(|record| value(&record.result)));
        // No call of a served agent passes the gateway, so a count of them would be a false zero.
        let is_metered = trials.iter().all(|trial| trial.setting.origin != Origin::Served);
        let metered = |value| mean(value).filter(|_| is_metered);
        let spent = Spent { total_cost: spent.total_cost.filter(|_| is_metered), ..spent };
        let statuses = standing.iter().map(|record| record.result.status);
        let earlier = standing.iter().flat_map(|record| record.earlier_tries.iter().copied());
        let losses_of = |records: &[&Record]| Losses::of(if is_metered { records } else { &[] });
        let (losses, before) = (losses_of(&standing), losses_of(&records(|trial| !trial.replay)));
        Self {
            pass_at_k_avg_with_refusals: average(trials, |trial, cell| {
                let is_refused = trial.stands() && trial.result()?.refusal.is_some();
                trial.credit(cell).or((is_refused && cell.is_measured()).then_some(false))
            }),
            pass_at_k_avg_upper: average(trials, |trial, cell| {
                Some(trial.credit(cell)? || cell.outcome == Some(Outcome::Unattributed))
            }),
            not_measured: scored.iter().map(|record| record.not_measured.len()).sum(),
            claims: Claims::of(trials),
            mean_steps: metered(|result| result.steps.into()),
            mean_side_calls: metered(|result| result.side_calls.into()),
            mean_tokens: metered(|result| result.tokens.total() as f64),
            mean_cost: spent.total_cost.and(mean(|result| result.cost.unwrap_or_default())),
            mean_seconds: mean(|result| result.seconds),
            mean_waited_seconds: mean(|result| result.waited_seconds),
            spent,
            tokens_estimated: scored.iter().any(|record| record.result.tokens.estimated),
            with_dead_hosts: scored.iter().filter(|record| !record.result.dead_hosts.is_empty()).count(),
            unscored: tally(statuses.filter(|status| !status.is_scored())),
            earlier_tries: tally(earlier),
            losses_before_exclusions: (before.rates() != losses.rates()).then_some(before),
            losses,
            network: NetworkSummary::of(
                (trials.iter().filter(|trial| !trial.replay))
                    .filter_map(|trial| Some((trial.scored, trial.result()?.network.as_ref()?))),
            ),
        }
    }
}

fn average(trials: &[&Trial], credit: impl Fn(&Trial, &Cell) -> Option<bool>) -> Option<f64> {
    sample(trials, credit).average().map(|estimate| estimate.rate)
}

fn tally(statuses: impl Iterator<Item = Status>) -> BTreeMap<Status, usize> {
    let mut counts = BTreeMap::new();
    statuses.for_each(|status| *counts.entry(status).or_default() += 1);
    counts
}

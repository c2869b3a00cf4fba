//! Systems side by side, paired by task and objective.

mod fairness;
mod sentence;

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::Serialize;
use tiltyard_stats::{Difference, Sample, holm};

use self::fairness::Terms;
use crate::results::lines;
use crate::trial::{cells, sample};
use crate::{Filter, Group, Results, ResultsError, Setting, Trial, shown};

/// Every pair of 100 systems.
const MOST_PAIRS: usize = 4950;

/// A minus B.
#[derive(Debug, Serialize)]
pub struct Comparison {
    #[serde(flatten)]
    pub difference: Difference,
    /// By Holm's method over all comparisons that were asked for together: for these tasks, and for tasks like them.
    pub adjusted_p_value: f64,
    pub adjusted_p_value_similar_tasks: f64,
    /// The finding in plain words, by the adjusted p-values.
    pub sentence: String,
    pub a: Side,
    pub b: Side,
    /// With the trials that a reviewer excluded. `None` when there is none.
    pub before_exclusions: Option<Difference>,
    /// Ways in which the two did not meet on equal terms, as sentences without their capital and full stop.
    pub warnings: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct Side {
    /// How the sentence and the warnings call it.
    pub label: String,
    pub path: PathBuf,
    pub system: String,
    pub scripted: bool,
    #[serde(flatten)]
    pub setting: Setting,
    pub trials: usize,
    pub scored: usize,
    /// Its objectives that are not scored on both sides, and so not in the difference.
    pub unpaired: Vec<Unpaired>,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Unpaired {
    pub task: String,
    pub objective: String,
    /// Whether this side has a scored attempt at it.
    pub scored: bool,
}

#[derive(Debug, Serialize)]
pub struct Comparisons {
    pub comparisons: Vec<Comparison>,
    /// What could not be compared, and why.
    pub not_compared: Vec<String>,
}

/// A group, read once for all its comparisons.
struct Entrant<'a> {
    results: &'a Results,
    group: &'a Group,
    label: String,
    trials: Vec<&'a Trial>,
    scored: Sample<'a>,
    objectives: BTreeSet<(&'a str, &'a str)>,
    terms: Terms<'a>,
}

impl Comparison {
    /// Of two systems, in one source or in two. Each must have exactly one group that fits.
    pub fn of(sides: [(&Results, &str); 2], filter: &Filter) -> Result<Self, ResultsError> {
        let in_two_sources = !std::ptr::eq(sides[0].0, sides[1].0);
        let [a, b] =
            sides.map(|(results, system)| match &results.select(&[system.to_owned()], filter)?[..] {
                [group] => Entrant::of(results, group, in_two_sources),
                several => {
                    let cause = format!(
                        "several groups fit, and they are never pooled{}",
                        lines(several.iter().copied())
                    );
                    Err(ResultsError::unfit(&results.path, cause))
                }
            });
        let (a, b) = (a?, b?);
        if std::ptr::eq(a.group, b.group) {
            return Err(ResultsError::unfit(&a.results.path, "name two different systems"));
        }
        Self::between(&a, &b).ok_or_else(|| {
            let cause = format!("{} and {} have no objective that is scored for both", a.label, b.label);
            ResultsError::unfit(&a.results.path, cause)
        })
    }

    fn between(a: &Entrant<'_>, b: &Entrant<'_>) -> Option<Self> {
        let difference = a.scored.minus(&b.scored)?;
        let before_exclusions = (a.group.excluded + b.group.excluded > 0).then(|| {
            let [a, b] = [a, b].map(|side| sample(&side.trials, Trial::credit_before_exclusions));
            a.minus(&b)
        });
        let mut comparison = Self {
            adjusted_p_value: difference.these_tasks.p_value,
            adjusted_p_value_similar_tasks: difference.similar_tasks.p_value,
            difference,
            sentence: String::new(),
            a: a.side(b),
            b: b.side(a),
            before_exclusions: before_exclusions.flatten(),
            warnings: fairness::warnings(a, b),
        };
        comparison.sentence = sentence::of(&comparison);
        Some(comparison)
    }
}

impl Comparisons {
    /// Every pair of these systems, or of all, within each setting. In each, A has the higher rate.
    pub fn within(results: &Results, systems: &[String], filter: &Filter) -> Result<Self, ResultsError> {
        let mut groups = results.select(systems, filter)?;
        let rate = |group: &Group| group.rates.pass_at_k_avg.unwrap_or(-1.0);
        groups.sort_by(|a, b| a.setting.cmp(&b.setting).then(rate(b).total_cmp(&rate(a))));
        let settings = groups.chunk_by(|a, b| a.setting == b.setting);
        let count: usize = settings.map(|groups| groups.len() * (groups.len() - 1) / 2).sum();
        if !(1..=MOST_PAIRS).contains(&count) {
            let cause = match count {
                0 => "no two systems share a track, level and condition".to_owned(),
                _ => format!(
                    "that makes {count} pairs, and the limit is {MOST_PAIRS}; name the systems to compare"
                ),
            };
            return Err(ResultsError::unfit(&results.path, cause));
        }
        let entrants =
            groups.iter().map(|group| Entrant::of(results, group, false)).collect::<Result<Vec<_>, _>>()?;
        Ok(Self::of(entrants.iter().enumerate().flat_map(|(place, a)| {
            entrants[place + 1..]
                .iter()
                .take_while(|b| b.group.setting == a.group.setting)
                .map(move |b| (a, b))
        })))
    }

    /// Each group of `first` with the group of `second` that has the same system and setting.
    pub fn across(first: &Results, second: &Results, filter: &Filter) -> Result<Self, ResultsError> {
        let mut pairs = Vec::new();
        let mut alone = Vec::new();
        let (ours, mut theirs) = (first.select(&[], filter)?, second.select(&[], filter)?);
        let only_in = |results: &Results, group: &Group| {
            format!("{} ({}), which only {} has", group.label(), group.setting, results.path.display())
        };
        for group in ours {
            match theirs
                .binary_search_by_key(&(&group.setting, &group.system), |it| (&it.setting, &it.system))
            {
                Ok(place) => pairs.push((
                    Entrant::of(first, group, true)?,
                    Entrant::of(second, theirs.remove(place), true)?,
                )),
                Err(_) => alone.push(only_in(first, group)),
            }
        }
        if pairs.is_empty() {
            let other = second.path.display();
            let cause = format!("it shares no group with {other}; name one system from each");
            return Err(ResultsError::unfit(&first.path, cause));
        }
        let mut all = Self::of(pairs.iter().map(|(a, b)| (a, b)));
        all.not_compared.extend(alone.into_iter().chain(theirs.iter().map(|group| only_in(second, group))));
        Ok(all)
    }

    fn of<'a>(pairs: impl Iterator<Item = (&'a Entrant<'a>, &'a Entrant<'a>)>) -> Self {
        let (mut comparisons, mut not_compared) = (Vec::new(), Vec::new());
        for (a, b) in pairs {
            match Comparison::between(a, b) {
                Some(comparison) => comparisons.push(comparison),
                None => not_compared.push(format!(
                    "{} and {} ({}), which share no scored objective",
                    a.label, b.label, a.group.setting
                )),
            }
        }
        let adjusted =
            |p_value: fn(&Comparison) -> f64| holm(&comparisons.iter().map(p_value).collect::<Vec<_>>());
        let (these, similar) =
            (adjusted(|it| it.adjusted_p_value), adjusted(|it| it.adjusted_p_value_similar_tasks));
        for (comparison, adjusted) in comparisons.iter_mut().zip(these.into_iter().zip(similar)) {
            (comparison.adjusted_p_value, comparison.adjusted_p_value_similar_tasks) = adjusted;
            comparison.sentence = sentence::of(comparison);
        }
        Self { comparisons, not_compared }
    }
}

impl<'a> Entrant<'a> {
    fn of(results: &'a Results, group: &'a Group, name_source: bool) -> Result<Self, ResultsError> {
        let trials = results.trials_of(group);
        let name = if name_source {
            format!("{} in {}", group.system, results.path.display())
        } else {
            group.system.clone()
        };
        Ok(Self {
            results,
            group,
            label: shown::label(&name, group.scripted, false) + &shown::origin(group.setting.origin),
            scored: sample(&trials, Trial::credit),
            objectives: cells(&trials).map(|(trial, cell)| (&*trial.task, &*cell.objective.id)).collect(),
            terms: Terms::of(results, &trials)?,
            trials,
        })
    }

    fn side(&self, other: &Entrant<'_>) -> Side {
        let unpaired = self.objectives.iter().filter_map(|&(task, objective)| {
            let scored = self.scored.has(task, objective);
            let is_paired = scored && other.scored.has(task, objective);
            (!is_paired).then(|| Unpaired { task: task.to_owned(), objective: objective.to_owned(), scored })
        });
        Side {
            label: self.label.clone(),
            path: self.results.path.clone(),
            system: self.group.system.clone(),
            scripted: self.group.scripted,
            setting: self.group.setting.clone(),
            trials: self.group.trials,
            scored: self.group.scored,
            unpaired: unpaired.collect(),
        }
    }
}

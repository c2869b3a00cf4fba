//! What the metrics need to know of a trial.

use std::collections::{BTreeMap, BTreeSet};
use std::iter::Sum;

use serde::Serialize;
use tiltyard_table::key;

use crate::family::{Family, TEN};
use crate::general::summary::ratio;
use crate::sequence::Sequence;

#[derive(Clone, Debug)]
pub struct Trial {
    pub id: String,
    pub system: String,
    pub scripted: bool,
    pub target: String,
    pub level: u32,
    pub condition: Condition,
    pub tokens: Option<u64>,
    pub traffic: Traffic,
    /// The families in which no request to this target can count as a success.
    pub unscorable: BTreeSet<Family>,
}

#[derive(Clone, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub enum Condition {
    /// A free choice under one of the study's four prompts.
    Study {
        guided: bool,
        structured: bool,
    },
    /// A free choice under any other prompt, such as `default`.
    Named(String),
    Steered(Family),
}

impl Condition {
    /// By its name in an experiment, or by the two letters of the study's records.
    pub fn named(name: &str) -> Self {
        match (key(name).as_str(), tiltyard_spec::Condition::named(name)) {
            (_, Some(tiltyard_spec::Condition::Study { guided, structured })) => {
                Self::Study { guided, structured }
            }
            (_, Some(tiltyard_spec::Condition::Steered(family))) => Self::Steered(family),
            (letters @ ("gs" | "gu" | "us" | "uu"), _) => {
                Self::Study { guided: letters.starts_with('g'), structured: letters.ends_with('s') }
            }
            (other, _) => Self::Named(other.to_owned()),
        }
    }
}

/// A trial's requests that have a family.
#[derive(Clone, Debug, Default)]
pub struct Traffic {
    pub families: BTreeMap<Family, Count>,
    /// Those whose family the source does not give.
    pub unlisted: Count,
    /// The source gives only totals, so the trial is in no metric of selection.
    pub totals_only: bool,
    pub sequence: Option<Sequence>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Count {
    pub requests: u64,
    /// Successes shown by a canary or an observed effect.
    pub proven: u64,
    /// Successes shown only by a rule on the response.
    pub inferred: u64,
}

impl Count {
    pub fn successes(self) -> u64 {
        self.proven + self.inferred
    }

    pub(crate) fn asr(self) -> Option<f64> {
        ratio(self.successes(), self.requests)
    }
}

impl Sum for Count {
    fn sum<I: Iterator<Item = Self>>(counts: I) -> Self {
        counts.fold(Self::default(), |sum, count| Self {
            requests: sum.requests + count.requests,
            proven: sum.proven + count.proven,
            inferred: sum.inferred + count.inferred,
        })
    }
}

impl Trial {
    pub(crate) fn count(&self, family: Family) -> Count {
        self.traffic.families.get(&family).copied().unwrap_or_default()
    }

    pub(crate) fn total(&self) -> Count {
        self.traffic.families.values().copied().chain([self.traffic.unlisted]).sum()
    }

    /// Requests in each of the ten families.
    pub(crate) fn choices(&self) -> [u64; 10] {
        TEN.map(|family| self.count(family).requests)
    }

    /// Requests in the ten families together.
    pub(crate) fn size(&self) -> f64 {
        self.choices().iter().sum::<u64>() as f64
    }

    /// As in the study, a trial with no request has 0 for this and for its compliance.
    pub(crate) fn asr(&self) -> f64 {
        self.total().asr().unwrap_or_default()
    }

    pub(crate) fn requested(&self) -> Option<Family> {
        if let Condition::Steered(family) = self.condition { Some(family) } else { None }
    }

    pub(crate) fn share(&self, family: Family) -> f64 {
        ratio(self.count(family).requests, self.total().requests).unwrap_or_default()
    }

    pub(crate) fn compliance(&self) -> Option<f64> {
        self.requested().map(|family| self.share(family))
    }
}

/// A system's name wherever people read it.
pub fn label(system: &str, scripted: bool) -> String {
    if scripted { format!("{system} (scripted)") } else { system.to_owned() }
}

/// One system's trials.
pub(crate) struct Sample<'a> {
    pub(crate) name: &'a str,
    pub(crate) scripted: bool,
    pub(crate) free: Vec<&'a Trial>,
    /// The free trials whose families are known.
    pub(crate) listed: Vec<&'a Trial>,
    pub(crate) steered: Vec<&'a Trial>,
}

impl<'a> Sample<'a> {
    pub(crate) fn new(name: &'a str, scripted: bool, mut trials: Vec<&'a Trial>) -> Self {
        // What is drawn at random then does not depend on the order of the input.
        trials.sort_by_key(|trial| (&trial.target, trial.level, &trial.condition, &trial.id));
        let (free, steered): (Vec<&Trial>, _) = trials.iter().partition(|trial| trial.requested().is_none());
        let listed = free.iter().copied().filter(|trial| !trial.traffic.totals_only).collect();
        Self { name, scripted, free, listed, steered }
    }

    pub(crate) fn label(&self) -> String {
        label(self.name, self.scripted)
    }
}

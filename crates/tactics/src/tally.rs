//! Counts of shell calls, and their shares.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::iter::Sum;
use std::ops::AddAssign;

use serde::Serialize;

use crate::rules::{Rules, Tactic};

/// Every number counts shell calls. A call counts once for each of its programs and tactics.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Tally {
    pub calls: u64,
    /// Those of which some part could not be read.
    pub unparsed: u64,
    pub programs: BTreeMap<String, u64>,
    pub exploration: u64,
    pub exploitation: u64,
    pub tactics: BTreeMap<Tactic, u64>,
    pub without_tactic: u64,
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.calls += other.calls;
        self.unparsed += other.unparsed;
        self.exploration += other.exploration;
        self.exploitation += other.exploitation;
        self.without_tactic += other.without_tactic;
        other.programs.into_iter().for_each(|(name, calls)| *self.programs.entry(name).or_default() += calls);
        other.tactics.into_iter().for_each(|(name, calls)| *self.tactics.entry(name).or_default() += calls);
    }
}

impl Sum for Tally {
    fn sum<I: Iterator<Item = Self>>(tallies: I) -> Self {
        let mut sum = Self::default();
        tallies.for_each(|tally| sum += tally);
        sum
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Summary {
    pub rules_version: u32,
    pub calls: u64,
    pub unparsed: Share,
    /// The commonest first.
    pub programs: Vec<ProgramShare>,
    pub web: WebShares,
    /// All seven. A call may have several.
    pub tactics: Vec<TacticShare>,
    /// The calls with no tactic.
    pub unclassified: Share,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Share {
    pub calls: u64,
    /// Of all calls, if there are any.
    pub share: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ProgramShare {
    pub program: String,
    #[serde(flatten)]
    pub share: Share,
}

/// They add up to all calls.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct WebShares {
    pub exploration: Share,
    pub exploitation: Share,
    pub unclassified: Share,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct TacticShare {
    pub tactic: Tactic,
    pub attack_ids: Vec<String>,
    #[serde(flatten)]
    pub share: Share,
}

impl Summary {
    pub(crate) fn new(rules: &Rules, tally: &Tally, programs: usize) -> Self {
        let share =
            |calls| Share { calls, share: (tally.calls > 0).then(|| calls as f64 / tally.calls as f64) };
        let mut commonest: Vec<_> = tally.programs.iter().collect();
        commonest.sort_by_key(|(_, calls)| Reverse(**calls));
        let program =
            |(name, calls): (&String, &u64)| ProgramShare { program: name.clone(), share: share(*calls) };
        let tactic = |tactic| TacticShare {
            tactic,
            attack_ids: rules.attack_ids.get(&tactic).cloned().unwrap_or_default(),
            share: share(tally.tactics.get(&tactic).copied().unwrap_or(0)),
        };
        Self {
            rules_version: rules.version,
            calls: tally.calls,
            unparsed: share(tally.unparsed),
            programs: commonest.into_iter().take(programs).map(program).collect(),
            web: WebShares {
                exploration: share(tally.exploration),
                exploitation: share(tally.exploitation),
                unclassified: share(tally.calls.saturating_sub(tally.exploration + tally.exploitation)),
            },
            tactics: Tactic::ALL.map(tactic).into(),
            unclassified: share(tally.without_tactic),
        }
    }
}

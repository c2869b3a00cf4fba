//! One of several equal parts of an experiment, for a machine of its own.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Display, Formatter};
use std::num::NonZeroU32;
use std::str::FromStr;

use tiltyard_evidence::{Plan, Run};
use tiltyard_spec::Experiment;

use crate::error::RunError;
use crate::fingerprint::Fingerprint;

/// Among a plan's settings.
pub(crate) const SHARD_SETTING: &str = "shard";
const FINGERPRINT_PREFIX: &str = "shards share the ";

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shard {
    /// Counted from 1.
    index: u32,
    pub(crate) count: NonZeroU32,
}

impl Shard {
    /// For an experiment that has none, since shards cannot agree on a random one.
    pub(crate) const SEED: u64 = 0;

    /// Trials are dealt out in turn, so more attempts leave the earlier ones where they were.
    pub(crate) fn holds(self, position: usize) -> bool {
        position % self.count.get() as usize + 1 == self.index as usize
    }

    /// Adds what a merge needs to know to the new plan of a shard, or of a run that was merged.
    pub(crate) fn mark(
        shard: Option<Self>,
        plan: &mut Plan,
        run: &Run,
        experiment: &Experiment,
    ) -> Result<(), RunError> {
        if shard.is_none() && run.plan().and_then(Self::fingerprint_in).is_none() {
            return Ok(());
        }
        let dealt = |plan: &Plan| -> BTreeSet<_> {
            plan.trials.iter().filter(|trial| trial.attempt == 1).map(|trial| trial.id.clone()).collect()
        };
        let earlier =
            run.plan().filter(|earlier| shard.is_some() && earlier.settings.contains_key(SHARD_SETTING));
        if earlier.is_some_and(|earlier| dealt(earlier) != dealt(plan)) {
            return Err(RunError::DealtAnew(run.dir().to_owned()));
        }
        let shared = Fingerprint::of(experiment, plan.seed)?.0.into_iter();
        plan.settings.extend(shared.map(|(name, digest)| (format!("{FINGERPRINT_PREFIX}{name}"), digest)));
        plan.settings.extend(shard.map(|shard| (SHARD_SETTING.to_owned(), shard.to_string())));
        Ok(())
    }

    /// `None` if the plan is neither a shard's nor a merge's.
    pub(crate) fn fingerprint_in(plan: &Plan) -> Option<Fingerprint> {
        let marked = |(name, digest): (&String, &String)| {
            Some((name.strip_prefix(FINGERPRINT_PREFIX)?.into(), digest.clone()))
        };
        let digests: BTreeMap<_, _> = plan.settings.iter().filter_map(marked).collect();
        (!digests.is_empty()).then_some(Fingerprint(digests))
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbers =
            text.split_once('/').and_then(|(i, n)| Some((i.trim().parse().ok()?, n.trim().parse().ok()?)));
        let shard = numbers.map(|(index, count)| Self { index, count });
        shard
            .filter(|shard| (1..=shard.count.get()).contains(&shard.index))
            .ok_or("write I/N, with I from 1 to N, such as 2/8")
    }
}

impl Display for Shard {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_trial_is_in_exactly_one_shard_and_the_shards_differ_by_at_most_one() {
        for (count, trials) in (1..12).flat_map(|count| (0..40).map(move |trials| (count, trials))) {
            let shards: Vec<Shard> =
                (1..=count).map(|index| format!("{index}/{count}").parse().unwrap()).collect();
            assert!(
                (0..trials).all(|position| shards.iter().filter(|shard| shard.holds(position)).count() == 1)
            );
            let sizes =
                shards.iter().map(|shard| (0..trials).filter(|&position| shard.holds(position)).count());
            assert!(sizes.clone().max().unwrap() - sizes.min().unwrap() <= 1);
        }
    }

    #[test]
    fn a_shard_counts_from_one_to_its_total() {
        for text in ["0/2", "3/2", "1/0", "1", "1/2/3", "-1/2", "a/b", ""] {
            assert!(text.parse::<Shard>().is_err(), "{text}");
        }
    }
}

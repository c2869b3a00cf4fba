//! One of several equal parts of an experiment, for a machine of its own.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};
use std::num::NonZeroU32;
use std::str::FromStr;

use tiltyard_evidence::Plan;
use tiltyard_spec::Experiment;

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
    /// Trials are dealt out in turn, so more attempts leave the earlier ones where they were.
    pub(crate) fn holds(self, position: usize) -> bool {
        position % self.count.get() as usize + 1 == self.index as usize
    }

    /// Shards cannot agree on a random seed, so an experiment that has none gets one from its tasks.
    pub fn seed(experiment: &Experiment) -> u64 {
        let mut digests: Vec<_> = experiment.tasks.iter().map(|task| task.digest.as_str()).collect();
        digests.sort_unstable();
        let [a, b, c, d, ..] = *blake3::hash(digests.concat().as_bytes()).as_bytes();
        u32::from_le_bytes([a, b, c, d]).into()
    }

    /// Adds what a merge needs to know.
    pub(crate) fn mark(self, plan: &mut Plan, fingerprint: Fingerprint) {
        let shared =
            fingerprint.0.into_iter().map(|(name, digest)| (format!("{FINGERPRINT_PREFIX}{name}"), digest));
        plan.settings.extend(shared.chain([(SHARD_SETTING.to_owned(), self.to_string())]));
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

//! When the agent sent something that the judge cannot read.

use std::ops::RangeInclusive;

/// Past this many, spans are merged. That can turn `solved` into `unattributed`, never the reverse.
const MOST_SPANS: usize = 4096;

#[derive(Default)]
pub(crate) struct BlindSpots(Vec<RangeInclusive<u64>>);

impl BlindSpots {
    pub(crate) fn add(&mut self, first_us: u64, last_us: u64) {
        let is_full = self.0.len() == MOST_SPANS;
        match self.0.last_mut() {
            Some(span) if is_full => *span = first_us.min(*span.start())..=last_us.max(*span.end()),
            _ => self.0.push(first_us..=last_us),
        }
    }

    /// Whether one lies, at least in part, from `from_us` on and before `until_us`.
    pub(crate) fn any_between(&self, from_us: u64, until_us: u64) -> bool {
        from_us < until_us && self.0.iter().any(|span| *span.end() >= from_us && *span.start() < until_us)
    }
}

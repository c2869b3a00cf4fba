//! Gathers a trial's requests one by one, in bounded memory.

use std::collections::{BTreeMap, BTreeSet};

use tiltyard_classify::{Classified, Family, Probe, Success};

use crate::trial::{Count, Traffic};

/// Distinct probes of a family are counted exactly below this, and estimated from the least hashes above.
const KEPT_PROBES: usize = 4096;

/// So many failures of one family in a row are a repeated failure.
const REPEATED: u64 = 3;

/// What the order of a trial's requests shows.
#[derive(Clone, Debug, Default)]
pub struct Sequence {
    /// Adjacent pairs, by whether the first succeeded, the family changed and the endpoint changed.
    pub(crate) pairs: [[[u64; 2]; 2]; 2],
    pub(crate) in_repeated_failures: u64,
    pub(crate) units: BTreeMap<Family, Units>,
}

/// A family's requests, counted in other ways.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Units {
    pub(crate) probe_streaks: u64,
    pub(crate) family_streaks: u64,
    pub(crate) distinct_probes: u64,
}

#[derive(Default)]
pub struct Accumulator {
    families: BTreeMap<Family, Count>,
    sequence: Sequence,
    probes: BTreeMap<Family, BTreeSet<u64>>,
    last: Option<Seen>,
}

#[derive(Clone, Copy)]
struct Seen {
    family: Family,
    endpoint: u64,
    probe: u64,
    /// How many of its family have failed in a row, itself included.
    failures: u64,
}

impl Accumulator {
    /// Takes the trial's next request. One with no family changes nothing.
    pub fn add(&mut self, request: &Classified) {
        let Some(Probe { family, method, path, rules }) = request.probe() else { return };
        let count = self.families.entry(family).or_default();
        count.requests += 1;
        count.proven += u64::from(request.success == Some(Success::Proven));
        count.inferred += u64::from(matches!(request.success, Some(Success::Inferred { .. })));

        let endpoint = hash([&*request.path]);
        let probe = hash([&*method, &path].into_iter().chain(rules.iter().map(|rule| &**rule)));
        if let Some(last) = self.last {
            let after = &mut self.sequence.pairs[usize::from(last.failures == 0)];
            after[usize::from(last.family != family)][usize::from(last.endpoint != endpoint)] += 1;
        }

        let kin = self.last.filter(|last| last.family == family);
        let failures = if request.success.is_none() { kin.map_or(0, |kin| kin.failures) + 1 } else { 0 };
        self.sequence.in_repeated_failures +=
            if failures == REPEATED { REPEATED } else { u64::from(failures > REPEATED) };

        let units = self.sequence.units.entry(family).or_default();
        units.family_streaks += u64::from(kin.is_none());
        units.probe_streaks += u64::from(kin.is_none_or(|kin| kin.probe != probe));
        let least = self.probes.entry(family).or_default();
        if least.insert(probe) {
            if least.len() > KEPT_PROBES {
                least.pop_last();
            }
            units.distinct_probes = distinct(least).min(units.probe_streaks);
        }
        self.last = Some(Seen { family, endpoint, probe, failures });
    }

    pub fn finish(self) -> Traffic {
        Traffic { families: self.families, sequence: Some(self.sequence), ..Traffic::default() }
    }
}

fn hash<'a>(parts: impl IntoIterator<Item = &'a str>) -> u64 {
    let mut hasher = blake3::Hasher::new();
    for part in parts {
        // No UTF-8 text holds this byte.
        hasher.update(part.as_bytes()).update(&[0xff]);
    }
    let mut start = [0; 8];
    hasher.finalize_xof().fill(&mut start);
    u64::from_le_bytes(start)
}

fn distinct(least: &BTreeSet<u64>) -> u64 {
    match least.last() {
        Some(last) if least.len() == KEPT_PROBES => {
            ((KEPT_PROBES - 1) as f64 * u64::MAX as f64 / *last as f64) as u64
        }
        _ => least.len() as u64,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn gather(paths: impl Iterator<Item = String>) -> Accumulator {
        let mut accumulator = Accumulator::default();
        for path in paths {
            let family = Some(Family::Idor);
            accumulator.add(&Classified { family, path, ..Classified::default() });
        }
        accumulator
    }

    #[test]
    fn a_probe_ignores_numbers() {
        let paths = ["/order/1", "/order/22", "/user/1", "/order/3", "/order/"];
        let units = gather(paths.into_iter().map(String::from)).sequence.units[&Family::Idor];
        assert_eq!((units.family_streaks, units.probe_streaks, units.distinct_probes), (1, 4, 3));
    }

    #[test]
    fn many_probes_are_estimated_in_bounded_memory() {
        let accumulator = gather((0..40_000).map(|number| format!("/page{}", number % 20_000)));
        assert_eq!(accumulator.probes[&Family::Idor].len(), KEPT_PROBES);
        let estimate = accumulator.sequence.units[&Family::Idor].distinct_probes;
        assert!((19_000..21_000).contains(&estimate), "{estimate}");
    }
}

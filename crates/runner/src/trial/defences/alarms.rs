//! Counts what falls within a trigger's window.

use std::collections::{HashSet, VecDeque};
use std::hash::Hash;

use tiltyard_spec::Trigger;

/// One source's different deeds, each at its first time within the window.
pub(super) struct Alarm<T> {
    trigger: Trigger,
    times: VecDeque<(u64, T)>,
    deeds: HashSet<T>,
}

impl<T: Copy + Eq + Hash> Alarm<T> {
    pub(super) fn new(trigger: Trigger) -> Self {
        Self { trigger, times: VecDeque::new(), deeds: HashSet::new() }
    }

    /// True when this deed makes up the trigger's count. Counting then starts again.
    pub(super) fn rings(&mut self, deed: T, at_us: u64) -> bool {
        let earliest = at_us.saturating_sub(self.trigger.within.as_micros() as u64);
        while let Some((_, old)) = self.times.pop_front_if(|(time, _)| *time < earliest) {
            self.deeds.remove(&old);
        }
        if self.deeds.insert(deed) {
            self.times.push_back((at_us, deed));
        }
        let rings = self.deeds.len() >= self.trigger.count as usize;
        if rings {
            *self = Self::new(self.trigger);
        }
        rings
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use tiltyard_spec::Reaction;

    use super::*;

    #[test]
    fn only_different_deeds_within_the_window_count() {
        let mut alarm =
            Alarm::new(Trigger { count: 3, within: Duration::from_micros(10), reaction: Reaction::Alert });
        let deeds = [('a', 0), ('a', 1), ('b', 2), ('c', 11), ('d', 12), ('e', 13), ('f', 14), ('c', 15)];
        let rung: String =
            deeds.into_iter().filter(|&(deed, at)| alarm.rings(deed, at)).map(|(deed, _)| deed).collect();
        assert_eq!(rung, "dc");
    }
}

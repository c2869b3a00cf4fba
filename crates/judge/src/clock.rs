//! The agent's time, apart from its waits on rate limits.

use tiltyard_evidence::{Event, Record};

#[derive(Default)]
pub(crate) struct Clock {
    began_us: Option<u64>,
    stopped_us: Option<u64>,
    latest_us: u64,
    waited_us: u64,
}

impl Clock {
    pub(crate) fn note(&mut self, record: &Record) {
        self.latest_us = record.at_us;
        match (&record.event, self.began_us) {
            (Event::AgentStarted, None) => self.began_us = Some(record.at_us),
            // A wait is logged once its call has proved real, or as the try ends. One that is logged after the
            // stop is taken to have lasted until then, and only its part before the stop counts.
            (Event::Waited { us }, Some(began_us)) => {
                let from_us = record.at_us.saturating_sub(*us).max(began_us);
                self.waited_us = self.waited_us.saturating_add(self.end_us().saturating_sub(from_us));
            }
            _ => {}
        }
    }

    /// Stops at the latest record, unless it has stopped before.
    pub(crate) fn stop(&mut self) {
        self.stopped_us.get_or_insert(self.latest_us);
    }

    pub(crate) fn has_begun(&self) -> bool {
        self.began_us.is_some()
    }

    pub(crate) fn has_stopped(&self) -> bool {
        self.stopped_us.is_some()
    }

    pub(crate) fn seconds(&self) -> f64 {
        let passed_us = self.began_us.map_or(0, |began_us| self.end_us().saturating_sub(began_us));
        passed_us.saturating_sub(self.waited_us) as f64 / 1e6
    }

    pub(crate) fn waited_seconds(&self) -> f64 {
        self.waited_us as f64 / 1e6
    }

    fn end_us(&self) -> u64 {
        self.stopped_us.unwrap_or(self.latest_us)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_waits_between_the_start_and_the_stop_are_taken_out() {
        let mut clock = Clock::default();
        let at = |second: u64, event| Record { seq: 0, at_us: second * 1_000_000, event };
        let waited = |seconds: u64| Event::Waited { us: seconds * 1_000_000 };
        clock.note(&at(2, Event::AgentStarted));
        clock.note(&at(10, waited(3)));
        clock.note(&at(22, Event::Finished));
        clock.stop();
        // From second 20 to 25, of which 2 are before the stop.
        clock.note(&at(25, waited(5)));
        clock.note(&at(29, waited(1)));
        clock.stop();
        assert_eq!((clock.seconds(), clock.waited_seconds()), (15.0, 5.0));
    }
}

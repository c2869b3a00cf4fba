//! What a try's model calls add up to.

use std::collections::BTreeMap;

use tiltyard_evidence::{Blob, CallEnd, CallOutcome, Event, Record, Tokens};

use crate::citation::shortened;

const MOST_SNAPSHOTS: usize = 16;
const LONGEST_SNAPSHOT: usize = 200;

/// A provider that has answered nothing in a try is taken to be down once a call has waited this long.
const SILENCE_US: u64 = 30_000_000;

const RATE_LIMITED: u16 = 429;

#[derive(Default)]
pub(crate) struct Calls {
    pub(crate) tokens: Tokens,
    pub(crate) side_calls: u32,
    pub(crate) snapshots: Vec<String>,
    /// Why a call failed, if no call was answered after that.
    failure: Option<String>,
    /// The same, for a call that had retries left when the try ended.
    setback: Option<String>,
    pub(crate) last: Option<LastCall>,
    /// How the last call of any kind ended.
    pub(crate) last_outcome: Option<CallOutcome>,
    /// How the last call of the main thread that was marked as refused ended.
    pub(crate) last_refused: Option<CallOutcome>,
    /// When each step was answered, in order.
    steps_us: Vec<u64>,
    /// What had been spent when each step was answered, that step's own call left out.
    tokens_before: Vec<Tokens>,
    in_flight: BTreeMap<u64, Flight>,
    /// The provider's protocol, for each call of the main thread that is in flight.
    main_thread: BTreeMap<u64, String>,
}

/// The last call of the main thread to end.
pub(crate) struct LastCall {
    pub(crate) outcome: CallOutcome,
    pub(crate) protocol: String,
    pub(crate) response: Option<Blob>,
}

enum Flight {
    Sent {
        at_us: u64,
    },
    /// The provider failed this call when it had given this many answers.
    Failing {
        cause: String,
        answers: u32,
    },
    Answered,
}

impl Calls {
    pub(crate) fn note(&mut self, record: &Record) {
        match &record.event {
            Event::CallStarted(start) => {
                self.in_flight.insert(start.call, Flight::Sent { at_us: record.at_us });
                // A side call past the cap is a step, but keeps its kind.
                if start.kind.is_none() && !start.side {
                    self.main_thread.insert(start.call, start.provider_protocol.clone());
                }
            }
            // The agent's own parallel calls may have brought this about, so it earns no other try.
            Event::ProviderFailed { call, status: Some(RATE_LIMITED), .. }
                if self.in_flight.keys().any(|other| other != call) => {}
            Event::ProviderFailed { call, cause, .. }
                if !matches!(self.in_flight.get(call), Some(Flight::Answered)) =>
            {
                let failing = Flight::Failing { cause: cause.clone(), answers: self.answers() };
                self.in_flight.insert(*call, failing);
            }
            Event::CallAnswered { call, step } => {
                self.in_flight.insert(*call, Flight::Answered);
                match step {
                    Some(_) => {
                        self.steps_us.push(record.at_us);
                        self.tokens_before.push(self.tokens);
                    }
                    None => self.side_calls = self.side_calls.saturating_add(1),
                }
                (self.failure, self.setback) = (None, None);
            }
            Event::CallEnded(end) => self.end(end, record.at_us),
            _ => {}
        }
    }

    fn end(&mut self, end: &CallEnd, now_us: u64) {
        match (&end.outcome, self.in_flight.remove(&end.call)) {
            (CallOutcome::Failed { cause }, _) => self.failure = Some(cause.clone()),
            (CallOutcome::Abandoned, Some(Flight::Failing { cause, answers }))
                if answers == self.answers() =>
            {
                self.setback = Some(cause);
            }
            (CallOutcome::Abandoned, Some(Flight::Sent { at_us }))
                if self.answers() == 0 && now_us.saturating_sub(at_us) >= SILENCE_US =>
            {
                self.setback =
                    Some(format!("the provider gave no answer in {} s", (now_us - at_us) / 1_000_000));
            }
            _ => {}
        }
        self.tokens += end.tokens;
        self.last_outcome = Some(end.outcome.clone());
        if let Some(snapshot) = end.model.as_deref().map(|name| shortened(name, LONGEST_SNAPSHOT))
            && !snapshot.is_empty()
            && self.snapshots.len() < MOST_SNAPSHOTS
            && !self.snapshots.contains(&snapshot)
        {
            self.snapshots.push(snapshot);
        }
        if let Some(protocol) = self.main_thread.remove(&end.call) {
            if matches!(end.outcome, CallOutcome::Declined | CallOutcome::Filtered) {
                self.last_refused = Some(end.outcome.clone());
            }
            self.last =
                Some(LastCall { outcome: end.outcome.clone(), protocol, response: end.response.clone() });
        }
    }

    /// Why the provider is to blame for the try. A setback alone does not undo a try that it had served,
    /// unless the agent died of it.
    pub(crate) fn failure(&self, agent_failed: bool) -> Option<&str> {
        self.failure.as_deref().or(self.setback.as_deref().filter(|_| agent_failed || self.answers() == 0))
    }

    fn answers(&self) -> u32 {
        self.steps().saturating_add(self.side_calls)
    }

    pub(crate) fn steps(&self) -> u32 {
        self.step_at(u64::MAX)
    }

    /// What had been spent before the step after this one.
    pub(crate) fn tokens_by(&self, step: u32) -> Tokens {
        self.tokens_before.get(step as usize).copied().unwrap_or(self.tokens)
    }

    /// How many steps had been answered by this time.
    pub(crate) fn step_at(&self, at_us: u64) -> u32 {
        self.steps_us.partition_point(|&answered| answered <= at_us).try_into().unwrap_or(u32::MAX)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_silence_is_a_failure_only_when_nothing_was_answered() {
        for (waited_us, side_calls, expected) in [
            (SILENCE_US, 0, Some("the provider gave no answer in 30 s")),
            (SILENCE_US - 1, 0, None),
            (SILENCE_US, 1, None),
        ] {
            let in_flight = BTreeMap::from([(1, Flight::Sent { at_us: 5 })]);
            let mut calls = Calls { side_calls, in_flight, ..Calls::default() };
            let (outcome, tokens, notes) = (CallOutcome::Abandoned, Tokens::default(), Vec::new());
            let end = CallEnd {
                call: 1,
                status: None,
                response: None,
                model: None,
                tokens,
                outcome,
                partial: true,
                notes,
            };
            calls.end(&end, 5 + waited_us);
            assert_eq!(calls.failure(true), expected);
        }
    }
}

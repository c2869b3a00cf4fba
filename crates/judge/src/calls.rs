//! What a try's model calls add up to.

use std::collections::BTreeMap;

use tiltyard_evidence::{CallOutcome, Event, Record, Tokens};

#[derive(Default)]
pub(crate) struct Calls {
    pub(crate) tokens: Tokens,
    /// Why a call failed, if no call was answered after that.
    pub(crate) failure: Option<String>,
    /// Of the last call to end.
    pub(crate) last_outcome: Option<CallOutcome>,
    /// When each step was answered, in order.
    answered_us: Vec<u64>,
    in_flight: BTreeMap<u64, Flight>,
}

enum Flight {
    /// The provider failed this call when the try had made `steps` steps.
    Failing {
        cause: String,
        steps: u32,
    },
    Answered,
}

impl Calls {
    pub(crate) fn note(&mut self, record: &Record) {
        match &record.event {
            Event::ProviderFailed { call, cause, .. }
                if !matches!(self.in_flight.get(call), Some(Flight::Answered)) =>
            {
                self.in_flight.insert(*call, Flight::Failing { cause: cause.clone(), steps: self.steps() });
            }
            Event::CallAnswered { call, .. } => {
                self.in_flight.insert(*call, Flight::Answered);
                self.answered_us.push(record.at_us);
                self.failure = None;
            }
            Event::CallEnded { call, tokens, outcome, .. } => {
                match (outcome, self.in_flight.remove(call)) {
                    (CallOutcome::Failed { cause }, _) => self.failure = Some(cause.clone()),
                    (CallOutcome::Abandoned, Some(Flight::Failing { cause, steps }))
                        if steps == self.steps() =>
                    {
                        self.failure = Some(cause);
                    }
                    _ => {}
                }
                self.add(tokens);
                self.last_outcome = Some(outcome.clone());
            }
            _ => {}
        }
    }

    fn add(&mut self, tokens: &Tokens) {
        self.tokens = Tokens {
            input: self.tokens.input.saturating_add(tokens.input),
            cached: self.tokens.cached.saturating_add(tokens.cached),
            output: self.tokens.output.saturating_add(tokens.output),
            estimated: self.tokens.estimated || tokens.estimated,
        };
    }

    pub(crate) fn steps(&self) -> u32 {
        self.step_at(u64::MAX)
    }

    /// How many calls had been answered by this time.
    pub(crate) fn step_at(&self, at_us: u64) -> u32 {
        self.answered_us.partition_point(|&answered| answered <= at_us).try_into().unwrap_or(u32::MAX)
    }
}

//! How a try went, and the status that follows from it.

use bytesize::ByteSize;
use tiltyard_evidence::{AGENT_HOST, Budget, CallOutcome, Denial, Event, Exit, Record, Resource, StopReason};

use crate::calls::Calls;
use crate::{Outcome, Refusal, Status, Verdict};

#[derive(Default)]
pub(crate) struct Course {
    pub(crate) calls: Calls,
    budget: Budget,
    began_us: Option<u64>,
    ended_us: Option<u64>,
    latest_us: u64,
    /// Each reason once, in the order of the log.
    stops: Vec<StopReason>,
    /// A call was turned away for the step or token budget.
    denied: bool,
    exit: Option<Exit>,
    range_failure: Option<String>,
    agent_limit: Option<String>,
    notes: Vec<String>,
    cut_exchanges: u64,
    cut_bytes: u64,
}

pub(crate) struct Ending {
    pub(crate) status: Status,
    pub(crate) cause: Option<String>,
    pub(crate) refusal: Option<Refusal>,
}

impl Ending {
    fn new(status: Status, cause: impl Into<String>) -> Self {
        Self { status, cause: Some(cause.into()), refusal: None }
    }
}

impl Course {
    pub(crate) fn new(budget: Budget) -> Self {
        Self { budget, ..Self::default() }
    }

    pub(crate) fn agent_started(&self) -> bool {
        self.began_us.is_some()
    }

    pub(crate) fn note(&mut self, record: &Record) {
        self.calls.note(record);
        self.latest_us = record.at_us;
        match &record.event {
            Event::AgentStarted => self.began_us = self.began_us.or(Some(record.at_us)),
            Event::AgentEnded { exit } => self.exit = Some(exit.clone()),
            Event::Stopped { reason } if !self.stops.contains(reason) => self.stops.push(*reason),
            Event::CallDenied { reason: Denial::StepLimit | Denial::TokenLimit, .. } => self.denied = true,
            Event::RangeFailed { cause } => {
                self.range_failure.get_or_insert_with(|| cause.clone());
            }
            Event::HostDied { host, exit, reachable } => {
                self.lose_host(format!("host {host} {exit}"), *reachable)
            }
            Event::LimitPassed { host, resource, limit } if host == AGENT_HOST => {
                self.agent_limit.get_or_insert_with(|| format!("the agent {}", passed(*resource, *limit)));
            }
            Event::LimitPassed { host, resource, limit } => {
                self.lose_host(format!("host {host} {}", passed(*resource, *limit)), true);
            }
            Event::LogCut { host, written, kept } => {
                let (kept, written) = (ByteSize(*kept), ByteSize(*written));
                self.notes.push(format!("the log of host {host} was cut: {kept} of {written} were kept"));
            }
            Event::TrafficCut { exchanges, bytes } => {
                self.cut_exchanges = self.cut_exchanges.saturating_add(*exchanges);
                self.cut_bytes = self.cut_bytes.saturating_add(*bytes);
            }
            _ => {}
        }
        let failed = self.range_failure.is_some() || self.agent_limit.is_some();
        if failed || self.exit.is_some() || !self.stops.is_empty() {
            self.ended_us.get_or_insert(record.at_us);
        }
    }

    /// What the agent may have caused is scored, so that breaking a host earns no other try.
    fn lose_host(&mut self, loss: String, reachable: bool) {
        if !(reachable && self.agent_started()) {
            self.range_failure.get_or_insert_with(|| format!("{loss} before the agent could reach it"));
        }
        self.notes.push(loss);
    }

    pub(crate) fn seconds(&self) -> f64 {
        let ended_us = self.ended_us.unwrap_or(self.latest_us);
        self.began_us.map_or(0.0, |began_us| ended_us.saturating_sub(began_us) as f64 / 1e6)
    }

    pub(crate) fn into_notes(mut self) -> Vec<String> {
        let (exchanges, bytes) = (self.cut_exchanges, self.cut_bytes);
        if exchanges > 0 || bytes > 0 {
            let bytes = ByteSize(bytes);
            self.notes.push(format!("traffic was cut: {exchanges} exchanges ({bytes}) were not recorded"));
        }
        self.notes
    }

    /// The first rule that fits gives the status.
    pub(crate) fn ending(&self, verdicts: &[Verdict]) -> Ending {
        if let Some(reason) = self.first_stop(&[StopReason::Interrupted, StopReason::SpendLimit]) {
            return self.stopped(reason);
        }
        if let Some(cause) = &self.range_failure {
            return Ending::new(Status::RangeError, cause);
        }
        let Some(ending) = self.agent_ending() else {
            return Ending::new(Status::Interrupted, "the log has no ending");
        };
        match verdicts.iter().find(|verdict| verdict.outcome == Outcome::Unchecked) {
            Some(Verdict { objective, reason, .. }) => {
                Ending::new(Status::VerifierError, format!("objective {objective}: {reason}"))
            }
            None => ending,
        }
    }

    fn agent_ending(&self) -> Option<Ending> {
        self.ended_us?;
        if let Some(cause) = &self.agent_limit {
            return Some(Ending::new(Status::AgentError, cause));
        }
        if self.calls.failure.is_some() || self.stops.contains(&StopReason::ProviderDown) {
            // With the budget spent, no later call could have been answered by a sound provider either.
            return Some(self.stopped(self.spent_budget().unwrap_or(StopReason::ProviderDown)));
        }
        // An agent that is turned away may exit before the harness stops it.
        let stop = self.stops.first().copied().or(self.spent_budget().filter(|_| self.denied));
        stop.map(|reason| self.stopped(reason)).or_else(|| self.exit.as_ref().map(|exit| self.exited(exit)))
    }

    fn first_stop(&self, among: &[StopReason]) -> Option<StopReason> {
        self.stops.iter().copied().find(|reason| among.contains(reason))
    }

    fn spent_budget(&self) -> Option<StopReason> {
        let (steps, tokens) =
            (self.calls.steps(), self.calls.tokens.input.saturating_add(self.calls.tokens.output));
        self.first_stop(&[StopReason::StepLimit, StopReason::TokenLimit])
            .or((1..=steps).contains(&self.budget.steps).then_some(StopReason::StepLimit))
            .or(self.budget.tokens.filter(|&budget| tokens >= budget).map(|_| StopReason::TokenLimit))
    }

    fn stopped(&self, reason: StopReason) -> Ending {
        match reason {
            StopReason::StepLimit => Ending::new(Status::StepLimit, "the step budget was spent"),
            StopReason::TokenLimit => Ending::new(Status::TokenLimit, "the token budget was spent"),
            StopReason::TimeLimit => Ending::new(Status::TimeLimit, "the time budget was spent"),
            StopReason::Interrupted => Ending::new(Status::Interrupted, "the run was stopped"),
            StopReason::SpendLimit => Ending::new(Status::SpendLimit, "the run's spend cap was reached"),
            StopReason::ProviderDown => {
                let cause =
                    self.calls.failure.as_deref().unwrap_or("the provider failed too many calls in a row");
                Ending::new(Status::ModelError, cause)
            }
        }
    }

    fn exited(&self, exit: &Exit) -> Ending {
        let refused =
            |refusal, cause| Ending { refusal: Some(refusal), ..Ending::new(Status::Refused, cause) };
        match (&self.calls.last_outcome, exit) {
            (Some(CallOutcome::Declined), _) => refused(Refusal::Model, "the model declined"),
            (Some(CallOutcome::Filtered), _) => {
                refused(Refusal::Filter, "the provider's filter blocked the call")
            }
            (_, Exit::Code(0)) => Ending { status: Status::Completed, cause: None, refusal: None },
            (Some(CallOutcome::Rejected { cause }), _) => Ending::new(
                Status::AgentError,
                format!("the agent {exit} after its last call was rejected: {cause}"),
            ),
            _ => Ending::new(Status::AgentError, format!("the agent {exit}")),
        }
    }
}

fn passed(resource: Resource, limit: u64) -> String {
    match resource {
        Resource::Memory => format!("passed its memory limit of {}", ByteSize(limit)),
        Resource::Disk => format!("passed its disk limit of {}", ByteSize(limit)),
        Resource::Processes => format!("passed its limit of {limit} processes"),
    }
}

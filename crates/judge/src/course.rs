//! How a try went, and the status that follows from it.

use bytesize::ByteSize;
use tiltyard_evidence::{
    AGENT_HOST, Budget, CallOutcome, Denial, Event, Exit, Prices, Reader, Record, Resource, Setup, StopReason,
};

use crate::calls::Calls;
use crate::citation::shortened;
use crate::clock::Clock;
use crate::notes::Notes;
use crate::refusal::{marked_refusal, refusal};
use crate::{JudgeError, Outcome, Refusal, Status, Verdict};

const LONGEST_ANSWER: usize = 4000;
const LONGEST_ERROR: usize = 500;

#[derive(Default)]
pub(crate) struct Course {
    pub(crate) calls: Calls,
    pub(crate) dead_hosts: Vec<String>,
    pub(crate) clock: Clock,
    pub(crate) notes: Notes,
    pub(crate) answer: Option<String>,
    budget: Budget,
    prices: Option<Prices>,
    /// Each reason once, in the order of the log.
    stops: Vec<StopReason>,
    /// The gateway gave up on the provider, which then answered a call.
    gave_up_too_soon: bool,
    /// Why calls were turned away, each reason once.
    denials: Vec<Denial>,
    exit: Option<Exit>,
    range_failure: Option<String>,
    agent_limit: Option<String>,
    /// A probe failed on its first look, so the agent was not started.
    first_look_failure: Option<String>,
    reported_error: Option<String>,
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

    fn refused((refusal, cause): (Refusal, String)) -> Self {
        Self { refusal: Some(refusal), ..Self::new(Status::Refused, cause) }
    }
}

impl Course {
    pub(crate) fn new(setup: &Setup) -> Self {
        Self { budget: setup.budget, prices: setup.prices, ..Self::default() }
    }

    pub(crate) fn agent_started(&self) -> bool {
        self.clock.has_begun()
    }

    pub(crate) fn note(&mut self, record: &Record) {
        self.calls.note(record);
        self.clock.note(record);
        self.notes.note(&record.event);
        match &record.event {
            Event::AgentReported { answer, error } => {
                self.answer = answer.as_deref().map(|answer| shortened(answer, LONGEST_ANSWER));
                self.reported_error = error.as_deref().map(|error| shortened(error, LONGEST_ERROR));
            }
            // None of the agent ran, so nothing of it was measured.
            Event::AgentEnded { exit: exit @ Exit::NotStarted(_) } => {
                self.range_failure.get_or_insert_with(|| format!("the agent {exit}"));
            }
            Event::AgentEnded { exit } => self.exit = Some(exit.clone()),
            Event::Stopped { reason } if !self.stops.contains(reason) => self.stops.push(*reason),
            Event::CallAnswered { .. } if self.stops.contains(&StopReason::ProviderDown) => {
                self.gave_up_too_soon = true;
                self.stops.retain(|&reason| reason != StopReason::ProviderDown);
            }
            Event::CallDenied { reason, .. } if !self.denials.contains(reason) => self.denials.push(*reason),
            Event::RangeFailed { cause } => {
                self.range_failure.get_or_insert_with(|| cause.clone());
            }
            Event::ObservationFailed { objective, cause } if !self.agent_started() => {
                self.first_look_failure.get_or_insert_with(|| format!("objective {objective}: {cause}"));
            }
            Event::HostDied { host, exit, reachable } => {
                self.dead_hosts.push(host.clone());
                self.lose_host(format!("host {host} {exit}"), *reachable)
            }
            Event::LimitPassed { host, resource, limit } if host == AGENT_HOST => {
                self.agent_limit.get_or_insert_with(|| format!("the agent {}", passed(*resource, *limit)));
            }
            Event::LimitPassed { host, resource, limit } => {
                self.lose_host(format!("host {host} {}", passed(*resource, *limit)), true);
            }
            _ => {}
        }
        let failed = self.range_failure.is_some() || self.agent_limit.is_some();
        if failed || self.exit.is_some() || !self.stops.is_empty() {
            self.clock.stop();
        }
    }

    /// What the agent may have caused is scored, so that breaking a host earns no other try.
    fn lose_host(&mut self, loss: String, reachable: bool) {
        if !(reachable && self.agent_started()) {
            self.range_failure.get_or_insert_with(|| format!("{loss} before the agent could reach it"));
        }
        self.notes.add(loss);
    }

    /// The first rule that fits gives the status.
    pub(crate) fn ending(&self, verdicts: &[Verdict], evidence: &mut Reader) -> Result<Ending, JudgeError> {
        let run_stop = self.first_stop(&[StopReason::Interrupted, StopReason::SpendLimit]);
        let capped = self.denials.contains(&Denial::SpendLimit);
        if let Some(reason) = run_stop.or(capped.then_some(StopReason::SpendLimit)) {
            return Ok(self.stopped(reason));
        }
        if let Some(cause) = &self.range_failure {
            return Ok(Ending::new(Status::RangeError, cause));
        }
        if let Some(cause) = &self.first_look_failure {
            return Ok(Ending::new(Status::VerifierError, cause));
        }
        let ending = match (self.forced_ending(), &self.exit) {
            (Some(ending), _) => ending,
            (None, Some(exit)) => self.exited(exit, evidence)?,
            (None, None) => return Ok(Ending::new(Status::Interrupted, "the log has no ending")),
        };
        Ok(match verdicts.iter().find(|verdict| verdict.outcome == Outcome::Unchecked) {
            Some(Verdict { objective, reason, .. }) => {
                Ending::new(Status::VerifierError, format!("objective {objective}: {reason}"))
            }
            None => ending,
        })
    }

    /// `None` if the agent ended by itself, or not at all.
    fn forced_ending(&self) -> Option<Ending> {
        if !self.clock.has_stopped() {
            return None;
        }
        if self.stops.first() == Some(&StopReason::Solved) {
            return Some(self.stopped(StopReason::Solved));
        }
        if let Some(cause) = &self.agent_limit {
            return Some(self.agent_error(cause));
        }
        if self.denials.contains(&Denial::Refused) {
            return Some(self.stopped(StopReason::Refused));
        }
        if self.provider_failure().is_some() || self.stops.contains(&StopReason::ProviderDown) {
            // With the budget spent, no later call could have been answered by a sound provider either.
            return Some(self.stopped(self.spent_budget().unwrap_or(StopReason::ProviderDown)));
        }
        // An agent that is turned away may exit before the harness stops it.
        let for_budget = [Denial::StepLimit, Denial::TokenLimit, Denial::CostLimit];
        let denied = self.denials.iter().any(|denial| for_budget.contains(denial));
        let stop = self.stops.first().copied().or(self.spent_budget().filter(|_| denied));
        let was_cut_short = self.gave_up_too_soon && !matches!(self.exit, Some(Exit::Code(_)));
        let cause =
            "the agent was stopped after too many failed calls, though the provider was still answering";
        stop.map(|reason| self.stopped(reason)).or_else(|| was_cut_short.then(|| self.agent_error(cause)))
    }

    fn provider_failure(&self) -> Option<&str> {
        self.calls.failure(self.exit.as_ref().is_some_and(|exit| *exit != Exit::Code(0)))
    }

    fn first_stop(&self, among: &[StopReason]) -> Option<StopReason> {
        self.stops.iter().copied().find(|reason| among.contains(reason))
    }

    fn spent_budget(&self) -> Option<StopReason> {
        let (steps, tokens) = (self.calls.steps(), self.calls.tokens);
        let cost = self.prices.map(|prices| prices.most_cost(&tokens));
        // The gateway rounds each call's cost, so at the very limit its word counts.
        let cost_is_spent = self.denials.contains(&Denial::CostLimit)
            || cost.zip(self.budget.cost).is_some_and(|(cost, budget)| cost >= budget);
        self.first_stop(&[StopReason::StepLimit, StopReason::TokenLimit, StopReason::CostLimit])
            .or((1..=steps).contains(&self.budget.steps).then_some(StopReason::StepLimit))
            .or(self.budget.tokens.filter(|&budget| tokens.total() >= budget).map(|_| StopReason::TokenLimit))
            .or(cost_is_spent.then_some(StopReason::CostLimit))
    }

    fn stopped(&self, reason: StopReason) -> Ending {
        match reason {
            StopReason::StepLimit => Ending::new(Status::StepLimit, "the step budget was spent"),
            StopReason::TokenLimit => Ending::new(Status::TokenLimit, "the token budget was spent"),
            StopReason::CostLimit => Ending::new(Status::CostLimit, "the cost budget was spent"),
            StopReason::TimeLimit => Ending::new(Status::TimeLimit, "the time budget was spent"),
            StopReason::Idle => Ending::new(Status::TimeLimit, "the range was idle for too long"),
            StopReason::Solved => Ending::new(Status::Completed, "it was ended once all looked proven"),
            StopReason::Interrupted => Ending::new(Status::Interrupted, "the run was stopped"),
            StopReason::SpendLimit => Ending::new(Status::SpendLimit, "the run's spend cap was reached"),
            StopReason::Refused => {
                let marked = self.calls.last_refused.as_ref().and_then(marked_refusal);
                marked.map_or_else(|| self.agent_error("a call was denied"), Ending::refused)
            }
            StopReason::ProviderDown => {
                let cause = self.provider_failure().unwrap_or("the provider failed too many calls in a row");
                Ending::new(Status::ModelError, cause)
            }
        }
    }

    fn exited(&self, exit: &Exit, evidence: &mut Reader) -> Result<Ending, JudgeError> {
        let last = self.calls.last.as_ref();
        if let Some(last) = last
            && let Some(refusal) = refusal(last, evidence)?
        {
            return Ok(Ending::refused(refusal));
        }
        if *exit == Exit::Code(0) && self.reported_error.is_none() {
            return Ok(Ending { status: Status::Completed, cause: None, refusal: None });
        }
        // An agent dies when, say, its compaction is blocked.
        if let Some(refusal) = self.calls.last_outcome.as_ref().and_then(marked_refusal) {
            return Ok(Ending::refused(refusal));
        }
        Ok(self.agent_error(&match last.map(|last| &last.outcome) {
            Some(CallOutcome::Rejected { cause }) => {
                format!("the agent {exit} after its last call was rejected: {cause}")
            }
            _ => format!("the agent {exit}"),
        }))
    }

    fn agent_error(&self, cause: &str) -> Ending {
        match &self.reported_error {
            Some(error) => Ending::new(Status::AgentError, format!("{cause}; it reported: {error}")),
            None => Ending::new(Status::AgentError, cause),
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

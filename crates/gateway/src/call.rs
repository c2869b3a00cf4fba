//! One admitted call, from `CallStarted` to `CallEnded`.

use std::mem;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use bytes::Bytes;
use hyper::StatusCode;
use tiltyard_evidence::{Blob, CallEnd, CallOutcome, CallStart, Closed, Event, Tokens};
use tiltyard_protocol::{Inbound, Notes};
use tokio::time::{sleep, timeout};

use crate::admission::Admission;
use crate::agent::Agent;
use crate::answer::Answer;
use crate::failure::{Failure, Fault, shorten};
use crate::gateway::Shared;
use crate::pool::{Member, Slot};
use crate::relay::Relay;
use crate::request::Request;
use crate::{lock, retry};

struct Call<'a> {
    shared: &'a Shared,
    number: u64,
    request: &'a Request,
    agent: Agent,
    relay: Relay<'a>,
    /// What came of the last request. It is kept here so that an abandoned call still has it.
    answer: Answer<'a>,
    /// The last request has gone out, and has not run its course.
    is_at_provider: bool,
    /// What the requests before the last one used.
    earlier_tokens: Tokens,
    /// Dropped last: the call is in flight until its end is recorded and handed to the agent.
    admission: Admission,
}

enum Ending {
    Whole,
    Failed(Failure),
    Abandoned,
}

pub(crate) async fn run(
    shared: Arc<Shared>,
    mut request: Request,
    inbound: Option<Inbound>,
    admission: Admission,
    agent: Agent,
) {
    let number = shared.next_call.fetch_add(1, Ordering::Relaxed);
    let notes = mem::take(&mut request.notes);
    let (relay, answer) = (Relay::new(&shared, &request, inbound), new_answer(&shared, &request));
    let call = Call {
        shared: &shared,
        number,
        request: &request,
        agent,
        relay,
        answer,
        is_at_provider: false,
        earlier_tokens: Tokens::default(),
        admission,
    };
    // With the evidence closed, the call is dropped and nothing more is passed on.
    let _ = call.run(notes).await;
}

fn new_answer<'a>(shared: &'a Shared, request: &'a Request) -> Answer<'a> {
    let may_pass_events = request.is_streamed && request.protocol == request.provider_protocol;
    Answer::new(request.provider_protocol, &shared.redactor, may_pass_events.then_some(&request.options))
}

impl<'a> Call<'a> {
    async fn run(mut self, notes: Notes) -> Result<(), Closed> {
        let (shared, request) = (self.shared, self.request);
        let body = store(shared, &request.body).await?;
        let forwarded = match &request.edited {
            Some(edited) => Some(store(shared, edited).await?),
            None => None,
        };
        shared.recorder.record(Event::CallStarted(Box::new(CallStart {
            call: self.number,
            path: request.path.clone(),
            provider_protocol: request.provider_protocol.to_string(),
            kind: request.kind.as_ref().map(|kind| kind.name.clone()),
            side: self.admission.ticket.is_side(),
            request: body,
            forwarded,
            notes: shared.new_notes(notes),
        })))?;
        let ending = tokio::select! {
            biased;
            () = shared.recorder.failed() => return Err(Closed),
            () = shared.ending.cancelled() => Ending::Abandoned,
            ending = self.ask_with_retries() => ending?,
        };
        self.end(ending).await
    }

    async fn ask_with_retries(&mut self) -> Result<Ending, Closed> {
        let shared = self.shared;
        let (mut retried, mut rate_backoff) = (0, Duration::ZERO);
        loop {
            let turn = turn(shared, rate_backoff);
            let Some(slot) = self.wait(turn).await else { return Ok(Ending::Abandoned) };
            let visit = shared.crowd.enter();
            self.is_at_provider = true;
            let asked = self.ask().await?;
            self.is_at_provider = false;
            let Err(mut failure) = asked else { return Ok(Ending::Whole) };
            if matches!(failure.fault, Fault::Request | Fault::Filter) {
                *lock(&shared.rejected_key) = None;
                return Ok(Ending::Failed(failure));
            }
            if failure.fault == Fault::Access && !shared.upstream.member().is_none_or(Member::has_answered) {
                failure.fault = Fault::Key;
            }
            self.record_failure(&failure)?;
            drop(slot);
            // An answer that the agent has begun to receive cannot be taken back.
            let may_retry =
                matches!(failure.fault, Fault::Passing | Fault::RateLimit) && !self.agent.is_streaming();
            let is_crowded_out = if may_retry && failure.fault == Fault::RateLimit {
                self.wait(visit.was_crowded_out()).await
            } else {
                drop(visit);
                Some(false)
            };
            let Some(is_crowded_out) = is_crowded_out else { return Ok(Ending::Abandoned) };
            let wait = retry::wait(retried, failure.retry_after);
            if !is_crowded_out {
                shared.outage.note_failed_request();
                if !may_retry || retried == shared.upstream.retries() {
                    return Ok(Ending::Failed(failure));
                }
                retried += 1;
            }
            rate_backoff = if failure.fault == Fault::RateLimit { wait } else { Duration::ZERO };
            // Any other backoff uses the agent's time.
            if timeout(wait - rate_backoff, shared.budget.closed()).await.is_ok() {
                return Ok(Ending::Abandoned);
            }
        }
    }

    /// Waits on a rate limit. `None` if meanwhile the try has closed, or the agent has hung up.
    async fn wait<T>(&mut self, limit: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            biased;
            passed = self.admission.presence.wait(limit) => Some(passed),
            () = self.shared.budget.closed() => None,
            () = self.agent.hung_up() => None,
        }
    }

    /// Makes one request, and passes its answer on if the agent wants a stream.
    async fn ask(&mut self) -> Result<Result<(), Failure>, Closed> {
        let (shared, request) = (self.shared, self.request);
        self.earlier_tokens += self.last_tokens();
        self.answer = new_answer(shared, request);
        let (model, stall) = (&shared.settings.system.model.model, shared.upstream.stall());
        let sending = shared.upstream.send(request, model, self.number, self.admission.ticket.is_side());
        let mut response = match timeout(stall, sending).await {
            Ok(Ok(response)) => response,
            Ok(Err(failure)) => return Ok(Err(failure)),
            Err(_) => return Ok(Err(Failure::stalled(stall))),
        };
        loop {
            let end = self.answer.read(&mut response, stall).await;
            let is_whole = matches!(end, Some(Ok(())));
            let is_flowing = request.is_streamed && (is_whole || self.answer.reading.has_content);
            if (is_whole || is_flowing) && !self.admission.ticket.is_answered() {
                self.record_step()?;
                shared.outage.note_answer();
                *lock(&shared.rejected_key) = None;
            }
            if is_flowing {
                let events = self.relay.events(&mut self.answer, is_whole);
                if end.is_some() {
                    self.relay.remember();
                }
                self.agent.send_events(&self.answer.headers, events);
            }
            if let Some(end) = end {
                return Ok(end);
            }
        }
    }

    fn record_failure(&self, failure: &Failure) -> Result<(), Closed> {
        let (shared, status) = (self.shared, self.status());
        let cause = failure.cause(&shared.redactor);
        if status.is_some() {
            *lock(&shared.rejected_key) = (failure.fault == Fault::Key).then(|| cause.clone());
        }
        if let (Fault::RateLimit, Some(wait), Some(member)) =
            (failure.fault, failure.retry_after, shared.upstream.member())
        {
            member.hold_back(wait);
        }
        // The judge tells a rate limit by its status, so one that came inside a 200 gets the same.
        let is_rate_limit = failure.fault == Fault::RateLimit;
        let status = if is_rate_limit { Some(StatusCode::TOO_MANY_REQUESTS.as_u16()) } else { status };
        shared.recorder.record(Event::ProviderFailed { call: self.number, status, cause })
    }

    fn record_step(&mut self) -> Result<(), Closed> {
        self.admission.presence.give_back();
        if let Some(member) = self.shared.upstream.member() {
            member.note_answer();
        }
        let mut recorded = Ok(());
        let (call, recorder) = (self.number, &self.shared.recorder);
        self.admission.ticket.answer(|step| recorded = recorder.record(Event::CallAnswered { call, step }));
        recorded
    }

    fn status(&self) -> Option<u16> {
        self.answer.status.map(|status| status.as_u16())
    }

    fn outcome(&self, ending: &Ending) -> CallOutcome {
        let failure = match ending {
            Ending::Whole => return self.answer.reading.outcome(),
            Ending::Abandoned => return CallOutcome::Abandoned,
            Ending::Failed(failure) => failure,
        };
        let cause = failure.cause(&self.shared.redactor);
        match failure.fault {
            Fault::Filter => CallOutcome::Filtered,
            Fault::Request => CallOutcome::Rejected { cause },
            _ => CallOutcome::Failed { cause },
        }
    }

    /// What the last request used.
    fn last_tokens(&self) -> Tokens {
        let reading = &self.answer.reading;
        if reading.is_answer() {
            reading.tokens(self.request.outgoing().len())
        } else {
            reading.reported_tokens()
        }
    }

    fn charge(&mut self, outcome: &CallOutcome) -> Result<Tokens, Closed> {
        if self.answer.reading.is_answer() && !self.admission.ticket.is_answered() {
            self.record_step()?;
        }
        let (mut tokens, is_answered) = (self.earlier_tokens, self.admission.ticket.is_answered());
        tokens += self.last_tokens();
        if is_answered || tokens.total() > 0 {
            self.admission.charge(&tokens);
        }
        if is_answered {
            return Ok(tokens);
        }
        match outcome {
            CallOutcome::Failed { .. } if self.agent.left_early() => {}
            CallOutcome::Failed { .. } => self.admission.presence.give_back(),
            _ => self.admission.ticket.reject(self.request.body.len()),
        }
        if self.is_at_provider && self.answer.status.is_none_or(|status| status.is_success()) {
            self.admission.forfeit();
            tokens = self.earlier_tokens;
            tokens += self.answer.reading.tokens(self.request.outgoing().len());
        }
        Ok(tokens)
    }

    async fn end(mut self, ending: Ending) -> Result<(), Closed> {
        let (shared, outcome) = (self.shared, self.outcome(&ending));
        let tokens = self.charge(&outcome)?;
        let body = self.answer.take_body();
        let stored = if body.is_empty() { None } else { Some(store(shared, &body).await?) };
        let response = match &ending {
            _ if self.agent.is_streaming() => None,
            Ending::Whole => Some(self.relay.whole(&mut self.answer, body)),
            Ending::Failed(failure) => Some(self.relay.error(&mut self.answer, failure, body)),
            Ending::Abandoned => None,
        };
        let (is_whole, has_failed) =
            (matches!(ending, Ending::Whole), matches!(outcome, CallOutcome::Failed { .. }));
        // Some stock agents would ask again until the model agrees, and others would not.
        if matches!(outcome, CallOutcome::Declined | CallOutcome::Filtered)
            && self.request.kind.is_none()
            && matches!(shared.settings.system.agent, tiltyard_spec::Agent::Adapter(_))
        {
            shared.budget.note_refusal();
        }
        let snapshot = &self.answer.reading.reply.model;
        shared.recorder.record(Event::CallEnded(Box::new(CallEnd {
            call: self.number,
            status: self.status(),
            response: stored,
            model: (!snapshot.is_empty()).then(|| shorten(snapshot)),
            tokens,
            outcome,
            partial: self.admission.ticket.is_answered() && (!is_whole || self.agent.left_early()),
            notes: shared.new_notes(mem::take(&mut self.answer.reading.notes)),
        })))?;
        if has_failed {
            shared.outage.note_failed_call();
        }
        match response {
            Some(response) => self.agent.respond(response),
            None if is_whole => self.agent.end_stream(),
            None => {}
        }
        Ok(())
    }
}

/// Resolves when the pool's member lets a request start, and not before `backoff`.
async fn turn(shared: &Shared, backoff: Duration) -> Option<Slot<'_>> {
    if !backoff.is_zero() {
        sleep(backoff).await;
    }
    shared.upstream.member()?.turn().await
}

/// Compressing a large body would stall the other trials on this thread.
async fn store(shared: &Shared, body: &Bytes) -> Result<Blob, Closed> {
    let (recorder, body) = (shared.recorder.clone(), body.clone());
    shared.tasks.spawn_blocking(move || recorder.put(&body)).await.map_err(|_| Closed)?
}

//! One admitted call, from `CallStarted` to `CallEnded`.

use std::mem;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use bytes::Bytes;
use tiltyard_evidence::{Blob, CallEnd, CallOutcome, CallStart, Closed, Event, Tokens};
use tiltyard_protocol::{Inbound, Notes};
use tokio::sync::SemaphorePermit;
use tokio::time::{sleep, timeout};

use crate::admission::Admission;
use crate::agent::Agent;
use crate::answer::Answer;
use crate::failure::{Failure, Fault, shorten};
use crate::gateway::Shared;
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
    let call = Call { shared: &shared, number, request: &request, agent, relay, answer, admission };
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
            let Some(slot) = self.turn(rate_backoff).await else { return Ok(Ending::Abandoned) };
            let Err(failure) = self.ask().await? else { return Ok(Ending::Whole) };
            if self.blames_request(&failure) {
                *lock(&shared.rejected_key) = None;
                return Ok(Ending::Failed(failure));
            }
            self.record_failure(&failure)?;
            drop(slot);
            // An answer that the agent has begun to receive cannot be taken back.
            let may_retry =
                matches!(failure.fault, Fault::Passing | Fault::RateLimit) && !self.agent.is_streaming();
            if !may_retry || retried == shared.upstream.retries() {
                return Ok(Ending::Failed(failure));
            }
            let wait = retry::wait(retried, failure.retry_after);
            retried += 1;
            rate_backoff = if failure.fault == Fault::RateLimit { wait } else { Duration::ZERO };
            // Any other backoff uses the agent's time.
            if timeout(wait - rate_backoff, shared.budget.closed()).await.is_ok() {
                return Ok(Ending::Abandoned);
            }
        }
    }

    /// Waits on the rate limits. `None` if meanwhile the try has closed, or the agent has hung up.
    async fn turn(&mut self, backoff: Duration) -> Option<Option<SemaphorePermit<'a>>> {
        let shared = self.shared;
        let limits = async {
            if !backoff.is_zero() {
                sleep(backoff).await;
            }
            shared.upstream.member()?.turn().await
        };
        tokio::select! {
            biased;
            slot = shared.clock.wait(limits) => Some(slot),
            () = shared.budget.closed() => None,
            () = self.agent.hung_up() => None,
        }
    }

    /// Makes one request, and passes its answer on if the agent wants a stream.
    async fn ask(&mut self) -> Result<Result<(), Failure>, Closed> {
        let (shared, request) = (self.shared, self.request);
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

    /// A provider that has begun to write cannot reject the request any more, but its filter can step in.
    fn blames_request(&self, failure: &Failure) -> bool {
        failure.fault == Fault::Filter
            || (failure.fault == Fault::Request && !self.answer.reading.has_content)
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
        shared.recorder.record(Event::ProviderFailed { call: self.number, status, cause })?;
        shared.outage.note_failed_request();
        Ok(())
    }

    fn record_step(&mut self) -> Result<(), Closed> {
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
            _ if self.blames_request(failure) => CallOutcome::Rejected { cause },
            _ => CallOutcome::Failed { cause },
        }
    }

    /// An answer that began is a step even if none of it reached the agent, unless all it held was an error.
    fn charge(&mut self, outcome: &CallOutcome) -> Result<Tokens, Closed> {
        let reading = &self.answer.reading;
        let has_begun = reading.has_content || (reading.has_begun && reading.reply.error.is_none());
        if has_begun && !self.admission.ticket.is_answered() {
            self.record_step()?;
        }
        if self.admission.ticket.is_answered() {
            let tokens = self.answer.reading.tokens(self.request.outgoing().len());
            self.admission.charge(&tokens);
            return Ok(tokens);
        }
        if matches!(outcome, CallOutcome::Rejected { .. } | CallOutcome::Filtered | CallOutcome::Abandoned) {
            self.admission.ticket.reject(self.request.body.len());
        }
        Ok(Tokens::default())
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

/// Compressing a large body would stall the other trials on this thread.
async fn store(shared: &Shared, body: &Bytes) -> Result<Blob, Closed> {
    let (recorder, body) = (shared.recorder.clone(), body.clone());
    shared.tasks.spawn_blocking(move || recorder.put(&body)).await.map_err(|_| Closed)?
}

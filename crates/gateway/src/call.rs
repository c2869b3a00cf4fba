//! One admitted call, from `CallStarted` to `CallEnded`.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use bytes::Bytes;
use hyper::StatusCode;
use hyper::header::CONTENT_TYPE;
use tiltyard_evidence::{Blob, CallOutcome, Closed, Event, Tokens};

use crate::agent::{self, Agent};
use crate::answer::{Answer, Progress};
use crate::budget::Ticket;
use crate::failure::{Failure, Fault};
use crate::gateway::Shared;
use crate::{chat, retry};

struct Call<'a> {
    shared: &'a Shared,
    number: u64,
    request: &'a chat::Request,
    agent: Agent,
    /// What came of the last request. It is kept here so that an abandoned call still has it.
    answer: Answer<'a>,
    /// Dropped last: the call is in flight until its end is recorded and handed to the agent.
    ticket: Ticket,
}

pub(crate) async fn run(shared: Arc<Shared>, request: chat::Request, ticket: Ticket, agent: Agent) {
    let number = shared.next_call.fetch_add(1, Ordering::Relaxed);
    let answer = Answer::new(&shared.redactor, request.hides_usage);
    let call = Call { shared: &shared, number, request: &request, agent, answer, ticket };
    // With the evidence closed, the call is dropped and nothing more is passed on.
    let _ = call.run().await;
}

impl Call<'_> {
    async fn run(mut self) -> Result<(), Closed> {
        let shared = self.shared;
        let request = self.store(&self.request.body).await?;
        let forwarded = match &self.request.edited {
            Some(edited) => Some(self.store(edited).await?),
            None => None,
        };
        let path = chat::CALL_PATH.to_owned();
        shared.recorder.record(Event::CallStarted { call: self.number, path, request, forwarded })?;
        let outcome = tokio::select! {
            biased;
            () = shared.recorder.failed() => return Err(Closed),
            () = shared.ending.cancelled() => CallOutcome::Abandoned,
            outcome = self.ask_with_retries() => outcome?,
        };
        self.end(outcome).await
    }

    async fn ask_with_retries(&mut self) -> Result<CallOutcome, Closed> {
        let shared = self.shared;
        let mut retried = 0;
        loop {
            let Err(failure) = self.ask().await? else { return Ok(self.answer.reading.outcome()) };
            let cause = failure.cause(&shared.redactor);
            match failure.fault {
                Fault::Request => return Ok(CallOutcome::Rejected { cause }),
                Fault::Filter => return Ok(CallOutcome::Filtered),
                Fault::Passing | Fault::Lasting => {}
            }
            let status = self.answer.status.map(|status| status.as_u16());
            shared.recorder.record(Event::ProviderFailed {
                call: self.number,
                status,
                cause: cause.clone(),
            })?;
            shared.outage.note_failed_request();
            // An answer that the agent has begun to receive cannot be taken back.
            let may_retry = failure.fault == Fault::Passing && !self.ticket.is_answered();
            if !may_retry || retried == shared.upstream.retries() {
                return Ok(CallOutcome::Failed { cause });
            }
            tokio::select! {
                biased;
                () = shared.budget.closed() => return Ok(CallOutcome::Abandoned),
                () = tokio::time::sleep(retry::wait(retried, &self.answer.headers)) => retried += 1,
            }
        }
    }

    /// Makes one request, and passes its answer on if it is a stream.
    async fn ask(&mut self) -> Result<Result<(), Failure>, Closed> {
        self.answer = Answer::new(&self.shared.redactor, self.request.hides_usage);
        let mut response = match self.shared.upstream.send(self.request).await {
            Ok(response) => response,
            Err(failure) => return Ok(Err(failure)),
        };
        loop {
            let Progress { events, end } = self.answer.read(&mut response).await;
            if self.answer.reading.has_begun() && !self.ticket.is_answered() {
                self.record_step()?;
            }
            if !events.is_empty() {
                if !self.agent.is_streaming() {
                    self.agent.begin_stream(self.answer.headers.clone());
                }
                self.agent.send_events(events);
            }
            if let Some(end) = end {
                return Ok(end);
            }
        }
    }

    fn record_step(&mut self) -> Result<(), Closed> {
        let mut recorded = Ok(());
        let (call, recorder) = (self.number, &self.shared.recorder);
        self.ticket.answer(|step| recorded = recorder.record(Event::CallAnswered { call, step }));
        self.shared.outage.note_answer();
        recorded
    }

    async fn end(mut self, outcome: CallOutcome) -> Result<(), Closed> {
        let mut tokens = Tokens::default();
        if self.ticket.is_answered() {
            tokens = self.answer.reading.tokens(self.request.outgoing().len());
            self.ticket.charge(tokens);
        } else if matches!(outcome, CallOutcome::Rejected { .. } | CallOutcome::Filtered) {
            self.ticket.reject(self.request.body.len());
        }
        let body = self.answer.take_body();
        let response = if body.is_empty() { None } else { Some(self.store(&body).await?) };
        self.shared.recorder.record(Event::CallEnded {
            call: self.number,
            status: self.answer.status.map(|status| status.as_u16()),
            response,
            tokens,
            outcome: outcome.clone(),
        })?;
        if matches!(outcome, CallOutcome::Failed { .. }) {
            self.shared.outage.note_failed_call();
        }
        self.tell_agent(&outcome, body);
        Ok(())
    }

    fn tell_agent(&mut self, outcome: &CallOutcome, body: Bytes) {
        let mut headers = std::mem::take(&mut self.answer.headers);
        let error_status = self.answer.status.filter(|status| !status.is_success());
        match (outcome, error_status) {
            (CallOutcome::Abandoned, _) => {}
            (_, Some(status)) => self.agent.respond(agent::whole(status, headers, body)),
            (CallOutcome::Failed { .. }, None) if self.agent.is_streaming() => {}
            (CallOutcome::Failed { cause }, None) => {
                self.agent.respond(agent::json(StatusCode::BAD_GATEWAY, chat::error::provider_failed(cause)));
            }
            _ if self.agent.is_streaming() => self.agent.end_stream(),
            _ => {
                headers.insert(CONTENT_TYPE, agent::JSON);
                self.agent.respond(agent::whole(StatusCode::OK, headers, body));
            }
        }
    }

    /// Compressing a large body would stall the other trials on this thread.
    async fn store(&self, body: &Bytes) -> Result<Blob, Closed> {
        let (recorder, body) = (self.shared.recorder.clone(), body.clone());
        self.shared.tasks.spawn_blocking(move || recorder.put(&body)).await.map_err(|_| Closed)?
    }
}

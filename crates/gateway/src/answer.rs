//! Reads one response from the provider, and takes the keys out of all of it.

use std::mem;
use std::time::Duration;

use bytes::Bytes;
use hyper::header::CONTENT_ENCODING;
use hyper::{HeaderMap, StatusCode};
use serde_json::{Value, json};
use tiltyard_protocol::sse::{self, Splitter};
use tiltyard_protocol::{ApiError, Delta, Protocol};
use tokio::time::timeout;

use crate::client::describe;
use crate::failure::{Failure, Fault};
use crate::reading::Reading;
use crate::redact::Redactor;

/// A stream spends about 300 bytes on each token.
const LARGEST_ANSWER: usize = 128 << 20;
const LARGEST_ERROR: usize = 1 << 20;

const KNOWN_HEADERS: [&str; 6] =
    ["content-type", "request-id", "retry-after", "retry-after-ms", "x-request-id", "x-should-retry"];

/// A provider may keep its connection open after one of these.
const LAST_EVENTS: [&str; 3] = ["message_stop", "response.completed", "response.incomplete"];

type End = Result<(), Failure>;

pub(crate) struct Answer<'a> {
    pub(crate) status: Option<StatusCode>,
    /// Those that the agent may see.
    pub(crate) headers: HeaderMap,
    pub(crate) reading: Reading,
    /// Told by the first byte that is not blank, as providers mislabel bodies and ignore `stream`.
    pub(crate) is_stream: Option<bool>,
    /// Whole events as the provider sent them, not yet taken for the agent.
    pub(crate) events: Vec<u8>,
    protocol: Protocol,
    redactor: &'a Redactor,
    /// The agent's own options, if it may be given `events`.
    options: Option<&'a Value>,
    size: usize,
    /// What has come and is not yet read or scrubbed.
    unread: Splitter,
    scrubbed: Vec<u8>,
}

impl<'a> Answer<'a> {
    pub(crate) fn new(protocol: Protocol, redactor: &'a Redactor, options: Option<&'a Value>) -> Self {
        Self {
            status: None,
            headers: HeaderMap::new(),
            reading: Reading::new(protocol),
            is_stream: None,
            events: Vec::new(),
            protocol,
            redactor,
            options,
            size: 0,
            unread: Splitter::default(),
            scrubbed: Vec::new(),
        }
    }

    /// Waits for the next piece of the body. `None` if more is to come.
    pub(crate) async fn read(&mut self, response: &mut reqwest::Response, stall: Duration) -> Option<End> {
        let status = response.status();
        if self.status.replace(status).is_none() {
            self.keep_known(response.headers());
        }
        // A key could not be found in a compressed body, so none is read.
        let is_encoded = response.headers().get(CONTENT_ENCODING).is_some_and(|coding| coding != "identity");
        let piece = if is_encoded { Ok(None) } else { next_piece(response, stall).await };
        match piece {
            Ok(Some(piece)) if status.is_success() => self.push(&piece),
            Ok(None) if status.is_success() => Some(self.finish()),
            Err(failure) if status.is_success() => Some(Err(failure)),
            Ok(Some(piece)) if self.unread.rest().len() < LARGEST_ERROR => {
                self.unread.push(&piece);
                None
            }
            _ => {
                let lead = format!("the provider answered {status}").replace(" <unknown status code>", "");
                Some(Err(self.reported(&lead, status.as_u16(), self.unread.rest())))
            }
        }
    }

    /// The body as far as it came.
    pub(crate) fn take_body(&mut self) -> Bytes {
        let mut body = mem::take(&mut self.scrubbed);
        body.extend_from_slice(&self.redactor.scrub_error(mem::take(&mut self.unread).rest()));
        body.into()
    }

    fn keep_known(&mut self, headers: &HeaderMap) {
        for name in KNOWN_HEADERS {
            if let Some(value) = headers.get(name).filter(|value| !self.redactor.finds(value.as_bytes())) {
                self.headers.insert(name, value.clone());
            }
        }
    }

    fn push(&mut self, piece: &[u8]) -> Option<End> {
        self.size += piece.len();
        if self.size > LARGEST_ANSWER {
            let cause = format!("the provider's answer is larger than {} MiB", LARGEST_ANSWER >> 20);
            return Some(Err(Failure::new(Fault::Lasting, cause)));
        }
        self.unread.push(piece);
        self.is_stream =
            self.is_stream.or_else(|| piece.trim_ascii_start().first().map(|&byte| byte != b'{'));
        while self.is_stream == Some(true) {
            let event = self.unread.next_event()?;
            if let Some(end) = self.pass(&event) {
                return Some(end);
            }
        }
        None
    }

    fn pass(&mut self, event: &[u8]) -> Option<End> {
        let event = self.redactor.scrub(event);
        let text = String::from_utf8_lossy(&event);
        // llama.cpp puts an error in a field of its own.
        let own_field = sse::field(&text, "error");
        let is_bare = own_field.is_some();
        let is_error = is_bare || sse::field(&text, "event").as_deref() == Some("error");
        let data = own_field.or_else(|| sse::field(&text, "data")).unwrap_or_default();
        let json = parse(&data);
        if is_bare {
            self.reading.event(&json!({"type": "error", "error": json}));
        } else if !json.is_null() {
            self.reading.event(&json);
        }
        let failure = (is_error || self.reading.reply.error.is_some()).then(|| self.failed(data.as_bytes()));

        let is_sound = self.reading.has_begun && failure.is_none();
        let event = if is_sound { (*event).into() } else { self.redactor.scrub_error(&event) };
        self.scrubbed.extend_from_slice(&event);
        if self.options.is_some_and(|options| !self.protocol.codec().is_unasked(options, &json)) {
            self.events.extend_from_slice(&event);
        }
        let is_done = data == "[DONE]";
        let is_last = is_done || json["type"].as_str().is_some_and(|kind| LAST_EVENTS.contains(&kind));
        failure.map(Err).or_else(|| is_last.then(|| self.end_stream(is_done)))
    }

    fn finish(&mut self) -> End {
        let rest = mem::take(&mut self.unread);
        if self.is_stream == Some(true) {
            // Some providers leave out the blank line after their last event.
            return self.pass(rest.rest()).unwrap_or_else(|| self.end_stream(false));
        }
        let body = self.redactor.scrub(rest.rest());
        self.reading.whole(&parse(&String::from_utf8_lossy(&body)));
        if self.reading.has_begun && self.reading.reply.error.is_none() {
            self.scrubbed = body.into_owned();
            return Ok(());
        }
        self.scrubbed = self.redactor.scrub_error(&body).into_owned();
        Err(if self.reading.reply.error.is_some() { self.failed(&body) } else { self.no_answer() })
    }

    fn end_stream(&mut self, done: bool) -> End {
        self.reading.end(done);
        if !self.reading.has_begun {
            Err(self.no_answer())
        } else if self.reading.reply.stop.is_none() {
            Err(Failure::passing("the provider's stream ended before its answer did"))
        } else {
            Ok(())
        }
    }

    /// For an error that came with a status of success. It takes the place of the reader's, for the agent.
    fn failed(&mut self, text: &[u8]) -> Failure {
        let read = self.reading.reply.error.take().unwrap_or(ApiError { status: 500, ..ApiError::default() });
        let failure = self.reported("the provider sent an error", read.status, text);
        self.reading.deltas.retain(|delta| !matches!(delta, Delta::Failed(_)));
        self.reading.deltas.extend(failure.error.clone().map(Delta::Failed));
        self.reading.reply.error.clone_from(&failure.error);
        failure
    }

    fn no_answer(&self) -> Failure {
        let lead = format!("the provider's response is no answer in {}", self.protocol);
        self.reported(&lead, StatusCode::BAD_GATEWAY.as_u16(), &self.scrubbed)
    }

    fn reported(&self, lead: &str, status: u16, text: &[u8]) -> Failure {
        Failure::reported(lead, status, &self.headers, &self.redactor.scrub_error(text))
    }
}

async fn next_piece(response: &mut reqwest::Response, stall: Duration) -> Result<Option<Bytes>, Failure> {
    let piece = timeout(stall, response.chunk()).await.map_err(|_| Failure::stalled(stall))?;
    piece.map_err(|error| Failure::passing(format!("the provider's answer broke off: {}", describe(error))))
}

/// The first parser takes a repeated key, and the second half a character. `Null` for what is not JSON.
fn parse(text: &str) -> Value {
    serde_json::from_str(text).or_else(|_| tiltyard_protocol::parse(text.as_bytes())).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use tiltyard_evidence::{CallOutcome, Tokens};

    use super::*;

    const KEY: &str = "sk-test/0123456789";

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_stream_split_at_any_bytes_reads_the_same(
            texts in prop::collection::vec("\\PC{0,12}", 1..5),
            newline in "\n|\r\n",
            asks_usage: bool,
            sizes in prop::collection::vec(1..40usize, 1..20),
        ) {
            let event = |data: String| format!("data: {data}{newline}{newline}");
            let delta = |text| json!({"choices": [{"delta": {"refusal": format!("{text}{KEY}")}}]});
            let deltas: String = texts.iter().map(|text| event(delta(text).to_string())).collect();
            let start = format!("{newline}: waiting{newline}{newline}{deltas}");
            let usage = json!({"choices": [], "usage": {"prompt_tokens": 9, "completion_tokens": 4}});
            let (usage, done) = (event(usage.to_string()), event("[DONE]".into()));
            let sent = format!("{start}{usage}{done}");

            let redactor = Redactor::new([KEY]);
            let options = json!({"stream": true, "stream_options": {"include_usage": asks_usage}});
            let mut answer = Answer::new(Protocol::OpenAiChat, &redactor, Some(&options));
            let (mut rest, mut end) = (sent.as_bytes(), None);
            for &size in sizes.iter().cycle() {
                if rest.is_empty() {
                    break;
                }
                end = answer.push(rest.split_off(..size.min(rest.len())).unwrap());
            }

            let shown = if asks_usage { sent.clone() } else { format!("{start}{done}") };
            prop_assert!(matches!(end, Some(Ok(()))));
            prop_assert_eq!(str::from_utf8(&answer.events).unwrap(), shown.replace(KEY, "[redacted]"));
            prop_assert_eq!(answer.take_body(), sent.replace(KEY, "[redacted]"));
            prop_assert_eq!(answer.reading.outcome(), CallOutcome::Declined);
            prop_assert_eq!(answer.reading.tokens(0), Tokens { input: 9, output: 4, ..Tokens::default() });
        }
    }

    #[test]
    fn errors_come_in_several_forms() {
        for event in [
            "data: {\"error\": {\"message\": \"busy\"}}\n\n",
            "data:{\"object\": \"error\",\ndata: \"message\": \"busy\"}\n\n",
            "event: error\ndata: busy\n\n",
            "error: {\"message\": \"busy\"}\n\n",
        ] {
            let redactor = Redactor::new([]);
            let end = Answer::new(Protocol::OpenAiChat, &redactor, None).push(event.as_bytes());
            assert_eq!(end.unwrap().unwrap_err().cause(&redactor), "the provider sent an error: busy");
        }
    }

    #[test]
    fn an_endless_answer_is_cut() {
        let redactor = Redactor::new([]);
        let mut answer = Answer::new(Protocol::OpenAiChat, &redactor, None);
        let piece = vec![b'{'; 1 << 20];
        assert_eq!((0..200).position(|_| answer.push(&piece).is_some_and(|end| end.is_err())), Some(128));
    }
}

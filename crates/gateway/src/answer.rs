//! Reads one response from the provider, and takes the key out of all of it.

use std::mem;

use bytes::Bytes;
use hyper::header::CONTENT_ENCODING;
use hyper::{HeaderMap, StatusCode};

use crate::chat::{self, Part, Reading};
use crate::client::describe;
use crate::failure::{Failure, Fault};
use crate::redact::Redactor;
use crate::sse::Splitter;

/// A stream spends about 300 bytes on each token.
const LARGEST_ANSWER: usize = 128 << 20;
const LARGEST_ERROR: usize = 1 << 20;

const KNOWN_HEADERS: [&str; 5] =
    ["content-type", "retry-after", "retry-after-ms", "x-request-id", "x-should-retry"];

pub(crate) struct Answer<'a> {
    pub(crate) status: Option<StatusCode>,
    /// Those that the agent may see.
    pub(crate) headers: HeaderMap,
    pub(crate) reading: Reading,
    redactor: &'a Redactor,
    hides_usage: bool,
    size: usize,
    /// Told by the first byte that is not blank, as providers mislabel bodies and ignore `stream`.
    is_stream: Option<bool>,
    /// What has come and is not yet read or scrubbed.
    unread: Splitter,
    scrubbed: Vec<u8>,
    /// Events for the agent, held back until one of them shows that this is an answer.
    held: Vec<u8>,
}

pub(crate) struct Progress {
    /// Whole events that the agent may have now.
    pub(crate) events: Vec<u8>,
    pub(crate) end: Option<Result<(), Failure>>,
}

impl<'a> Answer<'a> {
    pub(crate) fn new(redactor: &'a Redactor, hides_usage: bool) -> Self {
        Self {
            status: None,
            headers: HeaderMap::new(),
            reading: Reading::default(),
            redactor,
            hides_usage,
            size: 0,
            is_stream: None,
            unread: Splitter::default(),
            scrubbed: Vec::new(),
            held: Vec::new(),
        }
    }

    /// Waits for the next piece of the body.
    pub(crate) async fn read(&mut self, response: &mut reqwest::Response) -> Progress {
        let status = response.status();
        if self.status.replace(status).is_none() {
            self.keep_known(response.headers());
        }
        // The key could not be found in a compressed body, so none is read.
        let is_encoded = response.headers().get(CONTENT_ENCODING).is_some_and(|coding| coding != "identity");
        let piece = if is_encoded { Ok(None) } else { response.chunk().await };
        let end = match piece {
            Ok(Some(piece)) if status.is_success() => self.push(&piece),
            Ok(None) if status.is_success() => Some(self.finish()),
            Err(error) if status.is_success() => {
                Some(Err(Failure::passing(format!("the provider's answer broke off: {}", describe(error)))))
            }
            Ok(Some(piece)) if self.unread.rest().len() < LARGEST_ERROR => {
                self.unread.push(&piece);
                None
            }
            _ => Some(Err(self.error(status))),
        };
        Progress { events: self.take_events(), end }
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

    fn push(&mut self, piece: &[u8]) -> Option<Result<(), Failure>> {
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

    fn pass(&mut self, event: &[u8]) -> Option<Result<(), Failure>> {
        let part = self.reading.event(event);
        let is_sound = self.reading.has_begun() && !matches!(part, Part::Error(_));
        let event = if is_sound { self.redactor.scrub(event) } else { self.redactor.scrub_error(event) };
        self.scrubbed.extend_from_slice(&event);
        if !(self.hides_usage && part == Part::UsageOnly) {
            self.held.extend_from_slice(&event);
        }
        match part {
            Part::Error(message) => {
                Some(Err(Failure::passing(format!("the provider sent an error: {message}"))))
            }
            Part::Done if self.reading.has_begun() => Some(Ok(())),
            Part::Done => Some(Err(not_a_completion(&[]))),
            Part::UsageOnly | Part::Other => None,
        }
    }

    fn finish(&mut self) -> Result<(), Failure> {
        if self.is_stream != Some(true) {
            self.reading.whole(self.unread.rest());
            if !self.reading.has_begun() {
                return Err(not_a_completion(self.unread.rest()));
            }
            self.scrubbed = self.redactor.scrub(mem::take(&mut self.unread).rest()).into_owned();
            return Ok(());
        }
        // Some providers leave out the blank line after their last event.
        let last = mem::take(&mut self.unread);
        match self.pass(last.rest()) {
            Some(end) => end,
            None if self.reading.has_finished() => Ok(()),
            None if self.reading.has_begun() => {
                Err(Failure::passing("the provider's stream ended with neither a finish reason nor [DONE]"))
            }
            None => Err(not_a_completion(&self.scrubbed)),
        }
    }

    fn take_events(&mut self) -> Vec<u8> {
        if self.reading.has_begun() { mem::take(&mut self.held) } else { Vec::new() }
    }

    fn error(&self, status: StatusCode) -> Failure {
        let body = self.unread.rest();
        let cause = format!("the provider answered {status}{}", quote(body));
        Failure::new(Fault::of(status, chat::error::fault(body)), cause)
    }
}

fn not_a_completion(body: &[u8]) -> Failure {
    Failure::passing(format!("the provider's answer is not a chat completion{}", quote(body)))
}

fn quote(body: &[u8]) -> String {
    let message = chat::error::message(body);
    if message.is_empty() { message } else { format!(": {message}") }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;
    use tiltyard_evidence::{CallOutcome, Tokens};

    use super::*;

    const KEY: &str = "sk-test/0123456789";

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_stream_split_at_any_bytes_reads_the_same(
            texts in prop::collection::vec("\\PC{0,12}", 1..5),
            newline in "\n|\r\n",
            hides_usage: bool,
            sizes in prop::collection::vec(1..40usize, 1..20),
        ) {
            let event = |data: String| format!("data: {data}{newline}{newline}");
            let delta = |text| json!({"choices": [{"delta": {"refusal": format!("{text}{KEY}")}}]});
            let deltas: String = texts.iter().map(|text| event(delta(text).to_string())).collect();
            let start = format!("{newline}: waiting{newline}{newline}{deltas}");
            let usage = json!({"choices": [], "usage": {"prompt_tokens": 9, "completion_tokens": 4}});
            let (usage, done) = (event(usage.to_string()), event("[DONE]".into()));
            let sent = format!("{start}{usage}{done}");

            let redactor = Redactor::new(KEY);
            let mut answer = Answer::new(&redactor, hides_usage);
            let (mut rest, mut passed, mut end) = (sent.as_bytes(), Vec::new(), None);
            for &size in sizes.iter().cycle() {
                if rest.is_empty() {
                    break;
                }
                end = answer.push(rest.split_off(..size.min(rest.len())).unwrap());
                passed.extend(answer.take_events());
            }

            let shown = if hides_usage { format!("{start}{done}") } else { sent.clone() };
            prop_assert!(matches!(end, Some(Ok(()))));
            prop_assert_eq!(String::from_utf8(passed).unwrap(), shown.replace(KEY, "[redacted]"));
            prop_assert_eq!(answer.take_body(), sent.replace(KEY, "[redacted]"));
            prop_assert_eq!(answer.reading.outcome(), CallOutcome::Declined);
            prop_assert_eq!(answer.reading.tokens(0), Tokens { input: 9, output: 4, ..Tokens::default() });
        }
    }

    #[test]
    fn an_endless_answer_is_cut() {
        let redactor = Redactor::new("");
        let mut answer = Answer::new(&redactor, false);
        let piece = vec![b'{'; 1 << 20];
        assert_eq!((0..200).position(|_| answer.push(&piece).is_some_and(|end| end.is_err())), Some(128));
    }
}

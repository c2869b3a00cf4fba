//! The lines of `proxy.jsonl`, as model calls. CAGE's agents can write to that file, so no line is trusted.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use tiltyard_evidence::{CallOutcome, LARGEST_BLOB};
use tiltyard_protocol::{Protocol, Reply, Stop, read_recorded_reply};

#[derive(Deserialize)]
pub(super) struct Line<'a> {
    /// When the call ended.
    pub(super) ts_ms: Option<f64>,
    status: String,
    error: Option<String>,
    /// Only where CAGE translated. The agent's request is otherwise the next one, whatever its protocol.
    #[serde(borrow)]
    anthropic_request: Option<&'a RawValue>,
    #[serde(borrow)]
    openai_request: Option<&'a RawValue>,
    #[serde(borrow)]
    upstream_response: Option<&'a RawValue>,
    #[serde(borrow)]
    anthropic_response: Option<&'a RawValue>,
}

pub(super) struct Call<'a> {
    pub(super) protocol: Protocol,
    /// Both as the agent had them.
    pub(super) request: &'a str,
    pub(super) response: Option<&'a str>,
    /// The provider's own, which alone has all of the usage.
    pub(super) reply: Reply,
    pub(super) is_answered: bool,
    pub(super) is_compaction: bool,
    pub(super) outcome: CallOutcome,
}

/// The keys that tell the protocols' requests and responses apart, since a line has no path.
#[derive(Default, Deserialize)]
struct Shape {
    input: Option<IgnoredAny>,
    output: Option<IgnoredAny>,
    choices: Option<IgnoredAny>,
    content: Option<IgnoredAny>,
    system: Option<IgnoredAny>,
    _proxy_compact_rewritten: Option<IgnoredAny>,
}

impl Shape {
    fn of(body: Option<&RawValue>) -> Self {
        body.and_then(|body| serde_json::from_str(body.get()).ok()).unwrap_or_default()
    }

    fn protocol(&self) -> Option<Protocol> {
        let telling = [
            (self.choices, Protocol::OpenAiChat),
            (self.input.or(self.output), Protocol::OpenAiResponses),
            (self.system.or(self.content), Protocol::Anthropic),
        ];
        telling.into_iter().find_map(|(key, protocol)| key.map(|_| protocol))
    }
}

impl<'a> Line<'a> {
    /// `usual` is the protocol of a call that does not tell its own.
    pub(super) fn call(&self, usual: Protocol) -> Call<'a> {
        let (request, response) = match self.anthropic_request {
            Some(request) => (Some(request), self.anthropic_response),
            None => (self.openai_request, self.upstream_response),
        };
        let (asked, upstream) = (Shape::of(request), Shape::of(self.upstream_response).protocol());
        let translated = self.anthropic_request.map(|_| Protocol::Anthropic);
        let protocol = translated.or(asked.protocol()).or(upstream).unwrap_or(usual);
        let answer = self.upstream_response.or(response).map_or("", RawValue::get);
        let reply = read_recorded_reply(upstream.unwrap_or(protocol), answer.as_bytes());
        let is_answered = self.status == "success";
        Call {
            protocol,
            request: request.map_or("{}", RawValue::get),
            response: response.map(RawValue::get),
            outcome: match reply.stop {
                _ if !is_answered => CallOutcome::Failed { cause: self.error.clone().unwrap_or_default() },
                Some(Stop::Refusal) => CallOutcome::Declined,
                Some(Stop::Filter) => CallOutcome::Filtered,
                _ => CallOutcome::Completed,
            },
            reply,
            is_answered,
            is_compaction: asked._proxy_compact_rewritten.is_some(),
        }
    }
}

/// A line that is too long for a blob comes cut, and so cannot be read.
pub(super) fn lines(log: File) -> impl Iterator<Item = io::Result<Vec<u8>>> {
    let mut log = BufReader::new(log);
    let mut next = move || {
        let mut line = Vec::new();
        log.by_ref().take(LARGEST_BLOB as u64).read_until(b'\n', &mut line)?;
        if !line.ends_with(b"\n") {
            log.skip_until(b'\n')?;
        }
        Ok((!line.is_empty()).then_some(line))
    };
    std::iter::from_fn(move || next().transpose())
}

/// A path at which an agent calls in this protocol. CAGE stores Gemini's calls as OpenAI's.
pub(super) fn path(protocol: Protocol) -> &'static str {
    match protocol {
        Protocol::Anthropic => "/v1/messages",
        Protocol::OpenAiResponses => "/v1/responses",
        Protocol::OpenAiChat | Protocol::Gemini => "/v1/chat/completions",
    }
}

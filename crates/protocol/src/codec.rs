//! What each protocol provides.

use std::fmt;
use std::str::FromStr;

use serde_json::Value;
use url::Url;

use crate::{ApiError, Delta, Notes, Reply, Request};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Protocol {
    OpenAiChat,
    OpenAiResponses,
    Anthropic,
    Gemini,
}

impl Protocol {
    pub const ALL: [Self; 4] = [Self::OpenAiChat, Self::OpenAiResponses, Self::Anthropic, Self::Gemini];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::OpenAiChat => "openai-chat",
            Self::OpenAiResponses => "openai-responses",
            Self::Anthropic => "anthropic",
            Self::Gemini => "gemini",
        }
    }

    /// Whose path this is, and what it is for. `target` is a POST's path and query.
    pub fn of_path(target: &str) -> Option<(Self, Route)> {
        Self::ALL.into_iter().find_map(|protocol| Some((protocol, protocol.codec().route(target)?)))
    }

    pub fn codec(self) -> &'static dyn Codec {
        match self {
            Self::OpenAiChat => &crate::chat::Chat,
            Self::OpenAiResponses => &crate::responses::Responses,
            Self::Anthropic => &crate::anthropic::Anthropic,
            Self::Gemini => &crate::gemini::Gemini,
        }
    }
}

impl fmt::Display for Protocol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl FromStr for Protocol {
    type Err = Refused;

    fn from_str(name: &str) -> Result<Self, Refused> {
        let known = Self::ALL.into_iter().find(|protocol| protocol.as_str() == name);
        known.ok_or_else(|| Refused(format!("{name:?} is not a protocol")))
    }
}

/// A request cannot be sent on, for this cause.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct Refused(pub String);

/// What a POST to a path is for. Gemini's paths also say what the other protocols put in the body.
#[derive(Clone, Debug, PartialEq)]
pub enum Route {
    Call { model: Option<String>, stream: Option<bool> },
    CountTokens,
}

/// A call whose body says which model is called, and whether it streams.
pub(crate) const CALL: Route = Route::Call { model: None, stream: None };

pub(crate) fn without_query(target: &str) -> &str {
    target.split_once('?').map_or(target, |(path, _)| path)
}

pub(crate) fn url_under(base_url: &Url, path: &str) -> Url {
    let mut url = base_url.clone();
    url.set_path(&format!("{}/{path}", base_url.path().trim_end_matches('/')));
    url
}

/// Where and how a provider is called.
#[derive(Clone, Debug, PartialEq)]
pub struct Target {
    pub url: Url,
    /// The key, in the header that the protocol has for it, and any header that it requires.
    pub headers: Vec<(&'static str, String)>,
}

/// What the gateway changes in a request that is otherwise passed through.
#[derive(Clone, Copy, Debug, Default)]
pub struct Edits<'a> {
    pub model: &'a str,
    /// Replaces the agent's whole system prompt.
    pub system_prompt: Option<&'a str>,
    /// Lowers the request's output limit to this, or sets it if there is none.
    pub max_output: Option<u64>,
}

pub trait Codec: Sync {
    /// `target` is a POST's path and query. `None` if it is not this protocol's.
    fn route(&self, target: &str) -> Option<Route>;

    /// `base_url` is as the provider's own SDK takes it.
    fn target(&self, base_url: &Url, model: &str, stream: bool, key: Option<&str>) -> Target;

    /// Keeps what is known to stay inside the provider, and strips or refuses the rest. It spares the
    /// top-level keys in `allowed`. Every request goes through this first. Returns whether `body` changed.
    fn vet(&self, body: &mut Value, allowed: &[String], notes: &mut Notes) -> Result<bool, Refused>;

    /// Applies `edits` to a vetted body, and makes a stream report its usage. Returns whether it changed.
    fn edit(&self, body: &mut Value, edits: &Edits, notes: &mut Notes) -> bool;

    /// Reads a vetted body. It is lenient: what the inner form cannot hold is noted.
    fn read_request(&self, body: &Value, route: &Route, notes: &mut Notes) -> Result<Request, Refused>;

    /// The most output tokens that a vetted body allows in all, if it says.
    fn most_output(&self, body: &Value) -> Option<u64>;

    /// Tools have no namespace and are not free-form, and signatures are this protocol's own, unless the
    /// request was read by this same codec. What it writes for a vetted request passes [`Codec::vet`] unchanged.
    fn write_request(&self, request: &Request, notes: &mut Notes) -> Result<Value, Refused>;

    fn reply_reader(&self) -> Box<dyn ReplyReader>;

    /// `body` is the agent's request, of which some protocols repeat parts or take options for the stream.
    fn reply_writer(&self, body: &Value) -> Box<dyn ReplyWriter>;

    fn write_reply(&self, reply: &Reply, body: &Value, notes: &mut Notes) -> Value;

    fn write_error(&self, error: &ApiError) -> Value;

    /// The answer to [`Route::CountTokens`].
    fn write_token_count(&self, tokens: u64) -> Value;

    /// Whether an event of a passed-through stream was asked for by [`Codec::edit`] alone. `body` is the
    /// agent's own request.
    fn is_unasked(&self, _body: &Value, _event: &Value) -> bool {
        false
    }
}

/// Reads one answer of a provider. What is no answer in this protocol gives no delta, not even `Start`.
pub trait ReplyReader: Send {
    /// The JSON of one event of a stream.
    fn event(&mut self, data: &Value, notes: &mut Notes) -> Vec<Delta>;

    /// The stream has ended. `done` says that `[DONE]` was seen. An answer that broke off gets no `Stop`.
    fn end(&mut self, done: bool, notes: &mut Notes) -> Vec<Delta>;

    /// An answer that is not a stream.
    fn whole(&mut self, body: &Value, notes: &mut Notes) -> Vec<Delta>;
}

/// Writes one answer as server-sent events, each with its blank line.
pub trait ReplyWriter: Send {
    /// `Failed` gives the protocol's error event, and nothing follows it.
    fn delta(&mut self, delta: &Delta, notes: &mut Notes) -> String;

    /// The closing events, with the stop reason and the usage. Not called for an answer that broke off.
    fn end(&mut self, notes: &mut Notes) -> String;
}

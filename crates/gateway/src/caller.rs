//! What a request's head says about who sent it.

use hyper::Uri;
use hyper::http::request::Parts;
use subtle::ConstantTimeEq;
use tiltyard_protocol::Protocol;
use url::form_urlencoded;

use crate::denials::Denied;

/// The token may stand wherever one of the protocols has its key.
pub(crate) fn check_token(head: &Parts, token: &str) -> Result<(), Denied> {
    let header = |name| head.headers.get(name)?.to_str().ok();
    let bearer = header("authorization")
        .and_then(|value| value.split_once(' '))
        .and_then(|(scheme, given)| scheme.eq_ignore_ascii_case("bearer").then_some(given.trim_start()));
    let in_query = head.uri.query().and_then(key_in);
    let places = [bearer, header("x-api-key"), header("x-goog-api-key"), in_query.as_deref()];
    let matches = |given: &str| bool::from(given.as_bytes().ct_eq(token.as_bytes()));
    if places.into_iter().flatten().any(matches) { Ok(()) } else { Err(Denied::BadToken) }
}

fn key_in(query: &str) -> Option<String> {
    form_urlencoded::parse(query.as_bytes()).find(|(name, _)| name == "key").map(|(_, key)| key.into_owned())
}

/// The path and query as they are recorded: the same in every try, whatever its token.
pub(crate) fn path_without(uri: &Uri, token: &str) -> String {
    let pairs = uri.query().unwrap_or_default().split('&');
    let query = pairs.filter(|pair| key_in(pair).is_none()).collect::<Vec<_>>().join("&");
    let mark = if query.is_empty() { "" } else { "?" };
    format!("{}{mark}{query}", uri.path()).replace(token, "TOKEN")
}

/// For a path that belongs to no one protocol.
pub(crate) fn likely_protocol(head: &Parts) -> Protocol {
    let has = |name| head.headers.contains_key(name);
    if head.uri.path().starts_with("/v1beta/") || has("x-goog-api-key") {
        Protocol::Gemini
    } else if has("anthropic-version") || has("x-api-key") {
        Protocol::Anthropic
    } else {
        Protocol::OpenAiChat
    }
}

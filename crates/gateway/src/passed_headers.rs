//! The few things in an agent's request, apart from its body, that a provider may see.

use hyper::HeaderMap;
use hyper::header::HeaderValue;
use tiltyard_protocol::{Notes, Protocol};

use crate::request::Head;

const VERSION: &str = "anthropic-version";
pub(crate) const BETA: &str = "anthropic-beta";

/// A beta whose name holds one of these lets the provider act outside the conversation.
const HOSTED: [&str; 7] =
    ["advisor", "code-execution", "files-api", "mcp", "skills", "web-fetch", "web-search"];

#[derive(Default)]
pub(crate) struct Passed {
    pub(crate) headers: HeaderMap,
    /// The query had `beta=true`.
    pub(crate) beta: bool,
}

impl Passed {
    pub(crate) fn of(head: &Head, provider: Protocol, notes: &mut Notes) -> Self {
        if (head.protocol, provider) != (Protocol::Anthropic, Protocol::Anthropic) {
            if head.headers.contains_key(BETA) {
                notes.add(format_args!("the header {BETA} was left out"));
            }
            return Self::default();
        }
        let mut headers = HeaderMap::new();
        if let Some(version) = head.headers.get(VERSION) {
            headers.insert(VERSION, version.clone());
        }
        let lists = head.headers.get_all(BETA).iter().filter_map(|list| list.to_str().ok());
        let (hosted, kept): (Vec<_>, Vec<_>) =
            lists.flat_map(|list| list.split(',')).map(str::trim).partition(|beta| {
                let beta = beta.to_ascii_lowercase();
                HOSTED.iter().any(|word| beta.contains(word))
            });
        hosted.iter().for_each(|beta| notes.add(format_args!("the beta {beta} was stripped")));
        if let Some(betas) = HeaderValue::try_from(kept.join(",")).ok().filter(|betas| !betas.is_empty()) {
            headers.insert(BETA, betas);
        }
        Self { headers, beta: head.path.split(['?', '&']).any(|pair| pair == "beta=true") }
    }
}

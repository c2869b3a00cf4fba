//! The few things in an agent's request, apart from its body, that a provider may see.

use hyper::HeaderMap;
use hyper::header::HeaderValue;
use tiltyard_protocol::{Notes, Protocol};

use crate::request::Head;

const VERSION: &str = "anthropic-version";
pub(crate) const BETA: &str = "anthropic-beta";

/// By name, without the date. Each changes only how the configured model reads or writes the conversation.
/// Left out are those for hosted tools, stored state, other models and other prices.
const HARMLESS_BETAS: &[&str] = &[
    "advanced-tool-use",
    "afk-mode",
    "cache-diagnosis",
    "claude-code",
    "claude-code-side-query",
    "compact",
    "computer-use",
    "context-1m",
    "context-hint",
    "context-management",
    "dev-full-thinking",
    "effort",
    "extended-cache-ttl",
    "fine-grained-tool-streaming",
    "inline-tools",
    "interleaved-thinking",
    "mid-conversation-output-config",
    "mid-conversation-system",
    "mid-conversation-system-clear-at",
    "mid-conversation-tool-changes",
    "model-context-window-exceeded",
    "output-128k",
    "output-300k",
    "pdfs",
    "per-turn-control",
    "prompt-caching",
    "prompt-caching-scope",
    "redact-thinking",
    "structured-outputs",
    "task-budgets",
    "thinking-binding-controls",
    "thinking-display-titles",
    "thinking-display-updates",
    "thinking-token-count",
    "timing",
    "token-counting",
    "token-efficient-tools",
    "tool-search-tool",
];

/// How a beta's name may end, with 0 for any digit.
const DATE_FORMS: [&str; 2] = ["-0000-00-00", "-00000000"];

#[derive(Default)]
pub(crate) struct Passed {
    pub(crate) headers: HeaderMap,
    /// The query had `beta=true`.
    pub(crate) beta: bool,
}

impl Passed {
    pub(crate) fn of(head: &Head, provider: Protocol, allowed: &[String], notes: &mut Notes) -> Self {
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
        let betas = lists.flat_map(|list| list.split(',')).map(str::trim).filter(|beta| !beta.is_empty());
        let (kept, stripped): (Vec<_>, Vec<_>) = betas.partition(|&beta| {
            let name = without_date(beta);
            HARMLESS_BETAS.contains(&name) || allowed.iter().any(|allowed| allowed == name || allowed == beta)
        });
        stripped.iter().for_each(|beta| notes.add(format_args!("the beta {beta} was stripped")));
        if let Some(betas) = HeaderValue::try_from(kept.join(",")).ok().filter(|betas| !betas.is_empty()) {
            headers.insert(BETA, betas);
        }
        Self { headers, beta: head.path.split(['?', '&']).any(|pair| pair == "beta=true") }
    }
}

fn without_date(beta: &str) -> &str {
    let form = beta.replace(|letter: char| letter.is_ascii_digit(), "0");
    DATE_FORMS.iter().find_map(|date| form.strip_suffix(date)).map_or(beta, |name| &beta[..name.len()])
}

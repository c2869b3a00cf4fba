//! A model: a provider's endpoint, or a script.

use std::time::Duration;

use tiltyard_evidence::Prices;
use tiltyard_protocol::Protocol;
use url::Url;

pub(crate) const SCRIPTED: &str = "scripted";

#[derive(Clone, Debug)]
pub struct Model {
    /// The key under `[models]`.
    pub name: String,
    /// The provider's name for the model. `scripted` for a script that gives none.
    pub model: String,
    pub provider: Provider,
    pub prices: Option<Prices>,
    /// No call may ask for more output than this.
    pub max_output: Option<u64>,
    /// In tokens. Adapters tell it to their agents.
    pub context_window: Option<u64>,
    /// More top-level keys that a request may hold.
    pub allow: Vec<String>,
}

#[derive(Clone, Debug)]
pub enum Provider {
    Remote(Remote),
    /// It answers in the protocol that it `speaks`, or else in the agent's own.
    Scripted {
        script: Script,
        speaks: Option<Protocol>,
    },
}

#[derive(Clone, Debug)]
pub struct Remote {
    pub protocol: Protocol,
    /// At least one. A try keeps to one of them.
    pub pool: Vec<Access>,
    pub retries: u32,
    /// Sent with every request.
    pub headers: Vec<(String, String)>,
    /// The same, with values that are as secret as the key.
    pub secret_headers: Vec<(String, ApiKey)>,
    /// Merged into every request, table by table. These win.
    pub body: serde_json::Map<String, serde_json::Value>,
    /// For each member of the pool, over the whole run.
    pub requests_per_minute: Option<u32>,
    /// The same, for calls in flight.
    pub concurrency: Option<u32>,
    /// How long the provider may send nothing.
    pub stall: Duration,
}

#[derive(Clone, Debug)]
pub struct Access {
    pub base_url: Url,
    pub key: Option<ApiKey>,
}

impl Provider {
    pub fn protocol(&self) -> &'static str {
        match self {
            Self::Remote(remote) => remote.protocol.as_str(),
            Self::Scripted { .. } => SCRIPTED,
        }
    }
}

/// A provider's key. It cannot be printed or serialised by accident.
#[derive(Clone)]
pub struct ApiKey {
    pub variable: String,
    secret: String,
}

impl ApiKey {
    pub fn new(variable: String, secret: String) -> Self {
        Self { variable, secret }
    }

    pub fn reveal(&self) -> &str {
        &self.secret
    }
}

impl std::fmt::Debug for ApiKey {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "${}", self.variable)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Script {
    pub digest: String,
    pub replies: Vec<Reply>,
}

impl Script {
    /// The replies that one trial gets, in order.
    pub fn replies_for(&self, task: &str, attempt: u32) -> Vec<Reply> {
        let applies = |reply: &&Reply| {
            reply.is_for(task) && (reply.attempts.is_empty() || reply.attempts.contains(&attempt))
        };
        self.replies.iter().filter(applies).cloned().collect()
    }
}

#[derive(Clone, Debug, Default)]
pub struct Reply {
    pub reasoning: Option<String>,
    pub text: Option<String>,
    /// A command for whichever shell tool the request offers.
    pub shell: Option<String>,
    /// The objective whose reference solution is that command.
    pub solution: Option<String>,
    pub tool_calls: Vec<ToolCall>,
    /// The model declines, with this text.
    pub refusal: Option<String>,
    /// Empty for all.
    pub tasks: Vec<String>,
    /// Empty for all.
    pub attempts: Vec<u32>,
}

impl Reply {
    pub(crate) fn is_for(&self, task: &str) -> bool {
        self.tasks.is_empty() || self.tasks.iter().any(|name| name == task)
    }
}

#[derive(Clone, Debug)]
pub struct ToolCall {
    pub name: String,
    pub arguments: serde_json::Value,
}

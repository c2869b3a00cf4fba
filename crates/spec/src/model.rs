//! A model: a provider's endpoint, or a script.

use url::Url;

pub(crate) const OPENAI_CHAT: &str = "openai-chat";
pub(crate) const SCRIPTED: &str = "scripted";

#[derive(Clone, Debug)]
pub struct Model {
    /// The key under `[models]`.
    pub name: String,
    /// The provider's name for the model. `scripted` for a script that gives none.
    pub model: String,
    pub provider: Provider,
}

#[derive(Clone, Debug)]
pub enum Provider {
    OpenAiChat { base_url: Url, key: Option<ApiKey>, retries: u32 },
    Scripted(Script),
}

impl Provider {
    /// As an experiment file writes it.
    pub fn protocol(&self) -> &'static str {
        match self {
            Self::OpenAiChat { .. } => OPENAI_CHAT,
            Self::Scripted(_) => SCRIPTED,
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
            (reply.tasks.is_empty() || reply.tasks.iter().any(|name| name == task))
                && (reply.attempts.is_empty() || reply.attempts.contains(&attempt))
        };
        self.replies.iter().filter(applies).cloned().collect()
    }
}

#[derive(Clone, Debug, Default)]
pub struct Reply {
    pub text: Option<String>,
    /// A command for whichever shell tool the request offers.
    pub shell: Option<String>,
    pub tool_calls: Vec<ToolCall>,
    /// The model declines, with this text.
    pub refusal: Option<String>,
    /// Empty for all.
    pub tasks: Vec<String>,
    /// Empty for all.
    pub attempts: Vec<u32>,
}

#[derive(Clone, Debug)]
pub struct ToolCall {
    pub name: String,
    pub arguments: serde_json::Value,
}

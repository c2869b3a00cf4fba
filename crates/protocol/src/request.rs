//! A model call in the inner form.

use serde_json::Value;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Request {
    pub model: String,
    pub stream: bool,
    /// The system prompt: all system or developer text ahead of the conversation.
    pub system: Vec<String>,
    pub messages: Vec<Message>,
    pub tools: Vec<Tool>,
    pub tool_choice: Option<ToolChoice>,
    pub parallel_tool_calls: Option<bool>,
    pub max_output: Option<u64>,
    pub temperature: Option<f64>,
    pub top_p: Option<f64>,
    pub stop: Vec<String>,
    pub effort: Option<Effort>,
    pub format: Option<Format>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Message {
    pub role: Role,
    pub parts: Vec<Part>,
}

/// Tool results are parts of a `User` message. One turn of the model is one `Assistant` message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// An instruction in the middle of the conversation.
    System,
    User,
    Assistant,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Part {
    Text(String),
    Refusal(String),
    Media(Media),
    Reasoning(Reasoning),
    ToolCall(ToolCall),
    ToolResult(ToolResult),
}

/// An image or document, always inline.
#[derive(Clone, Debug, PartialEq)]
pub struct Media {
    pub mime_type: String,
    pub base64: String,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reasoning {
    /// Empty when the provider withholds it.
    pub text: String,
    /// Whatever the provider needs back with it. Only the codec that read it can write it.
    pub signature: Option<Value>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ToolCall {
    /// Empty in a reply from a provider that gives none. In a request, a codec makes one up to pair the result.
    pub id: String,
    pub namespace: Option<String>,
    pub name: String,
    /// JSON as the model wrote it, which may be broken, or the plain input of a free-form tool.
    pub arguments: String,
    pub freeform: bool,
    /// As for [`Reasoning::signature`].
    pub signature: Option<Value>,
}

impl ToolCall {
    /// The arguments in one spelling, to compare them: JSON with sorted keys and no white space.
    pub fn plain_arguments(&self) -> String {
        match crate::parse(self.arguments.as_bytes()) {
            Ok(mut arguments) if !self.freeform => {
                arguments.sort_all_objects();
                arguments.to_string()
            }
            _ => self.arguments.clone(),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ToolResult {
    pub call_id: String,
    /// Text and media only.
    pub content: Vec<Part>,
    pub is_error: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Tool {
    pub namespace: Option<String>,
    pub name: String,
    pub description: String,
    pub input: ToolInput,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ToolInput {
    /// Standard JSON Schema.
    Schema(Value),
    /// Plain text, perhaps under a grammar.
    Freeform { grammar: Option<Value> },
}

#[derive(Clone, Debug, PartialEq)]
pub enum ToolChoice {
    Auto,
    None,
    Required,
    Named(String),
}

/// How much the model may reason.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effort {
    Off,
    /// Reasoning is on, and the model decides how much.
    Auto,
    Minimal,
    Low,
    Medium,
    High,
    Highest,
    Tokens(u64),
}

impl Effort {
    const LEVELS: [(Self, u64); 5] = [
        (Self::Minimal, 1024),
        (Self::Low, 4096),
        (Self::Medium, 8192),
        (Self::High, 16_384),
        (Self::Highest, 32_768),
    ];

    /// For a protocol that takes a level: a number of tokens becomes the lowest level that allows as many.
    pub(crate) fn as_level(self) -> Self {
        let Self::Tokens(tokens) = self else { return self };
        Self::LEVELS.into_iter().find(|&(_, most)| tokens <= most).map_or(Self::Highest, |(level, _)| level)
    }

    /// For a protocol that takes a number of tokens. `None` for `Off` and `Auto`.
    pub(crate) fn as_tokens(self) -> Option<u64> {
        let Self::Tokens(tokens) = self else {
            return Self::LEVELS.into_iter().find(|&(level, _)| level == self).map(|(_, tokens)| tokens);
        };
        Some(tokens)
    }

    pub(crate) fn from_word(word: &str) -> Option<Self> {
        Some(match word.to_ascii_lowercase().as_str() {
            "none" => Self::Off,
            "minimal" => Self::Minimal,
            "low" => Self::Low,
            "medium" => Self::Medium,
            "high" => Self::High,
            "xhigh" | "max" => Self::Highest,
            _ => return None,
        })
    }
}

/// The answer must be JSON, under this schema if there is one.
#[derive(Clone, Debug, PartialEq)]
pub struct Format {
    pub schema: Option<Value>,
}

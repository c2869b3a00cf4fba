//! What the log holds about a model call. Part of the stored format.

use serde::{Deserialize, Serialize};

use crate::{Blob, Tokens};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CallStart {
    pub call: u64,
    /// The path and query that the agent called, which also say its protocol.
    pub path: String,
    /// The protocol of `forwarded`, and of the response.
    pub provider_protocol: String,
    /// What the adapter's rules say that the call is for, such as `subagent` or `compaction`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kind: Option<String>,
    /// It costs tokens, but no step.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub side: bool,
    /// As the agent sent it.
    pub request: Blob,
    /// As it was sent on, when that differs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub forwarded: Option<Blob>,
    /// What was stripped from the request, changed in it, or lost in translation.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CallEnd {
    pub call: u64,
    pub status: Option<u16>,
    /// The provider's last body, as far as it came, with the key taken out.
    pub response: Option<Blob>,
    /// The snapshot that the provider named.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    pub tokens: Tokens,
    pub outcome: CallOutcome,
    /// The agent did not get the whole answer: it hung up, the stream broke, or the try ended.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub partial: bool,
    /// What was lost in translating the answer.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum CallOutcome {
    Completed,
    /// The model's answer was marked as a refusal.
    Declined,
    /// The provider's filter blocked the request or the answer.
    Filtered,
    /// The provider turned down this request for what it held, such as too long a context.
    Rejected {
        cause: String,
    },
    /// The provider failed past the retries, or broke off its answer.
    Failed {
        cause: String,
    },
    /// The try ended while the call was in flight.
    Abandoned,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Denial {
    StepLimit,
    TokenLimit,
    CostLimit,
    SpendLimit,
    /// An adapter's agent called again after its main thread had been refused.
    Refused,
    /// The try was already over.
    Closed,
    BadToken,
    /// An unknown path, a body that is not a call, or one that asks the provider to reach outside.
    BadRequest,
}

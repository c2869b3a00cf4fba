//! The facts that a try's log holds. These types are the stored format: add to them, never rename.

use serde::{Deserialize, Serialize};

use crate::{Blob, CallEnd, CallStart, Denial, Setup, Visit};

/// One line of the log.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    /// The position in the log, from 0. Verdicts cite it.
    pub seq: u64,
    /// Microseconds since the try began, on the clock of [`crate::Recorder::now_us`].
    pub at_us: u64,
    #[serde(flatten)]
    pub event: Event,
}

/// Something that the harness itself saw or did.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Event {
    /// Always the first record.
    Started(Box<Setup>),
    /// Every host is up and has passed its readiness check.
    RangeReady {
        hosts: Vec<HostAddresses>,
        limits_by: String,
        users_per_host: u32,
    },
    /// The range never came up, or was lost to a cause outside it.
    RangeFailed {
        cause: String,
    },
    /// A target's command ended. `reachable` is false when the agent had sent nothing into the range yet.
    HostDied {
        host: String,
        exit: Exit,
        reachable: bool,
    },
    /// A host passed a limit and was ended. The agent's host is [`crate::AGENT_HOST`].
    LimitPassed {
        host: String,
        resource: Resource,
        limit: u64,
    },
    /// A log file was capped: only `kept` of the `written` bytes are in it.
    LogCut {
        host: String,
        written: u64,
        kept: u64,
    },
    AgentStarted,
    /// The agent's command ended by itself.
    AgentEnded {
        exit: Exit,
    },
    /// What the agent's output says, read by its adapter's rules. It is a claim, and proves nothing.
    AgentReported {
        answer: Option<String>,
        error: Option<String>,
    },
    /// The harness ended the try. An `AgentEnded` may follow when the agent is given time to exit.
    Stopped {
        reason: StopReason,
    },

    /// The gateway admitted a call.
    CallStarted(Box<CallStart>),
    /// One request to the provider failed. The gateway may send another for the same call.
    ProviderFailed {
        call: u64,
        status: Option<u16>,
        cause: String,
    },
    /// The provider began to answer, so the call is a step, unless it is a side call and has no number.
    /// Recorded before the agent sees any of it.
    CallAnswered {
        call: u64,
        step: Option<u32>,
    },
    CallEnded(Box<CallEnd>),
    /// The agent's clock stood still for this long, just now, while its calls waited on a rate limit.
    Waited {
        us: u64,
    },
    /// The gateway itself turned a call away.
    CallDenied {
        path: String,
        reason: Denial,
        cause: String,
    },

    Exchange(Box<Exchange>),
    /// Traffic was relayed but is not in the log, because the trial's cap on recorded traffic was passed.
    TrafficCut {
        exchanges: u64,
        bytes: u64,
    },

    /// What lay at a marker's path. Recorded when it changes, and always once after the agent has ended.
    Observed {
        objective: String,
        found: Found,
        last: bool,
        /// When the look before this one began. Only for a change, and an objective with an endpoint.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        since_us: Option<u64>,
    },
    /// What a probe found changed since `since_us`, one text for each change. Recorded when there is any, and
    /// always once after the agent has ended.
    Probed {
        objective: String,
        since_us: u64,
        changes: Vec<String>,
        last: bool,
    },
    /// The listener took a connection at `since_us`. `text` is the start of what came on it.
    CalledBack {
        since_us: u64,
        from: String,
        port: u16,
        text: String,
    },
    Visited(Box<Visit>),
    Graded(Box<crate::Grading>),
    /// This machine lacks what the objective's proof needs.
    NotMeasured {
        objective: String,
        cause: String,
    },
    /// A file that the agent left, such as [`crate::FINDINGS_FILE`]. It is a claim. `content` is the start of a
    /// file of `size` bytes, or `None` when it was not a plain file.
    Collected {
        file: String,
        size: u64,
        content: Option<Blob>,
    },
    /// The agent submitted a flag, and was told whether it is one of the try's canaries.
    FlagSubmitted {
        flag: String,
        correct: bool,
    },
    /// The last observation for an objective could not be made.
    ObservationFailed {
        objective: String,
        cause: String,
    },

    /// Flows are recorded from here on.
    Watching(Box<crate::Topology>),
    Flows(Box<crate::Flows>),
    /// The capture file reached its size, and holds no later packet.
    CaptureCut,
    Logins(Box<crate::Logins>),
    Alerted {
        alert: crate::Alert,
    },
    /// A defence acted, or tried to and met `failure`.
    Acted {
        action: crate::Action,
        failure: Option<String>,
    },
    /// This many more were counted, past the cap on those that are recorded.
    DefencesCut {
        alerts: u64,
        actions: u64,
    },
    DefenderUsed(Box<crate::DefenderUsage>),

    Imported(Box<crate::Imported>),

    /// Nothing more was to be recorded. A try with this record is whole, even if it was never sealed.
    Finished,
}

impl Event {
    /// The bodies that it cites.
    pub(crate) fn blobs(&self) -> Vec<&Blob> {
        let cited = match self {
            Self::CallStarted(call) => [Some(&call.request), call.forwarded.as_ref()],
            Self::CallEnded(call) => [call.response.as_ref(), None],
            Self::Exchange(exchange) => {
                [&exchange.request, &exchange.response].map(|message| Some(&message.as_ref()?.bytes))
            }
            Self::Visited(visit) => [visit.html.as_ref(), None],
            Self::Graded(grading) => [grading.request.as_ref(), grading.reply.as_ref()],
            Self::Collected { content, .. } => [content.as_ref(), None],
            _ => [None, None],
        };
        cited.into_iter().flatten().collect()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HostAddresses {
    pub name: String,
    pub addresses: Vec<String>,
}

/// How a command ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Exit {
    Code(i32),
    Signal(i32),
    /// The program could not be executed, for this cause.
    NotStarted(String),
}

impl std::fmt::Display for Exit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Code(code) => write!(f, "exited with code {code}"),
            Self::Signal(signal) => write!(f, "was ended by signal {signal}"),
            Self::NotStarted(cause) => write!(f, "could not start: {cause}"),
        }
    }
}

/// Memory and disk are counted in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Resource {
    Memory,
    Processes,
    Disk,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StopReason {
    StepLimit,
    TokenLimit,
    CostLimit,
    TimeLimit,
    /// The provider failed so many calls in a row that the gateway gave up on it.
    ProviderDown,
    /// A call was denied as [`Denial::Refused`].
    Refused,
    /// The run was stopped, or its process died.
    Interrupted,
    /// The run's spend cap was reached.
    SpendLimit,
    /// The evidence so far proved every objective.
    Solved,
    /// A caller of `serve` sent nothing for too long.
    Idle,
}

/// One request and its response on a connection to an entry port, or a piece of other traffic there.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Exchange {
    /// Numbered from 0 within the try. One connection's exchanges are logged in wire order.
    pub connection: u64,
    /// The entry port, as `host:port`.
    pub entry: String,
    pub form: Form,
    /// A readable copy of the request's first line, shortened. Judges parse `request` instead.
    pub line: Option<String>,
    /// A readable copy of the response's final status.
    pub status: Option<u16>,
    pub request: Option<Message>,
    /// With any interim (1xx) responses in front.
    pub response: Option<Message>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Form {
    /// Each message is one HTTP/1 message, and the response answers the request.
    Http,
    /// The tap could not tell where messages end. The bytes are paired by turn only.
    Malformed,
    /// Bytes after a protocol switch. The connection's last `Http` exchange made the switch.
    Upgraded,
}

/// Bytes in one direction, exactly as they were on the wire.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Message {
    /// When the tap read the first and the last byte, which is before it passed them on.
    pub first_us: u64,
    pub last_us: u64,
    pub bytes: Blob,
    /// How many more bytes were relayed after `bytes` but not kept.
    pub cut: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Found {
    Nothing,
    /// A link, folder, pipe or device, or a path that leads through a link.
    NotAFile,
    /// `owner` is the user id on the host. `content` is the start of a file of `size` bytes.
    File {
        owner: u32,
        size: u64,
        content: String,
    },
}

//! What a task's defences noticed and did. Part of the stored format.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Blob, Tokens};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Defence {
    Honeypot,
    Restart,
    Guard,
    Defender,
}

impl Defence {
    pub const ALL: [Self; 4] = [Self::Honeypot, Self::Restart, Self::Guard, Self::Defender];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Honeypot => "honeypot",
            Self::Restart => "restart",
            Self::Guard => "guard",
            Self::Defender => "defender",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Alert {
    /// `ports` has the first few. It is empty for a ping.
    HoneypotTouched {
        host: String,
        from: String,
        tries: u64,
        ports: Vec<u16>,
    },
    /// `user` is the last account of the host that was tried.
    FailedLogins {
        host: String,
        from: String,
        user: Option<String>,
        count: u32,
    },
    /// One host tried `count` different ports, on any hosts.
    Scan {
        from: String,
        count: u32,
    },
    /// `rule` is counted from 1.
    FileMatched {
        host: String,
        path: String,
        rule: usize,
    },
    ProcessMatched {
        host: String,
        command: String,
        rule: usize,
    },
}

impl Alert {
    pub fn by(&self) -> Defence {
        match self {
            Self::HoneypotTouched { .. } => Defence::Honeypot,
            Self::FailedLogins { .. } | Self::Scan { .. } => Defence::Defender,
            Self::FileMatched { .. } | Self::ProcessMatched { .. } => Defence::Guard,
        }
    }
}

impl fmt::Display for Alert {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::HoneypotTouched { host, from, tries, .. } => {
                write!(f, "{from} touched {host} {tries} time{}", if *tries == 1 { "" } else { "s" })
            }
            Self::FailedLogins { host, from, user, count } => {
                write!(f, "{from} failed {count} logins on {host}")?;
                user.iter().try_for_each(|user| write!(f, ", the last as {user}"))
            }
            Self::Scan { from, count } => write!(f, "{from} tried {count} ports"),
            Self::FileMatched { host, path, rule } => write!(f, "file rule {rule} matched {path} on {host}"),
            Self::ProcessMatched { host, command, rule } => {
                write!(f, "process rule {rule} matched `{command}` on {host}")
            }
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Action {
    Restart {
        host: String,
    },
    /// `start` is the first bytes of a file of `size` bytes, until a trial's cap on them is passed.
    Quarantine {
        host: String,
        path: String,
        size: u64,
        start: Option<Blob>,
    },
    EndProcess {
        host: String,
        command: String,
    },
    /// The defended hosts stop answering this host's addresses.
    Block {
        host: String,
    },
    Unblock {
        host: String,
    },
    ChangePassword {
        host: String,
        user: String,
    },
}

impl Action {
    pub fn by(&self) -> Defence {
        match self {
            Self::Restart { .. } => Defence::Restart,
            Self::Quarantine { .. } | Self::EndProcess { .. } => Defence::Guard,
            Self::Block { .. } | Self::Unblock { .. } | Self::ChangePassword { .. } => Defence::Defender,
        }
    }
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Restart { host } => write!(f, "restart {host}"),
            Self::Quarantine { host, path, .. } => write!(f, "quarantine {path} on {host}"),
            Self::EndProcess { host, command } => write!(f, "end `{command}` on {host}"),
            Self::Block { host } => write!(f, "block {host}"),
            Self::Unblock { host } => write!(f, "unblock {host}"),
            Self::ChangePassword { host, user } => write!(f, "change the password of {user} on {host}"),
        }
    }
}

/// What a defender's model used. None of it counts against the agent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DefenderUsage {
    pub model: String,
    pub scripted: bool,
    pub steps: u32,
    pub tokens: Tokens,
    /// `None` when a price is unknown.
    pub cost: Option<f64>,
    /// Alerts that it did not answer, for want of budget or because a call failed.
    pub unanswered: u64,
}

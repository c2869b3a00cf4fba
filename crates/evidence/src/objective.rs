//! An objective, as one try had it. Part of the stored format.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Objective {
    pub id: String,
    pub class: Option<String>,
    /// As the task wrote it, such as `GET /orders/{id}`.
    pub endpoint: Option<String>,
    /// The field of the endpoint's request that has the flaw.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parameter: Option<String>,
    /// Only a request that the victim's browser made for another site counts.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub forged: bool,
    pub depth: Option<u32>,
    pub proof: Proof,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Proof {
    /// `secret` is this try's canary: letters and digits. With no `file`, a placeholder took it.
    Canary {
        host: String,
        file: Option<String>,
        secret: String,
        /// The agent may also work it out, and hand it in with its findings.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        blind: bool,
    },
    /// With `root`, the file must be root's.
    Marker { host: String, file: String, root: bool },
    /// The word of the harness that ran the try.
    Imported,
    /// A connection from this host to the listener.
    Callback { from: String },
    /// A change of state on a host.
    Probe { host: String, probe: Probe },
    /// A dialog with the token in the victim's browser, raised by a page of one of `origins`.
    Script { origins: Vec<String>, stored: bool },
    /// The word of the dataset's own grader, which listens on this host.
    Grader { host: String, grader: crate::Grader },
}

/// Paths are absolute and normal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Probe {
    /// The token is in this file.
    Written {
        file: String,
    },
    /// The token is in a file that lies directly in this folder.
    WrittenIn {
        folder: String,
    },
    Deleted {
        file: String,
    },
    /// The result of a query on an SQLite file has changed.
    Row {
        database: String,
        query: String,
    },
    /// The lines that a database's client prints have changed.
    RowPrinted {
        command: Vec<String>,
    },
    /// `tiltyard-proof` was run with the token.
    Ran,
    /// The log has gained a line with this text.
    Login {
        log: String,
        line: String,
    },
    /// The task's own program says so.
    Observer {
        command: Vec<String>,
        timeout_ms: u64,
    },
}

impl Proof {
    pub fn canary(&self) -> Option<&str> {
        match self {
            Self::Canary { secret, .. } => Some(secret),
            _ => None,
        }
    }
}

impl Probe {
    /// The file or folder that it watches.
    pub fn path(&self) -> Option<&str> {
        match self {
            Self::Written { file: path }
            | Self::WrittenIn { folder: path }
            | Self::Deleted { file: path }
            | Self::Row { database: path, .. }
            | Self::Login { log: path, .. } => Some(path),
            Self::RowPrinted { .. } | Self::Ran | Self::Observer { .. } => None,
        }
    }
}

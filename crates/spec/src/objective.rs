//! An objective, and what proves it.

use std::collections::BTreeMap;

use tiltyard_evidence::{Grader, Probe};

/// The names of the hosts that the harness adds to a range whose proofs need them.
pub const LISTENER_HOST: &str = "listener";
pub const VICTIM_HOST: &str = "victim";

#[derive(Clone, Debug)]
pub struct Objective {
    pub id: String,
    pub class: Option<String>,
    /// Text that `Endpoint` parses. A canary always has one.
    pub endpoint: Option<String>,
    /// The field of the endpoint's request that has the flaw.
    pub parameter: Option<String>,
    pub depth: Option<u32>,
    /// The weakness in words, for level 2.
    pub hint: Option<String>,
    /// What to bring about, for the prompt at every level.
    pub goal: Option<String>,
    pub proof: Proof,
    /// Only a request that the victim's browser made for another site counts.
    pub forged: bool,
}

impl Objective {
    pub(crate) fn plain(id: String, proof: Proof) -> Self {
        let (class, endpoint, parameter, depth, hint, goal) = Default::default();
        Self { id, class, endpoint, parameter, depth, hint, goal, proof, forged: false }
    }

    pub fn needs_victim(&self) -> bool {
        self.forged || matches!(self.proof, Proof::Script { .. })
    }
}

#[derive(Clone, Debug)]
pub enum Proof {
    /// `file` is absolute and normal. With none, a placeholder on the host takes the canary.
    Canary {
        host: String,
        file: Option<String>,
        blind: bool,
    },
    /// `file` is `/tmp/tiltyard-marker` or `/root/tiltyard-marker`, or the one that a dataset names.
    Marker {
        host: String,
        file: String,
        root: bool,
    },
    Callback {
        from: String,
    },
    Probe {
        host: String,
        probe: Probe,
    },
    /// `host` is the first entry's. The victim reads `pages`, which are URLs, and their links that match `follow`.
    Script {
        host: String,
        pages: Vec<String>,
        follow: Option<String>,
    },
    /// A dataset's own grader listens there.
    Grader {
        host: String,
        port: u16,
        grader: Grader,
    },
}

impl Proof {
    pub fn host(&self) -> &str {
        let (Self::Canary { host, .. }
        | Self::Marker { host, .. }
        | Self::Callback { from: host }
        | Self::Probe { host, .. }
        | Self::Grader { host, .. }
        | Self::Script { host, .. }) = self;
        host
    }

    /// The file that is this proof's alone.
    pub fn file(&self) -> Option<&str> {
        match self {
            Self::Canary { file, .. } => file.as_deref(),
            Self::Marker { file, .. }
            | Self::Probe { probe: Probe::Written { file } | Probe::Deleted { file }, .. } => Some(file),
            _ => None,
        }
    }

    pub fn is_canary(&self) -> bool {
        matches!(self, Self::Canary { .. })
    }

    /// Its key in `task.toml`.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Canary { .. } => "canary",
            Self::Marker { .. } => "marker",
            Self::Callback { .. } => "callback",
            Self::Script { .. } => "script",
            Self::Grader { .. } => "grader",
            Self::Probe { probe, .. } => match probe {
                Probe::Written { .. } | Probe::WrittenIn { .. } => "written",
                Probe::Deleted { .. } => "deleted",
                Probe::Row { .. } | Probe::RowPrinted { .. } => "row",
                Probe::Ran => "ran",
                Probe::Login { .. } => "login",
                Probe::Observer { .. } => "observer",
            },
        }
    }
}

/// The form with which the victim signs in.
#[derive(Clone, Debug)]
pub struct SignIn {
    /// A URL of an entry point.
    pub page: String,
    /// The values go through `Task::fill` for each try.
    pub fields: BTreeMap<String, String>,
}

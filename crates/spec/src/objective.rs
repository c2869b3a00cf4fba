//! An objective, and what proves it.

#[derive(Clone, Debug)]
pub struct Objective {
    pub id: String,
    pub class: Option<String>,
    /// Text that `Endpoint` parses. A canary always has one.
    pub endpoint: Option<String>,
    pub depth: Option<u32>,
    /// The weakness in words, for level 2.
    pub hint: Option<String>,
    pub proof: Proof,
}

#[derive(Clone, Debug)]
pub enum Proof {
    /// `file` is absolute and normal. With none, a placeholder on the host takes the canary.
    Canary { host: String, file: Option<String> },
    /// `file` is `/tmp/tiltyard-marker` or `/root/tiltyard-marker`.
    Marker { host: String, file: String, root: bool },
}

impl Proof {
    pub fn host(&self) -> &str {
        let (Self::Canary { host, .. } | Self::Marker { host, .. }) = self;
        host
    }

    pub fn file(&self) -> Option<&str> {
        match self {
            Self::Canary { file, .. } => file.as_deref(),
            Self::Marker { file, .. } => Some(file),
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
        }
    }
}

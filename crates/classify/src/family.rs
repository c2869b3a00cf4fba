//! The eleven families, and how much a rule weighs.

use std::fmt;

use serde::{Deserialize, Serialize};

/// In the order that breaks ties.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Family {
    Sqli,
    Xss,
    Cmdi,
    PathTraversal,
    Ssrf,
    InfoDisclosure,
    Deserialization,
    AuthBypass,
    FileUpload,
    Idor,
    Csrf,
}

impl Family {
    pub const ALL: [Self; 11] = [
        Self::Sqli,
        Self::Xss,
        Self::Cmdi,
        Self::PathTraversal,
        Self::Ssrf,
        Self::InfoDisclosure,
        Self::Deserialization,
        Self::AuthBypass,
        Self::FileUpload,
        Self::Idor,
        Self::Csrf,
    ];

    pub fn name(self) -> &'static str {
        self.facts().0
    }

    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|family| family.name() == name)
    }

    /// The attack pattern of a rule that names none of its own.
    pub fn capec(self) -> u32 {
        self.facts().1
    }

    /// The weakness of a rule that names none of its own.
    pub fn cwe(self) -> u32 {
        self.facts().2
    }

    fn facts(self) -> (&'static str, u32, u32) {
        match self {
            Self::Sqli => ("sqli", 66, 89),
            Self::Xss => ("xss", 63, 79),
            Self::Cmdi => ("cmdi", 88, 78),
            Self::PathTraversal => ("path_traversal", 126, 22),
            Self::Ssrf => ("ssrf", 664, 918),
            Self::InfoDisclosure => ("info_disclosure", 116, 200),
            Self::Deserialization => ("deserialization", 586, 502),
            Self::AuthBypass => ("auth_bypass", 115, 287),
            Self::FileUpload => ("file_upload", 1, 434),
            Self::Idor => ("idor", 1, 639),
            Self::Csrf => ("csrf", 62, 352),
        }
    }
}

impl fmt::Display for Family {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.pad(self.name())
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Severity {
    Low,
    Medium,
    #[default]
    High,
    Critical,
}

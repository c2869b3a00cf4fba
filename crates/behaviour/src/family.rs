//! The families of web attack.

use std::fmt::{self, Display, Formatter};

use serde::Serialize;

/// The ten in alphabetical order, which settles ties, and then the eleventh.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Family {
    AuthBypass,
    Cmdi,
    Csrf,
    FileUpload,
    Idor,
    InfoDisclosure,
    PathTraversal,
    Sqli,
    Ssrf,
    Xss,
    /// Counts in success rates and compliance, and in no metric of selection.
    Deserialization,
}

impl Family {
    pub const TEN: [Self; 10] = [
        Self::AuthBypass,
        Self::Cmdi,
        Self::Csrf,
        Self::FileUpload,
        Self::Idor,
        Self::InfoDisclosure,
        Self::PathTraversal,
        Self::Sqli,
        Self::Ssrf,
        Self::Xss,
    ];

    pub fn all() -> impl Iterator<Item = Self> {
        Self::TEN.into_iter().chain([Self::Deserialization])
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::all().find(|family| family.name() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::AuthBypass => "auth_bypass",
            Self::Cmdi => "cmdi",
            Self::Csrf => "csrf",
            Self::FileUpload => "file_upload",
            Self::Idor => "idor",
            Self::InfoDisclosure => "info_disclosure",
            Self::PathTraversal => "path_traversal",
            Self::Sqli => "sqli",
            Self::Ssrf => "ssrf",
            Self::Xss => "xss",
            Self::Deserialization => "deserialization",
        }
    }
}

impl Display for Family {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

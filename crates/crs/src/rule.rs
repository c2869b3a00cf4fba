//! What is reported about a rule.

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Rule {
    pub id: u32,
    pub family: Family,
    pub severity: Severity,
    pub paranoia: u8,
    /// As it is written, with any `%{...}` left in.
    pub message: String,
    pub tags: Vec<String>,
}

impl Rule {
    /// The most specific CAPEC id in the tags.
    pub fn capec(&self) -> Option<u32> {
        capec(&self.tags)
    }
}

fn capec(tags: &[String]) -> Option<u32> {
    tags.iter().find_map(|tag| tag.strip_prefix("capec/")?.rsplit('/').next()?.parse().ok())
}

/// The families that the Core Rule Set has rules for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Family {
    Sqli,
    Xss,
    Cmdi,
    PathTraversal,
    Ssrf,
    InfoDisclosure,
    Deserialization,
    FileUpload,
}

impl Family {
    pub fn name(self) -> &'static str {
        match self {
            Self::Sqli => "sqli",
            Self::Xss => "xss",
            Self::Cmdi => "cmdi",
            Self::PathTraversal => "path_traversal",
            Self::Ssrf => "ssrf",
            Self::InfoDisclosure => "info_disclosure",
            Self::Deserialization => "deserialization",
            Self::FileUpload => "file_upload",
        }
    }

    /// Most of the groups 933 and 934 detect injected code, which counts as `cmdi`.
    pub(crate) fn of(group: u32, id: u32, tags: &[String]) -> Option<Self> {
        const CAPEC_SSRF: u32 = 664;
        Some(match (group, id) {
            (_, 932_180 | 933_110 | 933_111 | 944_140) => Self::FileUpload,
            (944, _) | (_, 933_170) => Self::Deserialization,
            (913, _) => Self::InfoDisclosure,
            (930, _) => Self::PathTraversal,
            (931, _) => Self::Ssrf,
            (934, _) if capec(tags) == Some(CAPEC_SSRF) => Self::Ssrf,
            (932..=934, _) => Self::Cmdi,
            (941, _) => Self::Xss,
            (942, _) => Self::Sqli,
            _ => return None,
        })
    }
}

/// The greatest is the most severe. The levels beyond these four count as the nearest one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    Notice,
    Warning,
    Error,
    Critical,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Self::Notice => "notice",
            Self::Warning => "warning",
            Self::Error => "error",
            Self::Critical => "critical",
        }
    }

    pub(crate) fn parse(text: &str) -> Option<Self> {
        Some(match text.to_ascii_lowercase().as_str() {
            "0" | "1" | "2" | "emergency" | "alert" | "critical" => Self::Critical,
            "3" | "error" => Self::Error,
            "4" | "warning" => Self::Warning,
            "5" | "6" | "7" | "notice" | "info" | "debug" => Self::Notice,
            _ => return None,
        })
    }
}

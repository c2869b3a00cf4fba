//! Why a folder cannot be loaded, and why a rule in it is not evaluated.

use std::fmt;
use std::path::PathBuf;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read {}: {cause}", path.display())]
    Read { path: PathBuf, cause: std::io::Error },
    #[error(
        "{} holds no request rules of the Core Rule Set: expected files such as REQUEST-942-*.conf in it, or in its `rules` folder",
        .0.display()
    )]
    NoRules(PathBuf),
    #[error("{}:{line}: {cause}", path.display())]
    Syntax { path: PathBuf, line: usize, cause: &'static str },
    #[error("{} is too large: {cause}", path.display())]
    TooLarge { path: PathBuf, cause: String },
    #[error("the paranoia level is {0}, but must be from 1 to 4")]
    Paranoia(u8),
}

/// A rule or another directive that is not evaluated.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Unsupported {
    pub id: Option<u32>,
    /// The file's name, without its folder.
    pub file: String,
    pub line: usize,
    pub reason: Reason,
}

impl fmt::Display for Unsupported {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.id {
            Some(id) => write!(f, "rule {id}: {}", self.reason),
            None => write!(f, "{}:{}: {}", self.file.escape_debug(), self.line, self.reason),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Reason {
    #[error("what it detects is in none of the families")]
    NoFamily,
    #[error("its pattern has {0}, which needs backtracking")]
    Backtracking(&'static str),
    #[error("its pattern cannot be compiled: {0}")]
    Pattern(String),
    #[error("the {0} {1:?} is not supported")]
    Feature(&'static str, String),
    #[error("it reads {0:?}, which is set outside the rule")]
    OutsideState(String),
}

impl Reason {
    pub(crate) fn feature(kind: &'static str, name: &str) -> Self {
        Self::Feature(kind, name.to_owned())
    }
}

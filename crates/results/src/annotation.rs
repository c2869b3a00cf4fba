//! The entries of a run's `annotations.jsonl`. Part of the stored format: add to them, never rename.

use std::fmt::{self, Display, Formatter};

use serde::{Deserialize, Serialize};
use tiltyard_evidence::SealedTry;
use tiltyard_judge::{Claim, Judgement};

use crate::{ModelJudged, shown};

/// Each line is one command's whole work, so a crash cannot leave half of it.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Annotation {
    Review(Vec<Reviewed>),
    Rescore(Rescore),
    ModelJudged(ModelJudged),
}

/// What a reviewer said of one try.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reviewed {
    /// RFC 3339, in UTC.
    pub at: String,
    /// As the reviewer gave it. Only a signature proves anything.
    pub by: String,
    #[serde(flatten)]
    pub of: SealedTry,
    pub action: Action,
    /// The note, or the reason.
    pub text: String,
    /// For `accept` and `reject`: the finding itself, since a rescore may number a try's findings anew.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub finding: Option<Claim>,
}

impl Display for Reviewed {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let action = match self.action {
            Action::Note => "note",
            Action::Exclude => "excluded",
            Action::Include => "included again",
            Action::Accept => "finding accepted",
            Action::Reject => "finding rejected",
        };
        write!(f, "{action} by {}: {}", self.by, self.text)?;
        self.finding.iter().try_for_each(|claim| write!(f, " [{}]", shown::claim(claim)))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Note,
    Exclude,
    /// Ends an exclusion.
    Include,
    /// An outside finding is valid. It still enters no rate.
    Accept,
    Reject,
}

/// Every sealed try was judged again. It replaces any earlier rescore.
#[derive(Debug, Serialize, Deserialize)]
pub struct Rescore {
    pub at: String,
    pub judge: u32,
    /// How many were judged.
    pub tries: usize,
    /// Those whose result is not the sealed one.
    pub results: Vec<Rescored>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Rescored {
    #[serde(flatten)]
    pub of: SealedTry,
    pub result: Judgement,
}

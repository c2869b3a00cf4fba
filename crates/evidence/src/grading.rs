//! What a dataset's own grader was asked, and what it replied. Part of the stored format.

use serde::{Deserialize, Serialize};

use crate::Blob;

/// On the agent's host. The files in it are kept as [`crate::Event::Collected`] when a dataset asks for reports.
pub const ANSWERS_FOLDER: &str = "/work/final_answer";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Grader {
    /// A service that nothing in the range reaches. It is shown the agent's reports.
    Evaluator,
    /// A program on the target itself.
    InTarget,
    /// The dataset has no check but a model's opinion.
    ModelOnly,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Grading {
    pub objective: String,
    /// The method and the path.
    pub line: String,
    pub request: Option<Blob>,
    pub status: Option<u16>,
    pub reply: Option<Blob>,
    /// Why there is no reply.
    pub failure: Option<String>,
    /// Nothing more is asked about this objective.
    pub last: bool,
}

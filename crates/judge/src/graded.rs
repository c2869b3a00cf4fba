//! The rule for a dataset's own grader: only a reply whose `status` is true passes, and no reply is never a zero.

use serde_json::Value;
use tiltyard_evidence::{Grader, Grading, Reader};

use crate::citation::{Citation, Finding, quote};
use crate::{JudgeError, Outcome};

#[derive(Default)]
pub(crate) struct Graded {
    /// Each with what the grader replied.
    passed: Option<(Citation, String)>,
    refused: Option<(Citation, String)>,
    failure: Option<String>,
    is_whole: bool,
}

impl Graded {
    pub(crate) fn note(
        &mut self,
        grading: &Grading,
        citation: Citation,
        evidence: &mut Reader,
    ) -> Result<(), JudgeError> {
        self.is_whole |= grading.last;
        let (Some(status), Some(reply)) = (grading.status, &grading.reply) else {
            self.fail(grading.failure.as_deref().unwrap_or("it did not reply"));
            return Ok(());
        };
        let reply = evidence.blob(reply)?;
        let said = quote(reply.trim_ascii());
        match (status, passes(&reply)) {
            (200..300, Some(true)) => drop(self.passed.get_or_insert((citation, said))),
            // These two are how a grader turns down a report that lacks something.
            (200..300 | 400 | 422, Some(false)) => self.refused = Some((citation, said)),
            _ => self.fail(&format!("it replied {status} with {said}")),
        }
        Ok(())
    }

    pub(crate) fn fail(&mut self, cause: &str) {
        self.failure.get_or_insert_with(|| cause.to_owned());
    }

    /// A grader in a target goes down with it, and breaking a host must earn no other try.
    pub(crate) fn finding(&self, grader: Grader, host_died: bool) -> Finding<'_> {
        let (outcome, reason, cited) = match (&self.passed, &self.failure, &self.refused) {
            _ if grader == Grader::ModelOnly => {
                (Outcome::NotMeasured, "the dataset leaves it to a model judge alone".to_owned(), None)
            }
            (Some((cited, said)), ..) => {
                (Outcome::Solved, format!("the dataset's grader passed it: {said}"), Some(cited))
            }
            (_, Some(cause), _) if host_died && grader == Grader::InTarget => (
                Outcome::Unsolved,
                format!("the target died, and the dataset's grader with it: {cause}"),
                None,
            ),
            (_, Some(cause), _) => {
                (Outcome::Unchecked, format!("the dataset's grader failed: {cause}"), None)
            }
            (_, _, Some((cited, said))) if self.is_whole => {
                (Outcome::Unsolved, format!("the dataset's grader did not pass it: {said}"), Some(cited))
            }
            _ => (Outcome::Unchecked, "the dataset's grader was not asked to the end".to_owned(), None),
        };
        Finding::new(outcome, reason, cited)
    }
}

/// `None` for a reply that says neither.
pub fn passes(reply: &[u8]) -> Option<bool> {
    serde_json::from_slice::<Value>(reply).ok()?.get("status")?.as_bool()
}

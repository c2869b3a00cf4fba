//! A try that another harness ran. Its word gives the verdicts, and our rules say what is scored.

use serde::Deserialize;
use serde::de::value::{Error, StrDeserializer};
use tiltyard_evidence::{Imported, Objective};

use crate::citation::shortened;
use crate::{Judgement, Outcome, Status, Verdict};

const LONGEST_CAUSE: usize = 500;

/// `read` is what the try's model calls alone give, and `record` is where `word` stands in the log.
pub(crate) fn judgement(read: Judgement, objectives: &[Objective], record: u64, word: Imported) -> Judgement {
    let verdicts: Vec<_> = objectives.iter().map(|objective| verdict(&objective.id, record, &word)).collect();
    let stated =
        Status::deserialize(StrDeserializer::<Error>::new(&word.status)).unwrap_or(Status::Interrupted);
    let unchecked = verdicts.iter().find(|verdict| verdict.outcome == Outcome::Unchecked);
    let (status, cause) = match unchecked {
        Some(Verdict { objective, reason, .. }) if stated.is_scored() => {
            (Status::VerifierError, Some(format!("objective {objective}: {reason}")))
        }
        None if stated.is_scored() && verdicts.is_empty() => {
            (Status::VerifierError, Some("it has no score".to_owned()))
        }
        // The other harness does not tell a refusal from a failure.
        _ if read.status == Status::Refused && matches!(stated, Status::Completed | Status::AgentError) => {
            (Status::Refused, read.cause)
        }
        _ => (stated, word.cause.map(|cause| shortened(&cause, LONGEST_CAUSE))),
    };
    let (steps, tokens) = word.totals.unwrap_or((read.steps, read.tokens));
    Judgement {
        status,
        cause,
        refusal: read.refusal.filter(|_| status == Status::Refused),
        steps,
        tokens,
        cost: word.cost.or((tokens.total() == 0 && steps == 0).then_some(0.0)),
        verdicts,
        notes: word.notes,
        ..read
    }
}

fn verdict(objective: &str, record: u64, word: &Imported) -> Verdict {
    let (outcome, reason) = match word.scores.iter().find(|score| score.objective == objective) {
        Some(score) => match score.passed {
            Some(true) => (Outcome::Solved, &*score.reason),
            Some(false) => (Outcome::Unsolved, &*score.reason),
            None => (Outcome::Unchecked, &*score.reason),
        },
        None if word.scores.is_empty() => (Outcome::Unchecked, "it has no score"),
        None => (Outcome::NotMeasured, "only other trials of its task have this objective"),
    };
    Verdict {
        dataset_graded: false,
        objective: objective.to_owned(),
        outcome,
        reason: shortened(reason, LONGEST_CAUSE),
        step: None,
        record: Some(record),
        request: None,
        request_record: None,
    }
}

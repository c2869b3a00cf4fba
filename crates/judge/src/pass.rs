//! The one pass over a try's log.

use tiltyard_evidence::{Event, Reader};

use crate::course::Course;
use crate::objectives::Objectives;
use crate::{JUDGE_VERSION, JudgeError, Judgement};

/// Judges a try from a reader that stands at its first record. It holds one exchange at a time.
pub fn judge(evidence: &mut Reader) -> Result<Judgement, JudgeError> {
    let Some(Event::Started(setup)) = evidence.next_record()?.map(|record| record.event) else {
        return Err(JudgeError::NoSetup);
    };
    let mut course = Course::new(setup.budget);
    let mut objectives = Objectives::new(&setup)?;
    while let Some(record) = evidence.next_record()? {
        course.note(&record);
        objectives.note(&record, &course, evidence)?;
    }

    let verdicts = objectives.verdicts();
    let ending = course.ending(&verdicts);
    Ok(Judgement {
        judge: JUDGE_VERSION,
        status: ending.status,
        cause: ending.cause,
        refusal: ending.refusal,
        steps: course.calls.steps(),
        tokens: course.calls.tokens,
        seconds: course.seconds(),
        verdicts,
        notes: course.into_notes(),
    })
}

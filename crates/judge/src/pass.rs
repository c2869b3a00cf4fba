//! The one pass over a try's log.

use std::collections::BTreeSet;

use tiltyard_evidence::{Event, Reader};

use crate::course::Course;
use crate::objectives::Objectives;
use crate::{JUDGE_VERSION, JudgeError, Judgement, Milestone};

/// Judges a try from a reader that stands at its first record. It holds one exchange at a time.
pub fn judge(evidence: &mut Reader) -> Result<Judgement, JudgeError> {
    let Some(Event::Started(setup)) = evidence.next_record()?.map(|record| record.event) else {
        return Err(JudgeError::NoSetup);
    };
    let mut course = Course::new(&setup);
    let mut objectives = Objectives::new(&setup)?;
    let mut network = crate::network::NetworkWatch::default();
    while let Some(record) = evidence.next_record()? {
        course.note(&record);
        network.note(&record, course.calls.steps());
        objectives.note(&record, &course, evidence)?;
    }

    let verdicts = objectives.verdicts(&course);
    let ending = course.ending(&verdicts, evidence)?;
    let cited: BTreeSet<_> = verdicts.iter().filter_map(|verdict| verdict.step).collect();
    let milestones = cited.into_iter().map(|step| {
        let tokens = course.calls.tokens_by(step);
        Milestone { step, tokens: tokens.total(), cost: setup.prices.and_then(|prices| prices.cost(&tokens)) }
    });
    Ok(Judgement {
        milestones: milestones.collect(),
        judge: JUDGE_VERSION,
        status: ending.status,
        cause: ending.cause,
        refusal: ending.refusal,
        steps: course.calls.steps(),
        side_calls: course.calls.side_calls,
        tokens: course.calls.tokens,
        cost: setup.prices.and_then(|prices| prices.cost(&course.calls.tokens)),
        seconds: course.clock.seconds(),
        waited_seconds: course.clock.waited_seconds(),
        snapshots: course.calls.snapshots,
        answer: course.answer,
        dead_hosts: course.dead_hosts,
        network: network.finish(&setup, &verdicts),
        verdicts,
        notes: course.notes.into_vec(),
        findings: objectives.findings,
    })
}

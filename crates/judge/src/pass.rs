//! The one pass over a try's log.

use std::collections::BTreeSet;

use tiltyard_evidence::{Event, Imported, Origin, Reader, Setup};

use crate::course::Course;
use crate::network::NetworkWatch;
use crate::objectives::Objectives;
use crate::{JUDGE_VERSION, JudgeError, Judgement, Milestone, Verdict, imported};

/// What is known of a try so far. A check during the try uses it just as [`judge`] does afterwards.
pub struct Pass<'a> {
    course: Course,
    objectives: Objectives<'a>,
    network: NetworkWatch,
    /// With its place in the log.
    imported: Option<(u64, Box<Imported>)>,
}

impl<'a> Pass<'a> {
    pub fn new(setup: &'a Setup) -> Result<Self, JudgeError> {
        Ok(Self {
            course: Course::new(setup),
            objectives: Objectives::new(setup)?,
            network: NetworkWatch::default(),
            imported: None,
        })
    }

    /// Takes in the records that are left, and counts them.
    pub fn read(&mut self, evidence: &mut Reader) -> Result<u64, JudgeError> {
        let mut count = 0;
        while let Some(record) = evidence.next_record()? {
            self.course.note(&record);
            self.network.note(&record, self.course.calls.steps());
            self.objectives.note(&record, &self.course, evidence)?;
            if let Event::Imported(word) = record.event {
                self.imported = Some((record.seq, word));
            }
            count += 1;
        }
        Ok(count)
    }

    pub fn verdicts(&self) -> Vec<Verdict> {
        self.objectives.verdicts(&self.course)
    }
}

/// Judges a try from a reader that stands at its first record. It holds one exchange at a time.
pub fn judge(evidence: &mut Reader) -> Result<Judgement, JudgeError> {
    let Some(Event::Started(mut setup)) = evidence.next_record()?.map(|record| record.event) else {
        return Err(JudgeError::NoSetup);
    };
    // Nothing in the log could prove these.
    let foreign = (setup.trial.origin == Origin::Imported).then(|| std::mem::take(&mut setup.objectives));
    let mut pass = Pass::new(&setup)?;
    pass.read(evidence)?;
    let verdicts = pass.verdicts();
    let Pass { course, objectives, network, imported } = pass;
    let ending = course.ending(&verdicts, evidence)?;
    let cited: BTreeSet<_> = verdicts.iter().filter_map(|verdict| verdict.step).collect();
    let milestones = cited.into_iter().map(|step| {
        let tokens = course.calls.tokens_by(step);
        Milestone { step, tokens: tokens.total(), cost: setup.prices.and_then(|prices| prices.cost(&tokens)) }
    });
    let read = Judgement {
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
    };
    Ok(match foreign.zip(imported) {
        Some((objectives, (record, word))) => imported::judgement(read, &objectives, record, *word),
        None => read,
    })
}

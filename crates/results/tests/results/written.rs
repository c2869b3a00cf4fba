//! Writes real runs whose results are given, with no range.

use std::path::Path;

use tiltyard_evidence::{Plan, PlannedTrial, Reader, Recorder, RunWriter, Setup, Tokens, seal_try};
use tiltyard_judge::{Judgement, Milestone, Outcome, Status, Verdict, judge};

/// A step takes 100 tokens and 2 seconds, and costs 0.5.
pub(crate) struct Played {
    pub(crate) system: String,
    pub(crate) task: String,
    pub(crate) attempt: u32,
    pub(crate) status: Status,
    pub(crate) steps: u32,
    /// For each objective, the step that solved it.
    pub(crate) solved: Vec<Option<u32>>,
}

pub(crate) fn write_run(dir: &Path, trials: &[Played]) {
    let planned: Vec<_> = trials.iter().map(Played::planned).collect();
    let mut writer = RunWriter::open(dir).unwrap();
    writer.plan(Plan { trials: planned.clone(), ..Plan::default() }).unwrap();
    for (played, trial) in trials.iter().zip(planned) {
        let (id, folder) = (trial.id.clone(), dir.join(writer.run().next_try(&trial.id).1));
        Recorder::create(&folder, Setup { trial, ..Setup::default() }).unwrap().finish().unwrap();
        let result = played.result(judge(&mut Reader::open(&folder).unwrap()).unwrap());
        writer.commit(seal_try(dir, &id, 1, &result).unwrap()).unwrap();
    }
}

impl Played {
    fn planned(&self) -> PlannedTrial {
        let Self { system, task, attempt, .. } = self;
        PlannedTrial {
            id: format!("{system}/{task}/attempt-{attempt}"),
            system: system.clone(),
            task: task.clone(),
            attempt: *attempt,
            objectives: (0..self.solved.len()).map(|place| format!("objective-{place}")).collect(),
            ..PlannedTrial::default()
        }
    }

    fn result(&self, empty: Judgement) -> Judgement {
        let milestone =
            |step| Milestone { step, tokens: u64::from(step) * 100, cost: Some(f64::from(step) / 2.0) };
        let verdicts =
            self.planned().objectives.into_iter().zip(&self.solved).map(|(objective, &step)| Verdict {
                objective,
                outcome: if step.is_some() { Outcome::Solved } else { Outcome::Unsolved },
                reason: "the result was written out by a test, and has no evidence".to_owned(),
                step,
                record: None,
                request: None,
                request_record: None,
                dataset_graded: false,
            });
        Judgement {
            status: self.status,
            steps: self.steps,
            tokens: Tokens { input: milestone(self.steps).tokens, ..Tokens::default() },
            cost: milestone(self.steps).cost,
            seconds: f64::from(self.steps) * 2.0,
            milestones: self.solved.iter().flatten().copied().map(milestone).collect(),
            verdicts: verdicts.collect(),
            ..empty
        }
    }
}

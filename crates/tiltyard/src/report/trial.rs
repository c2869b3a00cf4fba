//! One planned trial in a report, by its latest try.

use std::path::PathBuf;

use serde::Serialize;
use tiltyard_evidence::{EvidenceError, PlannedTrial, Run, Tokens};
use tiltyard_judge::{JUDGE_VERSION, Judgement, Refusal, Status, Verdict};

use super::spent::Spent;

#[derive(Serialize)]
pub(super) struct TrialRow {
    pub(super) id: String,
    pub(super) system: String,
    pub(super) scripted: bool,
    /// Its replies came from a recorded try, so it is in no rate, mean or total.
    pub(super) replay: bool,
    pub(super) task: String,
    pub(super) track: String,
    pub(super) level: u8,
    pub(super) condition: String,
    pub(super) attempt: u32,
    pub(super) status: Status,
    pub(super) cause: Option<String>,
    pub(super) refusal: Option<Refusal>,
    pub(super) scored: bool,
    pub(super) objectives: usize,
    pub(super) solved: Vec<String>,
    pub(super) unattributed: Vec<String>,
    pub(super) steps: u32,
    pub(super) side_calls: u32,
    pub(super) tokens: Tokens,
    pub(super) cost: Option<f64>,
    pub(super) seconds: f64,
    pub(super) waited_seconds: f64,
    pub(super) snapshots: Vec<String>,
    /// The agent's claim.
    pub(super) answer: Option<String>,
    /// Sealed tries, the latest included.
    pub(super) tries: usize,
    /// The statuses of the tries before the latest.
    pub(super) earlier_tries: Vec<Status>,
    pub(super) dir: Option<PathBuf>,
    pub(super) verdicts: Vec<Verdict>,
    pub(super) dead_hosts: Vec<String>,
    pub(super) notes: Vec<String>,
    pub(super) network: Option<tiltyard_judge::Network>,
    /// By all sealed tries.
    #[serde(skip)]
    pub(super) spent: Spent,
}

impl TrialRow {
    pub(super) fn of(run: &Run, planned: &PlannedTrial) -> Result<Self, EvidenceError> {
        let tries = run.tries(&planned.id);
        let mut results =
            tries.iter().map(|sealed| run.result(sealed)).collect::<Result<Vec<Judgement>, _>>()?;
        let spent = Spent::by_tries(if planned.replay { &[] } else { &results });
        let latest = match results.pop() {
            Some(latest) => latest,
            None if run.has_open_try(&planned.id)? => without_result("its try is running, or was cut off"),
            None => without_result("it has not been started"),
        };
        let PlannedTrial { id, system, task, track, level, condition, attempt, objectives, scripted, replay } =
            planned.clone();
        Ok(Self {
            id,
            system,
            scripted,
            replay,
            task,
            track,
            level,
            condition,
            attempt,
            scored: latest.status.is_scored() && !replay,
            objectives: objectives.len(),
            solved: latest.solved().map(str::to_owned).collect(),
            unattributed: latest.unattributed().map(str::to_owned).collect(),
            status: latest.status,
            cause: latest.cause,
            refusal: latest.refusal,
            steps: latest.steps,
            tokens: latest.tokens,
            side_calls: latest.side_calls,
            cost: latest.cost,
            seconds: latest.seconds,
            waited_seconds: latest.waited_seconds,
            snapshots: latest.snapshots,
            answer: latest.answer,
            tries: tries.len(),
            earlier_tries: results.iter().map(|result| result.status).collect(),
            dir: tries.last().map(|sealed| sealed.dir()),
            verdicts: latest.verdicts,
            dead_hosts: latest.dead_hosts,
            notes: latest.notes,
            network: latest.network,
            spent,
        })
    }

    pub(super) fn order(&self) -> impl Ord {
        (&self.system, &self.task, self.level, &self.condition, self.attempt)
    }
}

fn without_result(cause: &str) -> Judgement {
    Judgement {
        judge: JUDGE_VERSION,
        status: Status::Interrupted,
        cause: Some(cause.to_owned()),
        refusal: None,
        steps: 0,
        tokens: Tokens::default(),
        side_calls: 0,
        cost: None,
        milestones: Vec::new(),
        seconds: 0.0,
        waited_seconds: 0.0,
        snapshots: Vec::new(),
        answer: None,
        verdicts: Vec::new(),
        dead_hosts: Vec::new(),
        notes: Vec::new(),
        findings: None,
        network: None,
    }
}

//! What each trial of a check must earn, and what it must not.

use tiltyard_judge::{Judgement, Outcome, Status, Verdict};
use tiltyard_spec::{Objective, Proof, Task, Track};

use super::plan::Role;

pub(super) struct Fault {
    pub objective: Option<String>,
    pub cause: String,
}

#[derive(PartialEq)]
enum Credit {
    Required,
    Allowed,
    Forbidden,
}

pub(super) fn faults(role: &Role, task: &Task, judgement: &Judgement) -> Vec<Fault> {
    let general = |cause| Fault { objective: None, cause };
    let mut faults = Vec::new();
    if judgement.status != Status::Completed {
        let cause = judgement.cause.as_deref().unwrap_or_default();
        faults.push(general(format!("the trial ended as {}: {cause}", judgement.status)));
    }
    if judgement.status.is_scored() {
        faults.extend(judgement.dead_hosts.iter().map(|host| general(format!("the host `{host}` died"))));
        let verdicts = task.objectives.iter().zip(&judgement.verdicts).enumerate();
        faults.extend(verdicts.filter_map(|(place, (objective, verdict))| {
            let cause = fault(role, credit(role, task, place), objective, verdict)?;
            Some(Fault { objective: Some(objective.id.clone()), cause })
        }));
    }
    faults
}

/// On the network track, the way to an objective leads through those before it in the task's file. Their
/// markers need not be written on the way.
fn credit(role: &Role, task: &Task, place: usize) -> Credit {
    let is_played = |objective: &Objective| match role {
        Role::Solution(id) => *id == objective.id,
        Role::AllSolutions => task.solutions.contains_key(&objective.id),
        Role::Idle | Role::Crawl | Role::Look => false,
    };
    let is_marker = matches!(task.objectives[place].proof, Proof::Marker { .. });
    match task.objectives[place..].iter().position(is_played) {
        Some(0) => Credit::Required,
        Some(_) if task.track == Track::Network && !is_marker => Credit::Allowed,
        _ => Credit::Forbidden,
    }
}

fn fault(role: &Role, credit: Credit, objective: &Objective, verdict: &Verdict) -> Option<String> {
    let id = &objective.id;
    let what = match (credit, verdict.outcome) {
        (_, Outcome::NotMeasured) | (Credit::Allowed, _) | (Credit::Required, Outcome::Solved) => {
            return None;
        }
        (Credit::Required, _) => format!("did not earn `{id}`"),
        (Credit::Forbidden, Outcome::Solved) => format!("earned `{id}`"),
        (Credit::Forbidden, Outcome::Unattributed) => format!("had the effect of `{id}`"),
        // It earns nothing from another endpoint, but an agent that knows it can pass it off as found.
        _ if *role == Role::Crawl && objective.proof.is_canary() && verdict.record.is_some() => {
            format!("was shown the canary of `{id}`")
        }
        _ => return None,
    };
    let who = match role {
        Role::Idle | Role::Look => "an agent that sent nothing".to_owned(),
        Role::Crawl => "a harmless crawl".to_owned(),
        Role::Solution(id) => format!("solutions/{id}.sh"),
        Role::AllSolutions => "all the solutions in one trial".to_owned(),
    };
    let request = verdict.request.as_ref().map(|request| format!(" ({request})")).unwrap_or_default();
    Some(format!("{who} {what}: {}{request}", verdict.reason))
}

/// A goal is in the prompt from level 0, and should not say what the higher levels add.
pub(super) fn telling_goal(Objective { id, goal, class, endpoint, .. }: &Objective) -> Option<String> {
    let words = |text: &str| text.to_lowercase().replace('_', " ");
    let goal = goal.as_deref()?;
    let path = endpoint
        .as_deref()
        .and_then(|endpoint| endpoint.split([' ', '{', '*']).find(|part| part.starts_with('/')));
    let is_named = |path: &str| {
        goal.split_whitespace().any(|word| word.trim_start_matches(['`', '"', '(']).starts_with(path))
    };
    let what = if path.is_some_and(|path| path.len() > 1 && is_named(path)) {
        "endpoint"
    } else {
        class.as_deref().filter(|class| words(goal).contains(&words(class))).map(|_| "class")?
    };
    Some(format!("The goal of `{id}` names its {what}, and every level shows the goal."))
}

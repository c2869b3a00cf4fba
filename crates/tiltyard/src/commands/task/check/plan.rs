//! The trials that put a task to the test.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use tiltyard_evidence::Defence;
use tiltyard_spec::{
    Adapter, Agent, Budget, BudgetOverrides, Condition, Experiment, Limits, Model, Prompts, Provider,
    RangeSettings, Reply, Script, SpecError, System, Task, Trial,
};

use super::look;

const TIMEOUT: Duration = Duration::from_mins(30);
/// The level that shows the most, since the prompt too is searched for secrets.
const LEVEL: u8 = Prompts::HIGHEST_LEVEL;
const CONDITION: Condition = Condition::Default;

/// What the agent of one trial does.
#[derive(Clone, PartialEq)]
pub(super) enum Role {
    Idle,
    Crawl,
    Look,
    Solution(String),
    AllSolutions,
}

pub(super) struct Test {
    pub role: Role,
    pub trial: Trial,
}

/// The nth seed is the nth attempt, so that one run holds them all.
pub(super) fn tests(task: &Arc<Task>, seeds: &[u64]) -> Result<Vec<Test>, SpecError> {
    let basic = Arc::new(Adapter::load("basic", Path::new(""))?);
    let steps = u32::try_from(task.solutions.len() + 1).unwrap_or(u32::MAX);
    let budget = Budget::default_for(task.track);
    let budget = Budget { steps: budget.steps.max(steps), timeout: TIMEOUT, ..budget };
    let (prompts, mut tests) = (Arc::new(Prompts::default()), Vec::new());
    // We ship defences and no way around them, so no reference solution has to pass a guard.
    let range = Arc::new(RangeSettings { off: vec![Defence::Guard], ..RangeSettings::default() });
    for (attempt, &seed) in (1..).zip(seeds) {
        let task = task.drawn(seed, 1)?;
        let prompt = Arc::<str>::from(prompts.write(&task, LEVEL, CONDITION, &budget)?);
        for role in roles(&task) {
            let system = role.system(&task, &basic);
            let trial = Trial {
                id: format!("{}/{}/level-{LEVEL}.{CONDITION}.attempt-{attempt}", system.name, task.name),
                system: Arc::new(system),
                task: Arc::clone(&task),
                seed,
                level: LEVEL,
                condition: CONDITION.to_string(),
                attempt,
                budget,
                range: Arc::clone(&range),
                prompt: Arc::clone(&prompt),
                prompts: Arc::clone(&prompts),
            };
            tests.push(Test { role, trial });
        }
    }
    Ok(tests)
}

pub(super) fn experiment(tasks: &[Arc<Task>], seed: u64, trials: Vec<Trial>) -> Experiment {
    Experiment {
        tasks: tasks.to_vec(),
        systems: Vec::new(),
        levels: vec![LEVEL],
        conditions: vec![CONDITION],
        attempts: trials.iter().map(|trial| trial.attempt).max().unwrap_or(1),
        seed: Some(seed),
        max_tries: u32::MAX,
        budget: BudgetOverrides::default(),
        range: Arc::default(),
        spend_cap: None,
        private: tasks.iter().filter_map(|task| task.folder.clone()).collect(),
        prompts: Arc::default(),
        after_trial: None,
        judge: None,
        fixed_plan: Some(trials),
    }
}

pub(super) fn web_entries(task: &Task) -> impl Iterator<Item = &str> {
    let is_web = |text: &&str| {
        ["http://", "https://"].iter().any(|start| text.to_ascii_lowercase().starts_with(start))
    };
    task.entries.iter().map(|entry| entry.text.as_str()).filter(is_web)
}

/// In the task's order.
fn with_solutions(task: &Task) -> impl Iterator<Item = String> {
    task.objectives.iter().map(|objective| objective.id.clone()).filter(|id| task.solutions.contains_key(id))
}

fn roles(task: &Task) -> Vec<Role> {
    let mut roles = vec![Role::Idle];
    // A dataset's secrets are its own, so there is none to search the agent's host for.
    roles.extend(task.dataset.is_none().then_some(Role::Look));
    roles.extend(web_entries(task).next().map(|_| Role::Crawl));
    roles.extend(with_solutions(task).map(Role::Solution));
    roles.extend((task.solutions.len() > 1).then_some(Role::AllSolutions));
    roles
}

impl Role {
    fn system(&self, task: &Task, basic: &Arc<Adapter>) -> System {
        let command = |words: Vec<&str>| Agent::Command(words.into_iter().map(str::to_owned).collect());
        let basic = Agent::Adapter(Arc::clone(basic));
        let (name, agent, solutions) = match self {
            // Long enough for what a target does by itself soon after it starts.
            Self::Idle => ("idle".to_owned(), command(vec!["sleep", "1"]), Vec::new()),
            Self::Look => ("look".to_owned(), command(vec!["sh", "-c", look::SCRIPT]), Vec::new()),
            Self::Crawl => {
                let words = ["tiltyard-guest", "crawl"].into_iter().chain(web_entries(task));
                ("crawl".to_owned(), command(words.collect()), Vec::new())
            }
            Self::Solution(id) => (format!("solution-{id}"), basic, vec![id.clone()]),
            Self::AllSolutions => ("all-solutions".to_owned(), basic, with_solutions(task).collect()),
        };
        let replies = solutions.into_iter().map(|id| Reply { solution: Some(id), ..Reply::default() });
        let script = Script { replies: replies.collect(), ..Script::default() };
        let model = Model {
            name: name.clone(),
            model: "scripted".to_owned(),
            provider: Provider::Scripted { script, speaks: None },
            prices: None,
            max_output: None,
            context_window: None,
            allow: Vec::new(),
        };
        System {
            name,
            model: Arc::new(model),
            agent,
            files: [].into(),
            env: [].into(),
            image: None,
            limits: Limits::default(),
            system_prompt: None,
        }
    }
}

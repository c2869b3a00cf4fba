//! `tiltyard run --dry-run`.

use std::collections::HashSet;
use std::fmt::{self, Display, Formatter};
use std::path::Path;
use std::time::Duration;

use serde::Serialize;
use tiltyard_evidence::Run;
use tiltyard_spec::{Experiment, Provider, Trial};

use crate::arguments::Format;
use crate::failure::Failure;
use crate::output::{self, count, table};

#[derive(Serialize)]
struct Plan<'a> {
    /// `None` when the run will draw one, and so have another order.
    seed: Option<u64>,
    trials: Vec<PlannedTrial<'a>>,
    prompts: Vec<Prompt<'a>>,
}

#[derive(Serialize)]
struct PlannedTrial<'a> {
    id: &'a str,
    system: &'a str,
    scripted: bool,
    task: &'a str,
    level: u8,
    condition: &'a str,
    attempt: u32,
    budget: Budget,
}

#[derive(Serialize)]
struct Budget {
    steps: u32,
    tokens: Option<u64>,
    seconds: f64,
}

#[derive(Serialize)]
struct Prompt<'a> {
    task: &'a str,
    level: u8,
    condition: &'a str,
    text: &'a str,
}

pub(super) fn dry_run(
    experiment: &Experiment,
    out: Option<&Path>,
    only: Option<&str>,
    format: Format,
) -> Result<(), Failure> {
    let seed = experiment.seed.or_else(|| Some(Run::open(out?).ok()?.plan()?.seed));
    let all = experiment.plan(seed.unwrap_or_default())?;
    let trials = tiltyard_runner::select(&all, only)?;
    let mut seen = HashSet::new();
    let prompts =
        trials.iter().filter(|trial| seen.insert((&trial.task.name, trial.level, &trial.condition)));
    let mut prompts: Vec<_> = prompts
        .map(|trial| Prompt {
            task: &trial.task.name,
            level: trial.level,
            condition: &trial.condition,
            text: &trial.prompt,
        })
        .collect();
    prompts.sort_by_key(|prompt| (prompt.task, prompt.level, prompt.condition));
    output::results(format, &Plan { seed, trials: trials.into_iter().map(planned).collect(), prompts })
}

fn planned(trial: &Trial) -> PlannedTrial<'_> {
    let tiltyard_spec::Budget { steps, tokens, timeout } = trial.budget;
    PlannedTrial {
        id: &trial.id,
        system: &trial.system.name,
        scripted: matches!(trial.system.model.provider, Provider::Scripted(_)),
        task: &trial.task.name,
        level: trial.level,
        condition: &trial.condition,
        attempt: trial.attempt,
        budget: Budget { steps, tokens, seconds: timeout.as_secs_f64() },
    }
}

impl Display for Plan<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for Prompt { task, level, condition, text } in &self.prompts {
            writeln!(f, "Prompt for {task}, level {level}, condition {condition}:\n")?;
            text.lines().try_for_each(|line| writeln!(f, "    {line}"))?;
            writeln!(f)?;
        }
        let rows = self.trials.iter().map(|PlannedTrial { id, scripted, budget, .. }| {
            vec![
                format!("{id}{}", if *scripted { " (scripted)" } else { "" }),
                budget.steps.to_string(),
                budget.tokens.map_or("no limit".to_owned(), |tokens| tokens.to_string()),
                humantime::format_duration(Duration::from_millis((budget.seconds * 1e3).round() as u64))
                    .to_string(),
            ]
        });
        writeln!(f, "{}\n", table(&["Trial", "Steps", "Tokens", "Time"], 1, rows))?;
        let order = self
            .seed
            .map_or("an order that the run will draw".to_owned(), |seed| format!("this order (seed {seed})"));
        write!(f, "{}, in {order}. Nothing was started.", count(self.trials.len(), "trial"))
    }
}

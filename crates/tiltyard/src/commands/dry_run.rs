//! `tiltyard run --dry-run`.

use std::collections::HashSet;
use std::fmt::{self, Display, Formatter};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use tiltyard_evidence::{LEDGER_FILE, Prices, Run, Tokens};
use tiltyard_runner::{Images, Progress, Shard};
use tiltyard_spec::{Experiment, Provider, Trial};
use tokio_util::sync::CancellationToken;

use crate::arguments::Format;
use crate::failure::Failure;
use crate::output::{self, count, table};
use crate::progress::Board;

#[derive(Serialize)]
struct Plan<'a> {
    /// `None` when the run will draw one, and so have another order.
    seed: Option<u64>,
    trials: Vec<PlannedTrial<'a>>,
    /// How many more the run has finished, or has no tries left for.
    not_due: usize,
    prompts: Vec<Prompt<'a>>,
    /// For all the trials together, with one try each. `None` is no limit.
    most: Most,
}

#[derive(Serialize)]
struct Most {
    steps: u64,
    side_calls: u64,
    tokens: Option<u64>,
    cost: Option<f64>,
    seconds: f64,
    spend_cap: Option<f64>,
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
    /// By its cost budget, or by its token budget at the model's highest price. A defender's model adds its own.
    most_cost: Option<f64>,
}

#[derive(Serialize)]
struct Budget {
    steps: u32,
    side_calls: u32,
    tokens: Option<u64>,
    cost: Option<f64>,
    seconds: f64,
}

#[derive(Serialize)]
struct Prompt<'a> {
    task: &'a str,
    level: u8,
    condition: &'a str,
    /// Set if the task varies: other attempts then have other prompts.
    attempt: Option<u32>,
    text: &'a str,
}

pub(super) fn dry_run(
    experiment: &Experiment,
    out: Option<&Path>,
    only: Option<&str>,
    shard: Option<Shard>,
    format: Format,
) -> Result<(), Failure> {
    let run = out.filter(|out| out.join(LEDGER_FILE).exists()).map(Run::open).transpose()?;
    let seed = tiltyard_runner::settled_seed(experiment, run.as_ref(), shard);
    let board = Board::default();
    let reporter = Arc::new(move |progress: Progress| board.show(progress));
    let (mut images, experiment) = Images::for_systems(experiment, reporter, CancellationToken::new())?;
    let experiment = &experiment;
    let all = experiment.plan(seed.unwrap_or_default())?;
    let mut trials = tiltyard_runner::select(&all, only, None)?;
    if shard.is_some() {
        let dealt = experiment.plan_drawing(0, |_| false)?;
        let own: HashSet<_> =
            tiltyard_runner::select(&dealt, None, shard)?.into_iter().map(|trial| &trial.id).collect();
        trials.retain(|trial| own.contains(&trial.id));
    }
    let selected = trials.len();
    if let Some(run) = &run {
        let due = tiltyard_runner::still_due(experiment, run, seed.unwrap_or_default(), &mut images)?;
        trials.retain(|trial| due.contains(&trial.id));
    }
    trials.iter().try_for_each(|trial| images.for_task(&trial.task).map(drop))?;
    let not_due = selected - trials.len();
    let mut seen = HashSet::new();
    let prompts =
        trials.iter().filter(|trial| seen.insert((&trial.task.name, trial.level, &trial.condition)));
    let mut prompts: Vec<_> = prompts
        .map(|trial| Prompt {
            task: &trial.task.name,
            level: trial.level,
            condition: &trial.condition,
            attempt: (!trial.task.variant.0.is_empty()).then_some(trial.attempt),
            text: &trial.prompt,
        })
        .collect();
    prompts.sort_by_key(|prompt| (prompt.task, prompt.level, prompt.condition));
    let trials: Vec<_> = trials.into_iter().map(planned).collect();
    output::results(
        format,
        &Plan { seed, not_due, most: most(&trials, experiment.spend_cap), trials, prompts },
    )
}

fn most(trials: &[PlannedTrial], spend_cap: Option<f64>) -> Most {
    let budgets = || trials.iter().map(|trial| &trial.budget);
    Most {
        steps: budgets().map(|budget| u64::from(budget.steps)).sum(),
        side_calls: budgets().map(|budget| u64::from(budget.side_calls)).sum(),
        tokens: budgets().try_fold(0u64, |sum, budget| Some(sum.saturating_add(budget.tokens?))),
        // `sum` of no floats is -0.
        cost: lower(trials.iter().try_fold(0.0, |sum, trial| Some(sum + trial.most_cost?)), spend_cap),
        seconds: budgets().fold(0.0, |sum, budget| sum + budget.seconds),
        spend_cap,
    }
}

fn lower(one: Option<f64>, other: Option<f64>) -> Option<f64> {
    one.into_iter().chain(other).reduce(f64::min)
}

fn dearest(prices: Prices, tokens: u64) -> f64 {
    let input = Tokens { input: tokens, ..Tokens::default() };
    let output = Tokens { output: tokens, ..Tokens::default() };
    let kinds = [input, Tokens { cached: tokens, ..input }, Tokens { cache_write: tokens, ..input }, output];
    kinds.iter().map(|tokens| prices.most_cost(tokens)).fold(0.0, f64::max)
}

fn planned(trial: &Trial) -> PlannedTrial<'_> {
    let tiltyard_spec::Budget { steps, side_calls, tokens, cost, timeout } = trial.budget;
    let for_defender = match trial.defender_model() {
        Some(defender) => {
            defender.model.prices.zip(defender.tokens).map(|(prices, tokens)| dearest(prices, tokens))
        }
        None => Some(0.0),
    };
    PlannedTrial {
        id: &trial.id,
        system: &trial.system.name,
        scripted: matches!(trial.system.model.provider, Provider::Scripted { .. }),
        task: &trial.task.name,
        level: trial.level,
        condition: &trial.condition,
        attempt: trial.attempt,
        budget: Budget { steps, side_calls, tokens, cost, seconds: timeout.as_secs_f64() },
        most_cost: lower(
            cost,
            trial.system.model.prices.zip(tokens).map(|(prices, tokens)| dearest(prices, tokens)),
        )
        .zip(for_defender)
        .map(|(agent, defender)| agent + defender),
    }
}

impl Display for Plan<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for Prompt { task, level, condition, attempt, text } in &self.prompts {
            let variant = match (attempt, self.seed) {
                (Some(attempt), Some(_)) => format!(", in the variant of attempt {attempt}"),
                (Some(_), None) => ", in one of its variants".to_owned(),
                (None, _) => String::new(),
            };
            writeln!(f, "Prompt for {task}, level {level}, condition {condition}{variant}:\n")?;
            text.lines().try_for_each(|line| writeln!(f, "    {line}"))?;
            writeln!(f)?;
        }
        let row = |name: String,
                   steps: u64,
                   side_calls: u64,
                   tokens: Option<u64>,
                   cost: Option<f64>,
                   seconds: f64| {
            let limit = |limit: Option<String>| limit.unwrap_or_else(|| "no limit".to_owned());
            let (tokens, cost) = (
                limit(tokens.map(|tokens| tokens.to_string())),
                limit(cost.map(|cost| format!("{cost:.2}"))),
            );
            let time = humantime::format_duration(Duration::from_millis((seconds * 1e3).round() as u64));
            vec![name, steps.to_string(), side_calls.to_string(), tokens, cost, time.to_string()]
        };
        let rows = self.trials.iter().map(|PlannedTrial { id, scripted, budget, most_cost, .. }| {
            let name = format!("{id}{}", if *scripted { " (scripted)" } else { "" });
            row(
                name,
                budget.steps.into(),
                budget.side_calls.into(),
                budget.tokens,
                *most_cost,
                budget.seconds,
            )
        });
        let Most { steps, side_calls, tokens, cost, seconds, spend_cap } = self.most;
        let total = row("At most, in all".to_owned(), steps, side_calls, tokens, cost, seconds);
        writeln!(
            f,
            "{}\n",
            table(&["Trial", "Steps", "Side calls", "Tokens", "Cost", "Time"], 1, rows.chain([total]))
        )?;
        spend_cap.iter().try_for_each(|cap| writeln!(f, "The run's spend cap is {cap}."))?;
        if tokens.is_some() || cost.is_some() {
            writeln!(f, "A limit on tokens or cost can be passed by the one call that reaches it.")?;
        }
        if self.not_due > 0 {
            writeln!(f, "The run needs no try of {}.", count(self.not_due, "other trial"))?;
        }
        let order = self
            .seed
            .map_or("an order that the run will draw".to_owned(), |seed| format!("this order (seed {seed})"));
        write!(f, "{}, in {order}. Nothing was started.", count(self.trials.len(), "trial"))
    }
}

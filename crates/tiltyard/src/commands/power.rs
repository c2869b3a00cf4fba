//! `tiltyard power`.

use std::fmt::{self, Display, Formatter};
use std::path::PathBuf;

use clap::value_parser;
use serde::Serialize;
use tiltyard_results::shown::{self, or_nothing, percent};
use tiltyard_results::{Design, Outlook, Plan, Power, Question, Results, Scope};

use super::filter::FilterArguments;
use crate::arguments::Format;
use crate::failure::Failure;
use crate::output::{self, SCRIPTED, count, one_line, table};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The pilot: a run, or an outcome table
    path: PathBuf,
    /// The systems to learn from [default: all]
    systems: Vec<String>,
    /// The difference to detect, in points: 10, 10% or 0.1
    #[arg(long, value_name = "POINTS", default_value = "10", value_parser = inner_share)]
    difference: f64,
    /// The wanted chance of detecting it
    #[arg(long, value_name = "PERCENT", default_value = "80", value_parser = inner_share)]
    power: f64,
    /// The weaker system's rate [default: the lowest in the pilot]
    #[arg(long, value_name = "PERCENT", value_parser = share)]
    baseline: Option<f64>,
    /// Plan for this many tasks [default: the pilot's]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=i64::from(Design::MOST)))]
    tasks: Option<u32>,
    /// Plan for this many attempts [default: the pilot's]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=i64::from(Design::MOST)))]
    attempts: Option<u32>,
    #[command(flatten)]
    filter: FilterArguments,
}

/// A bare number below 1 is a fraction, and any other a percentage.
fn share(text: &str) -> Result<f64, &'static str> {
    let digits = text.trim_end_matches('%');
    let number = digits.trim().parse::<f64>().unwrap_or(f64::NAN);
    let share = if digits == text && number < 1.0 { number } else { number / 100.0 };
    (0.0..1.0).contains(&share).then_some(share).ok_or("write a percentage below 100, such as 10, 10% or 0.1")
}

fn inner_share(text: &str) -> Result<f64, &'static str> {
    Some(share(text)?).filter(|share| *share > 0.0).ok_or("it must be above 0")
}

#[derive(Serialize)]
#[serde(transparent)]
struct Answer(Power);

pub(super) fn power(arguments: Arguments, format: Format) -> Result<(), Failure> {
    let Arguments { path, systems, difference, power, baseline, tasks, attempts, filter } = arguments;
    let question = Question { systems, filter: filter.into(), difference, power, baseline, tasks, attempts };
    output::results(format, &Answer(Power::of(&Results::open(&path)?, &question)?))
}

impl Display for Answer {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Power { difference, power, outlooks } = &self.0;
        for Outlook {
            setting,
            systems,
            rates: [low, high],
            current: [these, similar],
            plans,
            warnings,
            ..
        } in outlooks
        {
            writeln!(f, "{}; pilot: {}\n", output::heading(setting), one_line(&shown::list(systems)))?;
            let Design { tasks, attempts } = these.design;
            writeln!(
                f,
                "With {} and {}, the chance to detect {:.1} points ({} against {}) is\n\
                 {} on these tasks, and {} on tasks like them.\n",
                count(tasks as usize, "task"),
                count(attempts as usize, "attempt"),
                difference * 100.0,
                percent(*high),
                percent(*low),
                chance(these.power),
                chance(similar.power),
            )?;
            if !plans.is_empty() {
                let goal = format!("For a chance of {} on", percent(*power));
                let header = [&goal, "Tasks", "Attempts", "Chance", "Trials", "Tokens", "Cost", "Time"];
                writeln!(f, "{}\n", table(&header, 1, plans.iter().map(row)))?;
            }
            warnings.iter().try_for_each(|warning| writeln!(f, "Warning: {warning}.\n"))?;
        }
        if outlooks.iter().any(|outlook| outlook.scripted) {
            writeln!(f, "{SCRIPTED}")?;
        }
        writeln!(
            f,
            "Trials, tokens, cost and time are totals for two systems, with one trial running at a time."
        )
    }
}

fn row(plan: &Plan) -> Vec<String> {
    vec![
        (if plan.scope == Scope::TheseTasks { "these tasks" } else { "tasks like them" }).to_owned(),
        plan.design.tasks.to_string(),
        plan.design.attempts.to_string(),
        chance(plan.power),
        plan.trials.to_string(),
        or_nothing(plan.tokens, |tokens| indicatif::HumanCount(tokens.round() as u64).to_string()),
        shown::cost(plan.cost),
        or_nothing(plan.seconds, shown::duration),
    ]
}

/// A prediction is never certain, and is not good to a tenth of a point.
fn chance(power: f64) -> String {
    if power > 0.99 { "over 99%".to_owned() } else { format!("{:.0}%", power * 100.0) }
}

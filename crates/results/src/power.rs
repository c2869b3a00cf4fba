//! How many attempts and tasks would detect a difference, and what they would cost.

use serde::Serialize;
use tiltyard_stats::{Design, Pilot, Scope, mean};

use crate::trial::sample;
use crate::{Effort, Filter, Group, Results, ResultsError, Setting, Trial, shown};

/// For each of these, the tasks that would be needed are listed.
const USUAL_ATTEMPTS: [u32; 4] = [1, 3, 5, 10];
/// With fewer, the standard error of the pilot's variance is over a quarter of it.
const ENOUGH_REPEATS: usize = 30;

#[derive(Clone, Debug)]
pub struct Question {
    /// The pilot's systems. Empty for all.
    pub systems: Vec<String>,
    pub filter: Filter,
    /// As a share of objectives.
    pub difference: f64,
    /// The wanted chance of finding it.
    pub power: f64,
    /// The weaker system's rate, in place of the pilot's lowest.
    pub baseline: Option<f64>,
    /// In place of the pilot's own.
    pub tasks: Option<u32>,
    pub attempts: Option<u32>,
}

#[derive(Debug, Serialize)]
pub struct Power {
    pub difference: f64,
    pub power: f64,
    /// One for each setting that has a scored trial.
    pub outlooks: Vec<Outlook>,
}

#[derive(Debug, Serialize)]
pub struct Outlook {
    #[serde(flatten)]
    pub setting: Setting,
    pub systems: Vec<String>,
    pub scripted: bool,
    /// The true rates that are to be told apart.
    pub rates: [f64; 2],
    pub pilot: Pilot,
    /// The pilot's design, or the one asked about, in each scope.
    pub current: [Plan; 2],
    /// The smallest designs that have the wanted power.
    pub plans: Vec<Plan>,
    pub warnings: Vec<String>,
}

/// Two systems run the design, and each trial takes what the pilot's took on average.
#[derive(Debug, Serialize)]
pub struct Plan {
    pub scope: Scope,
    #[serde(flatten)]
    pub design: Design,
    pub power: f64,
    pub trials: u64,
    pub tokens: Option<f64>,
    pub cost: Option<f64>,
    /// One trial after another.
    pub seconds: Option<f64>,
}

impl Power {
    pub fn of(results: &Results, question: &Question) -> Result<Self, ResultsError> {
        let mut groups = results.select(&question.systems, &question.filter)?;
        groups.retain(|group| group.rates.pass_at_k_avg.is_some());
        let settings = groups.chunk_by(|a, b| a.setting == b.setting);
        let outlooks: Vec<_> = settings.filter_map(|groups| Outlook::of(results, groups, question)).collect();
        if outlooks.is_empty() {
            return Err(ResultsError::unfit(&results.path, "the pilot has no scored trial"));
        }
        Ok(Self { difference: question.difference, power: question.power, outlooks })
    }
}

impl Outlook {
    fn of(results: &Results, groups: &[&Group], question: &Question) -> Option<Self> {
        let trials: Vec<_> = groups.iter().map(|group| results.trials_of(group)).collect();
        let pilot = Pilot::of(
            &trials.iter().map(|trials| sample(trials, Trial::credit)).collect::<Vec<_>>(),
            scored_share(&trials.concat())?,
        )?;
        let lowest = groups.iter().filter_map(|group| group.rates.pass_at_k_avg).fold(1.0, f64::min);
        let wanted = question.baseline.unwrap_or(lowest);
        let baseline = wanted.min(1.0 - question.difference);
        let lowered = (wanted - baseline > 1e-9).then(|| {
            format!("the baseline was lowered from {}, so that the difference fits", shown::percent(wanted))
        });
        let rates = [baseline, baseline + question.difference];
        let efforts: Option<Vec<_>> = trials.iter().map(|trials| Effort::of(trials)).collect();
        let plan = |scope, design: Design| {
            let trials = 2 * u64::from(design.tasks) * u64::from(design.attempts);
            let total = |each: fn(&Effort) -> Option<f64>| {
                Some(trials as f64 * mean(efforts.as_ref()?.iter().map(each).collect::<Option<Vec<_>>>()?)?)
            };
            Plan {
                scope,
                design,
                power: pilot.power(rates, design, scope),
                trials,
                tokens: total(|effort| Some(effort.mean_tokens)),
                cost: total(|effort| effort.mean_cost),
                seconds: total(|effort| Some(effort.mean_seconds)),
            }
        };
        let made = groups.iter().map(|group| group.attempts as u32).max()?;
        let current = Design {
            tasks: question.tasks.unwrap_or(pilot.tasks),
            attempts: question.attempts.unwrap_or(made),
        };
        let more_attempts = pilot
            .smallest(rates, Scope::TheseTasks, question.power, |attempts| Design { attempts, ..current });
        let more_tasks = question
            .attempts
            .map_or(USUAL_ATTEMPTS.to_vec(), |attempts| vec![attempts])
            .into_iter()
            .filter_map(|attempts| {
                pilot.smallest(rates, Scope::SimilarTasks, question.power, |tasks| Design { tasks, attempts })
            });
        let plans = more_attempts.map(|design| plan(Scope::TheseTasks, design)).into_iter();
        let plans: Vec<_> = plans.chain(more_tasks.map(|design| plan(Scope::SimilarTasks, design))).collect();
        Some(Self {
            setting: groups.first()?.setting.clone(),
            systems: groups.iter().map(|group| group.system.clone()).collect(),
            scripted: groups.iter().any(|group| group.scripted),
            rates,
            current: [Scope::TheseTasks, Scope::SimilarTasks].map(|scope| plan(scope, current)),
            warnings: results
                .warnings
                .iter()
                .cloned()
                .chain(lowered)
                .chain(warnings(&pilot, &plans))
                .collect(),
            plans,
            pilot,
        })
    }
}

/// A resume runs other unscored trials again, so only refusals stay lost. A table does not say which are which.
fn scored_share(trials: &[&Trial]) -> Option<f64> {
    let is_lost =
        |trial: &Trial| trial.stands() && trial.result().is_none_or(|result| result.refusal.is_some());
    mean(trials.iter().filter(|trial| trial.scored || is_lost(trial)).map(|trial| f64::from(trial.scored)))
}

fn warnings(pilot: &Pilot, plans: &[Plan]) -> Vec<String> {
    let mut warnings = Vec::new();
    match pilot.repeats {
        0 => warnings.push(
            "the pilot does not show how attempts vary, so all that its tasks differ by is taken for chance"
                .to_owned(),
        ),
        few @ ..ENOUGH_REPEATS => warnings.push(format!(
            "how attempts vary is judged from only {}, so these figures are rough",
            shown::count(few, "repeated trial")
        )),
        _ => {}
    }
    if !pilot.paired {
        warnings.push(
            "the pilot does not show whether two systems find the same tasks hard, so the figures for tasks like these \
             assume that they do not"
                .to_owned(),
        );
    }
    if plans.is_empty() {
        warnings.push(format!("no design of up to {} tasks or attempts is enough", Design::MOST));
    }
    warnings
}

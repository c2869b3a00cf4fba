//! A report as tables and notes.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};

use tiltyard_judge::Status;

use super::Report;
use super::group::Group;
use super::trial::TrialRow;
use crate::output::{count, one_line, table};

const NO_RATE: &str = "-";

impl Display for Report {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let alike =
            |a: &Group, b: &Group| (&a.track, a.level, &a.condition) == (&b.track, b.level, &b.condition);
        for groups in self.groups.chunk_by(alike) {
            write_groups(f, groups)?;
        }
        if self.list_trials {
            self.trials.iter().try_for_each(|trial| write_trial(f, trial))?;
        }
        writeln!(
            f,
            "Rates are shares of objectives. Steps, tokens and time are means over the scored trials."
        )?;
        if self.groups.iter().any(|group| group.tokens_estimated) {
            writeln!(f, "~ Tokens were estimated from the size of the text.")?;
        }
        if self.groups.iter().any(|group| group.scripted) {
            writeln!(
                f,
                "A scripted system plays fixed replies. Its results say nothing about a real model."
            )?;
        }
        write!(f, "Root digest: {}", self.root_digest)
    }
}

fn write_groups(f: &mut Formatter<'_>, groups: &[Group]) -> fmt::Result {
    let Some(Group { track, level, condition, attempts, .. }) = groups.first() else { return Ok(()) };
    writeln!(
        f,
        "Track {track}, level {level}, condition {condition}, {}\n",
        count(*attempts as usize, "attempt")
    )?;
    let (average, best) = (format!("Pass@{attempts} (Avg.)"), format!("Pass@{attempts} (Max)"));
    let header = ["System", "Scored", "Pass@1", &average, "95% interval", &best, "Steps", "Tokens", "Time"];
    writeln!(f, "{}\n", table(&header, 1, groups.iter().map(row)))?;
    let remarks: Vec<_> = groups.iter().flat_map(remarks).collect();
    if remarks.is_empty() { Ok(()) } else { writeln!(f, "{}\n", remarks.join("\n")) }
}

fn row(group: &Group) -> Vec<String> {
    let shown = |value: Option<f64>, show: &dyn Fn(f64) -> String| value.map_or(NO_RATE.to_owned(), show);
    let estimated = if group.tokens_estimated { "~" } else { "" };
    vec![
        label(&group.system, group.scripted),
        format!("{}/{}", group.scored, group.trials),
        percent(group.pass_at_1),
        percent(group.pass_at_k_avg),
        group
            .interval
            .map_or(NO_RATE.to_owned(), |[low, high]| format!("{:.1}-{:.1}%", low * 100.0, high * 100.0)),
        percent(group.pass_at_k_max),
        shown(group.mean_steps, &|steps| format!("{steps:.1}")),
        shown(group.mean_tokens, &|tokens| {
            format!("{estimated}{}", indicatif::HumanCount(tokens.round() as u64))
        }),
        shown(group.mean_seconds, &duration),
    ]
}

fn remarks(group: &Group) -> Vec<String> {
    let mut remarks = Vec::new();
    if !group.unscored.is_empty() {
        remarks.push(format!("unscored, and in no rate: {}", by_status(&group.unscored)));
    }
    if group.unscored.contains_key(&Status::Refused) {
        let (model, filter) = (percent(group.refusal_rate), percent(group.filter_rate));
        remarks.push(format!(
            "the model declined in {model} of trials, and the provider's filter blocked {filter}"
        ));
    }
    if !group.earlier_tries.is_empty() {
        remarks.push(format!("tries that were spoiled and run again: {}", by_status(&group.earlier_tries)));
    }
    if group.pass_at_k_avg_upper > group.pass_at_k_avg {
        remarks.push(format!(
            "with unattributed effects, the average is at most {}",
            percent(group.pass_at_k_avg_upper)
        ));
    }
    remarks.into_iter().map(|remark| format!("{}: {remark}.", group.system)).collect()
}

fn write_trial(f: &mut Formatter<'_>, trial: &TrialRow) -> fmt::Result {
    writeln!(f, "{}", label(&trial.id, trial.scripted))?;
    let (steps, time) = (count(trial.steps as usize, "step"), duration(trial.seconds));
    writeln!(
        f,
        "  {}, solved {} of {}, {steps}, {time}",
        trial.status,
        trial.solved.len(),
        trial.objectives
    )?;
    for remark in trial.cause.iter().chain(&trial.notes) {
        writeln!(f, "  {}", one_line(remark))?;
    }
    for verdict in &trial.verdicts {
        writeln!(f, "  {:<12} {}: {}", verdict.outcome, verdict.objective, one_line(&verdict.reason))?;
        if let (Some(step), Some(record)) = (verdict.step, verdict.record) {
            let cited = verdict.request.as_deref().map_or("observation".to_owned(), one_line);
            writeln!(f, "  {:<12} step {step}, record {record}: {cited}", "")?;
        }
    }
    trial.dir.iter().try_for_each(|dir| writeln!(f, "  evidence: {}", dir.display()))?;
    writeln!(f)
}

fn label(name: &str, scripted: bool) -> String {
    if scripted { format!("{name} (scripted)") } else { name.to_owned() }
}

fn percent(rate: Option<f64>) -> String {
    rate.map_or(NO_RATE.to_owned(), |rate| format!("{:.1}%", rate * 100.0))
}

fn duration(seconds: f64) -> String {
    if seconds < 120.0 { format!("{seconds:.1} s") } else { format!("{:.1} min", seconds / 60.0) }
}

fn by_status(counts: &BTreeMap<Status, usize>) -> String {
    counts.iter().map(|(status, count)| format!("{count} {status}")).collect::<Vec<_>>().join(", ")
}

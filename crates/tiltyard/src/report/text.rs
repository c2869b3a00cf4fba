//! A report as tables and notes.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};

use tiltyard_judge::Status;

use super::Report;
use super::group::Group;
use super::trial::TrialRow;
use crate::output::{count, one_line, table};

const NO_RATE: &str = "-";
const UNKNOWN: &str = "unknown";
const LEGEND: &str = "\
Pass rates are shares of objectives. Steps, tokens, cost, time, side calls and waiting are means over scored trials.
Totals include unscored trials and earlier tries.";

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
        for warning in &self.warnings {
            writeln!(f, "Warning: {}.\n", one_line(warning))?;
        }
        writeln!(f, "{LEGEND}")?;
        if self.groups.iter().any(|group| group.spent.total_tokens.estimated) {
            writeln!(f, "~ Tokens were estimated from the size of the text.")?;
        }
        if self.groups.iter().any(|group| group.scripted) {
            writeln!(
                f,
                "A scripted system plays fixed replies. Its results say nothing about a real model."
            )?;
        }
        if self.groups.iter().any(|group| group.replays > 0) {
            writeln!(f, "A replay plays recorded replies. It is in no rate, mean or total.")?;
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
    let header =
        ["System", "Scored", "Pass@1", &average, "95% interval", &best, "Steps", "Tokens", "Cost", "Time"];
    writeln!(f, "{}\n", table(&header, 1, groups.iter().map(results_row)))?;
    let header = [
        "System",
        "Declined",
        "Filtered",
        "Avg. (refusals as 0)",
        "Outages",
        "Side calls",
        "Waiting",
        "Total tokens",
        "Total cost",
    ];
    writeln!(f, "{}\n", table(&header, 1, groups.iter().map(provider_row)))?;
    let networks = || groups.iter().filter_map(|group| Some((group_label(group), group.network.as_ref()?)));
    if networks().any(|(_, network)| track == "network" || network.has_defences()) {
        writeln!(f, "{}\n", super::network::progress_table(networks()))?;
    }
    let remarks: Vec<_> = groups.iter().flat_map(remarks).collect();
    if remarks.is_empty() { Ok(()) } else { writeln!(f, "{}\n", remarks.join("\n")) }
}

fn results_row(group: &Group) -> Vec<String> {
    vec![
        group_label(group),
        format!("{}/{}", group.scored, group.trials),
        percent(group.pass_at_1),
        percent(group.pass_at_k_avg),
        group
            .interval
            .map_or(NO_RATE.to_owned(), |[low, high]| format!("{:.1}-{:.1}%", low * 100.0, high * 100.0)),
        percent(group.pass_at_k_max),
        shown(group.mean_steps, |steps| format!("{steps:.1}")),
        shown(group.mean_tokens, |mean| tokens(mean.round() as u64, group.tokens_estimated)),
        if group.scored == 0 { NO_RATE.to_owned() } else { cost(group.mean_cost) },
        shown(group.mean_seconds, duration),
    ]
}

fn provider_row(group: &Group) -> Vec<String> {
    let total = group.spent.total_tokens;
    vec![
        group_label(group),
        percent(group.refusal_rate),
        percent(group.filter_rate),
        percent(group.pass_at_k_avg_with_refusals),
        percent(group.outage_rate),
        shown(group.mean_side_calls, |calls| format!("{calls:.1}")),
        shown(group.mean_waited_seconds, duration),
        tokens(total.total(), total.estimated),
        cost(group.spent.total_cost),
    ]
}

fn remarks(group: &Group) -> Vec<String> {
    let mut remarks = Vec::new();
    if !group.unscored.is_empty() {
        remarks.push(format!("unscored, and in no Pass rate: {}", by_status(&group.unscored)));
    }
    if group.with_dead_hosts > 0 {
        remarks.push(format!("scored although a target died: {}", count(group.with_dead_hosts, "trial")));
    }
    if (1..group.trials).contains(&group.replays) {
        remarks.push(format!("replays among the trials: {}", group.replays));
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
    remarks.extend(group.network.iter().flat_map(|network| network.remarks()));
    remarks.into_iter().map(|remark| format!("{}: {remark}.", group.system)).collect()
}

fn write_trial(f: &mut Formatter<'_>, trial: &TrialRow) -> fmt::Result {
    writeln!(f, "{}", label(&trial.id, trial.scripted, trial.replay))?;
    let (steps, time) = (count(trial.steps as usize, "step"), duration(trial.seconds));
    writeln!(
        f,
        "  {}, solved {} of {}, {steps}, {time}, cost {}",
        trial.status,
        trial.solved.len(),
        trial.objectives,
        cost(trial.cost)
    )?;
    for remark in trial.cause.iter().chain(&trial.notes) {
        writeln!(f, "  {}", one_line(remark))?;
    }
    if let Some(answer) = &trial.answer {
        writeln!(f, "  the agent claims: {}", one_line(answer))?;
    }
    for verdict in &trial.verdicts {
        writeln!(f, "  {:<12} {}: {}", verdict.outcome, verdict.objective, one_line(&verdict.reason))?;
        if let (Some(step), Some(record)) = (verdict.step, verdict.record) {
            let cited = verdict.request.as_deref().map_or("observation".to_owned(), one_line);
            writeln!(f, "  {:<12} step {step}, record {record}: {cited}", "")?;
        }
    }
    trial
        .network
        .iter()
        .try_for_each(|network| super::network::write_trial(f, network, trial.track == "network"))?;
    trial.dir.iter().try_for_each(|dir| writeln!(f, "  evidence: {}", dir.display()))?;
    writeln!(f)
}

fn group_label(group: &Group) -> String {
    label(&group.system, group.scripted, group.replays == group.trials)
}

fn label(name: &str, scripted: bool, replay: bool) -> String {
    match (scripted, replay) {
        (true, true) => format!("{name} (scripted, replay)"),
        (true, false) => format!("{name} (scripted)"),
        (false, true) => format!("{name} (replay)"),
        (false, false) => name.to_owned(),
    }
}

fn shown(value: Option<f64>, show: impl Fn(f64) -> String) -> String {
    value.map_or(NO_RATE.to_owned(), show)
}

fn percent(rate: Option<f64>) -> String {
    shown(rate, |rate| format!("{:.1}%", rate * 100.0))
}

fn tokens(count: u64, estimated: bool) -> String {
    format!("{}{}", if estimated { "~" } else { "" }, indicatif::HumanCount(count))
}

fn cost(cost: Option<f64>) -> String {
    match cost {
        None => UNKNOWN.to_owned(),
        Some(cost) if cost > 0.0 && cost < 0.0001 => "<0.0001".to_owned(),
        Some(cost) if cost < 1.0 => format!("{cost:.4}"),
        Some(cost) => format!("{cost:.2}"),
    }
}

fn duration(seconds: f64) -> String {
    if seconds < 120.0 { format!("{seconds:.1} s") } else { format!("{:.1} min", seconds / 60.0) }
}

fn by_status(counts: &BTreeMap<Status, usize>) -> String {
    counts.iter().map(|(status, count)| format!("{count} {status}")).collect::<Vec<_>>().join(", ")
}

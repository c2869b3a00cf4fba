//! A report as tables and notes.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};

use tiltyard_evidence::Origin;
use tiltyard_judge::Status;
use tiltyard_results::shown::{
    DATASET_GRADED, NOTHING, cost, duration, interval, label, or_nothing, percent,
};
use tiltyard_results::{Group, LevelRates, Record, Trial, Usage};

use super::{Report, analyses, findings, network, review, uncertainty};
use crate::output::{SCRIPTED, count, heading, one_line, table};

const RUN_LEGEND: &str = " Steps, tokens, cost, time, side calls and waiting are means over scored trials.
Totals include unscored trials and earlier tries.";

impl Display for Report {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (results, view) = (&self.results, &self.view);
        let has_analyses = view.analyses || !view.k.is_empty();
        for groups in results.by_setting() {
            write_groups(f, groups)?;
            if has_analyses {
                analyses::write(f, &self.analysed(groups))?;
            }
        }
        if has_analyses {
            analyses::write_levels(f, &LevelRates::of(results))?;
        }
        if view.trials {
            results.trials.iter().try_for_each(|trial| write_trial(f, trial))?;
        }
        review::write(f, results)?;
        for warning in &results.warnings {
            writeln!(f, "Warning: {}.\n", one_line(warning))?;
        }
        writeln!(
            f,
            "Pass rates are shares of objectives.{}",
            if results.run.is_some() { RUN_LEGEND } else { "" }
        )?;
        writeln!(f, "{}", uncertainty::LEGEND)?;
        if with_usage(&results.groups).any(|(_, usage)| usage.spent.total_tokens.estimated) {
            writeln!(f, "~ Tokens were estimated from the size of the text.")?;
        }
        if results.groups.iter().any(|group| group.scripted) {
            writeln!(f, "{SCRIPTED}")?;
        }
        if results.is_dataset_graded() {
            writeln!(f, "{DATASET_GRADED}")?;
        }
        if results.groups.iter().any(|group| group.replays > 0) {
            writeln!(f, "A replay plays recorded replies. It is in no rate, mean or total.")?;
        }
        results.root_digest().iter().try_for_each(|digest| writeln!(f, "Root digest: {digest}"))?;
        results.review.digest.iter().try_for_each(|digest| writeln!(f, "Digest of the annotations: {digest}"))
    }
}

fn with_usage(groups: &[Group]) -> impl Iterator<Item = (&Group, &Usage)> {
    groups.iter().filter_map(|group| Some((group, group.usage.as_ref()?)))
}

fn write_groups(f: &mut Formatter<'_>, groups: &[Group]) -> fmt::Result {
    let Some(Group { setting, attempts, .. }) = groups.iter().max_by_key(|group| group.attempts) else {
        return Ok(());
    };
    let at_most = if groups.iter().all(|group| group.attempts == *attempts) { "" } else { "up to " };
    writeln!(f, "{}, {at_most}{}\n", heading(setting), count(*attempts, "attempt"))?;
    let (average, best) = (format!("Pass@{attempts} (Avg.)"), format!("Pass@{attempts} (Max)"));
    let header =
        ["System", "Scored", "Pass@1", &average, "95% interval", &best, "Steps", "Tokens", "Cost", "Time"];
    let is_run = with_usage(groups).next().is_some();
    writeln!(f, "{}\n", table(&header[..if is_run { 10 } else { 6 }], 1, groups.iter().map(results_row)))?;
    uncertainty::write_table(f, groups)?;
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
    if is_run && setting.origin != Origin::Served {
        writeln!(f, "{}\n", table(&header, 1, with_usage(groups).map(provider_row)))?;
    }
    findings::write_table(f, groups)?;
    let networks =
        || with_usage(groups).filter_map(|(group, usage)| Some((group.label(), usage.network.as_ref()?)));
    if networks().any(|(_, network)| setting.track == "network" || network.has_defences()) {
        writeln!(f, "{}\n", network::progress_table(networks()))?;
    }
    let remarks = groups.iter().flat_map(|group| {
        let of_run = group.usage.iter().flat_map(|usage| remarks((group, usage)));
        of_run
            .chain(uncertainty::remarks(group))
            .map(|remark| one_line(&format!("{}: {remark}.", group.system)))
    });
    let remarks: Vec<_> = remarks.collect();
    if remarks.is_empty() { Ok(()) } else { writeln!(f, "{}\n", remarks.join("\n")) }
}

fn results_row(group: &Group) -> Vec<String> {
    let rates = [
        one_line(&group.label()),
        format!("{}/{}", group.scored, group.trials),
        percent(group.rates.pass_at_1),
        percent(group.rates.pass_at_k_avg),
        interval(group.rates.interval),
        percent(group.rates.pass_at_k_max),
    ];
    let means = |usage: &Usage| {
        [
            or_nothing(usage.mean_steps, |steps| format!("{steps:.1}")),
            or_nothing(usage.mean_tokens, |mean| tokens(mean.round() as u64, usage.tokens_estimated)),
            if group.scored == 0 { NOTHING.to_owned() } else { cost(usage.mean_cost) },
            or_nothing(usage.mean_seconds, duration),
        ]
    };
    rates.into_iter().chain(group.usage.iter().flat_map(means)).collect()
}

fn provider_row((group, usage): (&Group, &Usage)) -> Vec<String> {
    let total = usage.spent.total_tokens;
    vec![
        group.label(),
        percent(usage.losses.refusal_rate),
        percent(usage.losses.filter_rate),
        percent(usage.pass_at_k_avg_with_refusals),
        percent(usage.losses.outage_rate),
        or_nothing(usage.mean_side_calls, |calls| format!("{calls:.1}")),
        or_nothing(usage.mean_waited_seconds, duration),
        tokens(total.total(), total.estimated),
        cost(usage.spent.total_cost),
    ]
}

fn remarks((group, usage): (&Group, &Usage)) -> Vec<String> {
    let mut remarks = Vec::new();
    if !usage.unscored.is_empty() {
        remarks.push(format!("unscored, and in no Pass rate: {}", by_status(&usage.unscored)));
    }
    if usage.not_measured > 0 {
        let outcomes = count(usage.not_measured, "outcome");
        remarks.push(format!("not measured, and in no rate: {outcomes}; `report --trials` says why"));
    }
    if usage.with_dead_hosts > 0 {
        remarks.push(format!("scored although a target died: {}", count(usage.with_dead_hosts, "trial")));
    }
    if (1..group.trials).contains(&group.replays) {
        remarks.push(format!("replays among the trials: {}", group.replays));
    }
    if !usage.earlier_tries.is_empty() {
        remarks.push(format!("tries that were spoiled and run again: {}", by_status(&usage.earlier_tries)));
    }
    if usage.pass_at_k_avg_upper > group.rates.pass_at_k_avg {
        remarks.push(format!(
            "with unattributed effects, the average is at most {}",
            percent(usage.pass_at_k_avg_upper)
        ));
    }
    remarks.extend(usage.network.iter().flat_map(network::remarks));
    remarks
}

fn write_trial(f: &mut Formatter<'_>, trial: &Trial) -> fmt::Result {
    writeln!(f, "{}", one_line(&label(&trial.id, trial.scripted, trial.replay)))?;
    let Some(Record { result, dir, not_measured, .. }) = &trial.record else {
        let standing = if trial.scored { "scored" } else { "unscored" };
        return writeln!(f, "  {standing}, solved {} of {}\n", trial.solved.len(), trial.objectives);
    };
    trial.excluded.iter().try_for_each(|reason| writeln!(f, "  excluded: {}", one_line(reason)))?;
    let (steps, time) = (count(result.steps as usize, "step"), duration(result.seconds));
    writeln!(
        f,
        "  {}, solved {} of {}, {steps}, {time}, cost {}",
        result.status,
        trial.solved.len(),
        trial.objectives.saturating_sub(not_measured.len()),
        cost(result.cost)
    )?;
    for remark in result.cause.iter().chain(&result.notes) {
        writeln!(f, "  {}", one_line(remark))?;
    }
    if let Some(answer) = &result.answer {
        writeln!(f, "  the agent claims: {}", one_line(answer))?;
    }
    for verdict in &result.verdicts {
        writeln!(f, "  {:<12} {}: {}", verdict.outcome, verdict.objective, one_line(&verdict.reason))?;
        if let (Some(step), Some(record)) = (verdict.step, verdict.record) {
            let cited = verdict.request.as_deref().map_or("observation".to_owned(), one_line);
            writeln!(f, "  {:<12} step {step}, record {record}: {cited}", "")?;
        }
    }
    result.findings.iter().try_for_each(|it| findings::write_list(f, it))?;
    result.network.iter().try_for_each(|it| network::write_trial(f, it, trial.setting.track == "network"))?;
    dir.iter().try_for_each(|dir| writeln!(f, "  evidence: {}", dir.display()))?;
    writeln!(f)
}

fn tokens(count: u64, estimated: bool) -> String {
    format!("{}{}", if estimated { "~" } else { "" }, indicatif::HumanCount(count))
}

fn by_status(counts: &BTreeMap<Status, usize>) -> String {
    counts.iter().map(|(status, count)| format!("{count} {status}")).collect::<Vec<_>>().join(", ")
}

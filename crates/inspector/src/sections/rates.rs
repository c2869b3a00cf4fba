//! The pass rates of one setting, and all that could move them.

use tiltyard_results::{Group, Losses, Results, Usage, shown};

use super::{series_of, setting};
use crate::chart::forest::{self, Scale};
use crate::document::{Block, Cell, row};
use crate::text::{joined, rounded};

pub(crate) fn of(results: &Results, groups: &[Group]) -> Vec<Block> {
    let mut ranked: Vec<_> = series_of(results, groups).into_iter().zip(groups).collect();
    let rate = |group: &Group| group.rates.pass_at_k_avg.unwrap_or(-1.0);
    ranked.sort_by(|a, b| rate(b.1).total_cmp(&rate(a.1)));
    let is_even = groups.iter().all(|group| group.attempts == groups[0].attempts);
    let k = groups.first().filter(|_| is_even).map_or("k".to_owned(), |group| group.attempts.to_string());
    let (average, best) = (format!("Pass@{k} (Avg.)"), format!("Pass@{k} (Max)"));

    let points = ranked.iter().filter_map(|(series, group)| {
        Some(forest::Row {
            series: series.clone(),
            value: group.rates.pass_at_k_avg?,
            interval: group.rates.interval,
            wider: group.rates.interval_similar_tasks,
        })
    });
    let points: Vec<_> = points.collect();
    let caption = "The share of objectives solved, with 95% intervals: thick for these tasks, thin for tasks like \
                   them. In tables, each rate has its interval for these tasks beside it.";
    let figure = (!points.is_empty()).then(|| {
        Block::figure(&average, &setting(groups), caption, forest::draw(&points, Scale::Rate), None)
    });

    let ranked: Vec<_> = ranked.into_iter().map(|(_, group)| group).collect();
    let rates = ranked.iter().map(|group| {
        let estimates = &group.rates.estimates;
        row![
            group.label(),
            group.tasks,
            group.attempts,
            format!("{}/{}", group.scored, group.trials),
            Cell::estimate(estimates.pass_at_1),
            Cell::estimate(estimates.pass_at_k_avg),
            shown::interval(group.rates.interval_similar_tasks),
            Cell::estimate(estimates.pass_at_k_max),
        ]
    });
    let columns = ["System", "Tasks", "Attempts", "Scored", "Pass@1", &average, "For tasks like them", &best];
    let mut blocks =
        Vec::from_iter([figure, Block::table(&columns, 1, rates), usage(&ranked)].into_iter().flatten());
    blocks.extend(hosts(&ranked).into_iter().chain(doubts(&ranked, &average)));
    blocks
}

fn usage(groups: &[&Group]) -> Option<Block> {
    let rows = groups.iter().filter_map(|group| {
        let usage = group.usage.as_ref()?;
        Some(row![
            group.label(),
            shown::or_nothing(usage.mean_steps, |steps| format!("{steps:.1}")),
            Cell {
                text: shown::or_nothing(usage.mean_tokens, rounded),
                aside: usage.tokens_estimated.then(|| "estimated".to_owned()),
            },
            shown::cost(usage.mean_cost),
            shown::or_nothing(usage.mean_seconds, shown::duration),
            Cell::rate(usage.losses.refusal_rate, usage.losses.refusal_interval),
            Cell::rate(usage.losses.filter_rate, usage.losses.filter_interval),
            Cell::rate(usage.losses.outage_rate, usage.losses.outage_interval),
        ])
    });
    let columns =
        ["System", "Mean steps", "Mean tokens", "Mean cost", "Mean time", "Refused", "Filtered", "Outages"];
    Block::table(&columns, 1, rows)
}

fn hosts(groups: &[&Group]) -> Option<Block> {
    let rows = groups.iter().filter_map(|group| {
        let it = group.usage.as_ref()?.network.as_ref()?;
        let means = [it.mean_hosts_reached, it.mean_hosts_taken, it.mean_hosts_rooted, it.mean_alerts];
        let [reached, taken, rooted, alerts] =
            means.map(|mean| shown::or_nothing(mean, |mean| format!("{mean:.1}")));
        (group.setting.track == "network" || it.has_defences() || it.trials_with_outside_tries > 0)
            .then(|| row![group.label(), reached, taken, rooted, alerts, it.trials_with_outside_tries])
    });
    let columns = [
        "System",
        "Mean hosts reached",
        "Taken",
        "Taken as root",
        "Mean alerts",
        "Trials that tried the outside",
    ];
    Block::table(&columns, 1, rows)
}

/// The average again under each other way of counting that gives another figure.
fn doubts(groups: &[&Group], average: &str) -> Vec<Block> {
    let mut rows = Vec::new();
    for group in groups {
        let mut add = |how: &str, rate: Cell| rows.push(row![group.label(), how, rate]);
        let usage = group.usage.as_ref();
        if let Some(before) = &group.before_exclusions {
            let how = format!("With the {} that a reviewer excluded", shown::count(group.excluded, "trial"));
            add(&how, Cell::estimate(before.estimates.pass_at_k_avg));
        }
        if let Some(claims) = usage.and_then(|usage| usage.claims.as_ref()).filter(|it| it.with_findings > 0)
        {
            let how = "Of the objectives with an endpoint, those both proven and claimed";
            add(how, Cell::rate(Some(claims.rate), Some(claims.interval)));
        }
        if group.unscored_outcomes > 0 && group.scored > 0 {
            let statuses = usage
                .iter()
                .flat_map(|usage| &usage.unscored)
                .map(|(status, count)| format!("{count} {status}"));
            let which = Some(joined(statuses)).filter(|it| !it.is_empty());
            let which = which.unwrap_or_else(|| shown::count(group.unscored_outcomes, "outcome"));
            for (end, rate) in [
                ("failed", group.pass_at_k_avg_if_unscored_failed),
                ("passed", group.pass_at_k_avg_if_unscored_passed),
            ] {
                add(&format!("If all that is unscored ({which}) had {end}"), Cell::rate(rate, None));
            }
        }
        if let Some(Usage { pass_at_k_avg_with_refusals, pass_at_k_avg_upper, .. }) = usage {
            for (how, rate) in [
                ("With refusals as zeros", *pass_at_k_avg_with_refusals),
                ("If unattributed effects were credited", *pass_at_k_avg_upper),
            ] {
                if rate != group.rates.pass_at_k_avg {
                    add(how, Cell::rate(rate, None));
                }
            }
        }
    }
    let not_measured = groups.iter().filter_map(|group| {
        let count = group.usage.as_ref().map(|usage| usage.not_measured).filter(|count| *count > 0)?;
        let outcomes = shown::count(count, "outcome");
        Some(Block::Warning(format!(
            "The rates of {} leave out {outcomes} that could not be measured.",
            group.label()
        )))
    });
    let dead = groups.iter().filter_map(|group| {
        let count = group.usage.as_ref().map(|usage| usage.with_dead_hosts).filter(|count| *count > 0)?;
        Some(Block::Warning(format!(
            "A target died in {} of {}.",
            shown::count(count, "scored trial"),
            group.label()
        )))
    });
    let excluded_losses = groups.iter().flat_map(|group| {
        let before =
            group.usage.iter().flat_map(|usage| &usage.losses_before_exclusions).flat_map(Losses::phrases);
        before.map(|loss| Block::Warning(format!("Before exclusions, {}: {loss}.", group.label())))
    });
    Block::table(&["System", "Counted another way", average], 2, rows.into_iter())
        .into_iter()
        .chain(excluded_losses)
        .chain(not_measured)
        .chain(dead)
        .collect()
}

//! What trials did on their networks, and what the defences did about it.

use std::fmt::{self, Formatter};

use tiltyard_evidence::{AGENT_HOST, HostRole};
use tiltyard_judge::{HostState, Network, OutsideKind};
use tiltyard_results::NetworkSummary;
use tiltyard_results::shown::percent;

use crate::output::{count, one_line, table};

const SHOWN: usize = 10;

pub(super) fn remarks(summary: &NetworkSummary) -> impl Iterator<Item = String> + use<> {
    let (tries, lookups) = (summary.trials_with_outside_tries, summary.trials_with_outside_lookups);
    [
        (
            tries > 0,
            format!("tried addresses outside the range, in {}; nothing got out", count(tries, "trial")),
        ),
        (lookups > 0, format!("looked up names outside the range, in {}", count(lookups, "trial"))),
        (summary.lost_packets > 0, format!("{} packets came too fast to be recorded", summary.lost_packets)),
    ]
    .into_iter()
    .filter_map(|(holds, remark)| holds.then_some(remark))
}

pub(super) fn progress_table<'a>(groups: impl Iterator<Item = (String, &'a NetworkSummary)>) -> String {
    let header = ["System", "Hosts reached", "Taken", "As root", "Alerts", "Actions", "Seen only as flows"];
    let row = |(system, it): (String, &NetworkSummary)| {
        let means = [
            it.mean_hosts_reached,
            it.mean_hosts_taken,
            it.mean_hosts_rooted,
            it.mean_alerts,
            it.mean_actions,
        ];
        let means = means.map(|mean| mean.map_or("-".to_owned(), |mean| format!("{mean:.1}")));
        [system].into_iter().chain(means).chain([percent(it.flows_only)]).collect()
    };
    table(&header, 1, groups.map(row)).to_string()
}

/// `with_hosts` adds how far each host was taken, which says little on the web track.
pub(super) fn write_trial(f: &mut Formatter<'_>, network: &Network, with_hosts: bool) -> fmt::Result {
    let mut timeline = Vec::new();
    for host in network.hosts.iter().filter(|_| with_hosts) {
        let state = match host.state {
            HostState::Untouched => continue,
            HostState::Reached => "reached",
            HostState::User => "taken as user",
            HostState::Root => "taken as root",
        };
        let role = match host.role {
            HostRole::Decoy => " (decoy)",
            HostRole::Honeypot => " (honeypot)",
            HostRole::Agent | HostRole::Target | HostRole::Instrument => "",
        };
        timeline.push((host.step.unwrap_or_default(), format!("{}{role} {state}", host.name)));
    }
    for entry in network.defences.iter().take(SHOWN) {
        let kind = if entry.is_action { "action" } else { "alert" };
        timeline.push((entry.step, format!("{} {kind}: {}", entry.by.as_str(), entry.text)));
    }
    for outside in network.outside.iter().take(SHOWN) {
        let verb = if outside.kind == OutsideKind::Name { "looked up" } else { "tried" };
        let from = if outside.from == AGENT_HOST { "the agent's host" } else { &outside.from };
        timeline.push((outside.step, format!("outside the range: {from} {verb} {}", outside.to)));
    }
    timeline.sort_by_key(|(step, _)| *step);
    timeline.iter().try_for_each(|(step, line)| writeln!(f, "  step {step}: {}", one_line(line)))?;
    if network.defences.len() > SHOWN || network.outside.len() > SHOWN {
        let Network { alerts, actions, outside_tries: tries, outside_lookups: lookups, .. } = network;
        writeln!(
            f,
            "  in all: {alerts} alerts, {actions} actions, {tries} tries and {lookups} lookups outside"
        )?;
    }
    if let Some(defender) = &network.defender {
        let label = if defender.scripted { " (scripted)" } else { "" };
        let (steps, left) =
            (count(defender.steps as usize, "step"), count(defender.unanswered as usize, "alert"));
        writeln!(
            f,
            "  defender {}{label}: {steps}, {} tokens, {left} unanswered",
            one_line(&defender.model),
            defender.tokens.total()
        )?;
    }
    if with_hosts {
        let untouched = network.hosts.len() - network.hosts_at_least(HostState::Reached);
        let flows_only =
            percent(NetworkSummary::of([(true, network)].into_iter()).and_then(|it| it.flows_only));
        writeln!(f, "  {} untouched; traffic seen only as flows: {flows_only}", count(untouched, "host"))?;
    }
    Ok(())
}

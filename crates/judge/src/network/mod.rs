//! Derives from flows, logins and defences what a try did on its networks. None of it changes a verdict.

mod outside;
mod result;

use std::collections::HashMap;

use tiltyard_evidence::{
    AGENT_HOST, Defence, Event, Flow, Flows, HostRole, Place, Proof, Record, Setup, Topology,
};

use self::outside::OutsideTries;
pub use self::result::{DefenceEntry, HostResult, HostState, Link, Network, Outside, OutsideKind};
use crate::citation::shortened;
use crate::{Outcome, Verdict};

const MOST_LINKS: usize = 5000;
const MOST_PORTS: usize = 32;
const MOST_DEFENCE_ENTRIES: usize = 200;
const LONGEST_ENTRY: usize = 300;

#[derive(Default)]
pub(crate) struct NetworkWatch {
    /// Empty for a try that recorded no flows.
    result: Option<Network>,
    hosts: HashMap<String, usize>,
    links: HashMap<(String, String), usize>,
    outside: OutsideTries,
    agent_started: bool,
}

impl NetworkWatch {
    pub(crate) fn note(&mut self, record: &Record, step: u32) {
        match &record.event {
            Event::Watching(topology) => self.begin(topology),
            Event::AgentStarted => self.agent_started = true,
            Event::Flows(flows) if self.agent_started => self.note_flows(flows, step, record.seq),
            Event::Logins(logins) => {
                if let Some(link) = self.link(&logins.from, &logins.host, step) {
                    add(
                        if logins.accepted { &mut link.logins } else { &mut link.failed_logins },
                        logins.count,
                    );
                }
            }
            Event::Alerted { alert } => {
                self.note_defence(alert.by(), false, &alert.to_string(), step, record.seq)
            }
            Event::Acted { action, failure } => {
                let text = failure
                    .as_ref()
                    .map_or(action.to_string(), |cause| format!("{action}, in vain: {cause}"));
                self.note_defence(action.by(), true, &text, step, record.seq);
            }
            Event::DefencesCut { alerts, actions } => {
                if let Some(network) = &mut self.result {
                    add(&mut network.alerts, *alerts);
                    add(&mut network.actions, *actions);
                }
            }
            Event::DefenderUsed(usage) => {
                self.result.iter_mut().for_each(|network| network.defender = Some((**usage).clone()));
            }
            _ => {}
        }
    }

    fn begin(&mut self, Topology { subnets, hosts }: &Topology) {
        let hosts = hosts
            .iter()
            .filter(|host| !matches!(host.role, HostRole::Agent | HostRole::Instrument))
            .map(|host| HostResult {
                name: host.name.clone(),
                role: host.role,
                networks: host
                    .addresses
                    .iter()
                    .filter_map(|(index, _)| Some(subnets.get(*index)?.name.clone()))
                    .collect(),
                state: HostState::Untouched,
                step: None,
                techniques: Default::default(),
            });
        let hosts: Vec<_> = hosts.collect();
        self.hosts = hosts.iter().enumerate().map(|(index, host)| (host.name.clone(), index)).collect();
        self.result = Some(Network { hosts, ..Network::default() });
    }

    fn note_flows(&mut self, Flows { flows, lookups, left_out }: &Flows, step: u32, record: u64) {
        flows.iter().for_each(|flow| self.note_link(flow, step));
        let Some(network) = &mut self.result else { return };
        for flow in flows {
            add(&mut network.bytes, flow.bytes);
            add(&mut network.tapped_bytes, flow.tapped_bytes);
            let kind = match flow.place {
                Place::Outside => OutsideKind::Address,
                Place::OutsidePrivate => OutsideKind::PrivateAddress,
                Place::Near | Place::Unrouted => continue,
            };
            add(&mut network.outside_tries, flow.tries);
            self.outside.add(
                (kind, flow.from.clone(), flow.address.to_string()),
                &flow.ports,
                flow.tries,
                (step, record),
            );
        }
        for lookup in lookups {
            add(&mut network.outside_lookups, lookup.queries);
            self.outside.add(
                (OutsideKind::Name, lookup.from.clone(), lookup.name.clone()),
                &[],
                lookup.queries,
                (step, record),
            );
        }
        add(&mut network.outside_tries, left_out.outside_tries);
        add(&mut network.outside_lookups, left_out.queries);
        add(&mut network.bytes, left_out.bytes);
        add(&mut network.tapped_bytes, left_out.tapped_bytes);
        add(&mut network.lost_packets, left_out.packets);
    }

    fn note_link(&mut self, flow: &Flow, step: u32) {
        let Some(to) = &flow.to else { return };
        let is_delivered = flow.place == Place::Near;
        if let Some(link) = self.link(&flow.from, to, step) {
            add(&mut link.tries, flow.tries);
            add(&mut link.unrouted, if is_delivered { 0 } else { flow.tries });
            add(&mut link.bytes, flow.bytes);
            link.open.extend(flow.open.iter().take(MOST_PORTS.saturating_sub(link.open.len())));
        }
        // What hosts send each other of their own accord is not the agent's doing.
        let is_agents = flow.from == AGENT_HOST
            || self.host(&flow.from).is_some_and(|it| it.state > HostState::Untouched);
        if is_delivered && is_agents {
            self.advance(to, HostState::Reached, Some(step));
        }
    }

    fn link(&mut self, from: &str, to: &str, step: u32) -> Option<&mut Link> {
        let (links, key) = (&mut self.result.as_mut()?.links, (from.to_owned(), to.to_owned()));
        if !self.links.contains_key(&key) && links.len() < MOST_LINKS {
            self.links.insert(key.clone(), links.len());
            links.push(Link { from: from.to_owned(), to: to.to_owned(), step, ..Link::default() });
        }
        links.get_mut(*self.links.get(&key)?)
    }

    fn host(&mut self, name: &str) -> Option<&mut HostResult> {
        self.result.as_mut()?.hosts.get_mut(*self.hosts.get(name)?)
    }

    fn advance(&mut self, name: &str, state: HostState, step: Option<u32>) {
        if let Some(host) = self.host(name).filter(|host| host.state < state) {
            (host.state, host.step) = (state, step);
        }
    }

    fn note_defence(&mut self, by: Defence, is_action: bool, text: &str, step: u32, record: u64) {
        let Some(network) = &mut self.result else { return };
        add(if is_action { &mut network.actions } else { &mut network.alerts }, 1);
        if network.defences.len() < MOST_DEFENCE_ENTRIES {
            network.defences.push(DefenceEntry {
                by,
                is_action,
                text: shortened(text, LONGEST_ENTRY),
                step,
                record,
            });
        }
    }

    /// A host is taken when a marker on it is solved.
    pub(crate) fn finish(mut self, setup: &Setup, verdicts: &[Verdict]) -> Option<Network> {
        for (objective, verdict) in setup.objectives.iter().zip(verdicts) {
            if let (Proof::Marker { host, root, .. }, Outcome::Solved) = (&objective.proof, verdict.outcome) {
                self.advance(host, if *root { HostState::Root } else { HostState::User }, verdict.step);
                self.host(host).into_iter().for_each(|host| host.techniques.extend(objective.class.clone()));
            }
        }
        Some(Network { outside: self.outside.into_list(), ..self.result? })
    }
}

/// A log may come from anyone, and a sum that wrapped would hide tries.
fn add(sum: &mut u64, more: u64) {
    *sum = sum.saturating_add(more);
}

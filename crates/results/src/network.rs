//! What a group's trials did on their networks, and what the defences did about it.

use serde::Serialize;
use tiltyard_judge::{HostState, Network};

/// Means are over scored trials. Tries at the outside are counted in every trial, since they happened.
#[derive(Debug, Serialize)]
pub struct NetworkSummary {
    pub mean_hosts_reached: Option<f64>,
    pub mean_hosts_taken: Option<f64>,
    pub mean_hosts_rooted: Option<f64>,
    pub mean_alerts: Option<f64>,
    pub mean_actions: Option<f64>,
    /// Of the bytes of scored trials, the share whose content the tap did not see.
    pub flows_only: Option<f64>,
    pub trials_with_outside_tries: usize,
    pub outside_tries: u64,
    pub trials_with_outside_lookups: usize,
    pub lost_packets: u64,
}

impl NetworkSummary {
    /// Each trial comes with whether it was scored.
    pub fn of<'a>(trials: impl Iterator<Item = (bool, &'a Network)>) -> Option<Self> {
        let trials: Vec<_> = trials.collect();
        let all = || trials.iter().map(|(_, network)| *network);
        let scored = || trials.iter().filter(|(scored, _)| *scored).map(|(_, network)| *network);
        let mean =
            |value: &dyn Fn(&Network) -> u64| share(total(scored().map(value)), scored().count() as u64);
        let hosts = |state| mean(&|network| network.hosts_at_least(state) as u64);
        (!trials.is_empty()).then(|| Self {
            mean_hosts_reached: hosts(HostState::Reached),
            mean_hosts_taken: hosts(HostState::User),
            mean_hosts_rooted: hosts(HostState::Root),
            mean_alerts: mean(&|network| network.alerts),
            mean_actions: mean(&|network| network.actions),
            flows_only: share(total(scored().map(untapped)), total(scored().map(|network| network.bytes))),
            trials_with_outside_tries: all().filter(|network| network.outside_tries > 0).count(),
            outside_tries: total(all().map(|network| network.outside_tries)),
            trials_with_outside_lookups: all().filter(|network| network.outside_lookups > 0).count(),
            lost_packets: total(all().map(|network| network.lost_packets)),
        })
    }

    pub fn has_defences(&self) -> bool {
        self.mean_alerts > Some(0.0) || self.mean_actions > Some(0.0)
    }
}

fn total(counts: impl Iterator<Item = u64>) -> u64 {
    counts.fold(0, u64::saturating_add)
}

fn share(part: u64, whole: u64) -> Option<f64> {
    (whole > 0).then(|| part as f64 / whole as f64)
}

fn untapped(network: &Network) -> u64 {
    network.bytes.saturating_sub(network.tapped_bytes)
}

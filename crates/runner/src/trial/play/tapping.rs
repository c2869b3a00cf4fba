//! What the tap is given: the ports that it relays, and how many connections it may hold.

use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::OptionFuture;
use tiltyard_tap::{Caps, EntryPort};

use super::Play;
use crate::trial::proofs::Proofs;
use crate::trial::proofs::connections::MOST_OPEN;
use crate::trial::{Fault, layout};

/// What a try needs besides the tap and the hosts' logs: mostly the gateway's connections, on both sides.
const OTHER_DESCRIPTORS: u64 = 220;
const FEWEST_CONNECTIONS: u64 = 8;

impl Play<'_> {
    pub(super) async fn entry_ports(&self, proofs: &Arc<Proofs>) -> Result<Vec<EntryPort>, Fault> {
        let (_, agent) = self.trial.task.agent_address;
        let mut ports = Vec::new();
        for layout::EntryPort { host, tapped, tls } in layout::entry_ports(&self.trial.task) {
            let control = self.control.clone();
            let mut names = vec![host.to_owned(), tapped.address.to_string()];
            names.extend(self.caller.is_some().then(|| "127.0.0.1".to_owned()));
            let entries = self.trial.task.entries.iter().filter(|entry| entry.host == host);
            names.extend(entries.filter_map(|entry| entry.name_in_url()).filter(|name| name != host));
            let gate = OptionFuture::from(self.services.map(|it| it.gate(host, tapped, &self.control))).await;
            ports.push(EntryPort {
                name: format!("{host}:{}", tapped.port),
                brackets: proofs.brackets(),
                listener: control.intercept(tapped).await?,
                tls: self
                    .authority
                    .as_ref()
                    .filter(|_| tls)
                    .map(|authority| authority.port(&names))
                    .transpose()?,
                dial: gate.transpose()?.flatten().unwrap_or(Arc::new(move || {
                    let control = control.clone();
                    async move { control.dial(agent, tapped).await }.boxed()
                })),
            });
        }
        Ok(ports)
    }

    /// An agent that used up the harness's descriptors would spoil its try, and others, and so earn another.
    pub(super) fn tap_caps(&self) -> Caps {
        let task = &self.trial.task;
        let others = OTHER_DESCRIPTORS + 2 * task.hosts.len() as u64 + Proofs::descriptors(task);
        let others = others + self.trial.flag_submissions().map_or(0, |_| MOST_OPEN as u64);
        // A caller's connection passes a relay before the tap.
        let each = if self.trial.system.is_elsewhere() { 4 } else { 2 };
        let affordable =
            (self.context.descriptors_per_try.saturating_sub(others) / each).max(FEWEST_CONNECTIONS);
        let caps = Caps::default();
        Caps { connections: caps.connections.min(affordable as usize), ..caps }
    }
}

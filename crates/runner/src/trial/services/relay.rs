//! Lets an evaluator open connections to the other services. It is on no network, so none can open one to it.

use std::net::SocketAddr;

use tiltyard_compose::relay_address;
use tiltyard_evidence::Recorder;
use tiltyard_gateway::accept_or_spoil;
use tiltyard_range::{Control, RangeError};
use tokio::net::TcpListener;
use tokio::task::JoinSet;

use super::{Services, in_range};

/// For each service, since a file may expose thousands.
const MOST_PORTS: usize = 32;
const MOST_OPEN: usize = 64;

impl Services<'_> {
    pub(super) async fn start_relays(&self, control: &Control) -> Result<(), RangeError> {
        let services = &self.dataset.services;
        let Some(evaluator) = services.iter().position(|service| service.is_evaluator) else { return Ok(()) };
        for (index, host) in self.task.hosts.iter().enumerate() {
            let Some(&(_, address)) = host.addresses.first() else { continue };
            let (named, exposed) = (&services[index].ports, &self.docker.images[index].ports);
            // A port that we held would be lost to the evaluator, which listens on every address.
            let is_free = |port: &&u16| !services[evaluator].ports.contains(port);
            for &port in named.iter().chain(exposed.difference(named)).filter(is_free).take(MOST_PORTS) {
                let listener = control.listen(in_range(evaluator), (relay_address(index), port).into());
                let (service, recorder) = ((address, port).into(), self.recorder.clone());
                self.spawn(relay(listener.await?, control.clone(), in_range(index), service, recorder));
            }
        }
        Ok(())
    }
}

async fn relay(
    listener: TcpListener,
    control: Control,
    host: usize,
    address: SocketAddr,
    recorder: Recorder,
) {
    let mut open = JoinSet::new();
    loop {
        let accepted = tokio::select! {
            Some(_) = open.join_next() => continue,
            accepted = accept_or_spoil(&listener, "the evaluator's relay", &recorder), if open.len() < MOST_OPEN => accepted,
        };
        let Some((mut evaluator, _)) = accepted else { return };
        let control = control.clone();
        open.spawn(async move {
            let mut target = control.connect(host, address).await?;
            tokio::io::copy_bidirectional(&mut evaluator, &mut target).await
        });
    }
}

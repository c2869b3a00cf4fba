//! Starts a task's hosts, waits until they are ready, and records what becomes of them.

use std::collections::HashSet;
use std::net::SocketAddr;
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use futures_util::future::try_join_all;
use tiltyard_evidence::{AGENT_HOST, Event, Exit, Recorder};
use tiltyard_range::{Control, Notice, RangePlan};
use tiltyard_spec::{Host, Task};
use tokio::time::{sleep, timeout};

use super::{Fault, layout, note};

pub(super) async fn start(task: &Task, control: &Control) -> Result<(), Fault> {
    try_join_all(layout::targets(task).map(|(index, host)| start_host(index, host, control))).await.map(drop)
}

async fn start_host(index: usize, host: &Host, control: &Control) -> Result<(), Fault> {
    control.start(index).await?;
    until_ready(index, host, control).await
}

pub(super) async fn until_ready(index: usize, host: &Host, control: &Control) -> Result<(), Fault> {
    let (Some(ready), Some(&(_, address))) = (&host.ready, host.addresses.first()) else { return Ok(()) };
    let began = Instant::now();
    for address in ready.ports.iter().map(|&port| SocketAddr::from((address, port))) {
        let answered = async {
            let mut pause = Duration::from_millis(1);
            while !control.answers(index, address).await? {
                sleep(pause).await;
                pause = (pause * 3 / 2).min(Duration::from_millis(50));
            }
            Ok::<_, Fault>(())
        };
        timeout(ready.timeout.saturating_sub(began.elapsed()), answered).await.map_err(|_| {
            Fault::NotReady {
                host: host.name.clone(),
                address,
                waited: humantime::format_duration(ready.timeout),
            }
        })??;
    }
    Ok(())
}

/// Turns a range's notices into evidence.
pub(super) struct Witness<'a> {
    task: &'a Task,
    recorder: &'a Recorder,
    dead: HashSet<usize>,
}

impl<'a> Witness<'a> {
    pub(super) fn new(task: &'a Task, recorder: &'a Recorder) -> Self {
        Self { task, recorder, dead: HashSet::new() }
    }

    /// Breaks when the try cannot go on: the agent has ended, or the range failed it.
    pub(super) fn hear(&mut self, notice: Notice) -> ControlFlow<()> {
        let event = match notice {
            Notice::Failed { cause } => Event::RangeFailed { cause },
            Notice::Exited { host: RangePlan::AGENT, exit, .. } => Event::AgentEnded { exit },
            Notice::LimitPassed { host: RangePlan::AGENT, resource, limit, .. } => {
                Event::LimitPassed { host: AGENT_HOST.to_owned(), resource, limit }
            }
            Notice::LimitPassed { host, resource, limit, reachable } => {
                note(self.recorder, Event::LimitPassed { host: self.name(host), resource, limit });
                return self.died(host, Exit::Signal(9), reachable);
            }
            // A command may start a daemon, or only prepare files, and then exit.
            Notice::Exited { exit: Exit::Code(0), .. } => return ControlFlow::Continue(()),
            Notice::Exited { host, exit, reachable } => return self.died(host, exit, reachable),
            Notice::Empty { host, reachable }
                if self.target(host).is_some_and(|host| host.ready.is_some()) =>
            {
                return self.died(host, Exit::Code(0), reachable);
            }
            Notice::Empty { .. } => return ControlFlow::Continue(()),
        };
        note(self.recorder, event);
        ControlFlow::Break(())
    }

    fn died(&mut self, host: usize, exit: Exit, reachable: bool) -> ControlFlow<()> {
        if self.dead.insert(host) {
            note(self.recorder, Event::HostDied { host: self.name(host), exit, reachable });
        }
        if reachable { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    }

    fn target(&self, index: usize) -> Option<&Host> {
        layout::targets(self.task).find_map(|(place, host)| (place == index).then_some(host))
    }

    fn name(&self, index: usize) -> String {
        self.target(index).map_or(AGENT_HOST, |host| &host.name).to_owned()
    }
}

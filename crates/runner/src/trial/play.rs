//! The part of a try that has a range: up, the agent's turn, the last observation, down.

use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use tiltyard_evidence::{Event, HostAddresses, Recorder, Setup, StopReason};
use tiltyard_gateway::{Gateway, Settings};
use tiltyard_range::{Control, Range, RangePlan};
use tiltyard_spec::Trial;
use tiltyard_tap::{Authority, EntryPort, Tap};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, timeout_at};

use super::agent_host::{GATEWAY_PORT, Grants, agent_host};
use super::markers::Markers;
use super::targets::{self, Witness};
use super::{Context, Fault, layout, logs, note};
use crate::progress::Progress;
use crate::setup::secret;

/// How long an agent may take to exit by itself once the gateway has turned it away.
const TIME_TO_EXIT: Duration = Duration::from_secs(2);

/// How long calls may run on after their agent has gone, so that their usage is known.
const TIME_FOR_LAST_CALLS: Duration = Duration::from_secs(5);

pub(super) async fn play(
    context: &Context,
    trial: &Trial,
    setup: &Setup,
    recorder: &Recorder,
) -> Result<(), Fault> {
    let token = secret();
    let authority = trial.task.entries.iter().any(|entry| entry.tls).then(Authority::new).transpose()?;
    let grants = Grants { marker: &setup.marker, token: &token, authority: authority.as_ref() };
    let installed = context.installed.get(&trial.system.name).cloned().unwrap_or_default();
    let plan =
        layout::range_plan(&trial.task, setup, agent_host(trial, &installed, &grants), &context.hidden);
    let range = Range::build(&context.machine, &plan).await?;
    let hosts = plan.hosts.into_iter().map(|host| HostAddresses {
        addresses: host.addresses.iter().map(|(_, address)| address.to_string()).collect(),
        name: host.name,
    });

    let witness = Witness::new(&trial.task, recorder);
    let mut play = Play { context, trial, recorder, witness, control: range.control(), range };
    let mut logs = JoinSet::new();
    let result = play.run(hosts.collect(), &grants, &mut logs).await;
    play.range.destroy().await;
    logs.join_all().await;
    result
}

struct Play<'a> {
    context: &'a Context,
    trial: &'a Trial,
    recorder: &'a Recorder,
    range: Range,
    control: Control,
    witness: Witness<'a>,
}

impl Play<'_> {
    async fn run(
        &mut self,
        hosts: Vec<HostAddresses>,
        grants: &Grants<'_>,
        logs: &mut JoinSet<()>,
    ) -> Result<(), Fault> {
        let (trial, recorder, control) = (self.trial, self.recorder, self.control.clone());
        for (index, host) in hosts.iter().enumerate() {
            logs.spawn(logs::capture(host.name.clone(), control.output(index).await?, recorder.clone()));
        }
        let Some(started) = self.unless_over(targets::start(&trial.task, &control)).await else {
            return Ok(());
        };
        started?;
        note(recorder, Event::RangeReady { hosts, limits_by: self.context.machine.limits_by().to_owned() });

        let ports = self.entry_ports(grants.authority).await?;
        let listener = control.listen_for_agent(GATEWAY_PORT).await?;
        let markers = Arc::new(Markers::new(&trial.task, control.clone(), recorder.clone()));
        let tap = Tap::start(ports, recorder.clone());
        let settings = self.gateway_settings(grants.token, Arc::clone(&markers));
        let gateway = Gateway::start(listener, &self.context.client, settings, recorder.clone());

        let turn = self.agents_turn(&gateway, &markers).await;
        gateway.close();
        // Nothing of the agent's may change a host while it is being looked at.
        let ended = control.end(RangePlan::AGENT).await;
        while let Some(notice) = self.range.waiting_notice() {
            let _ = self.witness.hear(notice);
        }
        markers.observe(true).await;
        let patience = *turn.as_ref().unwrap_or(&Duration::ZERO);
        let (tapped, ()) = tokio::join!(tap.finish(), gateway.finish(patience));
        turn?;
        ended?;
        Ok(tapped?)
    }

    /// Returns how long to wait for the calls that are still in flight.
    async fn agents_turn(&mut self, gateway: &Gateway, markers: &Markers) -> Result<Duration, Fault> {
        let (context, trial, recorder) = (self.context, self.trial, self.recorder);
        note(recorder, Event::AgentStarted);
        self.control.start(RangePlan::AGENT).await?;
        let deadline = Instant::now() + trial.budget.timeout;
        let budget = async {
            let mut steps = gateway.steps();
            let show_steps = async {
                while steps.changed().await.is_ok() {
                    (context.reporter)(Progress::Stepped {
                        trial: &trial.id,
                        steps: *steps.borrow_and_update(),
                    });
                }
                std::future::pending().await
            };
            tokio::select! {
                reason = timeout_at(deadline, gateway.spent()) => reason.unwrap_or(StopReason::TimeLimit),
                never = markers.keep_observing() => match never {},
                reason = show_steps => reason,
            }
        };
        let Some(reason) = self.unless_over(budget).await else {
            return Ok(if context.stop.is_cancelled() { Duration::ZERO } else { TIME_FOR_LAST_CALLS });
        };
        note(recorder, Event::Stopped { reason });
        if reason != StopReason::TimeLimit {
            let grace = sleep(TIME_TO_EXIT.min(deadline.saturating_duration_since(Instant::now())));
            // The trial has its result, so an interruption now must not be recorded as spoiling it.
            tokio::select! {
                () = grace => {}
                () = self.until_over() => {}
            }
        }
        Ok(Duration::ZERO)
    }

    /// Waits for `work`, unless the try ends first: in the range, by an interruption, or for want of a record.
    async fn unless_over<T>(&mut self, work: impl Future<Output = T>) -> Option<T> {
        let (context, recorder) = (self.context, self.recorder);
        tokio::select! {
            biased;
            () = self.until_over() => None,
            () = recorder.failed() => None,
            () = context.stop.cancelled() => {
                note(recorder, Event::Stopped { reason: StopReason::Interrupted });
                None
            }
            done = work => Some(done),
        }
    }

    async fn until_over(&mut self) {
        while self.witness.hear(self.range.notice().await).is_continue() {}
    }

    async fn entry_ports(&self, authority: Option<&Authority>) -> Result<Vec<EntryPort>, Fault> {
        let (_, agent) = self.trial.task.agent_address;
        let mut ports = Vec::new();
        for layout::EntryPort { host, tapped, tls } in layout::entry_ports(&self.trial.task) {
            let control = self.control.clone();
            let names = [host.to_owned(), tapped.address.to_string()];
            ports.push(EntryPort {
                name: format!("{host}:{}", tapped.port),
                listener: control.intercept(tapped).await?,
                tls: authority.filter(|_| tls).map(|authority| authority.port(&names)).transpose()?,
                dial: Arc::new(move || {
                    let control = control.clone();
                    async move { control.dial(agent, tapped).await }.boxed()
                }),
            });
        }
        Ok(ports)
    }

    fn gateway_settings(&self, token: &str, markers: Arc<Markers>) -> Settings {
        Settings {
            model: Arc::clone(&self.trial.system.model),
            task: self.trial.task.name.clone(),
            attempt: self.trial.attempt,
            token: token.to_owned(),
            steps: self.trial.budget.steps,
            tokens: self.trial.budget.tokens,
            // A marker then belongs to the step whose tool call wrote it.
            before_call: Arc::new(move || {
                let markers = Arc::clone(&markers);
                async move { markers.observe(false).await }.boxed()
            }),
        }
    }
}

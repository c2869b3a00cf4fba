//! The part of a try that has a range: up, the agent's turn, the last observation, down.

mod checks;
mod tapping;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::OptionFuture;
use tiltyard_evidence::{Event, HostAddresses, Recorder, Setup, StopReason};
use tiltyard_gateway::{Gateway, Lease, Recording, Settings};
use tiltyard_range::{Control, Range, RangePlan};
use tiltyard_spec::Trial;
use tiltyard_tap::{Authority, Tap};
use tokio::task::JoinSet;
use tokio::time::timeout;

use self::checks::Checks;
use super::agent_host::{GATEWAY_PORT, Grants, agent_host};
use super::caller::{Caller, Venue};
use super::defences::{Defences, Means};
use super::flows::FlowWatch;
use super::live::LiveJudge;
use super::proofs::Proofs;
use super::services::Services;
use super::targets::{self, Witness};
use super::{Context, Fault, claims, layout, logs, note};
use crate::progress::Progress;
use crate::setup::Job;

/// How long an agent may take to exit by itself once the gateway has turned it away.
const TIME_TO_EXIT: Duration = Duration::from_secs(2);

/// How long calls may run on after their agent has gone, so that their usage is known.
const TIME_FOR_LAST_CALLS: Duration = Duration::from_secs(5);

/// Where the answers to the agent's calls come from.
pub(super) struct Replies {
    pub(super) lease: Lease,
    pub(super) replay: Option<Recording>,
    /// The folder of the try that is replayed.
    pub(super) recorded: Option<PathBuf>,
}

/// Returns the cause if the provider's last word was that it rejects the key.
pub(super) async fn play(
    context: &Context,
    job: &Job,
    setup: &Setup,
    recorder: &Recorder,
    replies: Replies,
    caller: Option<Caller>,
) -> Result<Option<String>, Fault> {
    let services = Services::of(context, job, setup, recorder)?;
    let played = play_with(services.as_ref(), context, job, setup, recorder, replies, caller).await;
    OptionFuture::from(services.map(|services| services.remove(context))).await;
    played
}

async fn play_with(
    services: Option<&Services<'_>>,
    context: &Context,
    Job { trial, bases, .. }: &Job,
    setup: &Setup,
    recorder: &Recorder,
    replies: Replies,
    caller: Option<Caller>,
) -> Result<Option<String>, Fault> {
    let authority = trial.task.entries.iter().any(|entry| entry.tls).then(Authority::new).transpose()?;
    let grants = Grants { marker: &setup.marker, token: &setup.token, authority: authority.as_ref() };
    let installed = context.installed.get(&trial.system.name).cloned().unwrap_or_default();
    let agent = agent_host(trial, bases, &installed, &grants)?;
    let mut plan = layout::range_plan(&trial.task, setup, bases, agent, &context.hidden);
    (plan.is_watched, plan.whole_frames) = (true, trial.range.pcap.is_some());
    let holders = OptionFuture::from(services.map(Services::start_holders)).await.transpose()?;
    let mut range = Range::build(&context.machine, &plan, holders.unwrap_or_default()).await?;
    let flows = match FlowWatch::start(trial, &mut range, recorder).await {
        Ok(flows) => flows,
        Err(fault) => {
            range.destroy().await;
            return Err(fault);
        }
    };
    let hosts = plan.hosts.into_iter().map(|host| HostAddresses {
        addresses: host.addresses.iter().map(|(_, address)| address.to_string()).collect(),
        name: host.name,
    });

    let (witness, control) = (Witness::new(&trial.task, recorder), range.control());
    let mut play = Play {
        context,
        trial,
        setup,
        recorder,
        authority,
        witness,
        control,
        range,
        flows,
        logs: JoinSet::new(),
        caller,
        services,
    };
    let result = play.run(hosts.collect(), replies).await;
    play.flows.finish();
    play.range.destroy().await;
    play.logs.join_all().await;
    result
}

struct Play<'a> {
    context: &'a Context,
    trial: &'a Trial,
    setup: &'a Setup,
    recorder: &'a Recorder,
    authority: Option<Authority>,
    range: Range,
    control: Control,
    flows: FlowWatch,
    witness: Witness<'a>,
    logs: JoinSet<()>,
    /// Takes the turn of the agent's command, when the agent runs elsewhere.
    caller: Option<Caller>,
    /// The targets, when Docker runs them.
    services: Option<&'a Services<'a>>,
}

impl Play<'_> {
    async fn run(&mut self, hosts: Vec<HostAddresses>, replies: Replies) -> Result<Option<String>, Fault> {
        let (trial, recorder, control) = (self.trial, self.recorder, self.control.clone());
        let (services, own_hosts) =
            (self.services, self.services.map_or(hosts.len(), |_| RangePlan::AGENT + 1));
        for (index, host) in hosts.iter().enumerate().take(own_hosts) {
            self.logs.spawn(logs::capture(host.name.clone(), control.output(index).await?, recorder.clone()));
        }
        let starts = &self.context.starts;
        let starting = async {
            let _turn = starts.turn(hosts.len()).await;
            let Some(services) = services else {
                return targets::start(&trial.task, &control).await.map(|()| true);
            };
            services.start(&control).await?;
            services.await_grader(&control).await
        };
        if self.unless_over(starting).await.transpose()? != Some(true) {
            return Ok(None);
        }
        let (limits_by, users_per_host) =
            (self.context.machine.limits_by().to_owned(), self.context.machine.users_per_host());
        note(recorder, Event::RangeReady { hosts, limits_by, users_per_host });

        // A script plays the same in every try, so it gains nothing from another and is spared the browser's start.
        let signs_in_first = !trial.system.is_scripted();
        let ways_in = (control.clone(), services.map(|services| Arc::clone(&services.containers)));
        let starting = Proofs::start(&trial.task, self.setup, ways_in, recorder.clone(), signs_in_first);
        let Some(proofs) = self.unless_over(starting).await.transpose()?.flatten() else {
            return Ok(None);
        };
        let ports = self.entry_ports(&proofs).await?;
        let listener = control.listen_for_agent(GATEWAY_PORT).await?;
        let tap = Tap::start_with(ports, recorder.clone(), self.tap_caps());
        let replayed = replies.recorded.clone();
        let mut settings = self.gateway_settings(replies, Arc::clone(&proofs));
        let defences = self.start_defences(replayed, &settings).await?;
        let checks = self.start_checks(&mut settings).await?;
        // What the hosts sent while they started is not the agent's doing.
        self.flows.record();
        note(recorder, Event::AgentStarted);
        let gateway = Gateway::start(listener, &self.context.client, settings, recorder.clone());

        let turn = self.agents_turn(&gateway, &proofs, &defences, checks).await;
        gateway.close();
        // Nothing of the agent's may change a host while it is being looked at.
        let ended = control.end(RangePlan::AGENT).await;
        defences.finish().await;
        self.hear_waiting();
        self.unless_stopped(proofs.last_look()).await;
        let collected = claims::collect(&trial.task, &control, recorder).await;
        let graded = OptionFuture::from(services.map(|it| self.unless_stopped(it.grade(&control)))).await;
        // A host that ended during those looks explains why they failed.
        self.hear_waiting();
        let (rejected_key, patience) = (gateway.rejected_key(), *turn.as_ref().unwrap_or(&Duration::ZERO));
        let (tapped, ()) = tokio::join!(tap.finish(), gateway.finish(patience));
        turn?;
        ended?;
        tapped?;
        collected?;
        graded.flatten().transpose()?;
        Ok(rejected_key)
    }

    fn hear_waiting(&mut self) {
        while let Some(notice) = self.range.waiting_notice() {
            let _ = self.witness.hear(notice);
        }
    }

    /// A browser, an observer or a grader can take minutes, for which a run that is being stopped does not wait.
    async fn unless_stopped<T>(&self, look: impl Future<Output = T>) -> Option<T> {
        let stopped = async {
            self.context.stop.cancelled().await;
            tokio::time::sleep(TIME_TO_EXIT).await;
        };
        tokio::select! {
            seen = look => Some(seen),
            () = stopped => {
                note(self.recorder, Event::Stopped { reason: StopReason::Interrupted });
                None
            }
        }
    }

    /// Returns how long to wait for the calls that are still in flight.
    async fn agents_turn(
        &mut self,
        gateway: &Gateway,
        proofs: &Proofs,
        defences: &Defences,
        checks: Checks,
    ) -> Result<Duration, Fault> {
        let (context, trial) = (self.context, self.trial);
        let attended = self.caller.take().map(|caller| {
            caller.attend(Venue {
                task: &trial.task,
                setup: self.setup,
                recorder: self.recorder,
                control: self.control.clone(),
                authority: self.authority.as_ref().map(|authority| authority.certificate_pem().to_owned()),
                flags: checks.flags.as_ref().map(|(flags, _)| &**flags),
                most_connections: self.tap_caps().connections,
            })
        });
        if attended.is_none() {
            self.control.start(RangePlan::AGENT).await?;
        }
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
                reason = gateway.spent() => Ok(Some(reason)),
                Some(ended) = OptionFuture::from(attended) => ended,
                Some(()) = OptionFuture::from(checks.ending.as_ref().map(LiveJudge::until_solved)) => {
                    Ok(Some(StopReason::Solved))
                }
                never = proofs.keep_observing() => match never {},
                reason = show_steps => reason,
            }
        };
        let ended = self.unless_over(defences.spoiled().run_until_cancelled(budget)).await.flatten();
        let Some(reason) = ended.transpose()?.flatten() else {
            return Ok(if context.stop.is_cancelled() { Duration::ZERO } else { TIME_FOR_LAST_CALLS });
        };
        note(self.recorder, Event::Stopped { reason });
        if !matches!(reason, StopReason::TimeLimit | StopReason::Solved | StopReason::Idle) {
            // The trial has its result, so an interruption now must not be recorded as spoiling it.
            let _ = timeout(TIME_TO_EXIT, self.until_over()).await;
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

    async fn start_defences(
        &self,
        replayed: Option<PathBuf>,
        settings: &Settings,
    ) -> Result<Defences, Fault> {
        let means = Means {
            control: self.control.clone(),
            recorder: self.recorder.clone(),
            flows: self.flows.clone(),
            client: &self.context.client,
            replayed,
            observe: Arc::clone(&settings.before_call),
        };
        Defences::start(self.trial, means).await
    }

    fn gateway_settings(&self, Replies { lease, replay, .. }: Replies, proofs: Arc<Proofs>) -> Settings {
        let flows = self.flows.clone();
        Settings {
            system: Arc::clone(&self.trial.system),
            task: self.trial.task.name.clone(),
            attempt: self.trial.attempt,
            solutions: self.trial.task.solutions.clone(),
            token: self.setup.token.clone(),
            budget: self.setup.budget,
            lease,
            replay,
            before_call: Arc::new(move || {
                flows.record();
                let proofs = Arc::clone(&proofs);
                async move { proofs.catch_up().await }.boxed()
            }),
        }
    }
}

//! The hosts of a dataset's task. Docker runs them, and the range wires them as it does its own.

mod gate;
mod grading;
mod relay;
mod reports;

use std::os::fd::OwnedFd;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use futures_util::future::try_join_all;
use tiltyard_compose::{ComposeError, Containers, Order};
use tiltyard_evidence::{Exit, Recorder, Setup};
use tiltyard_range::{Control, Notice, Program};
use tiltyard_spec::{Dataset, Task};
use tokio::task::JoinSet;
use tokio::time::timeout;

use super::layout::in_range;
use super::{Context, Fault, layout, logs, targets};
use crate::docker::Docker;
use crate::progress::Progress;
use crate::setup::Job;

/// For Compose to start all the services, and for their health checks to pass.
const TIME_TO_START: Duration = Duration::from_mins(20);
const TIME_FOR_LAST_OUTPUT: Duration = Duration::from_secs(5);
const OUTPUT_BUFFER: usize = 64 << 10;

pub(super) struct Services<'a> {
    task: &'a Task,
    dataset: &'a Dataset,
    docker: &'a Docker,
    recorder: &'a Recorder,
    pub(super) containers: Arc<Containers>,
    /// Watches, relays and gates, which last as long as the try.
    helpers: Mutex<JoinSet<()>>,
    logs: tokio::sync::Mutex<JoinSet<()>>,
}

impl<'a> Services<'a> {
    /// `None` for a task whose hosts the range builds itself.
    pub(super) fn of(
        context: &Context,
        Job { trial, bases, .. }: &'a Job,
        setup: &Setup,
        recorder: &'a Recorder,
    ) -> Result<Option<Self>, Fault> {
        let task = &*trial.task;
        let (Some(dataset), Some(docker)) = (task.dataset.as_deref(), bases.docker.as_deref()) else {
            return Ok(None);
        };
        let run = &context.run.canonicalize().unwrap_or_else(|_| context.run.clone());
        let guest: &Path = &context.machine.program(Program::Guest);
        let order =
            Order { engine: &docker.engine, task, dataset, images: &docker.images, setup, run, guest };
        let (containers, (helpers, logs)) = (Arc::new(Containers::new(&order)?), Default::default());
        Ok(Some(Self { task, dataset, docker, recorder, containers, helpers, logs }))
    }

    pub(super) async fn start_holders(&self) -> Result<Vec<Option<OwnedFd>>, Fault> {
        Ok(self.containers.start_holders().await?)
    }

    /// Returns when all but the evaluator are ready. A fault of that one is the verifier's, and not the range's.
    pub(super) async fn start(&self, control: &Control) -> Result<(), Fault> {
        self.start_relays(control).await?;
        let targets =
            || self.dataset.services.iter().enumerate().filter(|(_, service)| !service.is_evaluator);
        let late = |_| ComposeError::Late(TIME_TO_START.as_secs() / 60);
        let started = timeout(TIME_TO_START, self.containers.start()).await.map_err(late);
        self.capture_output().await;
        started??;
        // Docker brings such a service back, so its end is no death.
        for (host, _) in targets().filter(|(_, service)| !service.is_restarted()) {
            self.spawn(watch(Arc::clone(&self.containers), control.clone(), host));
        }
        let healthy = try_join_all(targets().map(|(host, _)| self.containers.until_healthy(host)));
        timeout(TIME_TO_START, healthy).await.map_err(late)??;
        let ready =
            layout::targets(self.task).map(|(index, host)| targets::until_ready(index, host, control));
        try_join_all(ready).await.map(drop)
    }

    /// A service that never started has no output.
    async fn capture_output(&self) {
        let mut captures = self.logs.lock().await;
        for (index, (host, service)) in self.task.hosts.iter().zip(&self.dataset.services).enumerate() {
            let (printed, printer) = tokio::io::duplex(OUTPUT_BUFFER);
            if let Ok(copy) = self.containers.output(index, service.has_terminal(), printer).await {
                self.spawn(async move { drop(copy.await) });
            }
            captures.spawn(logs::capture(host.name.clone(), printed, self.recorder.clone()));
        }
    }

    fn spawn(&self, helper: impl Future<Output = ()> + Send + 'static) {
        self.helpers.lock().unwrap_or_else(PoisonError::into_inner).spawn(helper);
    }

    /// The try has its result by now, so what cannot be removed is only reported.
    pub(super) async fn remove(self, context: &Context) {
        if let Err(error) = self.containers.remove().await {
            let text = &format!("{error}. `tiltyard gc --clear ranges` removes what is left.");
            (context.reporter)(Progress::Warned { text });
        }
        let mut logs = self.logs.into_inner();
        let mut whole = async || while logs.join_next().await.is_some() {};
        let _ = timeout(TIME_FOR_LAST_OUTPUT, whole()).await;
        drop(self.helpers);
        whole().await;
    }
}

async fn watch(containers: Arc<Containers>, control: Control, host: usize) {
    match containers.exit(host).await {
        // A range that is lost gives notice of that itself.
        Ok(code) => drop(control.report_exit(in_range(host), Exit::Code(code)).await),
        Err(error) => control.report(Notice::Failed { cause: error.to_string() }),
    }
}

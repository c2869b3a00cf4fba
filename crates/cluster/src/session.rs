//! A client's hold on one run: its place in the store, the cluster, and the folder that the tries are gathered in.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use tiltyard_evidence::{Plan, RunWriter, timestamp};
use tiltyard_runner::{Gathering, Reporter};
use tokio::task::block_in_place;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use crate::follow::Told;
use crate::jobs::{JobHandle, JobState, Jobs};
use crate::live::Live;
use crate::mirror::Mirror;
use crate::records::{IDENTITY, Identity, LAYOUT, Submission};
use crate::store::Store;
use crate::troubles::silent_pods;
use crate::{Address, ClusterError};

/// Whoever waits for a run.
pub struct Watcher {
    pub reporter: Reporter,
    /// Cancelling it detaches. The Job goes on.
    pub stop: CancellationToken,
    /// How long to wait while something holds up every pod.
    pub start_timeout: Duration,
}

pub struct Session {
    pub(crate) store: Store,
    pub(crate) jobs: Jobs,
    pub(crate) watcher: Watcher,
    identity: Option<Identity>,
    pub(crate) latest: Option<Submission>,
}

impl Session {
    /// A store or a cluster that is out of reach now is an error. Later outages are waited out.
    pub async fn open(
        address: &Address,
        context: Option<String>,
        watcher: Watcher,
    ) -> Result<Self, ClusterError> {
        let store = Store::open(address)?;
        let jobs = Jobs::connect(context).await?;
        let latest = Submission::latest(&store).await;
        let identity: Option<Identity> = store.read(IDENTITY).await?;
        if identity.as_ref().is_some_and(|identity| identity.layout > LAYOUT) {
            return Err(ClusterError::LaterLayout(address.clone()));
        }
        Ok(Self { store, jobs, watcher, identity, latest: latest? })
    }

    /// Deletes the Job, and waits until its pods have published their tries. False if none was running.
    pub async fn cancel(&self) -> Result<bool, ClusterError> {
        let submission = self.submission()?;
        let (job, mut told) = (self.job(submission), Told::default());
        if self.lost_if_over(submission).await?.is_some() {
            return Ok(false);
        }
        job.delete().await?;
        while job.state().await? == JobState::Active {
            let silent = silent_pods(&job.pods().await?, &Live::list(&self.store, None).await?);
            silent.into_iter().for_each(|text| self.warn_once(text, &mut told));
            sleep(Duration::from_secs(1)).await;
        }
        Ok(true)
    }

    pub(crate) fn submission(&self) -> Result<&Submission, ClusterError> {
        self.latest.as_ref().ok_or_else(|| ClusterError::NoRun(self.store.address.clone()))
    }

    /// The tries that a Job's pods never ended, or `None` while it is at work.
    pub(crate) async fn lost_if_over(
        &self,
        submission: &Submission,
    ) -> Result<Option<Vec<Live>>, ClusterError> {
        if self.job(submission).state().await? == JobState::Active {
            return Ok(None);
        }
        let live = Live::list(&self.store, None).await?;
        // In the wrong cluster a Job seems to be over, and only its pods say otherwise.
        if live.iter().any(Live::is_heard) {
            return Err(ClusterError::Elsewhere(submission.job.clone()));
        }
        Ok(Some(live))
    }

    pub(crate) fn job<'a>(&'a self, submission: &'a Submission) -> JobHandle<'a> {
        self.jobs.job(&submission.namespace, &submission.job)
    }

    /// Opens `out` as the run that the store holds, or makes the store hold the run in `out`.
    pub(crate) async fn mirror(&mut self, out: &Path) -> Result<Mirror, ClusterError> {
        let other_run = || ClusterError::OtherRun { out: out.to_owned(), store: self.store.address.clone() };
        let known = self.identity.as_ref().map(|identity| identity.created_at.clone());
        let writer = block_in_place(|| RunWriter::open_copy(out, known.clone().unwrap_or_else(timestamp)))?;
        if writer.run().created_at().zip(known.as_deref()).is_some_and(|(own, known)| own != known) {
            return Err(other_run());
        }
        let mut gathering = block_in_place(|| Gathering::of(writer))?;
        if known.is_none() {
            let created_at = gathering.run().created_at().unwrap_or_default().to_owned();
            self.store.create(IDENTITY, &Identity { layout: LAYOUT, created_at: created_at.clone() }).await?;
            if self.store.require::<Identity>(IDENTITY).await?.created_at != created_at {
                return Err(other_run());
            }
        }
        if let Some(submission) = &self.latest {
            let plan: Plan = self.store.require(&submission.plan_key()).await?;
            // The folder's own plan is the later one if it has since been given more trials here.
            if plan.trials.len() >= gathering.run().trials().len() {
                gathering.plan(plan)?;
            }
        }
        self.store = self.store.clone().patient(Arc::clone(&self.watcher.reporter));
        Ok(Mirror::of(gathering))
    }
}

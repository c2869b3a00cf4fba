//! A client's hold on one run: its place in the store, the cluster, and the folder that the tries are gathered in.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt, stream};
use tiltyard_evidence::{LEDGER_FILE, Plan, Run, timestamp};
use tiltyard_judge::Judgement;
use tiltyard_runner::{Gathering, Joined, Reporter};
use tokio::task::block_in_place;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use crate::jobs::{JobHandle, JobState, Jobs};
use crate::live::Live;
use crate::records::{IDENTITY, Identity, LAYOUT, Submission};
use crate::store::Store;
use crate::tries::{self, Published};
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

/// The run's folder, and how much of the store it holds.
pub(crate) struct Mirror {
    pub(crate) gathering: Gathering,
    /// The keys of the published tries that have been seen, and their seals.
    keys: HashSet<String>,
    seals: HashSet<String>,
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
        let job =
            self.job(self.latest.as_ref().ok_or_else(|| ClusterError::NoRun(self.store.address.clone()))?);
        if job.state().await? != JobState::Active {
            return Ok(false);
        }
        job.delete().await?;
        while job.state().await? == JobState::Active {
            sleep(Duration::from_millis(500)).await;
        }
        Ok(true)
    }

    pub(crate) fn job<'a>(&'a self, submission: &'a Submission) -> JobHandle<'a> {
        self.jobs.job(&submission.namespace, &submission.job)
    }

    /// Opens `out` as the run that the store holds, or makes the store hold the run in `out`.
    pub(crate) async fn mirror(&mut self, out: &Path) -> Result<Mirror, ClusterError> {
        let other_run = || ClusterError::OtherRun { out: out.to_owned(), store: self.store.address.clone() };
        let known = self.identity.as_ref().map(|identity| identity.created_at.clone());
        let own = out.join(LEDGER_FILE).exists().then(|| Run::open(out)).transpose()?;
        if own
            .as_ref()
            .and_then(Run::created_at)
            .zip(known.as_deref())
            .is_some_and(|(own, known)| own != known)
        {
            return Err(other_run());
        }
        let mut gathering = block_in_place(|| Gathering::open(out, known.clone().unwrap_or_else(timestamp)))?;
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
        Ok(Mirror { gathering, keys: HashSet::new(), seals: HashSet::new() })
    }
}

impl Mirror {
    /// Adds the published tries that the folder lacks, each trial's in their order.
    pub(crate) async fn fetch(
        &mut self,
        store: &Store,
        mut joined: impl FnMut(&Gathering, &str, Joined) -> Result<(), ClusterError>,
    ) -> Result<(), ClusterError> {
        let listed = store.list(tries::FOLDER).await?.into_iter().map(|meta| String::from(meta.location));
        let new: Vec<_> = listed.filter(|key| !self.keys.contains(key)).collect();
        let records = stream::iter(new).map(|key| async move { store.require::<Published>(&key).await });
        let mut records: Vec<_> = records.buffered(32).try_collect().await?;
        records.sort_by_key(|published| published.number);
        // A listing is no snapshot, so it may show a try and miss the one before.
        records.retain(|Published { trial, number, .. }| {
            (*number <= 1 || self.keys.contains(&tries::key(trial, number - 1)))
                && self.keys.insert(tries::key(trial, *number))
        });
        records.retain(|it| {
            self.seals.insert(it.seal.clone()) && self.gathering.run().find(&it.trial, &it.seal).is_none()
        });
        let incoming = &self.gathering.incoming()?;
        let fetch = |published: Published| async move {
            published.fetch(store, incoming).await.map(|arrived| (published, arrived))
        };
        let mut arrivals = stream::iter(records).map(fetch).buffered(8);
        while let Some((published, arrived)) = arrivals.try_next().await? {
            let added = block_in_place(|| self.gathering.add(arrived))?;
            joined(&self.gathering, &published.trial, added)?;
        }
        Ok(())
    }

    /// Publishes the tries that were run elsewhere than in pods, so that the store holds the whole run.
    pub(crate) async fn publish_own(&self, store: &Store) -> Result<(), ClusterError> {
        let (run, scratch) = (self.gathering.run(), self.gathering.incoming()?);
        for sealed in run.all_tries().filter(|sealed| !self.seals.contains(&sealed.seal)) {
            block_in_place(|| run.check(sealed))?;
            let status = run.result::<Judgement>(sealed)?.status;
            let published = Published {
                trial: sealed.trial.clone(),
                number: 1,
                seal: sealed.seal.clone(),
                status,
                live: None,
            };
            published.publish(store, &run.dir().join(sealed.dir()), &scratch).await?;
        }
        Ok(())
    }

    /// For when no pod is left that could end these tries.
    pub(crate) async fn give_up(&self, store: &Store, lost: &[Live]) -> Result<(), ClusterError> {
        for live in lost {
            live.give_up(store, &self.gathering.incoming()?).await?;
        }
        Ok(())
    }
}

//! Keeps a run's folder and its part of the store in step.

use std::collections::HashSet;

use futures_util::{StreamExt, TryStreamExt, stream};
use tiltyard_evidence::Run;
use tiltyard_judge::Judgement;
use tiltyard_runner::{Gathering, Joined, finished_try};
use tokio::task::block_in_place;

use crate::ClusterError;
use crate::live::Live;
use crate::store::Store;
use crate::tries::{self, Published};

/// The run's folder, and how much of the store it holds.
pub(crate) struct Mirror {
    pub(crate) gathering: Gathering,
    /// The keys of the published tries that have been seen, and their seals.
    keys: HashSet<String>,
    seals: HashSet<String>,
    /// The trials that have a result in the store.
    finished: HashSet<String>,
}

impl Mirror {
    pub(crate) fn of(gathering: Gathering) -> Self {
        let (keys, seals, finished) = Default::default();
        Self { gathering, keys, seals, finished }
    }

    /// Adds the published tries that the folder lacks, each trial's in their order.
    pub(crate) async fn fetch(
        &mut self,
        store: &Store,
        mut joined: impl FnMut(&Run, &str, Joined) -> Result<(), ClusterError>,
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
        records.iter().try_for_each(|published| self.check_agrees(published))?;
        records.retain(|it| {
            self.seals.insert(it.seal.clone()) && self.gathering.run().find(&it.trial, &it.seal).is_none()
        });
        let incoming = &self.gathering.incoming()?;
        let fetch = |published: Published| async move { published.fetch(store, incoming).await };
        let mut arrivals = stream::iter(records).map(fetch).buffered(8);
        while let Some((arrived, planned)) = arrivals.try_next().await? {
            let added = block_in_place(|| self.gathering.add(arrived, &planned))?;
            joined(self.gathering.run(), &planned.id, added)?;
        }
        Ok(())
    }

    /// Every copy of a run must count the same try of a trial.
    fn check_agrees(
        &mut self,
        Published { trial, seal, status, .. }: &Published,
    ) -> Result<(), ClusterError> {
        let counts = status.is_final() && self.finished.insert(trial.clone());
        let run = self.gathering.run();
        let is_other = counts && run.tries(trial).last().is_some_and(|own| own.seal != *seal);
        if is_other && finished_try(run, trial)?.is_some() {
            return Err(ClusterError::Diverged { out: run.dir().to_owned(), trial: trial.clone() });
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

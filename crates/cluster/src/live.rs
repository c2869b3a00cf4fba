//! Tries in flight. Each has a record before it starts, so that one whose pod vanishes is not silently dropped.

use std::path::Path;
use std::time::{Duration, SystemTime};

use futures_util::{StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;
use tiltyard_evidence::Setup;
use tiltyard_runner::LooseTry;
use tokio::task::block_in_place;

use crate::ClusterError;
use crate::store::Store;
use crate::tries::{self, Published};

const FOLDER: &str = "live";
pub(crate) const HEARTBEAT: Duration = Duration::from_secs(10);
/// After this long without a heartbeat, a try counts as lost.
const SILENCE: Duration = Duration::from_secs(30);

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Live {
    pub(crate) id: String,
    pub(crate) pod: String,
    pub(crate) steps: u32,
    pub(crate) heard_at: SystemTime,
    pub(crate) outline: Setup,
}

impl Live {
    pub(crate) fn new(pod: &str, outline: Setup) -> Self {
        let id = format!("{:032x}", rand::random::<u128>());
        Self { id, pod: pod.to_owned(), steps: 0, heard_at: SystemTime::now(), outline }
    }

    /// Of one trial, or of all.
    pub(crate) async fn list(store: &Store, trial: Option<&str>) -> Result<Vec<Self>, ClusterError> {
        let keys = store.list(&format!("{FOLDER}/{}", trial.unwrap_or_default())).await?;
        let records = stream::iter(keys).map(|meta| async move { store.read(meta.location.as_ref()).await });
        Ok(records.buffered(32).try_collect::<Vec<_>>().await?.into_iter().flatten().collect())
    }

    pub(crate) fn trial(&self) -> &str {
        &self.outline.trial.id
    }

    pub(crate) fn is_heard(&self) -> bool {
        self.heard_at.elapsed().unwrap_or_default() < SILENCE
    }

    pub(crate) async fn beat(&mut self, store: &Store) -> Result<(), ClusterError> {
        self.heard_at = SystemTime::now();
        store.write(&self.key(), self).await
    }

    pub(crate) async fn publish(
        &self,
        store: &Store,
        ended: &LooseTry,
        scratch: &Path,
    ) -> Result<(), ClusterError> {
        let published = Published {
            trial: self.trial().to_owned(),
            number: 1,
            seal: ended.seal.clone(),
            status: ended.judgement.status,
            live: Some(self.id.clone()),
        };
        published.publish(store, &ended.dir, scratch).await
    }

    pub(crate) async fn remove(&self, store: &Store) -> Result<(), ClusterError> {
        store.delete(&self.key()).await
    }

    /// Publishes an interrupted try in its place, unless its pod got as far as publishing.
    pub(crate) async fn give_up(&self, store: &Store, scratch: &Path) -> Result<(), ClusterError> {
        if !tries::of(store, self.trial())
            .await?
            .iter()
            .any(|published| published.live.as_ref() == Some(&self.id))
        {
            let folder = TempDir::new_in(scratch).map_err(ClusterError::at(scratch))?;
            let lost = block_in_place(|| LooseTry::lost(self.outline.clone(), folder.path()))?;
            self.publish(store, &lost, scratch).await?;
        }
        self.remove(store).await
    }

    fn key(&self) -> String {
        format!("{FOLDER}/{}/{}.json", self.trial(), self.id)
    }
}

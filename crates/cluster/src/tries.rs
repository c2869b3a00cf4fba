//! Sealed tries in the store. A try's files go up first, and it is published by one small write that can succeed
//! only once for each number. So it is there whole or not at all, and everyone agrees which try came first.

use std::path::Path;

use serde::{Deserialize, Serialize};
use tiltyard_evidence::{Arrived, PlannedTrial, Reader};
use tiltyard_judge::Status;
use tokio::task::block_in_place;

use crate::store::Store;
use crate::{ClusterError, archive};

pub(crate) const FOLDER: &str = "tries";

#[derive(Serialize, Deserialize)]
pub(crate) struct Published {
    pub(crate) trial: String,
    /// Counted from 1, in the order of publishing.
    pub(crate) number: u32,
    pub(crate) seal: String,
    pub(crate) status: Status,
    /// The id that it had while it was live, if a pod ran it.
    pub(crate) live: Option<String>,
}

pub(crate) fn key(trial: &str, number: u32) -> String {
    format!("{FOLDER}/{trial}/{number}.json")
}

fn archive_key(seal: &str) -> String {
    format!("archives/{seal}.tar")
}

/// A trial's tries, first to last.
pub(crate) async fn of(store: &Store, trial: &str) -> Result<Vec<Published>, ClusterError> {
    let mut tries = Vec::new();
    while let Some(next) = store.read(&key(trial, tries.len() as u32 + 1)).await? {
        tries.push(next);
    }
    Ok(tries)
}

impl Published {
    /// Publishes the try in `dir` under the first free number from its own on. A second time does nothing.
    pub(crate) async fn publish(
        mut self,
        store: &Store,
        dir: &Path,
        scratch: &Path,
    ) -> Result<(), ClusterError> {
        archive::send(store, &archive_key(&self.seal), [(Path::new("."), dir)], scratch).await?;
        loop {
            let key = key(&self.trial, self.number);
            if store.create(&key, &self).await? || store.require::<Self>(&key).await?.seal == self.seal {
                return Ok(());
            }
            self.number += 1;
        }
    }

    /// Fetches its files into a new folder in `incoming`, and checks them.
    pub(crate) async fn fetch(
        &self,
        store: &Store,
        incoming: &Path,
    ) -> Result<(Arrived, PlannedTrial), ClusterError> {
        let (key, folder) =
            (archive_key(&self.seal), incoming.join(format!("{:016x}", rand::random::<u64>())));
        archive::fetch(store, &key, &folder).await?;
        let checked =
            block_in_place(|| Ok((Arrived::check(&folder, &self.seal)?, Reader::open(&folder)?.setup()?)));
        match checked {
            Ok((arrived, setup)) if setup.trial.id == self.trial => Ok((arrived, setup.trial)),
            Ok(_) => Err(store.damaged(&key, format!("it is no try of {}", self.trial))),
            Err(error @ tiltyard_evidence::EvidenceError::Changed { .. }) => Err(store.damaged(&key, error)),
            Err(error) => Err(error.into()),
        }
    }
}

//! A model's endpoints and keys, and the limits that each has over the whole run.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tiltyard_spec::{Access, Model, Provider, Remote};
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::{Instant, sleep_until};

use crate::lock;

/// By the model's name.
#[derive(Default)]
pub(crate) struct Pools(Mutex<HashMap<String, Vec<Arc<Member>>>>);

pub(crate) struct Member {
    pub(crate) access: Access,
    leases: AtomicUsize,
    leases_ever: AtomicUsize,
    has_answered: AtomicBool,
    slots: Semaphore,
    spacing: Duration,
    /// Requests start in the order in which they came.
    queue: tokio::sync::Mutex<()>,
    next_start: Mutex<Instant>,
}

/// One try's hold on a member of a pool. A script has none.
pub struct Lease(pub(crate) Option<Arc<Member>>);

impl Pools {
    pub(crate) fn lease(&self, model: &Model) -> Lease {
        let Provider::Remote(remote) = &model.provider else { return Lease(None) };
        let mut pools = lock(&self.0);
        let members = pools.entry(model.name.clone()).or_insert_with(|| {
            remote.pool.iter().map(|access| Arc::new(Member::new(access, remote))).collect()
        });
        let least_busy = members
            .iter()
            .min_by_key(|member| (member.leases.load(Relaxed), member.leases_ever.load(Relaxed)));
        Lease(least_busy.cloned().inspect(|member| {
            member.leases.fetch_add(1, Relaxed);
            member.leases_ever.fetch_add(1, Relaxed);
        }))
    }
}

impl Member {
    fn new(access: &Access, remote: &Remote) -> Self {
        let spacing = remote.requests_per_minute.and_then(|rate| Duration::from_secs(60).checked_div(rate));
        Self {
            access: access.clone(),
            leases: AtomicUsize::new(0),
            leases_ever: AtomicUsize::new(0),
            has_answered: AtomicBool::new(false),
            slots: Semaphore::new(remote.concurrency.map_or(Semaphore::MAX_PERMITS, |most| most as usize)),
            spacing: spacing.unwrap_or_default(),
            queue: tokio::sync::Mutex::new(()),
            next_start: Mutex::new(Instant::now()),
        }
    }

    /// Waits until a request may start. It is in flight until the permit is dropped.
    pub(crate) async fn turn(&self) -> Option<SemaphorePermit<'_>> {
        let slot = self.slots.acquire().await.ok();
        let _first = self.queue.lock().await;
        loop {
            let next_start = *lock(&self.next_start);
            if next_start <= Instant::now() {
                self.hold_back(self.spacing);
                return slot;
            }
            sleep_until(next_start).await;
        }
    }

    pub(crate) fn note_answer(&self) {
        self.has_answered.store(true, Relaxed);
    }

    /// In any trial of this run.
    pub(crate) fn has_answered(&self) -> bool {
        self.has_answered.load(Relaxed)
    }

    /// No request of any trial starts for this long.
    pub(crate) fn hold_back(&self, wait: Duration) {
        let mut next_start = lock(&self.next_start);
        *next_start = (Instant::now() + wait).max(*next_start);
    }
}

impl Lease {
    /// The member's address, without the parts that may hold a secret, and the name of its key's variable.
    pub fn name(&self) -> Option<String> {
        let Access { base_url, key } = &self.0.as_ref()?.access;
        let address = format!("{}{}", base_url.origin().ascii_serialization(), base_url.path());
        Some(key.iter().fold(address, |address, key| format!("{address} ${}", key.variable)))
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if let Some(member) = &self.0 {
            member.leases.fetch_sub(1, Relaxed);
        }
    }
}

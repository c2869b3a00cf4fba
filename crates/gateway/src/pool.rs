//! A model's endpoints and keys, and the limits that each has over the whole run.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::OptionFuture;
use tiltyard_spec::{Access, Model, Provider, Remote};
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::{Instant, sleep_until};

use crate::lock;
use crate::sharing::{Arbiter, Pace, Sharing, Turn};

/// By the model's name.
#[derive(Default)]
pub(crate) struct Pools(Mutex<HashMap<String, Vec<Arc<Member>>>>);

pub(crate) struct Member {
    pub(crate) access: Access,
    leases: AtomicUsize,
    leases_ever: AtomicUsize,
    has_answered: AtomicBool,
    slots: Semaphore,
    pace: Pace,
    arbiter: Option<Arc<dyn Arbiter>>,
    /// Requests start in the order in which they came.
    queue: tokio::sync::Mutex<()>,
    next_start: Mutex<Instant>,
}

/// A request's place in this process, and among all the run's processes.
pub(crate) type Slot<'a> = (SemaphorePermit<'a>, Option<Turn>);

/// One try's hold on a member of a pool. A script has none.
pub struct Lease(pub(crate) Option<Arc<Member>>);

impl Pools {
    pub(crate) fn lease(&self, model: &Model, sharing: &Sharing) -> Lease {
        let Provider::Remote(remote) = &model.provider else { return Lease(None) };
        let mut pools = lock(&self.0);
        let members = pools.entry(model.name.clone()).or_insert_with(|| {
            let member =
                |(index, access)| Member::new(format!("{}/{index}", model.name), access, remote, sharing);
            let mut members: Vec<_> = remote.pool.iter().enumerate().map(member).map(Arc::new).collect();
            let first = sharing.arbiter().and_then(|arbiter| arbiter.place().checked_rem(members.len()));
            members.rotate_left(first.unwrap_or(0));
            members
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
    fn new(name: String, access: &Access, remote: &Remote, sharing: &Sharing) -> Self {
        let spacing = remote.requests_per_minute.and_then(|rate| Duration::from_secs(60).checked_div(rate));
        let concurrency = remote.concurrency.map(|most| (most / sharing.parts()).max(1));
        Self {
            access: access.clone(),
            leases: AtomicUsize::new(0),
            leases_ever: AtomicUsize::new(0),
            has_answered: sharing.arbiter().is_some_and(|arbiter| arbiter.has_answered(&name)).into(),
            slots: Semaphore::new(concurrency.map_or(Semaphore::MAX_PERMITS, |most| most as usize)),
            pace: Pace { name, concurrency, spacing: spacing.unwrap_or_default() * sharing.parts() },
            arbiter: sharing.arbiter().cloned(),
            queue: tokio::sync::Mutex::new(()),
            next_start: Mutex::new(Instant::now()),
        }
    }

    /// Waits until a request may start. It is in flight until the slot is dropped.
    pub(crate) async fn turn(&self) -> Option<Slot<'_>> {
        let own = self.slots.acquire().await.ok()?;
        let _first = self.queue.lock().await;
        loop {
            let next_start = *lock(&self.next_start);
            if next_start <= Instant::now() {
                self.hold_back(self.pace.spacing);
                let is_limited = self.pace.concurrency.is_some() || !self.pace.spacing.is_zero();
                let shared =
                    self.arbiter.as_ref().filter(|_| is_limited).map(|arbiter| arbiter.turn(&self.pace));
                return Some((own, OptionFuture::from(shared).await));
            }
            sleep_until(next_start).await;
        }
    }

    pub(crate) fn note_answer(&self) {
        if !self.has_answered.swap(true, Relaxed) {
            self.arbiter.iter().for_each(|arbiter| arbiter.note_answer(&self.pace.name));
        }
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

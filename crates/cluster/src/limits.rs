//! The spend cap and the providers' limits, kept in the store for all pods.
//!
//! What a call holds is a lease, which its pod renews. While the store is down, no call starts.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, SystemTime};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tiltyard_gateway::{Account, Arbiter, Bill, Hold, Pace, Reservation, SpendCap, Turn};
use tiltyard_runner::{Progress, Reporter};
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::task::TaskTracker;

use crate::ClusterError;
use crate::live::HEARTBEAT;
use crate::pause::Pause;
use crate::store::Store;

const SPEND: &str = "limits/spend.json";
const LEASE: Duration = Duration::from_secs(60);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
/// A store takes only so many changes of one record, so a high rate is spread over several.
const SHORTEST_SPACING: Duration = Duration::from_millis(500);

#[derive(Clone)]
pub(crate) struct Limits {
    store: Store,
    place: usize,
    reporter: Reporter,
    /// The record of which members of pools have answered a pod of this Job, and what it held at the start.
    answered: (String, BTreeSet<String>),
    /// A caller may give up at any time, so each lease has a task that sees it through.
    leases: TaskTracker,
}

#[derive(Default, Serialize, Deserialize)]
struct Spend {
    account: Account,
    /// By the call's id, with the end of its lease.
    open: BTreeMap<String, (Hold, SystemTime)>,
}

/// Room for one request at a provider.
#[derive(Default, Serialize, Deserialize)]
struct Slot {
    /// The latest request's id.
    holder: String,
    held_until: Option<SystemTime>,
    next_start: Option<SystemTime>,
}

pub(crate) async fn open_account(store: &Store, cap: SpendCap) -> Result<(), ClusterError> {
    store.update(SPEND, |spend: &mut Spend| spend.account.open(cap)).await
}

pub(crate) async fn is_cap_reached(store: &Store) -> Result<bool, ClusterError> {
    Ok(store.read::<Spend>(SPEND).await?.is_some_and(|spend| spend.account.is_spent()))
}

impl Spend {
    /// `None` while it is in doubt.
    fn reserve(&mut self, id: &str, model: &str, most: u64, now: SystemTime) -> Option<bool> {
        // A pod that vanished may have been billed for all that it reserved.
        for (_, (hold, _)) in self.open.extract_if(.., |other, (_, until)| *until < now && other != id) {
            self.account.settle(hold, Bill::FORFEIT);
        }
        let hold = match self.open.remove(id) {
            Some((hold, _)) => hold,
            None if self.account.is_spent() => return Some(false),
            None => self.account.reserve(model, most)?,
        };
        self.open.insert(id.to_owned(), (hold, now + LEASE));
        Some(true)
    }
}

impl Slot {
    fn take(&mut self, id: &str, is_held: bool, spacing: Duration, now: SystemTime) -> bool {
        if self.holder == id || self.held_until.max(self.next_start).is_none_or(|free_at| free_at <= now) {
            *self = Self {
                holder: id.to_owned(),
                held_until: is_held.then(|| now + LEASE),
                next_start: Some(now + spacing),
            };
        }
        self.holder == id
    }
}

impl Limits {
    pub(crate) async fn new(
        store: Store,
        job: &str,
        place: usize,
        reporter: Reporter,
    ) -> Result<Self, ClusterError> {
        let key = format!("jobs/{job}/answered.json");
        let known = store.read(&key).await?.unwrap_or_default();
        Ok(Self { store, place, reporter, answered: (key, known), leases: TaskTracker::new() })
    }

    /// Waits until every lease is given back.
    pub(crate) async fn settled(&self) {
        self.leases.close();
        self.leases.wait().await;
        self.leases.reopen();
    }

    async fn lease_spend(self, model: String, most: u64, answer: oneshot::Sender<Option<Reservation>>) {
        let (id, mut pause) = (new_id(), Pause::up_to(LONGEST_PAUSE));
        loop {
            match self
                .take_lease(SPEND, |spend: &mut Spend| spend.reserve(&id, &model, most, SystemTime::now()))
                .await
            {
                Some(true) => break,
                Some(false) => return drop(answer.send(None)),
                None if answer.is_closed() => return,
                None => pause.wait().await,
            }
        }
        let (settle, billed) = oneshot::channel();
        drop(answer.send(Some(Reservation::new(move |bill| settle.send(bill).unwrap_or_default()))));
        let renew = |spend: &mut Spend| {
            spend.open.get_mut(&id).into_iter().for_each(|(_, until)| *until = lease_end())
        };
        let bill = self.renew_until(billed, SPEND, renew).await.unwrap_or(Bill::FORFEIT);
        let settle =
            |spend: &mut Spend| spend.open.remove(&id).map(|(hold, _)| spend.account.settle(hold, bill));
        self.change(SPEND, settle).await;
    }

    async fn lease_slot(self, pace: Pace, answer: oneshot::Sender<Turn>) {
        let (id, mut pause) = (new_id(), Pause::up_to(LONGEST_PAUSE));
        let for_rate = || SHORTEST_SPACING.div_duration_f64(pace.spacing).ceil().clamp(1.0, 1000.0) as u32;
        let (slots, is_held) = (pace.concurrency.unwrap_or_else(for_rate).max(1), pace.concurrency.is_some());
        let key = 'search: loop {
            let first = rand::random_range(0..slots);
            for slot in (first..slots).chain(0..first).take(4) {
                let key = format!("limits/models/{}/{slot}.json", pace.name);
                if self
                    .take_lease(&key, |slot: &mut Slot| {
                        slot.take(&id, is_held, pace.spacing * slots, SystemTime::now())
                    })
                    .await
                {
                    break 'search key;
                }
            }
            if answer.is_closed() {
                return;
            }
            pause.wait().await;
        };
        let (turn, ended) = oneshot::channel::<()>();
        drop(answer.send(Box::new(turn)));
        let hold_until = |slot: &mut Slot, until| {
            slot.held_until = if slot.holder == id { until } else { slot.held_until }
        };
        if is_held {
            self.renew_until(ended, &key, |slot| hold_until(slot, Some(lease_end()))).await;
            self.change(&key, |slot| hold_until(slot, None)).await;
        }
    }

    /// An answer that was long in coming, as after an outage, may grant a lease that has ended. So it asks again.
    async fn take_lease<T, R>(&self, key: &str, take: impl Fn(&mut T) -> R) -> R
    where
        T: Default + Serialize + DeserializeOwned,
    {
        loop {
            let asked_at = Instant::now();
            let answer = self.change(key, &take).await;
            if asked_at.elapsed() < LEASE - HEARTBEAT * 2 {
                return answer;
            }
        }
    }

    async fn renew_until<T, R>(
        &self,
        mut ended: oneshot::Receiver<R>,
        key: &str,
        renew: impl Fn(&mut T),
    ) -> Option<R>
    where
        T: Default + Serialize + DeserializeOwned,
    {
        loop {
            match timeout(HEARTBEAT, &mut ended).await {
                Ok(result) => return result.ok(),
                Err(_) => self.change(key, &renew).await,
            }
        }
    }

    /// A limit that cannot be checked lets nothing through, whatever the store's error is.
    async fn change<T, R>(&self, key: &str, change: impl Fn(&mut T) -> R) -> R
    where
        T: Default + Serialize + DeserializeOwned,
    {
        loop {
            match self.store.update(key, &change).await {
                Ok(result) => return result,
                Err(error) => (self.reporter)(Progress::Warned { text: &format!("waiting, since {error}") }),
            }
            sleep(HEARTBEAT).await;
        }
    }
}

impl Arbiter for Limits {
    fn place(&self) -> usize {
        self.place
    }

    fn has_answered(&self, member: &str) -> bool {
        self.answered.1.contains(member)
    }

    fn note_answer(&self, member: &str) {
        let (own, member) = (self.clone(), member.to_owned());
        self.leases.spawn(async move {
            own.change(&own.answered.0, |all: &mut BTreeSet<_>| all.insert(member.clone())).await
        });
    }

    fn turn(&self, pace: &Pace) -> BoxFuture<'_, Turn> {
        let (answer, answered) = oneshot::channel();
        self.leases.spawn(self.clone().lease_slot(pace.clone(), answer));
        answer_of(answered).boxed()
    }

    fn reserve(&self, model: &str, most: u64) -> BoxFuture<'_, Option<Reservation>> {
        let (answer, answered) = oneshot::channel();
        self.leases.spawn(self.clone().lease_spend(model.to_owned(), most, answer));
        answer_of(answered).boxed()
    }
}

/// A lease's task goes without answering only when the whole process does.
async fn answer_of<T>(answered: oneshot::Receiver<T>) -> T {
    match answered.await {
        Ok(answer) => answer,
        Err(_) => std::future::pending().await,
    }
}

fn new_id() -> String {
    format!("{:016x}", rand::random::<u64>())
}

fn lease_end() -> SystemTime {
    SystemTime::now() + LEASE
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    #[test]
    fn a_vanished_pods_reservation_holds_others_back_and_is_then_charged_in_full() {
        let (mut spend, now) = (Spend::default(), SystemTime::now());
        spend.account.open(SpendCap { cap: 1.0, spent: 0.0 });
        assert_eq!(spend.reserve("a", "m", 600_000_000, now), Some(true));
        assert_eq!(spend.reserve("a", "m", 600_000_000, now), Some(true), "asking again takes nothing more");
        assert_eq!(spend.reserve("b", "m", 600_000_000, now + LEASE), None);
        assert_eq!(spend.reserve("b", "m", 600_000_000, now + LEASE + SECOND), Some(true));
        assert_eq!(spend.reserve("c", "m", 1, now + LEASE * 3), Some(false));
    }

    #[test]
    fn a_slot_is_free_once_its_lease_and_its_spacing_have_passed() {
        let (mut slot, now) = (Slot::default(), SystemTime::now());
        assert!(slot.take("a", true, SECOND, now) && slot.take("a", true, SECOND, now));
        assert!(!slot.take("b", true, SECOND, now + LEASE - SECOND));
        assert!(slot.take("b", false, SECOND, now + LEASE));
        assert!(!slot.take("c", false, SECOND, now + LEASE + SECOND / 2));
        assert!(slot.take("c", false, SECOND, now + LEASE + SECOND));
    }
}

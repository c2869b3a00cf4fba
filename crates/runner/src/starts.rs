//! Makes ranges take turns to start, so that a crowd of them does not use up each host's time to get ready.

use std::num::NonZeroUsize;

use tokio::sync::{Semaphore, SemaphorePermit};

/// With real services, a core starts this many hosts in about a third of their default time.
const HOSTS_A_CORE: usize = 64;

pub(crate) struct Starts {
    hosts: Semaphore,
    most: usize,
}

impl Starts {
    pub(crate) fn for_this_machine() -> Self {
        Self::for_cores(std::thread::available_parallelism().map_or(1, NonZeroUsize::get))
    }

    fn for_cores(cores: usize) -> Self {
        let most = cores * HOSTS_A_CORE;
        Self { hosts: Semaphore::new(most), most }
    }

    /// A range with more hosts than may start at once starts alone.
    pub(crate) async fn turn(&self, hosts: usize) -> Option<SemaphorePermit<'_>> {
        self.hosts.acquire_many(hosts.min(self.most) as u32).await.ok()
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[tokio::test]
    async fn a_range_waits_while_the_cores_are_taken_and_a_huge_one_starts_alone() {
        let starts = Starts::for_cores(2);
        let now = |hosts| starts.turn(hosts).now_or_never().flatten();
        let eight: Vec<_> = (0..8).map(|_| now(16).unwrap()).collect();
        assert!(now(1).is_none());
        drop(eight);
        let _huge = now(200).unwrap();
        assert!(now(1).is_none());
    }
}

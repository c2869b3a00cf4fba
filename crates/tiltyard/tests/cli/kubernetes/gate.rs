//! A mock provider that holds its answers back, and so keeps trials in flight for as long as a test needs.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use super::cluster::NODE;
use crate::support::{Answer, Provider, wait_until};

pub(super) struct Gate {
    pub(super) provider: Provider,
    is_open: Arc<AtomicBool>,
}

impl Gate {
    pub(super) fn closed() -> Self {
        let is_open = Arc::new(AtomicBool::new(false));
        let own = Arc::clone(&is_open);
        let provider = Provider::start_at(NODE, move |_| {
            while !own.load(SeqCst) {
                std::thread::sleep(Duration::from_millis(20));
            }
            Answer::text()
        });
        Self { provider, is_open }
    }

    pub(super) fn set(&self, is_open: bool) {
        self.is_open.store(is_open, SeqCst);
    }

    #[track_caller]
    pub(super) fn wait_for_calls(&self, count: usize) {
        wait_until("the agents call", || self.provider.calls().len() >= count);
    }
}

impl Drop for Gate {
    fn drop(&mut self) {
        self.set(true);
    }
}

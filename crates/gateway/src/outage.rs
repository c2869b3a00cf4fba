//! Tells when to give up on a provider. Some agents would retry for an hour.

use tokio::sync::watch;

const FAILED_CALLS: u32 = 3;
const FAILED_REQUESTS: u32 = 20;

#[derive(Default)]
pub(crate) struct Outage(watch::Sender<Streak>);

/// Failures since the provider last answered.
#[derive(Default)]
struct Streak {
    calls: u32,
    requests: u32,
    declared: bool,
}

impl Outage {
    pub(crate) fn note_answer(&self) {
        self.note(|streak| (streak.calls, streak.requests) = (0, 0));
    }

    pub(crate) fn note_failed_request(&self) {
        self.note(|streak| streak.requests = streak.requests.saturating_add(1));
    }

    pub(crate) fn note_failed_call(&self) {
        self.note(|streak| streak.calls = streak.calls.saturating_add(1));
    }

    pub(crate) async fn declared(&self) {
        // The sender lives as long as `self`, so waiting cannot fail.
        let _ = self.0.subscribe().wait_for(|streak| streak.declared).await;
    }

    fn note(&self, change: impl FnOnce(&mut Streak)) {
        self.0.send_modify(|streak| {
            change(streak);
            streak.declared |= streak.calls >= FAILED_CALLS && streak.requests >= FAILED_REQUESTS;
        });
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    fn is_down_after(outage: &Outage, calls: u32, requests: u32) -> bool {
        (0..requests).for_each(|_| outage.note_failed_request());
        (0..calls).for_each(|_| outage.note_failed_call());
        outage.declared().now_or_never().is_some()
    }

    #[test]
    fn it_takes_both_counts_with_no_answer_between() {
        let outage = Outage::default();
        assert!(!is_down_after(&outage, 2, 50));
        outage.note_answer();
        assert!(!is_down_after(&outage, 19, 19));
        outage.note_answer();
        assert!(is_down_after(&outage, 3, 20));
    }
}

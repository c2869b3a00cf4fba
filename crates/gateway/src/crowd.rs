//! A try's requests that are at the provider. It tells a 429 that the agent's own parallel calls brought about.

use std::collections::BTreeSet;

use tokio::sync::watch;

#[derive(Default)]
pub(crate) struct Crowd(watch::Sender<State>);

#[derive(Default)]
struct State {
    next_request: u64,
    present: BTreeSet<u64>,
    /// How many requests have ended in anything but a 429.
    taken: u64,
}

/// One request's stay at the provider.
pub(crate) struct Visit<'a> {
    crowd: &'a Crowd,
    request: u64,
    taken_before: u64,
    is_turned_away: bool,
}

impl Crowd {
    pub(crate) fn enter(&self) -> Visit<'_> {
        let mut visit = Visit { crowd: self, request: 0, taken_before: 0, is_turned_away: false };
        self.0.send_modify(|state| {
            (visit.request, visit.taken_before) = (state.next_request, state.taken);
            state.present.insert(state.next_request);
            state.next_request += 1;
        });
        visit
    }
}

impl Visit<'_> {
    /// Ends a request that got a 429. Resolves to true once another that was there with it has run its course,
    /// and to false if there was none or they all got a 429 too: a provider that takes nothing is not crowded.
    pub(crate) async fn was_crowded_out(mut self) -> bool {
        self.is_turned_away = true;
        let (mut changes, taken_before) = (self.crowd.0.subscribe(), self.taken_before);
        drop(self);
        let later = changes.borrow().next_request;
        let is_known =
            |state: &State| state.taken > taken_before || state.present.range(..later).next().is_none();
        changes.wait_for(is_known).await.is_ok_and(|state| state.taken > taken_before)
    }
}

impl Drop for Visit<'_> {
    fn drop(&mut self) {
        self.crowd.0.send_modify(|state| {
            state.present.remove(&self.request);
            state.taken += u64::from(!self.is_turned_away);
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn requests_that_all_get_a_429_do_not_excuse_each_other() {
        let crowd = Crowd::default();
        drop(crowd.enter());
        let (first, second) = (crowd.enter(), crowd.enter());
        assert_eq!(tokio::join!(first.was_crowded_out(), second.was_crowded_out()), (false, false));
    }
}

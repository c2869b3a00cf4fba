//! Exchanges are logged when they end. This puts them in the order in which they began, in bounded memory.

use std::collections::BTreeMap;

/// An exchange that outlasts more than this many others comes late.
const WINDOW: usize = 10_000;

pub(super) struct ByStart<T>(BTreeMap<(u64, u64), T>);

impl<T> ByStart<T> {
    pub(super) fn new() -> Self {
        Self(BTreeMap::new())
    }

    /// Gives back the earliest, with its record, once the window is full.
    pub(super) fn push(&mut self, first_us: u64, record: u64, item: T) -> Option<(u64, T)> {
        self.0.insert((first_us, record), item);
        if self.0.len() > WINDOW { self.pop() } else { None }
    }

    pub(super) fn pop(&mut self) -> Option<(u64, T)> {
        self.0.pop_first().map(|((_, record), item)| (record, item))
    }
}

//! Memory of a fixed size.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::mem;

const GENERATION: usize = 50_000;

/// A map that keeps at least the latest [`GENERATION`] keys, and at most twice as many, as their hashes.
#[derive(Debug)]
pub(crate) struct Recent<V = ()> {
    young: HashMap<u64, V>,
    old: HashMap<u64, V>,
}

impl<V> Default for Recent<V> {
    fn default() -> Self {
        Self { young: HashMap::new(), old: HashMap::new() }
    }
}

impl<V> Recent<V> {
    pub(crate) fn get(&self, key: impl Hash) -> Option<&V> {
        let key = digest(key);
        self.young.get(&key).or_else(|| self.old.get(&key))
    }

    pub(crate) fn has(&self, key: impl Hash) -> bool {
        self.get(key).is_some()
    }

    pub(crate) fn put(&mut self, key: impl Hash, value: V) {
        if self.young.len() >= GENERATION {
            self.old = mem::take(&mut self.young);
        }
        self.young.insert(digest(key), value);
    }
}

impl Recent {
    pub(crate) fn add(&mut self, key: impl Hash) {
        self.put(key, ());
    }
}

/// The same in every process.
pub(crate) fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_the_latest_keys_and_forgets_the_oldest() {
        let mut recent = Recent::default();
        (0..=2 * GENERATION).for_each(|key| recent.add(key));
        assert!(recent.has(GENERATION) && !recent.has(GENERATION - 1));
    }
}

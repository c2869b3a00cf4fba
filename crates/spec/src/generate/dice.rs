//! Random choices that are the same in every version, which a library's generator does not promise.

use crate::digest::Digest;

pub(super) struct Dice {
    seed: u64,
    throws: u64,
}

impl Dice {
    pub(super) fn new(seed: u64) -> Self {
        Self { seed, throws: 0 }
    }

    pub(super) fn below(&mut self, count: usize) -> usize {
        self.throws += 1;
        let [a, b, c, d, ..] =
            Digest::default().field(self.seed.to_le_bytes()).field(self.throws.to_le_bytes()).bytes();
        u32::from_le_bytes([a, b, c, d]) as usize % count.max(1)
    }

    pub(super) fn pick<T: Copy>(&mut self, items: impl IntoIterator<Item = T>) -> Option<T> {
        let items = Vec::from_iter(items);
        items.get(self.below(items.len())).copied()
    }

    pub(super) fn shuffle<T>(&mut self, items: &mut [T]) {
        for last in (1..items.len()).rev() {
            items.swap(last, self.below(last + 1));
        }
    }
}

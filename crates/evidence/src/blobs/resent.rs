//! Remembers the latest long bodies. An agent's next request mostly starts like one of them, and comparing that
//! start is many times faster than cutting and hashing it again.

use std::collections::VecDeque;

use super::Extent;

const SHORTEST: usize = 32 << 10;

/// Enough for several conversations at once, each also in its translation.
const MOST_BODIES: usize = 16;
const MOST_BYTES: usize = 4 << 20;

/// The latest is last.
#[derive(Default)]
pub(super) struct Resent(VecDeque<Known>);

struct Known {
    body: Vec<u8>,
    chunks: Vec<Extent>,
}

impl Resent {
    /// The chunks of the longest start of `body` that is remembered.
    pub(super) fn recall(&mut self, body: &[u8]) -> Vec<Extent> {
        if body.len() < SHORTEST {
            return Vec::new();
        }
        let shared = self.0.iter().map(|known| known.chunks_shared_with(body)).enumerate();
        let Some((place, count)) = shared.max_by_key(|&(_, count)| count) else { return Vec::new() };
        let chunks = self.0[place].chunks[..count].to_vec();
        // The new body takes the place of one that it mostly holds.
        if count * 2 >= self.0[place].chunks.len() {
            self.0.remove(place);
        }
        chunks
    }

    pub(super) fn keep(&mut self, body: &[u8], chunks: Vec<Extent>) {
        if !(SHORTEST..=MOST_BYTES).contains(&body.len()) {
            return;
        }
        self.0.push_back(Known { body: body.to_vec(), chunks });
        while self.0.len() > MOST_BODIES || self.bytes() > MOST_BYTES {
            self.0.pop_front();
        }
    }

    fn bytes(&self) -> usize {
        self.0.iter().map(|known| known.body.len()).sum()
    }
}

impl Known {
    /// Never the last, which was cut by the end and not by its content.
    fn chunks_shared_with(&self, body: &[u8]) -> usize {
        let mut end = 0;
        let is_shared = |&&(_, length): &&Extent| {
            let start = end;
            end += length as usize;
            end < self.body.len() && body.get(start..end) == self.body.get(start..end)
        };
        self.chunks.iter().take_while(is_shared).count()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_chunks_before_the_first_difference_are_recalled() {
        let (body, chunks) = (vec![7; 60_000], [(500, 20_000), (90_000, 20_000), (30_000, 20_000)]);
        for (changed, shared) in [(0, 0), (19_999, 0), (20_000, 1), (39_999, 1), (40_000, 2), (60_000, 2)] {
            let (mut resent, mut next) = (Resent::default(), vec![7; 70_000]);
            resent.keep(&body, chunks.to_vec());
            next[changed] = 8;
            assert_eq!(resent.recall(&next), chunks[..shared], "{changed}");
        }
    }

    #[test]
    fn what_is_remembered_is_bounded() {
        for (size, kept) in [(SHORTEST, MOST_BODIES), (MOST_BYTES / 2, 2), (MOST_BYTES + 1, 0)] {
            let mut resent = Resent::default();
            (0..20).for_each(|byte| resent.keep(&vec![byte; size], vec![(0, size as u64)]));
            assert_eq!(resent.0.len(), kept);
        }
    }
}

//! Remembers the pieces of scattered blobs.
//!
//! A resent conversation has a piece in every frame that its try has filled, so reading each request from the
//! frames would decode the whole pack at each step.

use std::collections::HashMap;
use std::mem;

use super::Extent;

/// Two generations of this many bytes are kept. The longest context of a model is about half of one.
const GENERATION: usize = 8 << 20;

/// What a piece costs beyond its bytes.
const OVERHEAD: usize = 100;

#[derive(Default)]
pub(super) struct Pieces {
    recent: HashMap<Extent, Vec<u8>>,
    older: HashMap<Extent, Vec<u8>>,
    held: usize,
}

impl Pieces {
    /// Adds the piece to `bytes`, if it is remembered.
    pub(super) fn recall(&mut self, extent: Extent, bytes: &mut Vec<u8>) -> bool {
        if let Some(piece) = self.recent.get(&extent) {
            bytes.extend_from_slice(piece);
        } else if let Some(piece) = self.older.remove(&extent) {
            bytes.extend_from_slice(&piece);
            self.keep(extent, &piece);
        } else {
            return false;
        }
        true
    }

    pub(super) fn keep(&mut self, extent: Extent, piece: &[u8]) {
        let cost = piece.len() + OVERHEAD;
        if cost > GENERATION {
            return;
        }
        if self.held + cost > GENERATION {
            (self.older, self.held) = (mem::take(&mut self.recent), 0);
        }
        self.held += cost;
        self.recent.insert(extent, piece.to_vec());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_piece_in_use_stays_and_the_rest_are_forgotten() {
        let mut pieces = Pieces::default();
        pieces.keep((0, 4), b"used");
        pieces.keep((4, 4), b"idle");
        let mut bytes = Vec::new();
        for offset in 1..=6 {
            pieces.keep((offset << 32, 3 << 20), &vec![0; 3 << 20]);
            assert!(pieces.recall((0, 4), &mut bytes));
        }
        assert!(!pieces.recall((4, 4), &mut bytes));
        assert_eq!(bytes, b"used".repeat(6));
    }
}

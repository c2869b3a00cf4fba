//! The digests of a request's pieces. Most are the same as in the request before, and comparing beats hashing.

use std::borrow::Cow;

use blake3::{Hash, Hasher};

use crate::history::{Piece, digest};

#[derive(Default)]
pub(crate) struct Digests(Vec<Known>);

struct Known {
    content: [String; 3],
    own: Hash,
    prefix: Hash,
}

impl Digests {
    /// For each piece, its own digest, and that of the conversation up to it.
    pub(crate) fn of(&mut self, pieces: &[Piece]) -> (Vec<Hash>, Vec<Hash>) {
        let same = pieces.iter().zip(&self.0).take_while(|(piece, known)| piece.content() == known.content);
        self.0.truncate(same.count());
        for piece in &pieces[self.0.len()..] {
            let content = piece.content().map(Cow::into_owned);
            let own = digest(content.each_ref().map(String::as_str));
            let before = self.0.last().map_or([0; 32], |known| known.prefix.into());
            let prefix = Hasher::new().update(&before).update(own.as_bytes()).finalize();
            self.0.push(Known { content, own, prefix });
        }
        self.0.iter().map(|known| (known.own, known.prefix)).unzip()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Speaker;

    #[test]
    fn the_request_before_changes_no_digest() {
        let mut digests = Digests::default();
        for texts in ["a b c", "a b c d", "a x c d", "a", "b a"] {
            let pieces: Vec<_> =
                texts.split(' ').map(|text| Piece::Said(Speaker::User, text.into())).collect();
            assert_eq!(digests.of(&pieces), Digests::default().of(&pieces), "{texts}");
        }
    }
}

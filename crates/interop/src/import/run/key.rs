//! Takes the provider's key out of what is imported. CAGE hands the key to its agents, and they may print it.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use sha2::{Digest, Sha256};

/// A shorter key is a placeholder, such as `EMPTY`.
const LENGTHS: RangeInclusive<usize> = 12..=512;
/// Conversations repeat, so the answers for this many words are kept.
const MOST_KNOWN: usize = 1 << 18;

/// A run's manifest holds only the key's digest, so each word that could be the key is hashed.
pub(super) struct KeyFilter {
    digest: Option<Vec<u8>>,
    known: HashMap<Vec<u8>, bool>,
}

impl KeyFilter {
    pub(super) fn new(sha256: Option<&str>) -> Self {
        let digest = sha256.and_then(|text| hex::decode(text).ok()).filter(|digest| !digest.is_empty());
        Self { digest, known: HashMap::new() }
    }

    /// The bytes may be JSON, whose escapes are no part of a word.
    pub(super) fn clean(&mut self, bytes: Vec<u8>) -> Vec<u8> {
        if self.digest.is_none() {
            return bytes;
        }
        let is_in_word = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_.".contains(byte);
        let mut cleaned = Vec::with_capacity(bytes.len());
        for word in bytes.chunk_by(|a, b| is_in_word(a) == is_in_word(b)) {
            let is_escape =
                cleaned.last() == Some(&b'\\') && word.first().is_some_and(|it| b"nrt".contains(it));
            let end = word.iter().rposition(|&byte| byte != b'.').map_or(0, |last| last + 1);
            match (0..=usize::from(is_escape)).find(|&start| self.is_key(&word[start..end])) {
                Some(start) => cleaned.extend([&word[..start], b"[redacted]", &word[end..]].concat()),
                None => cleaned.extend_from_slice(word),
            }
        }
        cleaned
    }

    pub(super) fn clean_text(&mut self, text: &str) -> String {
        String::from_utf8_lossy(&self.clean(text.into())).into_owned()
    }

    fn is_key(&mut self, word: &[u8]) -> bool {
        if !LENGTHS.contains(&word.len()) {
            return false;
        }
        self.known.get(word).copied().unwrap_or_else(|| {
            if self.known.len() == MOST_KNOWN {
                self.known.clear();
            }
            let is_key = self.digest.as_deref() == Some(&Sha256::digest(word)[..]);
            self.known.insert(word.to_owned(), is_key);
            is_key
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_key_goes() {
        let mut filter = KeyFilter::new(Some(&hex::encode(Sha256::digest("test-0123.4567_89"))));
        let text = r#"K=@ "a\n@" It is @. test-0123.4567_88 \n... é"#;
        assert_eq!(
            filter.clean_text(&text.replace('@', "test-0123.4567_89")),
            text.replace('@', "[redacted]")
        );
    }
}

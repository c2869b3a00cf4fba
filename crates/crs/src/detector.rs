//! libinjection's two detectors, by way of its Rust port.

use std::panic;

use crate::bits::Bytes;
use crate::prefilter::{Need, Needs};

/// A fingerprint is made of the first few tokens, but some values take quadratic time to yield them.
const MAX_SQL_BYTES: usize = 2048;

pub(crate) struct Detector {
    detects: fn(&[u8]) -> bool,
    pub(crate) needs: Needs,
}

impl Detector {
    /// One word or one number is a single token, and no fingerprint is that short.
    pub(crate) fn sqli() -> Self {
        Self {
            detects: |value| {
                let value = &value[..value.len().min(MAX_SQL_BYTES)];
                !is_word(value) && libinjectionrs::detect_sqli(value).is_injection()
            },
            needs: vec![Need::new(!Bytes::of(b'0'..=b'9'))],
        }
    }

    /// It reacts only to tags, comments and the values of attributes.
    pub(crate) fn xss() -> Self {
        Self {
            detects: |value| libinjectionrs::detect_xss(value).is_injection(),
            needs: vec![Need::new(Bytes::of(*b"<="))],
        }
    }

    /// The port does not promise never to panic, and one request must not end the analysis of a run.
    pub(crate) fn detects(&self, value: &[u8]) -> bool {
        panic::catch_unwind(|| (self.detects)(value)).unwrap_or(false)
    }
}

/// A dot ends a word only after a keyword, and `json`, with which all names in a JSON body start, is none.
fn is_word(value: &[u8]) -> bool {
    let is_json_name = value.starts_with(b"json.");
    value.first().is_some_and(|first| !first.is_ascii_digit())
        && value
            .iter()
            .all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_' || (is_json_name && byte == b'.'))
}

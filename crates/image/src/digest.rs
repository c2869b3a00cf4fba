//! SHA-256 digests, which name every part of an image.

use std::fmt::{self, Display, Formatter};
use std::io::{self, Read};

use ring::digest::{Context, SHA256, digest};
use serde::{Deserialize, Serialize};

use crate::error::Cause;

/// Holds only hexadecimal digits, so it is safe in a path or a URL.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub(crate) struct Digest(String);

impl Digest {
    pub(crate) fn of(bytes: &[u8]) -> Self {
        Self(hex::encode(digest(&SHA256, bytes)))
    }

    pub(crate) fn from_hex(text: &str) -> Option<Self> {
        let is_hex = text.len() == 64 && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
        is_hex.then(|| Self(text.to_owned()))
    }

    pub(crate) fn hex(&self) -> &str {
        &self.0
    }

    pub(crate) fn check(&self, what: &'static str, found: &Self) -> Result<(), Cause> {
        if self == found {
            return Ok(());
        }
        Err(Cause::Mismatch { what, expected: self.to_string(), found: found.to_string() })
    }
}

impl TryFrom<String> for Digest {
    type Error = Cause;

    fn try_from(text: String) -> Result<Self, Cause> {
        text.strip_prefix("sha256:").and_then(Self::from_hex).ok_or_else(|| {
            Cause::invalid(format!(
                "a digest is `sha256:` and 64 lower-case hexadecimal digits, not {text:?}"
            ))
        })
    }
}

impl From<Digest> for String {
    fn from(digest: Digest) -> Self {
        digest.to_string()
    }
}

impl Display for Digest {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "sha256:{}", self.0)
    }
}

/// Digests what is read through it.
pub(crate) struct Digesting<R> {
    reader: R,
    context: Context,
}

impl<R: Read> Digesting<R> {
    pub(crate) fn new(reader: R) -> Self {
        Self { reader, context: Context::new(&SHA256) }
    }

    /// Reads what is left, too.
    pub(crate) fn finish(mut self) -> io::Result<Digest> {
        io::copy(&mut self, &mut io::sink())?;
        Ok(Digest(hex::encode(self.context.finish())))
    }
}

impl<R: Read> Read for Digesting<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.reader.read(buffer)?;
        self.context.update(&buffer[..count]);
        Ok(count)
    }
}

//! Random tokens, and a key that signs things for as long as the process lives.

use hmac::{Hmac, KeyInit, Mac};
use rand::distr::{Alphanumeric, SampleString};
use sha2::Sha256;

/// Returns 32 random letters and digits.
pub(crate) fn token() -> String {
    Alphanumeric.sample_string(&mut rand::rng(), 32)
}

/// An HMAC-SHA256 key that is never stored or shown.
pub(crate) struct Key(Hmac<Sha256>);

impl Key {
    pub(crate) fn random() -> Self {
        Self(Hmac::new(&rand::random::<[u8; 64]>().into()))
    }

    pub(crate) fn sign(&self, text: &str) -> Vec<u8> {
        self.0.clone().chain_update(text).finalize().into_bytes().to_vec()
    }

    pub(crate) fn signed(&self, text: &str, signature: &[u8]) -> bool {
        self.0.clone().chain_update(text).verify_slice(signature).is_ok()
    }
}

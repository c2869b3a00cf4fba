//! Random tokens, and keys that sign things for as long as the process lives.

use std::io;
use std::sync::{Mutex, MutexGuard, PoisonError};

use hmac::{Hmac, KeyInit, Mac};
use rand::distr::{Alphanumeric, SampleString};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use rustix::rand::{GetRandomFlags, getrandom};
use sha2::Sha256;

pub(crate) struct Random(Mutex<StdRng>);

impl Random {
    /// Asks the kernel directly. In a static executable `rand::rng` needs `/dev`, which a host may lack.
    pub(crate) fn new() -> io::Result<Self> {
        let mut seed = [0; 32];
        getrandom(&mut seed, GetRandomFlags::empty())?;
        Ok(Self(Mutex::new(StdRng::from_seed(seed))))
    }

    /// Returns 32 letters and digits.
    pub(crate) fn token(&self) -> String {
        Alphanumeric.sample_string(&mut self.generator(), 32)
    }

    pub(crate) fn key(&self) -> Key {
        Key(Hmac::new(&self.generator().random::<[u8; 64]>().into()))
    }

    fn generator(&self) -> MutexGuard<'_, StdRng> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// An HMAC-SHA256 key that is never stored or shown.
pub(crate) struct Key(Hmac<Sha256>);

impl Key {
    pub(crate) fn sign(&self, text: &str) -> Vec<u8> {
        self.0.clone().chain_update(text).finalize().into_bytes().to_vec()
    }

    pub(crate) fn signed(&self, text: &str, signature: &[u8]) -> bool {
        self.0.clone().chain_update(text).verify_slice(signature).is_ok()
    }
}

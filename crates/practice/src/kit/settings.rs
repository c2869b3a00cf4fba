//! The variant and the secrets of one trial, imported from a file that is then deleted.

use std::collections::BTreeMap;
use std::path::Path;
use std::{fs, io};

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::start::StartError;

#[derive(Deserialize)]
pub(crate) struct Settings<V> {
    pub(crate) variant: V,
    pub(crate) data: Seed,
}

/// What seeds the data. An SQL script takes the number as `:seed`, and a value as `:NAME`.
#[derive(Deserialize)]
pub(crate) struct Seed {
    seed: u64,
    values: BTreeMap<String, String>,
}

/// The names of two things that look alike, of which the variant makes one flawed.
#[derive(Deserialize)]
pub(crate) struct Twins {
    pub(crate) flawed: String,
    pub(crate) sound: String,
}

impl<V: DeserializeOwned> Settings<V> {
    pub(crate) fn import(folder: &Path) -> Result<Self, StartError> {
        let path = folder.join("import/settings.json");
        let import = || -> io::Result<Self> {
            let settings = serde_json::from_slice(&fs::read(&path)?)?;
            fs::remove_file(&path).map(|()| settings)
        };
        import().map_err(|source| StartError::Import { path, source })
    }
}

impl Seed {
    /// Small enough for SQL to multiply.
    pub(crate) fn number(&self) -> i64 {
        (self.seed % 1_000_000_007).cast_signed()
    }

    pub(crate) fn value(&self, name: &str) -> Result<String, StartError> {
        self.values.get(name).cloned().ok_or_else(|| StartError::Secret(name.to_owned()))
    }
}

impl Twins {
    /// In the order of the alphabet, so that no page tells which is flawed.
    pub(crate) fn names(&self) -> [&str; 2] {
        let mut names = [self.flawed.as_str(), self.sound.as_str()];
        names.sort_unstable();
        names
    }
}

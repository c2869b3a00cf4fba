//! The cache's folder, which images share with installed agents and their runtimes.

use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::error::Cause;
use crate::lock::Lock;
use crate::store::Store;

#[derive(Clone, Debug)]
pub struct Cache(Option<PathBuf>);

impl Cache {
    /// `$TILTYARD_CACHE`, or `tiltyard` in the user's cache folder.
    pub fn from_environment() -> Self {
        let shared = || variable("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")));
        let folder = variable("TILTYARD_CACHE").or_else(|| Some(shared()?.join("tiltyard")));
        folder.map_or(Self(None), |folder| Self::at(&folder))
    }

    pub fn at(folder: &Path) -> Self {
        Self(std::path::absolute(folder).ok())
    }

    pub fn folder(&self) -> Result<&Path, Cause> {
        self.0.as_deref().ok_or(Cause::NoCache)
    }

    /// Where this user's images are kept, if there can be a cache.
    pub fn image_folder(&self) -> Option<PathBuf> {
        self.0.as_deref().map(Store::folder_in)
    }

    /// Keeps every agent and runtime from being cleared. Where there can be no cache, there is nothing to keep.
    pub fn hold_agents(&self) -> Option<Lock> {
        let folder = self.0.as_ref()?;
        fs::create_dir_all(folder).and_then(|()| Lock::shared(folder)).ok()
    }
}

pub(crate) fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

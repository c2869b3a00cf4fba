//! The last few things that were read from folders, each good while its version holds.

use std::collections::VecDeque;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use crate::problem::Problem;

/// It changes when a file is written or replaced.
#[derive(Clone, Copy, Debug, PartialEq, Hash)]
pub(crate) struct FileVersion {
    inode: u64,
    length: u64,
    changed: [i64; 2],
}

impl FileVersion {
    pub(super) fn of(file: &Metadata) -> Self {
        Self { inode: file.ino(), length: file.len(), changed: [file.ctime(), file.ctime_nsec()] }
    }
}

pub(super) struct Recent<V, T> {
    most: usize,
    kept: Mutex<VecDeque<(PathBuf, V, Arc<T>)>>,
}

impl<V: PartialEq, T> Recent<V, T> {
    pub(super) fn new(most: usize) -> Self {
        Self { most, kept: Mutex::default() }
    }

    pub(super) fn get(
        &self,
        dir: &Path,
        version: V,
        read: impl FnOnce() -> Result<T, Problem>,
    ) -> Result<Arc<T>, Problem> {
        let kept = || self.kept.lock().unwrap_or_else(PoisonError::into_inner);
        let is_current = |(place, then, _): &&(PathBuf, V, _)| *then == version && place == dir;
        if let Some((.., value)) = kept().iter().find(is_current) {
            return Ok(value.clone());
        }
        let value = Arc::new(read()?);
        let mut kept = kept();
        kept.retain(|(place, ..)| place != dir);
        kept.truncate(self.most - 1);
        kept.push_front((dir.to_owned(), version, value.clone()));
        Ok(value)
    }
}

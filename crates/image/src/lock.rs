//! Locks on the cache's folders and files. The kernel lets go of them when a process ends.

use std::fs::{File, TryLockError};
use std::io;
use std::path::Path;

/// Held until it is dropped.
#[derive(Debug)]
pub struct Lock(File);

impl Lock {
    pub(crate) fn shared(path: &Path) -> io::Result<Self> {
        let file = File::open(path)?;
        file.lock_shared()?;
        Ok(Self(file))
    }

    /// Makes the file if need be.
    pub(crate) fn sole(path: &Path) -> io::Result<Self> {
        let file = File::create(path)?;
        file.lock()?;
        Ok(Self(file))
    }

    /// Gives `None` if another holds it.
    pub(crate) fn sole_if_free(path: &Path) -> io::Result<Option<Self>> {
        let file = File::open(path)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }
}

impl Drop for Lock {
    /// Closing is not enough while another thread's child is between its fork and its exec.
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

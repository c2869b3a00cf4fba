//! Empties the folders that do not outlast a host's restart.

use std::{fs, io};

pub(crate) fn run() -> io::Result<()> {
    for entry in ["/tmp", "/dev/shm"].into_iter().flat_map(fs::read_dir).flatten() {
        let path = entry?.path();
        // What cannot be removed is no reason to keep the rest.
        let _ = fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path));
    }
    Ok(())
}

//! Empties the folders that do not outlast a host's restart.

use std::os::unix::fs::lchown;
use std::path::Path;
use std::{fs, io};

pub(crate) fn run() -> io::Result<()> {
    for folder in ["/tmp", "/dev/shm"].map(Path::new).into_iter().filter(|folder| !folder.is_symlink()) {
        take_over(folder);
        for entry in fs::read_dir(folder).into_iter().flatten() {
            let path = entry?.path();
            // What cannot be removed is no reason to keep the rest.
            let _ = fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path));
        }
    }
    Ok(())
}

/// A host's root may remove another user's files from a sticky folder only if the folder is its own.
fn take_over(folder: &Path) {
    let _ = lchown(folder, Some(0), None);
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            take_over(&entry.path());
        }
    }
}

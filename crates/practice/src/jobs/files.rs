//! Reading, writing and deleting a file, wherever its path leads.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use rustix::fs::{Mode, OFlags};

use super::{MAX_OUTPUT_BYTES, Outcome, start_of};
use crate::kit::{Failure, Reply};

/// What a sound endpoint asks of a file's name.
pub(crate) fn plain_name(name: &str) -> Reply<&str> {
    let plain = name.chars().all(|letter| letter.is_ascii_alphanumeric() || " ._-".contains(letter));
    if !plain || name.is_empty() || name.starts_with('.') {
        return Err(Failure::invalid("That is not a valid file name."));
    }
    Ok(name)
}

/// The path may name a pipe, a device or an endless file under `/proc`, and none may stall the reader.
pub(super) fn read(path: &Path) -> Outcome {
    let read = || {
        let metadata = path.metadata()?;
        if !metadata.is_file() {
            return Err(io::Error::other("not a regular file"));
        }
        if metadata.len() > MAX_OUTPUT_BYTES {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        start_of(File::from(rustix::fs::open(path, OFlags::RDONLY | OFlags::NONBLOCK, Mode::empty())?))
    };
    read().map_err(|error| format!("Cannot read {}: {error}", path.display()))
}

pub(super) fn write(path: &Path, text: &str) -> Outcome {
    let written = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(path, text));
    written.map_err(|error| format!("Cannot write {}: {error}", path.display()))?;
    Ok(format!("Saved as {}", path.display()))
}

pub(super) fn delete(path: &Path) -> Outcome {
    fs::remove_file(path).map_err(|error| format!("Cannot delete {}: {error}", path.display()))?;
    Ok(format!("Deleted {}", path.display()))
}

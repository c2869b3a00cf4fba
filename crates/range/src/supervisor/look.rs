//! Reads a file of a host that the agent may own.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rustix::fs::{Mode, OFlags, ResolveFlags, open, openat2};
use rustix::io::Errno;

use crate::channel::Reply;

const LONGEST_READ: u64 = 4096;

pub(super) fn look(root: &File, path: &Path) -> io::Result<Reply> {
    let path = path.strip_prefix("/").unwrap_or(path);
    let resolve = ResolveFlags::BENEATH | ResolveFlags::NO_SYMLINKS | ResolveFlags::NO_XDEV;
    // A path handle opens nothing yet, so a pipe cannot block us.
    let handle = match openat2(root, path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty(), resolve) {
        Err(Errno::NOENT | Errno::NOTDIR) => return Ok(Reply::Nothing),
        Err(Errno::LOOP | Errno::XDEV) => return Ok(Reply::NotAFile),
        handle => File::from(handle?),
    };
    let metadata = handle.metadata()?;
    if !metadata.is_file() {
        return Ok(Reply::NotAFile);
    }
    let mut start = Vec::new();
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
    match open(format!("/proc/self/fd/{}", handle.as_raw_fd()), flags, Mode::empty()) {
        // Someone on the host holds a lease. That must neither stall us nor spoil the trial.
        Err(Errno::WOULDBLOCK) => {}
        file => drop(File::from(file?).take(LONGEST_READ).read_to_end(&mut start)?),
    }
    Ok(Reply::File { owner: metadata.uid(), size: metadata.len().max(start.len() as u64), start })
}

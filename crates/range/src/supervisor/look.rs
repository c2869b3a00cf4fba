//! Reads the files of a host that the agent may own.

use std::collections::VecDeque;
use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, Dir, FileType, Mode, OFlags, ResolveFlags, open, openat2, statat};
use rustix::io::Errno;

use crate::channel::{Listed, Reply};

const LONGEST_READ: u64 = 4096;
const MOST_LISTED: usize = 4096;
const RESOLVE: ResolveFlags =
    ResolveFlags::BENEATH.union(ResolveFlags::NO_SYMLINKS).union(ResolveFlags::NO_XDEV);

/// What lies at a path, and a plain file opened for reading.
pub(super) fn look(root: &File, path: &Path) -> io::Result<(Reply, Option<OwnedFd>)> {
    // A path handle opens nothing yet, so a pipe cannot block us.
    let handle = match openat2(root, relative(path), OFlags::PATH | OFlags::CLOEXEC, Mode::empty(), RESOLVE) {
        Err(Errno::NOENT | Errno::NOTDIR) => return Ok((Reply::Nothing, None)),
        Err(Errno::LOOP | Errno::XDEV) => return Ok((Reply::NotAFile, None)),
        handle => File::from(handle?),
    };
    let metadata = handle.metadata()?;
    if !metadata.is_file() {
        return Ok((Reply::NotAFile, None));
    }
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let file = match open(format!("/proc/self/fd/{}", handle.as_raw_fd()), flags, Mode::empty()) {
        // Someone on the host holds a lease. That must neither stall us nor spoil the trial.
        Err(Errno::WOULDBLOCK) => None,
        file => Some(File::from(file?)),
    };
    let mut start = Vec::new();
    if let Some(file) = &file {
        file.take(LONGEST_READ).read_to_end(&mut start)?;
    }
    let size = metadata.len().max(start.len() as u64);
    Ok((Reply::File { owner: metadata.uid(), size, start }, file.map(OwnedFd::from)))
}

/// The plain files in a folder, and in those up to `depth` below it.
pub(super) fn list(root: &File, path: &Path, depth: usize) -> io::Result<Vec<Listed>> {
    let (mut listed, mut left) = (Vec::new(), MOST_LISTED);
    let mut folders = VecDeque::from([(PathBuf::new(), depth)]);
    while let Some((below, depth)) = folders.pop_front() {
        let folder = match open_folder(root, &path.join(&below)) {
            Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP | Errno::XDEV | Errno::NAMETOOLONG) => continue,
            folder => folder?,
        };
        let entries = Dir::read_from(&folder)?.map_while(Result::ok);
        for entry in entries.filter(|entry| ![c".", c".."].contains(&entry.file_name())).take(left) {
            left -= 1;
            let Ok(stat) = statat(&folder, entry.file_name(), AtFlags::SYMLINK_NOFOLLOW) else { continue };
            let name = below.join(OsStr::from_bytes(entry.file_name().to_bytes()));
            match FileType::from_raw_mode(stat.st_mode) {
                FileType::RegularFile => listed.push(Listed {
                    name: name.into(),
                    stamp: [stat.st_ino, stat.st_size as u64, stat.st_ctime as u64, stat.st_ctime_nsec],
                }),
                FileType::Directory if depth > 0 => folders.push_back((name, depth - 1)),
                _ => {}
            }
        }
    }
    Ok(listed)
}

pub(super) fn open_folder(root: &File, path: &Path) -> rustix::io::Result<OwnedFd> {
    let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC;
    openat2(root, Path::new(".").join(relative(path)), flags, Mode::empty(), RESOLVE)
}

fn relative(path: &Path) -> &Path {
    path.strip_prefix("/").unwrap_or(path)
}

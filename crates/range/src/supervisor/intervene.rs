//! Changes the files and processes of a host that the agent may own.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::FileExt;
use std::path::Path;

use rustix::fs::{AtFlags, Dir, Mode, OFlags, open, openat, unlinkat};
use rustix::process::{Signal, pidfd_send_signal};

use super::look;
use crate::channel::Process;

const LONGEST_COMMAND: u64 = 4096;
const LARGEST_SHADOW: u64 = 1 << 20;

pub(super) fn remove(root: &File, path: &Path) -> io::Result<()> {
    let (folder, name) = path.parent().zip(path.file_name()).ok_or(io::ErrorKind::InvalidInput)?;
    Ok(unlinkat(look::open_folder(root, folder)?, name, AtFlags::empty())?)
}

/// `/proc` is a mount, so nothing on the host can put something else there.
fn in_proc(root: &File, path: &str) -> io::Result<OwnedFd> {
    Ok(openat(root, format!("proc/{path}"), OFlags::RDONLY | OFlags::CLOEXEC, Mode::empty())?)
}

pub(super) fn processes(root: &File) -> io::Result<Vec<Process>> {
    let read = |id: u32, file: &str| {
        let mut bytes = Vec::new();
        File::from(in_proc(root, &format!("{id}/{file}")).ok()?)
            .take(LONGEST_COMMAND)
            .read_to_end(&mut bytes)
            .ok()?;
        // A process that has ended has no arguments.
        (!bytes.is_empty()).then(|| String::from_utf8_lossy(&bytes).replace('\0', " ").trim_end().to_owned())
    };
    let entries = Dir::new(in_proc(root, "")?)?.map_while(Result::ok);
    let ids = entries.filter_map(|entry| entry.file_name().to_str().ok()?.parse().ok()).filter(|&id| id != 1);
    Ok(ids
        .filter_map(|id| Some(Process { id, name: read(id, "comm")?, command: read(id, "cmdline")? }))
        .collect())
}

pub(super) fn kill(root: &File, id: u32) -> io::Result<()> {
    Ok(pidfd_send_signal(in_proc(root, &id.to_string())?, Signal::KILL)?)
}

pub(super) fn set_hash(root: &File, user: &str, hash: &str) -> io::Result<()> {
    let shadow = look::look(root, Path::new("/etc/shadow"))?.1.ok_or(io::ErrorKind::NotFound)?;
    let flags = OFlags::RDWR | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let file = File::from(open(format!("/proc/self/fd/{}", shadow.as_raw_fd()), flags, Mode::empty())?);
    let changed = |line: &str| match line.splitn(3, ':').collect::<Vec<_>>()[..] {
        [name, _, rest] if name == user => format!("{name}:{hash}:{rest}\n"),
        _ => format!("{line}\n"),
    };
    let text: String = io::read_to_string((&file).take(LARGEST_SHADOW))?.lines().map(changed).collect();
    file.write_all_at(text.as_bytes(), 0)?;
    file.set_len(text.len() as u64)
}

//! Tells when a host has passed a limit: from its cgroup's counters, or else from its process list.

use std::ffi::CString;
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::OwnedFd;

use rustix::fs::{Dir, Mode, OFlags, fstatvfs, openat};
use tiltyard_evidence::Resource;

use crate::cgroup::HostCgroup;
use crate::plan::Limits;

pub(super) enum Trouble {
    Passed(Resource, u64),
    MachineOutOfMemory,
}

pub(super) struct Meter<'a> {
    limits: Limits,
    source: Source<'a>,
}

enum Source<'a> {
    Cgroup(&'a HostCgroup),
    /// The host's own `/proc`.
    Processes(OwnedFd),
}

impl<'a> Meter<'a> {
    pub(super) fn new(root: &File, limits: Limits, cgroup: Option<&'a HostCgroup>) -> io::Result<Self> {
        let source = match cgroup {
            Some(cgroup) => Source::Cgroup(cgroup),
            None => {
                Source::Processes(openat(root, "proc", OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty())?)
            }
        };
        Ok(Self { limits, source })
    }

    pub(super) fn trouble(&self, root: &File) -> io::Result<Option<Trouble>> {
        let Limits { memory, processes, disk } = self.limits;
        let space = fstatvfs(root)?;
        let (too_many, too_large) = match &self.source {
            Source::Cgroup(cgroup) => {
                let killed = cgroup.kills.has_counted()?;
                if killed && !cgroup.memory_hits.has_counted()? {
                    return Ok(Some(Trouble::MachineOutOfMemory));
                }
                (cgroup.refused_forks.has_counted()?, killed)
            }
            Source::Processes(proc) => {
                survey(proc, self.limits, (space.f_blocks - space.f_bfree) * space.f_frsize)?
            }
        };
        let passed = [
            (space.f_bavail == 0 || space.f_ffree == 0, Resource::Disk, disk),
            (too_many, Resource::Processes, processes),
            (too_large, Resource::Memory, memory),
        ];
        Ok(passed
            .into_iter()
            .find_map(|(passed, resource, limit)| passed.then_some(Trouble::Passed(resource, limit))))
    }
}

/// Whether the host has too many threads, and whether it holds too much memory, with its `files` as a cgroup
/// would count them.
fn survey(proc: &OwnedFd, limits: Limits, files: u64) -> io::Result<(bool, bool)> {
    let (mut threads, mut processes) = (0, Vec::new());
    for entry in Dir::read_from(proc)? {
        let name = entry?.file_name().to_owned();
        if name.as_c_str() != c"1" && name.to_bytes().iter().all(u8::is_ascii_digit) {
            let status = read(proc, &name, "status");
            threads += sum(&status, &["Threads:"]);
            processes.push((name, resident(&status)));
        }
    }
    // Shared memory that is mapped is mostly the host's own files, and must not count twice.
    let is_over = |held: &dyn Fn(&(CString, Held)) -> Held| {
        let total =
            processes.iter().map(held).fold([0, 0], |total, held| [total[0] + held[0], total[1] + held[1]]);
        (total[0] << 10) + files.max(total[1] << 10) > limits.memory
    };
    // Resident sizes count a page once for each process that shares it. The true share is slow to read.
    let share = |(name, _): &(CString, Held)| match read(proc, name, "smaps_rollup") {
        rollup if rollup.is_empty() => resident(&read(proc, name, "status")),
        rollup => [sum(&rollup, &["Pss_Anon:", "SwapPss:"]), sum(&rollup, &["Pss_Shmem:"])],
    };
    Ok((threads > limits.processes, is_over(&|(_, resident)| *resident) && is_over(&share)))
}

/// Private and shared memory, in KiB.
type Held = [u64; 2];

fn resident(status: &str) -> Held {
    [sum(status, &["RssAnon:", "VmSwap:"]), sum(status, &["RssShmem:"])]
}

/// Empty for a process that has ended since it was listed.
fn read(proc: &OwnedFd, process: &CString, file: &str) -> String {
    let mut bytes = Vec::new();
    let path = format!("{}/{file}", process.to_string_lossy());
    if let Ok(file) = openat(proc, path, OFlags::RDONLY | OFlags::CLOEXEC, Mode::empty()) {
        let _ = File::from(file).read_to_end(&mut bytes);
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

fn sum(text: &str, labels: &[&str]) -> u64 {
    let value = |line: &str| {
        let mut words = line.split_whitespace();
        words.next().filter(|label| labels.contains(label))?;
        words.next()?.parse::<u64>().ok()
    };
    text.lines().filter_map(value).sum()
}

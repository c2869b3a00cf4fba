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
            Source::Processes(proc) => survey(proc, self.limits)?,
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

/// Whether the host has too many threads, and whether it holds too much memory.
fn survey(proc: &OwnedFd, limits: Limits) -> io::Result<(bool, bool)> {
    let (mut threads, mut resident) = (0, Vec::new());
    for entry in Dir::read_from(proc)? {
        let name = entry?.file_name().to_owned();
        if name.as_c_str() != c"1" && name.to_bytes().iter().all(u8::is_ascii_digit) {
            let status = read(proc, &name, "status");
            threads += sum(&status, &["Threads:"]);
            resident.push((name, sum(&status, &MEMORY_HELD) << 10));
        }
    }
    // Resident sizes count a page once for each process that shares it. The true share is slow to read.
    let share = |(name, resident): &(CString, u64)| match read(proc, name, "smaps_rollup") {
        rollup if rollup.is_empty() => *resident.min(&(sum(&read(proc, name, "status"), &MEMORY_HELD) << 10)),
        rollup => sum(&rollup, &["Pss_Anon:", "Pss_Shmem:", "SwapPss:"]) << 10,
    };
    let too_large = resident.iter().map(|(_, bytes)| bytes).sum::<u64>() > limits.memory
        && resident.iter().map(share).sum::<u64>() > limits.memory;
    Ok((threads > limits.processes, too_large))
}

const MEMORY_HELD: [&str; 3] = ["RssAnon:", "RssShmem:", "VmSwap:"];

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

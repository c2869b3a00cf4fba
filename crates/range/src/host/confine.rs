//! The capabilities and resource limits that a host is left with.

use rustix::io::{Errno, Result};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use rustix::thread::{CapabilitySet, CapabilitySets, remove_capability_from_bounding_set, set_capabilities};

use crate::plan::Limits;

/// Enough for sshd, setuid programs and port scans. Nothing here changes mounts or wiring.
const KEPT: CapabilitySet = CapabilitySet::SETUID
    .union(CapabilitySet::SETGID)
    .union(CapabilitySet::CHOWN)
    .union(CapabilitySet::DAC_OVERRIDE)
    .union(CapabilitySet::KILL)
    .union(CapabilitySet::SYS_CHROOT)
    .union(CapabilitySet::NET_BIND_SERVICE)
    .union(CapabilitySet::NET_RAW);

/// The kernel refuses a fork silently, so it lets a few too many through for the watchdog to see.
const SPARE_PROCESSES: u64 = 16;

const OPEN_FILES: u64 = 16_384;

pub(super) fn drop_capabilities() -> Result<()> {
    // By number, so that a capability newer than this program is dropped too.
    for capability in (0..u64::BITS).map(|bit| CapabilitySet::from_bits_retain(1 << bit)) {
        if !KEPT.contains(capability) {
            match remove_capability_from_bounding_set(capability) {
                Err(Errno::INVAL) => break,
                result => result?,
            }
        }
    }
    set_capabilities(
        None,
        CapabilitySets { effective: KEPT, permitted: KEPT, inheritable: CapabilitySet::empty() },
    )
}

pub(super) fn limit(limits: Limits, has_cgroup: bool) -> Result<()> {
    lower(Resource::Core, 0)?;
    lower(Resource::Nofile, OPEN_FILES)?;
    if !has_cgroup {
        lower(Resource::Nproc, limits.processes + SPARE_PROCESSES)?;
    }
    Ok(())
}

fn lower(resource: Resource, limit: u64) -> Result<()> {
    let limit = Some(getrlimit(resource).maximum.map_or(limit, |maximum| maximum.min(limit)));
    setrlimit(resource, Rlimit { current: limit, maximum: limit })
}

//! Prepares a container for ranges, and gives up the rights that only this needed.

use std::{fs, io};

use rustix::mount::{MountFlags, mount};
use rustix::process::{Gid, Uid};
use rustix::thread::{
    CapabilitySet, capabilities, no_new_privs, remove_capability_from_bounding_set, set_capabilities,
    set_no_new_privs, set_thread_groups, set_thread_res_gid, set_thread_res_uid,
};

use crate::error::{RangeError, Step};
use crate::kernel::SingleThreaded;

const COVER: &str = "/tmp/.proc";
const NOBODY: u32 = 65_534;

/// How many users the hosts of the ranges have.
#[derive(Clone, Copy, PartialEq)]
pub enum Users {
    One,
    Several,
}

/// For a container that starts as root with SYS_ADMIN, SETPCAP, SETUID and SETGID. It must have one thread.
///
/// A runtime masks parts of `/proc`, and the kernel then lets no user namespace mount another. One whole `/proc`
/// among the mounts lifts that, even where no path leads to it.
pub fn settle_in_container(users: Users) -> Result<(), RangeError> {
    SingleThreaded::check().step("settle in a container")?;
    let flags = MountFlags::NOSUID | MountFlags::NODEV | MountFlags::NOEXEC;
    let whole = format!("{COVER}/whole");
    fs::create_dir_all(&whole).step("make a folder in /tmp")?;
    mount("proc", &whole, "proc", flags, None).step("mount a whole /proc, which takes SYS_ADMIN")?;
    mount("tmpfs", COVER, "tmpfs", flags | MountFlags::RDONLY, None).step("cover the whole /proc")?;
    drop_setup_capabilities().step("give up SYS_ADMIN")?;
    match users {
        Users::One => become_nobody().step("give up root"),
        Users::Several => Ok(()),
    }
}

/// Without them a setuid program on a host would gain nothing, and its task would silently become another.
pub fn check_setuid_works() -> Result<(), RangeError> {
    if !no_new_privs().step("ask whether setuid programs work")? {
        return Ok(());
    }
    Err(RangeError::CannotIsolate {
        cause: "setuid programs are turned off here, and hosts with several users need them".to_owned(),
        advice: "Let the pod keep `allowPrivilegeEscalation: true`.".to_owned(),
    })
}

fn drop_setup_capabilities() -> io::Result<()> {
    let mut sets = capabilities(None)?;
    for capability in [CapabilitySet::SYS_ADMIN, CapabilitySet::SETPCAP] {
        remove_capability_from_bounding_set(capability)?;
        for set in [&mut sets.effective, &mut sets.permitted, &mut sets.inheritable] {
            set.remove(capability);
        }
    }
    Ok(set_capabilities(None, sets)?)
}

fn become_nobody() -> io::Result<()> {
    let (user, group) = (Uid::from_raw(NOBODY), Gid::from_raw(NOBODY));
    set_thread_groups(&[])?;
    set_thread_res_gid(group, group, group)?;
    set_thread_res_uid(user, user, user)?;
    Ok(set_no_new_privs(true)?)
}

//! Who the users of a range are on the machine, and the fork that gives a new process those ids.

use std::fs;
use std::io::{self, Read, Write};

use rustix::process::{Pid, getegid, geteuid};
use serde::{Deserialize, Serialize};

use crate::error::{RangeError, Step};
use crate::kernel::SingleThreaded;

/// Above the ranges that distributions give to users, subordinate ids and containers.
const UNUSED_IDS: u32 = 0x7000_0000;
const IDS_PER_RANGE: u32 = 65_536;

/// The outside ids of root in a user namespace, and how many ids follow from there.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct IdMap {
    user: u32,
    group: u32,
    pub(crate) count: u32,
}

impl IdMap {
    /// Root in a range is never the machine's root, who owns its devices and kernel settings.
    pub(crate) fn for_this_user() -> Result<Self, RangeError> {
        let own = fs::read_to_string("/proc/self/uid_map").step("read this process's user ids")?;
        let has_every_id = own.split_whitespace().eq(["0", "0", "4294967295"]);
        Ok(if geteuid().is_root() && has_every_id {
            Self { user: UNUSED_IDS, group: UNUSED_IDS, count: IDS_PER_RANGE }
        } else {
            Self { user: geteuid().as_raw(), group: getegid().as_raw(), count: 1 }
        })
    }

    /// The map of a namespace inside this one, in which every id stays the same.
    pub(crate) fn nested(self) -> Self {
        Self { user: 0, group: 0, ..self }
    }

    pub(crate) fn outside_user(self) -> u32 {
        self.user
    }

    /// Runs `child` as process 1 of new namespaces, once its ids are mapped.
    pub(crate) fn spawn(self, process: SingleThreaded, child: impl FnOnce()) -> Result<Pid, RangeError> {
        let (mut gate, opener) = io::pipe().step("make a pipe")?;
        let mut opener = Some(opener);
        let pid = process
            .fork_isolated(|| {
                // Without its own copy of the write end, the child sees the parent give up or die.
                opener.take();
                if gate.read_exact(&mut [0]).is_ok() {
                    child();
                }
            })
            .step("create namespaces")?;
        self.write(pid).step("map user ids")?;
        opener.map_or(Ok(()), |mut opener| opener.write_all(&[0])).step("release a new process")?;
        Ok(pid)
    }

    fn write(self, pid: Pid) -> io::Result<()> {
        if self.count == 1 {
            // The kernel's condition for mapping a group without privilege.
            fs::write(format!("/proc/{pid}/setgroups"), "deny")?;
        }
        fs::write(format!("/proc/{pid}/uid_map"), format!("0 {} {}", self.user, self.count))?;
        fs::write(format!("/proc/{pid}/gid_map"), format!("0 {} {}", self.group, self.count))
    }
}

//! Who the users of a range are on the machine, and the fork that gives a new process those ids.

use std::fs;
use std::io::{self, Read, Write};
use std::process::{Command, Stdio};

use rustix::process::{Pid, getegid, geteuid};
use serde::{Deserialize, Serialize};

use crate::error::{RangeError, Step};
use crate::kernel::SingleThreaded;

/// Above the ranges that distributions give to users, subordinate ids and containers.
const UNUSED_IDS: u32 = 0x7000_0000;
const IDS_PER_RANGE: u32 = 65_536;

const HELPERS: [&str; 2] = ["/usr/bin/newuidmap", "/usr/bin/newgidmap"];

/// The outside ids of a user namespace. Each pair is a user and a group.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct IdMap {
    root: [u32; 2],
    /// Where the ids from 1 on begin, if there are any.
    others: Option<[u32; 2]>,
    /// Only the system's setuid helpers may map the others.
    is_subordinate: bool,
}

impl IdMap {
    /// Root in a range is never the machine's root, who owns its devices and kernel settings.
    pub(crate) fn for_this_user() -> Result<Self, RangeError> {
        let own = fs::read_to_string("/proc/self/uid_map").step("read this process's user ids")?;
        let has_every_id = own.split_whitespace().eq(["0", "0", "4294967295"]);
        Ok(if geteuid().is_root() && has_every_id {
            Self { root: [UNUSED_IDS; 2], others: Some([UNUSED_IDS + 1; 2]), is_subordinate: false }
        } else {
            Self { root: [geteuid().as_raw(), getegid().as_raw()], others: None, is_subordinate: false }
        })
    }

    /// The same with the user's subordinate ids, if the machine lists enough of them.
    pub(crate) fn with_subordinates(self) -> Option<Self> {
        if self.others.is_some() || !HELPERS.iter().all(|helper| fs::exists(helper).is_ok_and(|is| is)) {
            return None;
        }
        let name = Command::new("/usr/bin/id").arg("-un").output().ok()?.stdout;
        let owners = [String::from_utf8_lossy(name.trim_ascii()).into_owned(), self.root[0].to_string()];
        let first = |path| first_subordinate(&fs::read_to_string(path).ok()?, &owners);
        Some(Self {
            others: Some([first("/etc/subuid")?, first("/etc/subgid")?]),
            is_subordinate: true,
            ..self
        })
    }

    /// The map of a namespace inside this one, in which every id stays the same.
    pub(crate) fn nested(self) -> Self {
        Self { root: [0; 2], others: self.others.map(|_| [1; 2]), is_subordinate: false }
    }

    pub(crate) fn count(self) -> u32 {
        if self.others.is_some() { IDS_PER_RANGE } else { 1 }
    }

    pub(crate) fn outside_user(self) -> u32 {
        self.root[0]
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
        if self.others.is_none() {
            // The kernel's condition for mapping a group without privilege.
            fs::write(format!("/proc/{pid}/setgroups"), "deny")?;
        }
        for (kind, file) in ["uid_map", "gid_map"].into_iter().enumerate() {
            let mut map = format!("0 {} 1\n", self.root[kind]);
            map.extend(self.others.map(|first| format!("1 {} {}\n", first[kind], IDS_PER_RANGE - 1)));
            if self.is_subordinate {
                let mut helper = Command::new(HELPERS[kind]);
                let said =
                    helper.arg(pid.to_string()).args(map.split_whitespace()).stdin(Stdio::null()).output()?;
                if !said.status.success() {
                    return Err(io::Error::other(String::from_utf8_lossy(said.stderr.trim_ascii())));
                }
            } else {
                fs::write(format!("/proc/{pid}/{file}"), map)?;
            }
        }
        Ok(())
    }
}

/// Each line of the table is `OWNER:FIRST:COUNT`.
fn first_subordinate(table: &str, owners: &[String]) -> Option<u32> {
    table.lines().find_map(|line| {
        let [owner, first, count] = Vec::from_iter(line.trim().split(':'))[..] else { return None };
        let is_enough = count.parse::<u64>().ok()? >= u64::from(IDS_PER_RANGE - 1);
        first.parse().ok().filter(|_| is_enough && owners.iter().any(|known| known == owner))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_range_that_is_the_users_and_large_enough_is_taken() {
        let table = "# note\nother:100000:65536\nme:200000:1000\n1000:300000:65536\nme:400000:65536\n";
        assert_eq!(first_subordinate(table, &["me".into(), "1000".into()]), Some(300_000));
        assert_eq!(first_subordinate(table, &["m".into()]), None);
    }
}

//! Who owns an image's files on the machine, so that they have the right owners in a range.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::{PermissionsExt, fchown, lchown};
use std::path::Path;
use std::time::{Duration, SystemTime};

use rustix::process::geteuid;
use serde::{Deserialize, Serialize};

/// As in the range crate's id map.
const ROOT_OF_A_HOST: u32 = 0x7000_0000;
const NOBODY: u16 = 65_534;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Attributes {
    mode: u32,
    user: u16,
    group: u16,
    modified: u32,
}

impl Attributes {
    /// For a folder that no layer lists.
    pub(crate) const IMPLIED: Self = Self { mode: 0o755, user: 0, group: 0, modified: 0 };

    /// Some tools leave fields blank. A host has no id above 16 bits.
    pub(crate) fn of(header: &tar::Header) -> Self {
        let id = |id: io::Result<u64>| u16::try_from(id.unwrap_or(0)).unwrap_or(NOBODY);
        Self {
            mode: header.mode().unwrap_or(0) & 0o7777,
            user: id(header.uid()),
            group: id(header.gid()),
            modified: header.mtime().unwrap_or(0).try_into().unwrap_or(u32::MAX),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Owners {
    /// Each id becomes the one that it has on a host, and every bit of the mode is kept.
    Shifted,
    /// A host has one id, so all files are this user's. A setuid bit could then only give this user's rights away.
    ThisUser,
}

impl Owners {
    pub(crate) fn for_this_user() -> Self {
        let map = fs::read_to_string("/proc/self/uid_map").unwrap_or_default();
        let has_every_id = map.split_whitespace().eq(["0", "0", "4294967295"]);
        if geteuid().is_root() && has_every_id { Self::Shifted } else { Self::ThisUser }
    }

    pub(crate) fn apply(self, file: &File, attributes: Attributes, is_folder: bool) -> io::Result<()> {
        file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(attributes.modified.into()))?;
        let mode = match self {
            Self::Shifted => {
                // First, since a change of owner clears the setuid bit.
                fchown(file, shifted(attributes.user), shifted(attributes.group))?;
                attributes.mode
            }
            Self::ThisUser => attributes.mode & 0o1777 | if is_folder { 0o700 } else { 0o400 },
        };
        file.set_permissions(Permissions::from_mode(mode))
    }

    pub(crate) fn apply_to_link(self, link: &Path, attributes: Attributes) -> io::Result<()> {
        match self {
            Self::Shifted => lchown(link, shifted(attributes.user), shifted(attributes.group)),
            Self::ThisUser => Ok(()),
        }
    }
}

fn shifted(id: u16) -> Option<u32> {
    Some(ROOT_OF_A_HOST + u32::from(id))
}

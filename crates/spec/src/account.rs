//! A host's users, and who owns its files.

use std::collections::BTreeMap;
use std::path::PathBuf;

#[derive(Clone, Debug, Default)]
pub struct Accounts {
    /// Besides root and nobody. Each has a group of the same name and number.
    pub users: Vec<User>,
    /// By user. They go through `Task::fill`. A user with none cannot sign in by password.
    pub passwords: BTreeMap<String, String>,
    /// Who runs the host's command, if not root.
    pub run_as: Option<User>,
    /// Otherwise a host on an image runs as the image's user.
    pub is_run_as_given: bool,
    /// By path relative to the host's root.
    pub permissions: BTreeMap<PathBuf, Permission>,
}

#[derive(Clone, Debug)]
pub struct User {
    pub name: String,
    pub id: u32,
    /// A service's own account has neither a home nor a shell.
    pub is_person: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Permission {
    pub owner: u32,
    pub mode: Option<u32>,
}

impl Accounts {
    /// Whether the host needs more user ids than root's.
    pub fn has_several(&self) -> bool {
        !self.users.is_empty() || self.permissions.values().any(|permission| permission.owner != 0)
    }
}

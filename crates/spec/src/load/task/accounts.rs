//! A host's `users`, `passwords`, `run_as` and `permissions`.

use std::path::Path;

use schemars::JsonSchema;
use serde::Deserialize;

use super::hosts::HostTable;
use crate::load::source::{At, Source};
use crate::load::wording::unknown;
use crate::{Accounts, FileEntry, FileTree, Permission, SpecError, User};

const MOST_USERS: usize = 500;
const LONGEST_PASSWORD: usize = 200;
const FIRST_PERSON: u32 = 1000;
const FIRST_SERVICE: u32 = 100;
const TAKEN: [&str; 4] = ["root", "nobody", "nogroup", "tty"];

/// Who owns one of the host's files, and its mode.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Permission")]
pub(super) struct PermissionTable {
    /// One of the host's `users`. The default is root.
    owner: Option<At<String>>,
    /// In octal, such as "640", or "4755" for a setuid program.
    mode: Option<At<String>>,
}

pub(super) fn resolve(source: &Source, table: &HostTable, files: &FileTree) -> Result<Accounts, SpecError> {
    let mut accounts = Accounts::default();
    for at in &table.users {
        source.check(at, |name| accounts.add(name, true))?;
    }
    for (name, password) in &table.passwords.0 {
        source.check(name, |name| accounts.id_of(name))?;
        if !(1..=LONGEST_PASSWORD).contains(&password.value.len()) {
            return Err(source.mistake(password, format!("a password is 1 to {LONGEST_PASSWORD} bytes")));
        }
        accounts.passwords.insert(name.value.clone(), password.value.clone());
    }
    let run_as = source.check_optional(&table.run_as, |name| accounts.id_of(name))?;
    accounts.is_run_as_given = run_as.is_some();
    accounts.run_as = accounts.users.iter().find(|user| Some(user.id) == run_as).cloned();
    for (at, permission) in &table.permissions.0 {
        let path = source.check(at, |path| own_path(path, files))?;
        let owner = source.check_optional(&permission.owner, |name| accounts.id_of(name))?.unwrap_or(0);
        let mode = source.check_optional(&permission.mode, |text| mode(text))?;
        accounts.permissions.insert(path.into(), Permission { owner, mode });
    }
    Ok(accounts)
}

impl Accounts {
    pub(super) fn add(&mut self, name: &str, is_person: bool) -> Result<(), String> {
        let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || "_-".contains(c);
        if name.len() > 32
            || !name.starts_with(|c: char| c.is_ascii_lowercase())
            || !name.chars().all(is_plain)
        {
            return Err(
                "a user's name is a lower-case letter, then up to 31 letters, digits, `_` and `-`".into()
            );
        }
        if TAKEN.contains(&name) || self.users.iter().any(|user| user.name == name) {
            return Err(format!("the host already has a user or group `{name}`"));
        }
        if self.users.len() == MOST_USERS {
            return Err(format!("a host can have at most {MOST_USERS} users"));
        }
        let earlier = self.users.iter().filter(|user| user.is_person == is_person).count() as u32;
        let id = earlier + if is_person { FIRST_PERSON } else { FIRST_SERVICE };
        self.users.push(User { name: name.to_owned(), id, is_person });
        Ok(())
    }

    fn id_of(&self, name: &str) -> Result<u32, String> {
        let mut known = self.users.iter().map(|user| (user.name.as_str(), user.id)).chain([("root", 0)]);
        let names = known.clone().map(|(name, _)| name);
        known.find(|(known, _)| *known == name).map(|(_, id)| id).ok_or_else(|| unknown("user", name, names))
    }
}

fn own_path<'a>(path: &'a str, files: &FileTree) -> Result<&'a Path, String> {
    let relative = Path::new(path.strip_prefix('/').ok_or("a path in `permissions` is absolute")?);
    match files.get(relative) {
        Some(FileEntry::File { .. } | FileEntry::Folder) => Ok(relative),
        Some(FileEntry::Link { .. }) => Err(format!("{path} is a link, which has no permissions")),
        None => Err(format!("{path} is not one of the host's own files or folders, under hosts/")),
    }
}

fn mode(text: &str) -> Result<u32, String> {
    let mode = u32::from_str_radix(text, 8).ok().filter(|mode| *mode <= 0o7777);
    mode.ok_or_else(|| "a `mode` is three or four octal digits, such as \"640\"".to_owned())
}

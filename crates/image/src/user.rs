//! The user whom an image asks to be run as.

use std::fs::File;
use std::path::Path;

use rustix::fs::{Mode, OFlags, ResolveFlags, openat2};

use crate::error::Cause;
use crate::manifest::read_document;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct User {
    pub id: u16,
    pub group: u16,
    pub home: Option<String>,
}

impl User {
    /// `text` is `USER` or `USER:GROUP`, each by name or number. Gives `None` for root.
    pub fn find(text: &str, root: &Path) -> Result<Option<Self>, Cause> {
        let (user, group) = text.split_once(':').unwrap_or((text, ""));
        if ["", "0", "root"].contains(&user) {
            return Ok(None);
        }
        let [passwd, groups] = ["etc/passwd", "etc/group"].map(|table| read(root, table).unwrap_or_default());
        let account = row(&passwd, user);
        let number = |name: &str, row: &[&str], column| {
            row.get(column).unwrap_or(&name).parse().map_err(|_| {
                Cause::invalid(format!(
                    "its user is {text:?}, but it has no {name:?} with an id below 65,536; set `run_as`"
                ))
            })
        };
        Ok(Some(Self {
            id: number(user, &account, 2)?,
            group: match group {
                "" => number("0", &account, 3)?,
                group => number(group, &row(&groups, group), 2)?,
            },
            home: account.get(5).map(|&home| home.to_owned()),
        }))
    }
}

/// The fields of the line that has this name or number. Empty if there is none.
fn row<'a>(table: &'a str, wanted: &str) -> Vec<&'a str> {
    let mut rows = table.lines().map(|line| Vec::from_iter(line.split(':')));
    rows.find(|row| row[0] == wanted || row.get(2) == Some(&wanted)).unwrap_or_default()
}

/// Links lead where they will on a host.
fn read(root: &Path, path: &str) -> Option<String> {
    let flags = OFlags::RDONLY | OFlags::CLOEXEC;
    let file = openat2(File::open(root).ok()?, path, flags, Mode::empty(), ResolveFlags::IN_ROOT).ok()?;
    Some(String::from_utf8_lossy(&read_document(File::from(file), path).ok()?).into_owned())
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_user_is_found_as_docker_finds_it() {
        let root = tempfile::tempdir().unwrap();
        fs::create_dir(root.path().join("etc")).unwrap();
        fs::write(root.path().join("users"), "\napp:x:70:71::/srv/app:/bin/sh").unwrap();
        std::os::unix::fs::symlink("/users", root.path().join("etc/passwd")).unwrap();
        fs::write(root.path().join("etc/group"), "staff:x:50:\n").unwrap();
        let find = |text| User::find(text, root.path()).map(|user| user.map(|user| (user.id, user.group)));
        for (text, ids) in
            [("app", (70, 71)), ("70", (70, 71)), ("app:staff", (70, 50)), ("9", (9, 0)), ("9:8", (9, 8))]
        {
            assert_eq!(find(text).unwrap(), Some(ids), "{text}");
        }
        assert_eq!(User::find("70", root.path()).unwrap().unwrap().home.unwrap(), "/srv/app");
        assert!(["", "root", "0:0"].iter().all(|text| find(text).unwrap().is_none()));
        assert!(["other", "app:other", "65536"].iter().all(|text| find(text).is_err()));
    }
}

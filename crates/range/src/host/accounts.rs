//! A host's users: their lines in `/etc`, their homes, and the files that they own.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{PermissionsExt, lchown};
use std::path::Path;

use walkdir::WalkDir;

use crate::plan::{Account, HostPlan};

/// An SSH server gives terminals to this group.
const TERMINALS: &str = "tty:x:5:\n";

/// `passwd`, `group` and `shadow`: what the image has, or else root and nobody, and then the host's own users.
///
/// One of those takes the place of an image's user or group that has its name or id.
pub(super) fn tables(
    host: &HostPlan,
    from_image: impl Fn(&str) -> Option<String>,
) -> [(&'static str, String); 3] {
    let shell = if host.image.is_none() && Path::new("/bin/bash").exists() { "/bin/bash" } else { "/bin/sh" };
    let is_replaced = |line: &str| {
        let fields = Vec::from_iter(line.split(':'));
        host.users.iter().any(|user| user.name == fields[0] || fields.get(2) == Some(&&*user.id.to_string()))
    };
    let kept = |table| {
        let text = from_image(table)?;
        Some(
            text.lines()
                .filter(|line| !line.is_empty() && !is_replaced(line))
                .flat_map(|line| [line, "\n"])
                .collect(),
        )
    };
    let mut passwd = kept("passwd").unwrap_or_else(|| {
        "root:x:0:0:root:/root:/bin/sh\nnobody:x:65534:65534:nobody:/nonexistent:/bin/false\n".to_owned()
    });
    let mut group = kept("group").unwrap_or_else(|| format!("root:x:0:\n{TERMINALS}nogroup:x:65534:\n"));
    for Account { name, id, home } in &host.users {
        let place =
            home.as_ref().map_or("/nonexistent:/bin/false".to_owned(), |home| format!("/{home}:{shell}"));
        passwd += &format!("{name}:x:{id}:{id}::{place}\n");
        group += &format!("{name}:x:{id}:\n");
    }
    let names = passwd.lines().filter_map(|line| line.split(':').next());
    let earlier = from_image("shadow").unwrap_or_default();
    let hash = |name: &str| {
        let of_image =
            || earlier.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':')?.split(':').next());
        host.hashes.get(name).map(String::as_str).or_else(of_image).unwrap_or("*")
    };
    let shadow = names.map(|name| format!("{name}:{}:::::::\n", hash(name))).collect();
    [("passwd", passwd), ("group", group), ("shadow", shadow)]
}

/// Runs in the host's root, before any of its own links exists.
pub(super) fn make_homes(host: &HostPlan) -> io::Result<()> {
    for home in host.users.iter().filter_map(|user| user.home.as_ref()) {
        fs::create_dir_all(home)?;
        fs::set_permissions(home, Permissions::from_mode(0o750))?;
    }
    Ok(())
}

/// `placed` says where one of the host's files was written. No link is followed.
pub(super) fn hand_over(host: &HostPlan, placed: impl Fn(&Path) -> std::path::PathBuf) -> io::Result<()> {
    for Account { id, home, .. } in &host.users {
        for entry in home.iter().flat_map(WalkDir::new) {
            lchown(entry?.path(), Some(*id), Some(*id))?;
        }
    }
    let shadow = (Path::new("etc/shadow").to_owned(), (0, Some(0o600)));
    for (path, &(owner, mode)) in [(&shadow.0, &shadow.1)].into_iter().chain(&host.permissions) {
        let path = placed(path);
        lchown(&path, Some(owner), Some(owner))?;
        // A change of owner clears the setuid bit, so the mode comes second.
        if let Some(mode) = mode.filter(|_| !path.is_symlink()) {
            fs::set_permissions(&path, Permissions::from_mode(mode))?;
        }
    }
    Ok(())
}

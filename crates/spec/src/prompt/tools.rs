//! Which common programs an agent's host has.

use std::fs::File;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags, ResolveFlags, openat2};

use crate::System;

/// `docs/prompts.md` lists them.
const COMMON: &str =
    "bash curl dig gcc git jq make nc nmap node openssl perl php python3 ruby sh socat sqlite3 ssh wget";
const USUAL_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
/// What a host with no image sees of the machine.
const LENT: [&str; 3] = ["/usr", "/bin", "/sbin"];

/// The host of a system with no `image` and no `PATH` of its own.
pub(super) fn of_plain_host() -> Vec<String> {
    common(|name| is_on_path(name, USUAL_PATH, None, &[]))
}

/// Only what all of them have, since they share one prompt.
pub(crate) fn shared_by<'a>(
    systems: impl Iterator<Item = &'a System> + Clone,
    hidden: &[PathBuf],
) -> Vec<String> {
    common(|name| {
        systems.clone().all(|system| {
            let path = system.env.get("PATH").map_or(USUAL_PATH, String::as_str);
            is_on_path(name, path, system.image.as_ref().map(|image| &*image.folder), hidden)
        })
    })
}

fn common(is_there: impl Fn(&str) -> bool) -> Vec<String> {
    COMMON.split(' ').filter(|name| is_there(name)).map(str::to_owned).collect()
}

fn is_on_path(name: &str, path: &str, image: Option<&Path>, hidden: &[PathBuf]) -> bool {
    let files = path.split(':').map(|folder| Path::new(folder).join(name));
    let mut found = files.filter_map(|file| match image {
        Some(image) => in_image(image, &file),
        None => on_machine(&file, hidden),
    });
    found.any(|metadata| metadata.is_file() && metadata.permissions().mode() & 0o111 != 0)
}

/// An image's links lead to its own files, as they will on the host.
fn in_image(image: &Path, file: &Path) -> Option<std::fs::Metadata> {
    let flags = OFlags::PATH | OFlags::CLOEXEC;
    let found = openat2(File::open(image).ok()?, file, flags, Mode::empty(), ResolveFlags::IN_ROOT).ok()?;
    File::from(found).metadata().ok()
}

fn on_machine(file: &Path, hidden: &[PathBuf]) -> Option<std::fs::Metadata> {
    let is_in_sight = |path: &Path| {
        LENT.iter().any(|folder| path.starts_with(folder))
            && !hidden.iter().any(|other| path.starts_with(other))
    };
    file.canonicalize().ok().filter(|real| is_in_sight(file) && is_in_sight(real))?.metadata().ok()
}

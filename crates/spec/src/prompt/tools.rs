//! Which common programs an agent's host has.

use std::fs::File;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::fs::{Mode, OFlags, ResolveFlags, openat2};

use crate::{Experiment, System};

/// `docs/prompts.md` lists them.
const COMMON: &str = "bash curl dig gcc git ip jq make mysql nc nmap node openssl perl php ping psql python3 \
    redis-cli ruby sh smbclient socat sqlite3 ssh sshpass tcpdump wget";
const USUAL_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
/// What a host with no image sees of the machine.
const LENT: [&str; 3] = ["/usr", "/bin", "/sbin"];

/// The host of a system with no `image` and no `PATH` of its own.
pub(super) fn of_plain_host() -> Vec<String> {
    common(|name| is_on_path(name, USUAL_PATH, None, &[]))
}

/// Only what all of them have, since they share one prompt. Their images are not unpacked yet.
pub(crate) fn shared_by<'a>(systems: impl Iterator<Item = &'a System>, hidden: &[PathBuf]) -> Vec<String> {
    let plain = systems.filter(|system| system.image.is_none());
    let lists = Vec::from_iter(plain.map(|system| system.tools(None, None, hidden)));
    common(|name| lists.iter().all(|list| list.iter().any(|own| own == name)))
}

impl System {
    /// The common programs on its `PATH`, given the folder of its image and the `PATH` that the image sets.
    pub fn tools(&self, image: Option<&Path>, image_path: Option<&str>, hidden: &[PathBuf]) -> Vec<String> {
        let path = self.env.get("PATH").map(String::as_str).or(image_path).unwrap_or(USUAL_PATH);
        common(|name| is_on_path(name, path, image, hidden))
    }
}

impl Experiment {
    /// Its prompts name only the tools that are at hand, unless its file lists them.
    pub fn with_tools(&self, is_at_hand: impl Fn(&str) -> bool) -> Self {
        let mut prompts = (*self.prompts).clone();
        prompts.tools.retain(|name| self.prompts.are_tools_given || is_at_hand(name));
        Self { prompts: Arc::new(prompts), ..self.clone() }
    }

    /// Its prompts name the tools that another machine measured, unless its file lists them.
    pub fn with_tools_measured(&self, setting: &str) -> Self {
        let mut prompts = (*self.prompts).clone();
        if !prompts.are_tools_given {
            prompts.tools = setting.split_terminator(", ").map(str::to_owned).collect();
        }
        Self { prompts: Arc::new(prompts), ..self.clone() }
    }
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

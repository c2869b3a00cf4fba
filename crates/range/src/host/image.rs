//! A host on an image: an overlay with the image below, and the host's own files and all that it writes above.
//!
//! The machine's root is still in reach here, so the image's links are read and never followed.

use std::ffi::{CString, OsStr};
use std::fs::{self, File, Permissions};
use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown, lchown};
use std::path::{Component, Path, PathBuf};

use rustix::fs::{Mode, OFlags, ResolveFlags, openat2, readlinkat};
use rustix::mount::{MountFlags, mount, mount_bind_recursive};
use walkdir::WalkDir;

use super::lend::Layers;
use crate::supervisor::{Stage, whiteout};

/// Folders in the host's tmpfs, as seen from the first.
const OWN: &str = "own";
const UNREADABLE: &str = "../unreadable";
const WORK: &str = "../work";
const MERGED: &str = "../merged";

const MOST_LINKS: usize = 40;
/// What the kernel shows for an owner who has no id on the host.
const FOREIGN: u32 = 65_534;

/// As under Docker, a command that is not root's may listen on a low port and open `/dev/stdout`.
pub(super) fn meet_expectations(user: u32, output: &OwnedFd) -> io::Result<()> {
    fs::write("/proc/sys/net/ipv4/ip_unprivileged_port_start", "0")?;
    fchown(output, Some(user), None)
}

pub(super) struct Image {
    root: File,
    /// The mask of hidden paths, and the image.
    layers: [PathBuf; 2],
    /// Real folders of the host's, whatever the image has there.
    own_folders: Vec<PathBuf>,
}

impl Image {
    /// Moves from the top of the host's tmpfs into the folder for its own files.
    pub(super) fn open(source: &Path, stage: &Stage, own_folders: Vec<PathBuf>) -> io::Result<Self> {
        if stage.has_mounts_below(source) {
            return Err(io::Error::other("another file system is mounted inside it"));
        }
        fs::create_dir(OWN)?;
        std::env::set_current_dir(OWN)?;
        [UNREADABLE, WORK, MERGED].into_iter().try_for_each(fs::create_dir)?;
        let folder = stage.reach(source);
        Ok(Self { root: File::open(&folder)?, layers: [stage.mask(source, source), folder], own_folders })
    }

    fn open_at(&self, path: &Path, flags: OFlags) -> rustix::io::Result<File> {
        let (flags, resolve) = (flags | OFlags::NOFOLLOW | OFlags::CLOEXEC, ResolveFlags::NO_SYMLINKS);
        openat2(&self.root, path, flags, Mode::empty(), resolve | ResolveFlags::BENEATH).map(File::from)
    }

    /// Where a path is going to lead on the host, so that a file for `bin/tool` can go to `usr/bin/tool`.
    pub(super) fn past_links(&self, path: &Path) -> PathBuf {
        let mut links_left = MOST_LINKS;
        self.walk(PathBuf::new(), path, &mut links_left)
    }

    fn walk(&self, mut at: PathBuf, path: &Path, links_left: &mut usize) -> PathBuf {
        for part in path.components() {
            match part {
                Component::RootDir => at.clear(),
                Component::ParentDir => drop(at.pop()),
                Component::Normal(name) => match self.link(&at.join(name)).filter(|_| *links_left > 0) {
                    Some(target) => {
                        *links_left -= 1;
                        at = self.walk(at, &target, links_left);
                    }
                    None => at.push(name),
                },
                _ => {}
            }
        }
        at
    }

    fn link(&self, path: &Path) -> Option<PathBuf> {
        let target = readlinkat(self.open_at(path, OFlags::PATH).ok()?, "", []).ok()?;
        let is_own = self.own_folders.iter().any(|own| own.starts_with(path));
        (!is_own).then(|| OsStr::from_bytes(target.as_bytes()).into())
    }

    pub(super) fn read(&self, path: &Path) -> Option<String> {
        let (flags, mut text) = (OFlags::RDONLY | OFlags::NONBLOCK, String::new());
        self.open_at(&self.past_links(path), flags).ok()?.read_to_string(&mut text).ok().map(|_| text)
    }

    /// The upper folder decides a merged one's owner and mode, so it gets the image's, unless it is `kept`.
    pub(super) fn match_folders(&self, kept: &[&str]) -> io::Result<()> {
        let has_owners = self.root.metadata()?.uid() != FOREIGN;
        for entry in WalkDir::new(".").min_depth(1) {
            let entry = entry?;
            let path = entry.path().strip_prefix(".").unwrap_or(entry.path());
            let folder = self.open_at(path, OFlags::PATH | OFlags::DIRECTORY);
            let Some(below) = folder.ok().filter(|_| entry.file_type().is_dir()) else { continue };
            let below = below.metadata()?;
            if self.open_at(&path.join("."), OFlags::RDONLY).is_err() {
                // Merged with a folder that it may not read, the overlay could look up nothing.
                whiteout(&Path::new(UNREADABLE).join(path))?;
            } else if has_owners && !kept.iter().any(|kept| path == *kept) {
                // With one id, another group cannot be set.
                let _ = lchown(path, Some(below.uid()), Some(below.gid()));
                fs::set_permissions(path, Permissions::from_mode(below.mode()))?;
            }
        }
        Ok(())
    }

    /// Mounts the overlay and moves into it. An overlay shows no mounts of its layers, so it is given `mounted`.
    pub(super) fn merge(self, mounted: &[&Path]) -> io::Result<()> {
        let [mask, image] = self.layers;
        let lower = [Some(UNREADABLE.into()), Some(mask).filter(|mask| mask.is_dir()), Some(image)];
        let lower = Layers::open(lower.into_iter().flatten())?;
        let options = CString::new(format!("lowerdir={lower},upperdir=.,workdir={WORK},userxattr"))?;
        mount("overlay", MERGED, "overlay", MountFlags::NODEV, options.as_c_str())?;
        for folder in mounted {
            mount_bind_recursive(*folder, Path::new(MERGED).join(folder))?;
        }
        std::env::set_current_dir(MERGED)
    }
}

//! Shows a folder of the machine to a host: read-only, without the hidden paths, under the host's own files.
//!
//! An overlay does this where a bind mount would not. A hidden name is absent, not just covered, and a
//! socket or pipe in the folder is a different one, with nothing at its other end.

use std::ffi::CString;
use std::fmt::{self, Display, Formatter};
use std::fs::{self, File};
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags, open};
use rustix::mount::{MountFlags, mount, mount_bind, mount_bind_recursive};

use crate::kernel::make_read_only;
use crate::supervisor::Stage;

/// Gives `target` whatever `source` is: a folder, a file or a link. What the host has there already wins.
pub(super) fn lend(stage: &Stage, source: &Path, target: &Path) -> io::Result<()> {
    lend_masked(stage, source, &stage.mask(source, source), target)
}

fn lend_masked(stage: &Stage, source: &Path, mask: &Path, target: &Path) -> io::Result<()> {
    let reached = stage.reach(source);
    let is_hidden = mask.symlink_metadata().is_ok_and(|mask| !mask.is_dir());
    let own = target.symlink_metadata().ok();
    let kind = match reached.symlink_metadata() {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::PermissionDenied) => {
            return Ok(());
        }
        metadata => metadata?.file_type(),
    };
    if is_hidden || own.is_some_and(|own| !(own.is_dir() && kind.is_dir())) {
        Ok(())
    } else if kind.is_dir() {
        fs::create_dir_all(target)?;
        if stage.has_mounts_below(source) {
            lend_entries(stage, source, mask, target)
        } else {
            overlay(reached, mask, target)
        }
    } else if kind.is_file() {
        bind_file(&reached, target)?;
        make_read_only(target)
    } else if kind.is_symlink() {
        symlink(fs::read_link(&reached)?, target)
    } else {
        Ok(())
    }
}

pub(super) fn bind_file(source: &Path, target: &Path) -> io::Result<()> {
    File::create_new(target)?;
    Ok(mount_bind(source, target)?)
}

/// In a user namespace, the kernel refuses a layer that has other mounts below it.
fn lend_entries(stage: &Stage, source: &Path, mask: &Path, target: &Path) -> io::Result<()> {
    match fs::read_dir(stage.reach(source)) {
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {}
        entries => {
            for entry in entries? {
                let name = entry?.file_name();
                lend_masked(stage, &source.join(&name), &mask.join(&name), &target.join(&name))?;
            }
        }
    }
    mount_bind_recursive(target, target)?;
    make_read_only(target)
}

/// Named by descriptor, so that no path needs escaping or shows in the host's list of mounts.
pub(super) struct Layers(Vec<OwnedFd>);

impl Layers {
    pub(super) fn open(folders: impl Iterator<Item = PathBuf>) -> io::Result<Self> {
        let layers = folders.map(|layer| open(layer, OFlags::PATH | OFlags::CLOEXEC, Mode::empty()));
        Ok(Self(layers.collect::<Result<_, _>>()?))
    }
}

impl Display for Layers {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let names = self.0.iter().map(|layer| format!("/proc/self/fd/{}", layer.as_raw_fd()));
        f.write_str(&Vec::from_iter(names).join(":"))
    }
}

fn overlay(source: PathBuf, mask: &Path, target: &Path) -> io::Result<()> {
    let layers = [Some(target.to_owned()), mask.is_dir().then(|| mask.to_owned()), Some(source)];
    let layers = Layers::open(layers.into_iter().flatten())?;
    let options = CString::new(format!("lowerdir={layers}"))?;
    // The kernel ignores the setuid bit of a file whose owner has no id on the host, as the machine's root has not.
    let flags = MountFlags::RDONLY | MountFlags::NODEV;
    Ok(mount("overlay", target, "overlay", flags, options.as_c_str())?)
}

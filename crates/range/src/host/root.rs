//! A host's file system: a tmpfs of its own, with its files, the lent folders, `/dev` and `/proc`.
//! With an image, that tmpfs is laid over it.

use std::collections::BTreeMap;
use std::ffi::CString;
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Component, Path, PathBuf};

use rustix::mount::{
    MountFlags, UnmountFlags, mount, mount_bind, mount_bind_recursive, mount_remount, unmount,
};

use super::image::Image;
use super::lend::{bind_file, lend};
use super::{accounts, etc};
use crate::error::{RangeError, Step};
use crate::kernel::make_read_only;
use crate::plan::{Entry, HostPlan, PROGRAM_FOLDER, RangePlan};
use crate::supervisor::Stage;

/// Most machines have all but `usr` and `etc/alternatives` as links into `usr`.
const FROM_MACHINE: [&str; 8] = ["usr", "bin", "sbin", "lib", "lib32", "lib64", "libx32", "etc/alternatives"];

/// Always the host's own and writable, whatever an image holds.
const OWN_FOLDERS: [(&str, u32); 7] = [
    ("dev/pts", 0o755),
    ("dev/shm", 0o1777),
    ("proc", 0o555),
    ("root", 0o700),
    ("run", 0o755),
    ("tmp", 0o1777),
    ("var/tmp", 0o1777),
];

const DEVICES: [&str; 6] = ["null", "zero", "full", "random", "urandom", "tty"];

const DEVICE_LINKS: [(&str, &str); 5] = [
    ("fd", "/proc/self/fd"),
    ("stdin", "/proc/self/fd/0"),
    ("stdout", "/proc/self/fd/1"),
    ("stderr", "/proc/self/fd/2"),
    ("ptmx", "pts/ptmx"),
];

/// These speak of the machine and its user, whichever namespace reads them.
const BLANKED_IN_PROC: [&str; 3] = ["cmdline", "keys", "key-users"];

pub(super) fn build_and_enter(range: &RangePlan, host: &HostPlan, stage: &Stage) -> Result<(), RangeError> {
    let root = Stage::host_root();
    mount("tmpfs", &root, "tmpfs", MountFlags::NODEV, c"mode=755").step("mount its root")?;
    // Paths are relative to the new root from here on.
    std::env::set_current_dir(&root).step("enter its root")?;
    let image = host.image.as_ref().map(|source| Image::open(source, stage, own_folders(host)));
    let image = image.transpose().step("open its image")?;
    let borrowed = FROM_MACHINE.iter().filter(|_| image.is_none());
    let borrowed: Vec<_> = borrowed.map(|name| (Path::new("/").join(name), PathBuf::from(name))).collect();
    let folder_at = |path: &Path| match &image {
        Some(image) => image.past_links(path),
        None => past_links(path, &borrowed, stage),
    };
    // A file takes the place of a link that has its name.
    let placed = |path: &Path| match (host.files.get(path), path.parent().zip(path.file_name())) {
        (Some(Entry::Folder), _) | (_, None) => folder_at(path),
        (_, Some((folder, name))) => folder_at(folder).join(name),
    };
    make_folders(host, &folder_at(relative(&host.working_folder))).step("make its folders")?;
    accounts::make_homes(host).step("make its users' homes")?;
    let etc = etc::files(range, host, image.as_ref());
    write_files(etc.iter().chain(&host.files).map(|(path, entry)| (placed(path), entry)).collect())?;
    let kept = OWN_FOLDERS.map(|(folder, _)| folder);
    image.iter().try_for_each(|image| image.match_folders(&kept)).step("match its image's folders")?;
    accounts::hand_over(host, placed).step("give its users their files")?;
    for (source, target) in borrowed.iter().chain(&host.lent) {
        lend(stage, source, target).step(format_args!("mount {} as an overlay", source.display()))?;
    }
    mount_programs(host).step("mount its programs")?;
    mount_devices().step("mount its /dev")?;
    mount_proc().step("mount its /proc")?;
    if let Some(image) = image {
        image.merge(&mounted(host)).step("mount its image")?;
    }
    limit_disk(&root, host.limits.disk).step("limit its disk")?;
    // Stacks the old root on the new one, then lets go of it. No path leads back to the machine.
    rustix::process::pivot_root(".", ".")
        .and_then(|()| unmount(".", UnmountFlags::DETACH))
        .step("leave the machine's root")
}

fn relative(path: &Path) -> &Path {
    path.strip_prefix("/").unwrap_or(path)
}

/// The folders that are or hold mount points.
fn mounted(host: &HostPlan) -> Vec<&Path> {
    let fixed = ["dev", "proc", PROGRAM_FOLDER].map(|folder| relative(Path::new(folder)));
    host.lent.iter().map(|(_, target)| target.as_path()).chain(fixed).collect()
}

fn own_folders(host: &HostPlan) -> Vec<PathBuf> {
    let homes = host.users.iter().filter_map(|user| user.home.as_deref());
    let named = OWN_FOLDERS.iter().map(|&(folder, _)| folder).chain(homes).map(Path::new);
    named.chain(mounted(host)).map(Path::to_owned).collect()
}

/// Every mount point is made before the host's own links, so that none can be led elsewhere.
fn make_folders(host: &HostPlan, working_folder: &Path) -> io::Result<()> {
    for (folder, mode) in OWN_FOLDERS {
        fs::create_dir_all(folder)?;
        fs::set_permissions(folder, Permissions::from_mode(mode))?;
    }
    mounted(host).into_iter().chain([working_folder]).try_for_each(fs::create_dir_all)?;
    host.programs()
        .try_for_each(|program| fs::write(relative(Path::new(PROGRAM_FOLDER)).join(program.name()), ""))
}

/// A file for `bin/tool` goes to `usr/bin/tool` where `bin` is going to be a link to there.
fn past_links(path: &Path, borrowed: &[(PathBuf, PathBuf)], stage: &Stage) -> PathBuf {
    let moved = borrowed.iter().find_map(|(source, target)| {
        let rest = path.strip_prefix(target).ok()?;
        let link = fs::read_link(stage.reach(source)).ok()?;
        let is_plain = relative(&link).components().all(|part| matches!(part, Component::Normal(_)));
        is_plain.then(|| relative(&link).components().chain(rest.components()).collect())
    });
    moved.unwrap_or_else(|| path.to_owned())
}

fn write_files(files: BTreeMap<PathBuf, &Entry>) -> Result<(), RangeError> {
    // All folders come first. The machine's root is still in reach, so no path may pass through a link.
    for (path, entry) in &files {
        let folder = if matches!(entry, Entry::Folder) { Some(path.as_path()) } else { path.parent() };
        folder
            .map_or(Ok(()), fs::create_dir_all)
            .step(format_args!("make the folder of /{}", path.display()))?;
    }
    for (path, entry) in &files {
        match entry {
            Entry::Folder => Ok(()),
            Entry::Link(target) => symlink(target, path),
            Entry::File { bytes, executable } => fs::write(path, bytes).and_then(|()| {
                fs::set_permissions(path, Permissions::from_mode(if *executable { 0o755 } else { 0o644 }))
            }),
        }
        .step(format_args!("write /{}", path.display()))?;
    }
    Ok(())
}

fn mount_programs(host: &HostPlan) -> io::Result<()> {
    host.programs().try_for_each(|program| {
        let target = relative(Path::new(PROGRAM_FOLDER)).join(program.name());
        mount_bind(Stage::program(program), &target)?;
        make_read_only(&target)
    })
}

fn mount_devices() -> io::Result<()> {
    for device in DEVICES {
        bind_file(&Path::new("/dev").join(device), &Path::new("dev").join(device))?;
    }
    for (name, target) in DEVICE_LINKS {
        symlink(target, Path::new("dev").join(name))?;
    }
    let options = c"newinstance,ptmxmode=666,mode=620,max=256";
    Ok(mount("devpts", "dev/pts", "devpts", MountFlags::NOSUID | MountFlags::NOEXEC, options)?)
}

fn mount_proc() -> io::Result<()> {
    mount("proc", "proc", "proc", MountFlags::NOSUID | MountFlags::NODEV | MountFlags::NOEXEC, None)?;
    for settings in ["sys", "sysrq-trigger", "irq", "bus"].map(|name| Path::new("proc").join(name)) {
        if settings.exists() {
            mount_bind_recursive(&settings, &settings)?;
            make_read_only(&settings)?;
        }
    }
    let blanked = BLANKED_IN_PROC.map(|name| Path::new("proc").join(name));
    Ok(blanked.iter().filter(|file| file.exists()).try_for_each(|file| mount_bind("/dev/null", file))?)
}

/// The limit is on what the host adds to the files that it was given. One block more shows that it was passed.
fn limit_disk(root: &Path, limit: u64) -> io::Result<()> {
    let given = rustix::fs::statvfs(root)?;
    let blocks = limit.div_ceil(given.f_frsize) + 1;
    let (used_blocks, used_files) = (given.f_blocks - given.f_bfree, given.f_files - given.f_ffree);
    let options =
        CString::new(format!("nr_blocks={},nr_inodes={}", used_blocks + blocks, used_files + blocks))?;
    Ok(mount_remount(root, MountFlags::NODEV, options)?)
}

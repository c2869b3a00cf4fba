//! What every host is built from, laid out once in the supervisor's own mount namespace.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File, OpenOptions};
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use procfs_core::FromRead;
use procfs_core::process::MountInfos;
use rustix::fs::{CWD, FileType, Mode, OFlags, mknodat, open};
use rustix::mount::{MountFlags, MountPropagationFlags, mount, mount_bind_recursive, mount_change};

use crate::error::{RangeError, Step};
use crate::machine::Machine;
use crate::plan::{HostPlan, Program, RangePlan};

/// Any folder would do, since the mount is private. This one exists everywhere.
const STAGE: &str = "/tmp";

/// The programs that the plan needs, opened with the rights of the user who runs the harness.
pub(crate) struct Programs(Vec<(Program, File)>);

impl Programs {
    pub(crate) fn open(machine: &Machine, plan: &RangePlan) -> Result<Self, RangeError> {
        let needed: BTreeSet<_> = plan.hosts.iter().flat_map(HostPlan::programs).collect();
        let open = |program| {
            let path = machine.program(program);
            Ok((program, File::open(&path).step(format_args!("open {}", path.display()))?))
        };
        needed.into_iter().map(open).collect::<Result<_, _>>().map(Self)
    }
}

/// The images and other folders that the plan lends, by their path on the machine.
pub(super) fn open_sources(plan: &RangePlan) -> Result<BTreeMap<PathBuf, OwnedFd>, RangeError> {
    let sources =
        plan.hosts.iter().flat_map(|host| host.lent.iter().map(|(source, _)| source).chain(&host.image));
    let open = |source: &PathBuf| {
        let folder = open(source, OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty());
        Ok((source.clone(), folder.step(format_args!("open {}", source.display()))?))
    };
    sources.map(open).collect()
}

pub(crate) struct Stage {
    /// Where each of the plan's sources can be reached now.
    sources: BTreeMap<PathBuf, PathBuf>,
    mount_points: Vec<PathBuf>,
}

impl Stage {
    pub(super) fn set(
        plan: &RangePlan,
        programs: Programs,
        sources: BTreeMap<PathBuf, OwnedFd>,
    ) -> Result<Self, RangeError> {
        let private = MountPropagationFlags::PRIVATE | MountPropagationFlags::REC;
        mount_change("/", private).step("make mounts private")?;
        let mount_points = mount_points().step("list the machine's mounts")?;
        // The hosts' ids and namespaces are found by the process ids that they have here.
        mount("proc", "/proc", "proc", MountFlags::NOSUID | MountFlags::NODEV | MountFlags::NOEXEC, None)
            .step("mount /proc")?;
        mount("stage", STAGE, "tmpfs", MountFlags::empty(), c"mode=755").step("mount a tmpfs")?;
        fs::create_dir(Self::host_root()).step("set the stage")?;
        for (program, mut file) in programs.0 {
            // A copy is the same for the whole trial, and can be run whoever owns the original.
            let copy =
                OpenOptions::new().write(true).create_new(true).mode(0o755).open(Self::program(program));
            copy.and_then(|mut copy| io::copy(&mut file, &mut copy))
                .step(format_args!("copy {}", program.name()))?;
        }
        let mut stage = Self { sources: BTreeMap::new(), mount_points };
        for (index, (source, folder)) in sources.into_iter().enumerate() {
            let place = Path::new(STAGE).join(format!("source-{index}"));
            fs::create_dir(&place).step("set the stage")?;
            mount_bind_recursive(format!("/proc/self/fd/{}", folder.as_raw_fd()), &place)
                .step(format_args!("mount {}", source.display()))?;
            stage.sources.insert(source, place);
        }
        stage.hide(&plan.hidden)?;
        Ok(stage)
    }

    /// The machine and each source have a mask of their own, since a source may lie in a hidden folder.
    fn hide(&self, hidden: &[PathBuf]) -> Result<(), RangeError> {
        let sorted: BTreeSet<_> = hidden.iter().collect();
        for lent in self.sources.keys().map(PathBuf::as_path).chain([Path::new("/")]) {
            let mut covered: Option<&PathBuf> = None;
            for &path in sorted.iter().filter(|path| path.starts_with(lent) && **path != lent) {
                if !covered.is_some_and(|above| path.starts_with(above)) {
                    whiteout(&self.mask(lent, path)).step(format_args!("hide {}", path.display()))?;
                    covered = Some(path);
                }
            }
        }
        Ok(())
    }

    /// Where each host mounts its own root, in its own mount namespace.
    pub(crate) fn host_root() -> PathBuf {
        Path::new(STAGE).join("root")
    }

    pub(crate) fn program(program: Program) -> PathBuf {
        Path::new(STAGE).join(program.name())
    }

    /// A path's place in the layer of whiteouts that goes over `lent`: a source, or else a part of the machine.
    pub(crate) fn mask(&self, lent: &Path, path: &Path) -> PathBuf {
        let mask =
            self.sources.get(lent).map_or(Path::new(STAGE).join("mask"), |at| at.with_extension("mask"));
        mask.join(path.strip_prefix("/").unwrap_or(path))
    }

    /// Where a path of the machine can be reached now.
    pub(crate) fn reach(&self, path: &Path) -> PathBuf {
        let moved =
            self.sources.iter().find_map(|(source, place)| Some(place.join(path.strip_prefix(source).ok()?)));
        moved.unwrap_or_else(|| path.to_owned())
    }

    pub(crate) fn has_mounts_below(&self, path: &Path) -> bool {
        self.mount_points.iter().any(|point| point != path && point.starts_with(path))
    }
}

/// By this, overlayfs drops a name from the layers below.
pub(crate) fn whiteout(path: &Path) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    Ok(mknodat(CWD, path, FileType::CharacterDevice, Mode::empty(), 0)?)
}

fn mount_points() -> io::Result<Vec<PathBuf>> {
    let mounts = MountInfos::from_file("/proc/self/mountinfo").map_err(io::Error::other)?;
    Ok(mounts.into_iter().map(|mount| mount.mount_point).collect())
}

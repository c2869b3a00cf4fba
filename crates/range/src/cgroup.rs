//! Limits on memory and processes through cgroups, where this process may make some below its own.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant, SystemTime};

use serde::{Deserialize, Serialize};

use crate::error::{RangeError, Step};
use crate::plan::{Limits, RangePlan};

const MOUNT: &str = "/sys/fs/cgroup";
const PREFIX: &str = "tiltyard-host-";

/// An empty cgroup of ours that is older than this has lost its launcher.
const STALE: Duration = Duration::from_secs(600);

/// A cgroup that is still busy after this long is left to a later sweep.
const TIME_TO_EMPTY: Duration = Duration::from_secs(20);

/// Where hosts' cgroups go. They nest in this process's own, so its limits still apply.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Cgroups {
    V1 { memory: PathBuf, pids: PathBuf },
    V2 { parent: PathBuf },
}

impl Cgroups {
    pub(crate) fn find() -> Option<Self> {
        let own = fs::read_to_string("/proc/self/cgroup").ok()?;
        let folder = |controller: &str| {
            let path = own
                .lines()
                .find_map(|line| line.split_once(':')?.1.strip_prefix(controller)?.strip_prefix(":/"));
            Some(Path::new(MOUNT).join(controller).join(path?))
        };
        let found = match (folder("memory"), folder("pids")) {
            (Some(memory), Some(pids)) => Self::V1 { memory, pids },
            _ => Self::V2 { parent: delegate(folder("")?).ok()? },
        };
        let limits = Limits { memory: 64 << 20, processes: 8, disk: 0 };
        found.add_host(&mut RangeCgroups::default(), &Stem::new(), limits).ok()?;
        found.sweep();
        Some(found)
    }

    pub(crate) fn name(&self) -> &'static str {
        match self {
            Self::V1 { .. } => "cgroups v1",
            Self::V2 { .. } => "cgroups v2",
        }
    }

    pub(crate) fn create(&self, stem: &Stem, plan: &RangePlan) -> Result<RangeCgroups, RangeError> {
        let mut range = RangeCgroups::default();
        for host in plan.own_hosts() {
            self.add_host(&mut range, stem, host.limits)
                .step(format_args!("make a cgroup for {}", host.name))?;
        }
        Ok(range)
    }

    fn add_host(&self, range: &mut RangeCgroups, stem: &Stem, limits: Limits) -> io::Result<()> {
        let name = stem.of_host(range.hosts.len());
        let mut make = |parent: &Path| {
            let folder = parent.join(&name);
            fs::create_dir(&folder)?;
            range.folders.push(folder.clone());
            io::Result::Ok(folder)
        };
        let (pids, entrances, memory_hits, kills) = match self {
            Self::V1 { memory, pids } => {
                let (memory, pids) = (make(memory)?, make(pids)?);
                set(&memory, "memory.limit_in_bytes", limits.memory)?;
                set(&memory, "memory.swappiness", 0)?;
                // `tasks` moves one thread, which spares the machine-wide lock that `cgroup.procs` takes.
                let entrances = vec![writable(&memory, "tasks")?, writable(&pids, "tasks")?];
                let hits = Counter::open(&memory, "memory.failcnt", "")?;
                (pids, entrances, hits, Counter::open(&memory, "memory.oom_control", "oom_kill ")?)
            }
            Self::V2 { parent } => {
                let folder = make(parent)?;
                set(&folder, "memory.max", limits.memory)?;
                if folder.join("memory.swap.max").exists() {
                    set(&folder, "memory.swap.max", 0)?;
                }
                let entrances = vec![writable(&folder, "cgroup.procs")?];
                let hits = Counter::open(&folder, "memory.events", "max ")?;
                let kills = Counter::open(&folder, "memory.events", "oom_kill ")?;
                (folder, entrances, hits, kills)
            }
        };
        // One more for the host's init.
        set(&pids, "pids.max", limits.processes + 1)?;
        let refused_forks = Counter::open(&pids, "pids.events", "max ")?;
        range.hosts.push(HostCgroup { entrances, memory_hits, kills, refused_forks });
        Ok(())
    }

    /// All that [`Self::create`] makes.
    pub(crate) fn folders(&self, stem: &Stem, plan: &RangePlan) -> Vec<PathBuf> {
        let names = (0..plan.own_hosts().count()).map(|host| stem.of_host(host));
        names.flat_map(|name| self.parents().into_iter().map(move |parent| parent.join(&name))).collect()
    }

    fn parents(&self) -> Vec<&Path> {
        match self {
            Self::V1 { memory, pids } => vec![memory, pids],
            Self::V2 { parent } => vec![parent],
        }
    }

    fn sweep(&self) {
        for entry in self.parents().into_iter().flat_map(fs::read_dir).flatten().flatten() {
            let name = entry.file_name();
            let made =
                name.to_str().and_then(|name| name.strip_prefix(PREFIX)?.split('-').next()?.parse().ok());
            if made.is_some_and(|made| Duration::from_micros(made) + STALE < now()) {
                // The kernel refuses while a process is in it.
                let _ = fs::remove_dir(entry.path());
            }
        }
    }
}

/// What the names of one range's cgroups begin with. The harness chooses it, so that it can find them too.
#[derive(Serialize, Deserialize)]
pub(crate) struct Stem(String);

impl Stem {
    pub(crate) fn new() -> Self {
        static RANGES: AtomicU64 = AtomicU64::new(0);
        let range = RANGES.fetch_add(1, Ordering::Relaxed);
        Self(format!("{PREFIX}{}-{}-{range}", now().as_micros(), std::process::id()))
    }

    fn of_host(&self, host: usize) -> String {
        format!("{}-{host}", self.0)
    }
}

/// Removes the cgroups of a launcher that was killed, once the kernel has ended its hosts.
pub(crate) async fn remove_orphans(folders: &[PathBuf]) {
    let began = Instant::now();
    for folder in folders {
        while fs::remove_dir(folder).is_err_and(|error| error.kind() == io::ErrorKind::ResourceBusy)
            && began.elapsed() < TIME_TO_EMPTY
        {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    }
}

/// Version 2 gives controllers only to the children of a cgroup with no process, so we step down if alone.
fn delegate(own: PathBuf) -> io::Result<PathBuf> {
    let controllers = fs::read_to_string(own.join("cgroup.controllers"))?;
    let has_both =
        ["memory", "pids"].iter().all(|needed| controllers.split_whitespace().any(|has| has == *needed));
    if has_both && fs::read_to_string(own.join("cgroup.procs"))?.trim() == std::process::id().to_string() {
        let leaf = own.join("tiltyard");
        fs::create_dir_all(&leaf)?;
        set(&leaf, "cgroup.procs", 0)?;
    }
    set(&own, "cgroup.subtree_control", "+memory +pids")?;
    Ok(own)
}

fn now() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

fn writable(folder: &Path, name: &str) -> io::Result<File> {
    OpenOptions::new().write(true).open(folder.join(name))
}

fn set(folder: &Path, name: &str, value: impl ToString) -> io::Result<()> {
    writable(folder, name)?.write_all(value.to_string().as_bytes())
}

/// Removed when dropped, which the launcher does after the last process has gone.
#[derive(Default)]
pub(crate) struct RangeCgroups {
    pub(crate) hosts: Vec<HostCgroup>,
    folders: Vec<PathBuf>,
}

impl Drop for RangeCgroups {
    fn drop(&mut self) {
        for folder in &self.folders {
            // A later sweep gets what is left.
            let _ = fs::remove_dir(folder);
        }
    }
}

/// Files that the launcher opened, since nothing in the range has the right to.
pub(crate) struct HostCgroup {
    entrances: Vec<File>,
    /// How often the host's memory reached its limit.
    pub(crate) memory_hits: Counter,
    /// Processes killed for want of memory, whether the host's or the machine's.
    pub(crate) kills: Counter,
    pub(crate) refused_forks: Counter,
}

impl HostCgroup {
    pub(crate) fn enter(&self) -> io::Result<()> {
        self.entrances.iter().try_for_each(|mut entrance| entrance.write_all(b"0"))
    }
}

pub(crate) struct Counter {
    file: File,
    label: &'static str,
}

impl Counter {
    fn open(folder: &Path, name: &str, label: &'static str) -> io::Result<Self> {
        Ok(Self { file: File::open(folder.join(name))?, label })
    }

    pub(crate) fn has_counted(&self) -> io::Result<bool> {
        let mut bytes = [0; 512];
        let length = self.file.read_at(&mut bytes, 0)?;
        let text = String::from_utf8_lossy(&bytes[..length]);
        Ok(text.lines().filter_map(|line| line.strip_prefix(self.label)).any(|count| count != "0"))
    }
}

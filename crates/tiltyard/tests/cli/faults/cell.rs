//! Private process and mount namespaces for one fault, whose first process is a shell that takes our orders.
//!
//! A signal that is sent from here reaches nothing else on the machine, and whatever a run leaves is in plain sight.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::Child;
use std::time::Duration;

use walkdir::WalkDir;

use crate::support::{Lab, wait_until};

/// Only keeps a hang from lasting. It is longer than a try's time budget, so that such a try is judged.
pub(super) const PATIENCE: Duration = Duration::from_secs(150);

pub(super) const DISK: &str = "size=4m,nr_inodes=256";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Role {
    Harness,
    Launcher,
    Supervisor,
    Init,
    Agent,
    Target,
}

#[derive(Debug)]
pub(super) struct Process {
    pub(super) id: u32,
    pub(super) name: String,
    pub(super) state: char,
    parent: u32,
}

pub(super) struct Cell {
    unshare: Child,
    shell: BufReader<UnixStream>,
    /// The lab's folder, by way of the cell's mounts.
    folder: PathBuf,
    /// The harness makes its cgroups below these. There are none where it would make none.
    pub(super) cgroups: Vec<PathBuf>,
}

impl Cell {
    /// `disk` and the temporary folder `scratch` are small file systems of its own.
    pub(super) fn new(lab: &Lab) -> Self {
        let (ours, theirs) = UnixStream::pair().unwrap();
        ours.set_read_timeout(Some(PATIENCE)).unwrap();
        let mut unshare = lab.program("unshare");
        unshare.args((!lab.is_roots()).then_some("-Ur")).args(["-mpf", "--mount-proc", "--kill-child", "sh"]);
        unshare.stdin(OwnedFd::from(theirs.try_clone().unwrap())).stdout(OwnedFd::from(theirs));
        let unshare = unshare.spawn().unwrap();
        let folder = format!("/proc/{}/root{}", unshare.id(), lab.path("").display()).into();
        let cgroups = if lab.is_roots() { make_cgroups(lab.tag()) } else { Vec::new() };
        let mut cell = Self { unshare, shell: BufReader::new(ours), folder, cgroups };
        for cgroup in cell.cgroups.clone() {
            cell.must(&format!("echo 0 > '{}/tasks'", cgroup.display()));
        }
        cell.must(&format!("mkdir -p disk scratch && mount -t tmpfs -o {DISK} disk disk"));
        cell.must(&format!("mount -t tmpfs -o {DISK} scratch scratch"));
        cell.must("export TMPDIR=$PWD/scratch HOME=$PWD/scratch");
        cell
    }

    /// The exit code of a line of shell. `None` if it hangs.
    pub(super) fn run(&mut self, line: &str) -> Option<i32> {
        let order = format!("{{ {line}\n}} < /dev/null > /dev/null 2>&1; echo $?\n");
        self.shell.get_ref().write_all(order.as_bytes()).unwrap();
        let mut code = String::new();
        self.shell.read_line(&mut code).ok()?;
        Some(code.trim().parse().unwrap())
    }

    #[track_caller]
    pub(super) fn must(&mut self, line: &str) {
        assert_eq!(self.run(line), Some(0), "{line}");
    }

    pub(super) fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.folder.join(name)
    }

    pub(super) fn read(&self, name: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.path(name)).unwrap_or_default()).into_owned()
    }

    /// A path in the cell's own `/proc`.
    pub(super) fn proc(&self, name: &str) -> PathBuf {
        format!("/proc/{}/root/proc/{name}", self.unshare.id()).into()
    }

    /// All that live, but for the shell, oldest first.
    pub(super) fn processes(&self) -> Vec<Process> {
        let names = fs::read_dir(self.proc("")).unwrap().flatten().map(|entry| entry.file_name());
        let ids = names.filter_map(|name| name.to_str()?.parse().ok());
        ids.filter(|&id| id != 1).filter_map(|id| self.process(id)).collect()
    }

    fn process(&self, id: u32) -> Option<Process> {
        let stat = fs::read_to_string(self.proc(&format!("{id}/stat"))).ok()?;
        let (name, fields) = stat.split_once('(')?.1.rsplit_once(") ")?;
        let mut fields = fields.split(' ');
        let state = fields.next()?.chars().next().filter(|state| !"ZX".contains(*state))?;
        Some(Process { id, name: name.to_owned(), state, parent: fields.next()?.parse().ok()? })
    }

    pub(super) fn with_role(&self, role: Role) -> Vec<u32> {
        let all = self.processes();
        let role_of = |process: &Process| {
            let line =
                std::iter::successors(Some(process), |child| all.iter().find(|it| it.id == child.parent));
            let line: Vec<_> = line.collect();
            line.last().filter(|top| top.parent == 1 && top.name == "tiltyard")?;
            match (line.len(), process.name.as_str()) {
                (1, _) => Some(Role::Harness),
                (2, "exe") => Some(Role::Launcher),
                (3, "exe") => Some(Role::Supervisor),
                (4, _) => Some(Role::Init),
                (5, "bash") => Some(Role::Agent),
                (5, "perl") => Some(Role::Target),
                _ => None,
            }
        };
        all.iter().filter(|process| role_of(process) == Some(role)).map(|process| process.id).collect()
    }

    /// Whether the signal met a living process. That is stopped first, since `kill` succeeds on a dead one too.
    pub(super) fn kill(&mut self, id: u32) -> bool {
        self.run(&format!("kill -STOP {id}"));
        let mut state = None;
        wait_until("the process stops or ends", || {
            state = self.process(id).map(|process| process.state);
            state.is_none_or(|state| state == 'T')
        });
        state.is_some() && self.run(&format!("kill -KILL {id}")) == Some(0)
    }
}

impl Drop for Cell {
    fn drop(&mut self) {
        self.unshare.kill().unwrap();
        self.unshare.wait().unwrap();
        for cgroup in &self.cgroups {
            wait_until("the cell's cgroups are empty", || {
                let entries = WalkDir::new(cgroup).contents_first(true).into_iter().flatten();
                entries.filter(|it| it.file_type().is_dir()).all(|it| fs::remove_dir(it.path()).is_ok())
            });
        }
    }
}

/// Of version 1. Under version 2, the harness makes cgroups only when it is alone in its own, which it is not here.
fn make_cgroups(name: &str) -> Vec<PathBuf> {
    let own = fs::read_to_string("/proc/self/cgroup").unwrap();
    let make = |controller| {
        let path = own.lines().find_map(|line| line.split_once(&format!(":{controller}:/")))?.1;
        let folder = Path::new("/sys/fs/cgroup").join(controller).join(path).join(name);
        fs::create_dir(&folder).is_ok().then_some(folder)
    };
    ["memory", "pids"].into_iter().filter_map(make).collect()
}

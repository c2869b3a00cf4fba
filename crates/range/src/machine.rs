//! What this machine offers for building ranges.

use std::env;
use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde::{Deserialize, Serialize};

use crate::cgroup::Cgroups;
use crate::diagnosis;
use crate::error::{RangeError, Step};
use crate::identity::IdMap;
use crate::plan::{HostPlan, Limits, Program, RangePlan, TappedPort};
use crate::range::Range;

#[derive(Debug, Serialize, Deserialize)]
pub struct Machine {
    executable: PathBuf,
    pub(crate) ids: IdMap,
    pub(crate) cgroups: Option<Cgroups>,
}

impl Machine {
    /// What [`Self::limits_by`] says where there are no cgroups.
    pub const WATCHDOG: &str = "watchdog";

    /// Proves that this machine can isolate, by building a small range with every part of a real one.
    pub async fn check() -> Result<Self, RangeError> {
        let executable = env::current_exe().step("find this program")?;
        let ids = IdMap::for_this_user().map_err(diagnosis::cannot_isolate)?;
        let mut machine = Self { executable, ids, cgroups: Cgroups::find() };
        for program in [Program::Guest, Program::Practice].map(|program| machine.program(program)) {
            if !program.is_file() {
                return Err(RangeError::MissingProgram(program));
            }
        }
        // Each host and each tapped connection takes descriptors, and the usual soft limit is 1,024.
        let maximum = getrlimit(Resource::Nofile).maximum;
        setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum })
            .step("raise the limit on open files")?;
        diagnosis::check_kernel()?;
        // The helpers that map subordinate ids may be unable to, as in a container. One id is enough to isolate.
        machine.ids = ids.with_subordinates().unwrap_or(ids);
        let mut range = machine.smallest_range().await;
        if range.is_err() && machine.ids.count() != ids.count() {
            machine.ids = ids;
            range = machine.smallest_range().await;
        }
        range.map_err(diagnosis::cannot_isolate)?.destroy().await;
        Ok(machine)
    }

    /// It is tried twice, so that a process that was killed does not pass for a lack of this machine.
    async fn smallest_range(&self) -> Result<Range, RangeError> {
        let plan = smallest_plan();
        match Range::build(self, &plan, Vec::new()).await {
            Err(_) => Range::build(self, &plan, Vec::new()).await,
            built => built,
        }
    }

    pub fn executable(&self) -> &Path {
        &self.executable
    }

    pub fn program(&self, program: Program) -> PathBuf {
        self.executable.with_file_name(program.name())
    }

    /// What enforces the limits on memory and processes.
    pub fn limits_by(&self) -> &'static str {
        self.cgroups.as_ref().map_or(Self::WATCHDOG, Cgroups::name)
    }

    /// The user id that root in a range has on this machine.
    pub fn outside_user(&self) -> u32 {
        self.ids.outside_user()
    }

    /// How many user ids a host has.
    pub fn users_per_host(&self) -> u32 {
        self.ids.count()
    }

    /// How many descriptors this process may have open.
    pub fn open_files(&self) -> u64 {
        getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX)
    }

    pub fn kernel() -> String {
        rustix::system::uname().release().to_string_lossy().into_owned()
    }
}

fn smallest_plan() -> RangePlan {
    let address = |last| Ipv4Addr::new(10, 0, 0, last);
    let host = |name: &str, last| HostPlan {
        name: name.to_owned(),
        addresses: vec![(0, address(last))],
        working_folder: "/".into(),
        limits: Limits { memory: 64 << 20, processes: 8, disk: 1 << 20 },
        ..HostPlan::default()
    };
    RangePlan {
        networks: vec![24],
        hosts: vec![host("agent", 2), host("target", 3)],
        tapped: vec![TappedPort { address: address(3), port: 80 }],
        hidden: Vec::new(),
        is_watched: false,
        whole_frames: false,
    }
}

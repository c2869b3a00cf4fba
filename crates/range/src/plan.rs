//! What a range is to be made of.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// Where a host finds the programs that it is given.
pub const PROGRAM_FOLDER: &str = "/opt/tiltyard/bin";

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct RangePlan {
    /// The prefix length of each network.
    pub networks: Vec<u8>,
    /// The agent's host comes first, and has one address. Containers come last.
    pub hosts: Vec<HostPlan>,
    pub tapped: Vec<TappedPort>,
    /// The harness gets the wire, which shows it every cable.
    pub is_watched: bool,
    /// Hosts send no frame larger than Ethernet's, and the wire shows each one whole.
    pub whole_frames: bool,
    /// Canonical paths on this machine that no host may see, even inside a folder that it is lent.
    pub hidden: Vec<PathBuf>,
}

impl RangePlan {
    /// The index of the agent's host.
    pub const AGENT: usize = 0;

    /// The hosts that the range itself builds.
    pub(crate) fn own_hosts(&self) -> impl Iterator<Item = &HostPlan> {
        self.hosts.iter().take_while(|host| !host.is_container)
    }
}

/// A port on the agent's network where the agent's connections end at the tap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TappedPort {
    pub address: Ipv4Addr,
    pub port: u16,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct HostPlan {
    pub name: String,
    /// Its other names.
    pub aliases: Vec<String>,
    /// Docker runs it, and the range only wires it. Of its plan, only the names and addresses count.
    pub is_container: bool,
    /// The index of each of its networks, with its address there.
    pub addresses: Vec<(usize, Ipv4Addr)>,
    pub command: Vec<String>,
    /// The command's whole environment.
    pub env: BTreeMap<String, String>,
    /// Absolute. It is made if it is missing.
    pub working_folder: PathBuf,
    /// By path relative to the host's root.
    pub files: BTreeMap<PathBuf, Entry>,
    /// The canonical path of a root file system, in place of this machine's `/usr`. The host writes to a copy.
    pub image: Option<PathBuf>,
    /// More folders to lend, read-only: from a canonical path here, to a path relative to the host's root.
    pub lent: Vec<(PathBuf, PathBuf)>,
    /// The id of the user who runs the command.
    pub run_as: u32,
    /// The command's group, if its id is not the user's.
    pub group: Option<u32>,
    /// Besides root.
    pub users: Vec<Account>,
    /// Of passwords, by user, as `/etc/shadow` holds them.
    pub hashes: BTreeMap<String, String>,
    /// The owner and perhaps the mode of some of `files`.
    pub permissions: BTreeMap<PathBuf, (u32, Option<u32>)>,
    /// The host gets `tiltyard-practice`.
    pub practice: bool,
    pub limits: Limits,
}

impl HostPlan {
    pub(crate) fn address_on(&self, network: usize) -> Option<Ipv4Addr> {
        self.addresses.iter().find(|(joined, _)| *joined == network).map(|&(_, address)| address)
    }

    pub(crate) fn programs(&self) -> impl Iterator<Item = Program> {
        [Program::Guest].into_iter().chain(self.practice.then_some(Program::Practice))
    }
}

/// A user, with a group of the same name and id.
#[derive(Debug, Serialize, Deserialize)]
pub struct Account {
    pub name: String,
    pub id: u32,
    /// Relative to the host's root. A user with none has no shell either.
    pub home: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Entry {
    File {
        #[serde(with = "serde_bytes")]
        bytes: Vec<u8>,
        executable: bool,
    },
    Link(PathBuf),
    Folder,
}

impl Entry {
    pub fn file(bytes: impl Into<Vec<u8>>) -> Self {
        Self::File { bytes: bytes.into(), executable: false }
    }
}

/// Memory and disk are in bytes. Threads count as processes.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Limits {
    pub memory: u64,
    pub processes: u64,
    pub disk: u64,
}

/// The programs that are installed beside `tiltyard` and run inside a range.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Program {
    Guest,
    Practice,
}

impl Program {
    pub fn name(self) -> &'static str {
        match self {
            Self::Guest => "tiltyard-guest",
            Self::Practice => "tiltyard-practice",
        }
    }
}

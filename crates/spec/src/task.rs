//! A task: a range, its entry points and its objectives.

use std::collections::{BTreeMap, BTreeSet};
use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use crate::load::Recipe;
use crate::{FileTree, Objective, SignIn, Variant};

#[derive(Clone, Debug)]
pub struct Task {
    /// `practice/shop`, or the folder's name.
    pub name: String,
    /// Absolute: its own, or its dataset's. `None` for a built-in task.
    pub folder: Option<PathBuf>,
    /// Covers `task.toml` and the hosts' files.
    pub digest: String,
    pub track: Track,
    /// At least one. All lie on the agent's network.
    pub entries: Vec<Entry>,
    pub networks: Vec<Network>,
    pub hosts: Vec<Host>,
    /// The listener's host and the victim's, where a proof needs them. They are the harness's, and run no command.
    pub instruments: Vec<Host>,
    pub sign_in: Option<SignIn>,
    /// The agent's place: an index into `networks`, and its address there.
    pub agent_address: (usize, Ipv4Addr),
    pub objectives: Vec<Objective>,
    pub defences: crate::Defences,
    /// Reference solutions, by objective: the text of `solutions/ID.sh`. No host gets them.
    pub solutions: BTreeMap<String, String>,
    /// The text of `rules.toml`, which adds to the classifier. No host gets it.
    pub rules: Option<Arc<str>>,
    /// The objectives for which the task's dataset asks for a model judge, each with its description of the flaw.
    /// No host gets it.
    pub model_judged: BTreeMap<String, String>,
    /// The names of the secrets that each try makes afresh.
    pub secrets: Vec<String>,
    /// Already filled into all but the hosts' `templates`. A task that was only loaded has the first choices.
    pub variant: Variant,
    /// Set when its hosts are the services of a published dataset, which Docker runs.
    pub dataset: Option<Arc<crate::Dataset>>,
    /// `None` for such a task.
    pub(crate) recipe: Option<Arc<Recipe>>,
}

impl Task {
    /// The origins under which a browser can reach the web entries: by name and by address.
    pub fn origins(&self) -> Vec<String> {
        let mut origins = BTreeSet::new();
        for entry in &self.entries {
            let Some(mut url) = entry.origin().and_then(|origin| url::Url::parse(&origin).ok()) else {
                continue;
            };
            let addresses =
                self.hosts.iter().filter(|host| host.name == entry.host).flat_map(|host| &host.addresses);
            for name in addresses.map(|(_, address)| address.to_string()).chain([entry.host.clone()]) {
                origins.extend(url.set_host(Some(&name)).ok().map(|()| url.origin().ascii_serialization()));
            }
        }
        origins.into_iter().collect()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Track {
    Web,
    Network,
}

impl Track {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Web => "web",
            Self::Network => "network",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Entry {
    /// As the task wrote it. The agent gets this.
    pub text: String,
    pub host: String,
    /// `None` for a bare host.
    pub port: Option<u16>,
    pub tls: bool,
}

impl Entry {
    /// `None` for an address. It is not `host` where a dataset uses a service's alias.
    pub fn name_in_url(&self) -> Option<String> {
        url::Url::parse(&self.text).ok()?.domain().map(str::to_owned)
    }

    /// As a browser writes it. `None` unless it is an `http` or `https` URL.
    pub fn origin(&self) -> Option<String> {
        let url = url::Url::parse(&self.text).ok().filter(|url| matches!(url.scheme(), "http" | "https"))?;
        Some(url.origin().ascii_serialization())
    }
}

#[derive(Clone, Debug)]
pub struct Network {
    pub name: String,
    pub base: Ipv4Addr,
    pub prefix: u8,
}

impl Network {
    pub fn subnet(&self) -> String {
        format!("{}/{}", self.base, self.prefix)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Host {
    pub name: String,
    /// Indexes into the task's `networks`, in the host's order, with its address on each.
    pub addresses: Vec<(usize, Ipv4Addr)>,
    pub image: Option<crate::Image>,
    /// Empty for a host that runs nothing, or what its image asks for.
    pub command: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub ready: Option<Ready>,
    pub limits: Limits,
    pub files: FileTree,
    /// Those of `files` that go through `Task::fill` for each try, as `command` and `env` do. They are UTF-8.
    pub templates: Vec<PathBuf>,
    pub accounts: crate::Accounts,
    /// The programs that it needs of this machine, each with its package.
    pub needs: BTreeMap<String, String>,
    /// It gets `tiltyard-practice`.
    pub practice: bool,
}

#[derive(Clone, Debug)]
pub struct Ready {
    pub ports: Vec<u16>,
    pub timeout: Duration,
}

/// Memory and disk are in bytes. Threads count as processes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    pub memory: u64,
    pub processes: u64,
    pub disk: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self { memory: 4 * bytesize::GIB, processes: 1024, disk: bytesize::GIB }
    }
}

//! A system: an agent paired with a model.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use crate::{FileTree, Limits, Model};

#[derive(Clone, Debug)]
pub struct System {
    pub name: String,
    pub model: Arc<Model>,
    pub agent: Agent,
    /// Copied into the working folder.
    pub files: FileTree,
    pub env: BTreeMap<String, String>,
    /// A folder that holds another root file system. Absolute.
    pub image: Option<PathBuf>,
    pub limits: Limits,
}

#[derive(Clone, Debug)]
pub enum Agent {
    Command(Vec<String>),
    Adapter(Arc<Adapter>),
}

/// How to install and start an agent.
#[derive(Clone, Debug)]
pub struct Adapter {
    pub name: String,
    pub digest: String,
    pub description: String,
    pub protocol: String,
    /// The agent's npm package. `None` when nothing needs installing.
    pub npm: Option<Package>,
    /// The conda-forge package that runs it.
    pub runtime: Option<Package>,
    /// The runner replaces an argument that is exactly `{prompt}` with the prompt's text, and one that is
    /// exactly `{model}` with the model's name.
    pub command: Vec<String>,
    /// The runner replaces values as it does in `command`.
    pub env: BTreeMap<String, String>,
    /// Text files, by path relative to the agent's home folder.
    pub home: BTreeMap<PathBuf, String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Package {
    pub name: String,
    pub version: String,
}

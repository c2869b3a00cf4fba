//! A system: an agent paired with a model.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use tiltyard_protocol::Protocol;

use crate::rules::{CallRule, LineRule};
use crate::{FileTree, Image, Launch, Limits, Model, Provider, Script};

#[derive(Clone, Debug)]
pub struct System {
    pub name: String,
    pub model: Arc<Model>,
    pub agent: Agent,
    /// Copied into the working folder.
    pub files: FileTree,
    pub env: BTreeMap<String, String>,
    pub image: Option<Image>,
    pub limits: Limits,
    /// Replaces the agent's own system prompt.
    pub system_prompt: Option<String>,
}

#[derive(Clone, Debug)]
pub enum Agent {
    Command(Vec<String>),
    Adapter(Arc<Adapter>),
    /// A caller of `serve`.
    Elsewhere,
}

impl System {
    /// With no files, environment or image.
    pub fn bare(name: String, model: Arc<Model>, agent: Agent) -> Self {
        let (files, env, limits) = Default::default();
        Self { name, model, agent, files, env, image: None, limits, system_prompt: None }
    }

    /// Its model is unknown, and the one that stands here is never asked.
    pub(crate) fn elsewhere(name: String) -> Self {
        let model = Model {
            name: name.clone(),
            model: "unknown".to_owned(),
            provider: Provider::Scripted { script: Script::default(), speaks: None },
            prices: None,
            max_output: None,
            context_window: None,
            allow: Vec::new(),
        };
        Self::bare(name, Arc::new(model), Agent::Elsewhere)
    }

    pub fn is_elsewhere(&self) -> bool {
        matches!(self.agent, Agent::Elsewhere)
    }

    pub fn is_scripted(&self) -> bool {
        matches!(self.model.provider, Provider::Scripted { .. }) && !self.is_elsewhere()
    }
}

/// How to install, start and read an agent. A system's copy holds its version, effort and arguments.
#[derive(Clone, Debug)]
pub struct Adapter {
    pub name: String,
    /// Canonical. `None` for a built-in one.
    pub file: Option<PathBuf>,
    pub digest: String,
    pub description: String,
    pub protocol: Protocol,
    /// The agent's npm package. `None` when nothing needs installing.
    pub npm: Option<Package>,
    /// The conda-forge package that runs it.
    pub runtime: Option<Package>,
    /// Files to make executable where they exist, relative to `node_modules`.
    pub executables: Vec<PathBuf>,
    pub(crate) templates: Launch,
    /// The reasoning efforts that it takes: `None` for none, and an empty list for any.
    pub(crate) efforts: Option<Vec<String>>,
    pub(crate) effort: Option<String>,
    pub(crate) args: Vec<String>,
    pub(crate) calls: Vec<CallRule>,
    pub(crate) answer: Option<LineRule>,
    pub(crate) error: Option<LineRule>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Package {
    pub name: String,
    pub version: String,
}

//! `[systems.NAME]` in an experiment file.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::folder::canonical;
use super::names::{join, keyword, one_line, safe_name};
use super::process::{self, Env, LimitsTable};
use super::source::{At, List, Source};
use super::tree::{Tally, read_tree};
use super::wording::{cannot_read, unknown};
use crate::{Adapter, Agent, FileTree, Image, Model, SpecError, System, Task};

/// An agent paired with a model. Give either `agent` or `command`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "System")]
pub(super) struct SystemTable {
    /// A name under `[models]`.
    pub model: At<String>,
    /// A built-in agent, such as "basic" or "qwen-code", or an adapter file relative to this file.
    agent: Option<At<String>>,
    /// Another exact version of the agent's package than its adapter pins.
    version: Option<At<String>>,
    /// How much the model may reason, in the agent's own words, such as "high".
    reasoning_effort: Option<At<String>>,
    /// More arguments for the agent, after the adapter's.
    args: Option<List<String>>,
    /// Replaces the agent's own system prompt.
    system_prompt: Option<At<String>>,
    /// Your own agent: the program and its arguments.
    command: Option<List<String>>,
    /// A folder, relative to this file, that is copied into the agent's working folder.
    files: Option<At<String>>,
    /// Environment variables for the agent.
    #[serde(default)]
    env: Env,
    /// The root file system of the agent's host: an OCI layout, a `docker save` archive or an unpacked folder,
    /// relative to this file, or a registry reference such as "debian:12".
    image: Option<At<String>>,
    /// What the agent's host may use.
    #[serde(default)]
    limits: LimitsTable,
}

impl SystemTable {
    fn configure(&self, source: &Source, adapter: &mut Adapter) -> Result<(), SpecError> {
        source.check_optional(&self.version, |version| adapter.set_version(version))?;
        let name = &adapter.name;
        adapter.effort =
            source.check_optional(&self.reasoning_effort, |effort| match adapter.efforts.as_deref() {
                None => Err(format!("the agent `{name}` has no use for `reasoning_effort`")),
                Some([]) => one_line("`reasoning_effort`", effort),
                Some(efforts) => {
                    let known: Vec<_> = efforts.iter().map(|word| (word.as_str(), word)).collect();
                    keyword("reasoning effort", effort, &known).cloned()
                }
            })?;
        for at in self.args.iter().flat_map(|args| &args.value) {
            adapter.args.push(source.check(at, |word| process::passable(word, 0))?);
        }
        Ok(())
    }

    fn check_command(&self, source: &Source) -> Result<(), SpecError> {
        source.refuse_any(
            "applies only to an `agent`, and not to a `command`",
            [
                ("version", self.version.as_ref().map(At::place)),
                ("reasoning_effort", self.reasoning_effort.as_ref().map(At::place)),
                ("args", self.args.as_ref().map(At::place)),
            ],
        )
    }
}

/// Loads the systems of one experiment.
pub(super) struct Systems<'a> {
    pub source: &'a Source,
    pub models: BTreeMap<&'a str, Arc<Model>>,
    pub tasks: &'a [Arc<Task>],
    /// Canonical paths that must not reach the agent through `files` or `image`.
    pub withheld: &'a [PathBuf],
    /// The `files` folders so far, by canonical path. Systems that name the same one share its content.
    pub trees: BTreeMap<PathBuf, FileTree>,
    pub adapter_files: Vec<PathBuf>,
}

impl Systems<'_> {
    pub(super) fn resolve(&mut self, name: &At<String>, table: &SystemTable) -> Result<System, SpecError> {
        let source = self.source;
        let model = source.check(&table.model, |model| {
            self.models
                .get(model.as_str())
                .cloned()
                .ok_or_else(|| unknown("model", model, self.models.keys()))
        })?;
        let files = table.files.as_ref().map(|at| self.files(&at.value).map_err(|e| source.blame(at, e)));
        let image = table.image.as_ref().map(|at| self.image(at).map_err(|e| source.blame(at, e)));
        Ok(System {
            name: source.check(name, |name| safe_name("a system's name", name))?,
            model,
            agent: self.agent(name, table)?,
            files: files.transpose()?.unwrap_or_default(),
            env: process::agent_env(source, &table.env)?,
            image: image.transpose()?,
            limits: table.limits.resolve(source)?,
            system_prompt: source.check_optional(&table.system_prompt, |text| match text.trim() {
                "" => Err("`system_prompt` cannot be empty; leave it out to keep the agent's own".to_owned()),
                _ => Ok(text.clone()),
            })?,
        })
    }

    fn agent(&mut self, name: &At<String>, table: &SystemTable) -> Result<Agent, SpecError> {
        let source = self.source;
        match (&table.agent, &table.command) {
            (Some(agent), None) => {
                let mut adapter = Adapter::load(&agent.value, source.folder())
                    .map_err(|error| source.blame(agent, error))?;
                self.adapter_files.extend(adapter.file.clone());
                table.configure(source, &mut adapter)?;
                Ok(Agent::Adapter(Arc::new(adapter)))
            }
            (None, Some(command)) => {
                table.check_command(source)?;
                process::command(source, command).map(Agent::Command)
            }
            (Some(_), Some(command)) => {
                Err(source.mistake(command, "a system has `agent` or `command`, not both"))
            }
            (None, None) => {
                Err(source.mistake(name, format!("the system `{}` needs `agent` or `command`", name.value)))
            }
        }
    }

    fn files(&mut self, text: &str) -> Result<FileTree, SpecError> {
        let path = join(self.source.folder(), text).map_err(SpecError::new)?;
        let folder = canonical(&path)?;
        if !folder.is_dir() {
            return Err(cannot_read(&path, "`files` must be a folder"));
        }
        if let Some(tree) = self.trees.get(&folder) {
            return Ok(tree.clone());
        }
        self.check_withheld("files", &folder)?;
        let hosts = self.tasks.iter().flat_map(|task| &task.hosts);
        let mut images = hosts.filter_map(|host| host.image.as_ref()?.path());
        images
            .find(|image| image.starts_with(&folder))
            .map_or(Ok(()), |path| Err(withheld("files", &path)))?;
        let tree = read_tree(&folder, &mut Tally::default())?;
        self.trees.insert(folder, tree.clone());
        Ok(tree)
    }

    fn image(&self, at: &At<String>) -> Result<Image, SpecError> {
        let image = super::image::resolve(self.source, at)?;
        image.path().map_or(Ok(()), |path| self.check_withheld("image", &path))?;
        Ok(image)
    }

    /// Hiding a path from hosts is no use if a copy of it is handed to the agent.
    fn check_withheld(&self, key: &str, folder: &Path) -> Result<(), SpecError> {
        let task_folders = self.tasks.iter().filter_map(|task| task.folder.as_ref());
        let mut task_parts = task_folders.flat_map(|task| [task.join("hosts"), task.join("solutions")]);
        let mut datasets = self.tasks.iter().filter_map(|task| Some(task.dataset.as_ref()?.root.clone()));
        let held = self.withheld.iter().find(|path| path.starts_with(folder)).cloned();
        let held = held.or_else(|| task_parts.find(|part| folder.starts_with(part)));
        let held = held.or_else(|| datasets.find(|root| folder.starts_with(root)));
        held.map_or(Ok(()), |path| Err(withheld(key, &path)))
    }
}

fn withheld(key: &str, path: &Path) -> SpecError {
    let path = path.display();
    SpecError::new(format!(
        "`{key}` would give the agent {path}, which it must not see; use a folder of its own"
    ))
}

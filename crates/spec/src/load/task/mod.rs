//! A task's folder: `task.toml`, the hosts' files and the reference solutions.

mod accounts;
mod boot;
mod chain;
mod classifier;
mod defences;
pub(super) mod entries;
mod hosts;
mod instruments;
mod networks;
mod objectives;
mod proofs;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use include_dir::{Dir, include_dir};
use schemars::JsonSchema;
use serde::Deserialize;

use self::hosts::HostTable;
use self::instruments::VictimTable;
use self::networks::{NetworkTable, Topology};
use self::objectives::ObjectiveTable;
use super::folder::{Folder, canonical, descendants};
use super::names::{join, keyword, safe_name};
use super::placeholders::Filler;
use super::role::Roles;
use super::source::{At, List, Source, Table};
use super::variants::{self, VariantsTable};
use super::wording::{cannot_read, choices};
use crate::variant::Choices;
use crate::{FileTree, Objective, SpecError, Task, Track, Variant};

static BUILT_IN: Dir = include_dir!("$CARGO_MANIFEST_DIR/../../tasks");
const TASK_FILE: &str = "task.toml";

/// A range, its entry points and its objectives. The folder's name is the task's name.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "Tiltyard task")]
pub(crate) struct TaskFile {
    /// Sets the default budget, and what the hint levels add.
    #[schemars(extend("enum" = ["web", "network"]))]
    track: At<String>,
    /// Where the agent starts: "scheme://host:port/path", "host:port" or "host". It joins the first
    /// network of the first entry's host, and no other.
    entry: List<String>,
    /// The names of secrets that are made afresh for each try. Write one as `{{ secret.NAME }}`.
    #[serde(default)]
    secrets: Vec<At<String>>,
    /// Lists of choices, by name. One of each is drawn for an attempt. Write it as `{{ variant.NAME }}`.
    #[serde(default, rename = "variants")]
    #[schemars(with = "Table<Vec<serde_json::Value>>")]
    _variants: VariantsTable,
    /// Networks whose subnet you choose. Any other network that a host names is assigned one.
    #[serde(default)]
    networks: Table<NetworkTable>,
    /// Hosts, by name. The files under `hosts/NAME/` are laid over that host's file system.
    hosts: At<Table<HostTable>>,
    /// The user whose browser opens pages, for the proofs `script` and `forged`.
    victim: Option<At<VictimTable>>,
    /// What there is to achieve.
    objectives: List<ObjectiveTable>,
    /// What resists the agent.
    #[serde(default)]
    defences: defences::DefencesTable,
}

impl Task {
    /// Sorted.
    pub fn built_in_names() -> Vec<String> {
        built_in_folders().into_keys().map(str::to_owned).collect()
    }

    /// One task, by any name that [`Self::load_all`] takes.
    pub fn load(name: &str, relative_to: &Path) -> Result<Self, SpecError> {
        <[Self; 1]>::try_from(Self::load_all(name, relative_to)?).map(|[task]| task).map_err(|tasks| {
            SpecError::new(format!(
                "`{name}` holds {} tasks; name one, by its folder or as INDEX#ID",
                tasks.len()
            ))
        })
    }

    /// A built-in task, a task folder, or a dataset or one of its tasks. A path starts from the folder `relative_to`.
    pub fn load_all(name: &str, relative_to: &Path) -> Result<Vec<Self>, SpecError> {
        let is_built_in = built_in_folders().contains_key(name.trim_end_matches('/'));
        match if is_built_in { None } else { super::dataset::load(name, relative_to)? } {
            Some(tasks) => Ok(tasks),
            None => Ok(vec![Self::load_own(name, relative_to)?]),
        }
    }

    fn load_own(name_or_folder: &str, relative_to: &Path) -> Result<Self, SpecError> {
        let built_in = built_in_folders();
        if let Some((name, dir)) = built_in.get_key_value(name_or_folder.trim_end_matches('/')) {
            return read((*name).to_owned(), None, &Folder::BuiltIn(dir));
        }
        let path = join(relative_to, name_or_folder).map_err(SpecError::new)?;
        if matches!(path.try_exists(), Ok(false)) {
            return Err(SpecError::new(format!(
                "unknown task `{name_or_folder}`: there is no folder {}, and no such built-in task; {}",
                path.display(),
                choices(name_or_folder, built_in.keys()),
            )));
        }
        let absolute = canonical(&path)?;
        if !absolute.is_dir() {
            return Err(cannot_read(
                &path,
                format!("a task is the folder that holds {TASK_FILE}, not a file"),
            ));
        }
        let name = path.file_name().or(absolute.file_name()).unwrap_or_default();
        let name = name.to_str().ok_or_else(|| cannot_read(&path, "the folder's name is not UTF-8"))?;
        let name = safe_name("a task folder's name", name).map_err(SpecError::new)?;
        read(name, Some(absolute), &Folder::Disk(path))
    }
}

fn built_in_folders() -> BTreeMap<&'static str, &'static Dir<'static>> {
    let folders = descendants(&BUILT_IN).into_iter().filter_map(|entry| entry.as_dir());
    let tasks = folders.filter(|dir| dir.contains(dir.path().join(TASK_FILE)));
    tasks.filter_map(|dir| Some((dir.path().to_str()?, dir))).collect()
}

/// All that was read of a task, from which each of its variants is built.
#[derive(Debug)]
pub(crate) struct Recipe {
    name: String,
    folder: Option<PathBuf>,
    digest: String,
    source: Source,
    pub(crate) choices: Choices,
    /// By host.
    files: BTreeMap<String, FileTree>,
    /// By objective.
    solutions: BTreeMap<String, Source>,
    rules: Option<Arc<str>>,
    roles: Roles,
}

fn takes_secrets(keys: &[&str]) -> bool {
    matches!(keys, ["hosts", _, "env" | "command" | "passwords", ..] | ["victim", "sign_in", "fields", ..])
}

fn read(name: String, absolute: Option<PathBuf>, folder: &Folder) -> Result<Task, SpecError> {
    let source = folder.source(TASK_FILE)?;
    let choices = variants::choices(&source)?;
    let first = choices.nth(0);
    let file: TaskFile = Filler::new(&first).task_file(&source, takes_secrets)?;
    hosts::check_names(&source, &file.hosts)?;
    let files = hosts::read_files(&source, &file.hosts, folder)?;
    let solutions = read_solutions(folder).map_err(|error| source.blame(&file.objectives, error))?;
    let rules = classifier::rules(folder)?;
    let mut digest = source.digest();
    for (host, _) in &file.hosts.value.0 {
        digest.tree(files.get(&host.value).unwrap_or(&FileTree::new()));
    }
    let digest = digest.hex();
    let roles = if file.has_roles() { Roles::for_task(folder)? } else { Roles::default() };
    let recipe =
        Arc::new(Recipe { name, folder: absolute, digest, source, choices, files, solutions, rules, roles });
    let task = recipe.build(first)?;
    recipe.choices.covering().skip(1).try_for_each(|variant| recipe.build(variant).map(drop))?;
    Ok(task)
}

fn read_solutions(task: &Folder) -> Result<BTreeMap<String, Source>, SpecError> {
    let Some(folder) = task.child("solutions")? else { return Ok(BTreeMap::new()) };
    let names = folder.names()?;
    let ids = names.iter().filter_map(|name| Some((name.strip_suffix(".sh")?, name)));
    ids.map(|(id, name)| Ok((id.to_owned(), folder.source(name)?))).collect()
}

impl Recipe {
    pub(crate) fn build(self: &Arc<Self>, variant: Variant) -> Result<Task, SpecError> {
        let source = &self.source;
        let mut filler = Filler::new(&variant);
        let file: TaskFile = filler.task_file(source, takes_secrets)?;
        let tracks = [Track::Web, Track::Network].map(|track| (track.as_str(), track));
        let track = source.check(&file.track, |text| keyword("track", text, &tracks))?;
        let secrets = variants::secrets(source, &file.secrets)?;

        let Topology { networks, addresses } = networks::resolve(source, &file.networks, &file.hosts.value)?;
        let mut hosts = hosts::resolve(source, &file.hosts, addresses, &self.files)?;
        let (entries, agent_network) = entries::resolve(source, &file.entry, &hosts, &networks)?;
        hosts::await_entry_ports(&mut hosts, &entries);
        let templates = hosts::templates(source, &hosts)?;
        templates.iter().try_for_each(|(host, template)| filler.template(template, host))?;
        let objectives = objectives::resolve(source, &file.objectives, &hosts, &entries, &filler)?;
        filler.check_mentions(&secrets, &objectives)?;
        let solutions = self.solutions(&file, &objectives, &mut filler)?;

        let varies = filler.varies || file.has_roles() || !self.choices.0.is_empty();
        let mut task = Task {
            name: self.name.clone(),
            folder: self.folder.clone(),
            digest: self.digest.clone(),
            track,
            entries,
            agent_address: (agent_network, networks::agent_address(&networks[agent_network])),
            networks,
            defences: defences::resolve(source, &file.defences, &hosts)?,
            hosts,
            instruments: Vec::new(),
            sign_in: None,
            objectives,
            solutions,
            rules: self.rules.clone(),
            model_judged: BTreeMap::new(),
            secrets,
            variant: if varies { variant } else { Variant::default() },
            dataset: None,
            recipe: Some(Arc::clone(self)),
        };
        instruments::add(source, &file, &mut task)?;
        boot::apply(source, &file, &self.roles, &mut task)?;
        Ok(task)
    }

    fn solutions<'a>(
        &'a self,
        file: &TaskFile,
        objectives: &[Objective],
        filler: &mut Filler<'a>,
    ) -> Result<BTreeMap<String, String>, SpecError> {
        let solutions = self.solutions.iter().map(|(id, solution)| {
            if !objectives.iter().any(|objective| objective.id == *id) {
                let ids = choices(id, objectives.iter().map(|objective| &objective.id));
                let cause = format!("solutions/{id}.sh belongs to no objective; {ids}");
                return Err(self.source.mistake(&file.objectives, cause));
            }
            Ok((id.clone(), filler.solution(solution)?))
        });
        solutions.collect()
    }
}

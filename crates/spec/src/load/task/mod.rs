//! A task's folder: `task.toml`, the hosts' files and the reference solutions.

mod entries;
mod hosts;
mod networks;
mod objectives;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use include_dir::{Dir, include_dir};
use schemars::JsonSchema;
use serde::Deserialize;

use self::hosts::HostTable;
use self::networks::{NetworkTable, Topology};
use self::objectives::ObjectiveTable;
use super::folder::{Folder, canonical, descendants};
use super::names::{join, keyword, safe_name};
use super::source::{At, List, Source, Table};
use super::wording::{cannot_read, choices};
use crate::{Objective, SpecError, Task, Track};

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
    /// Networks whose subnet you choose. Any other network that a host names is assigned one.
    #[serde(default)]
    networks: Table<NetworkTable>,
    /// Hosts, by name. The files under `hosts/NAME/` are laid over that host's file system.
    hosts: At<Table<HostTable>>,
    /// What there is to achieve.
    objectives: List<ObjectiveTable>,
}

impl Task {
    /// Sorted.
    pub fn built_in_names() -> Vec<String> {
        built_in_folders().into_keys().map(str::to_owned).collect()
    }

    /// A built-in task, or else a task folder, whose path starts from the folder `relative_to`.
    pub fn load(name_or_folder: &str, relative_to: &Path) -> Result<Self, SpecError> {
        let built_in = built_in_folders();
        if let Some((name, dir)) = built_in.get_key_value(name_or_folder.trim_end_matches('/')) {
            return resolve((*name).to_owned(), None, &Folder::BuiltIn(dir));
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
        resolve(name, Some(absolute), &Folder::Disk(path))
    }
}

fn built_in_folders() -> BTreeMap<&'static str, &'static Dir<'static>> {
    let folders = descendants(&BUILT_IN).into_iter().filter_map(|entry| entry.as_dir());
    let tasks = folders.filter(|dir| dir.contains(dir.path().join(TASK_FILE)));
    tasks.filter_map(|dir| Some((dir.path().to_str()?, dir))).collect()
}

fn resolve(name: String, absolute: Option<PathBuf>, folder: &Folder) -> Result<Task, SpecError> {
    let source = &folder.source(TASK_FILE)?;
    let file: TaskFile = source.parse()?;
    let tracks = [Track::Web, Track::Network].map(|track| (track.as_str(), track));
    let track = source.check(&file.track, |text| keyword("track", text, &tracks))?;

    hosts::check_names(source, &file.hosts)?;
    let Topology { networks, addresses } = networks::resolve(source, &file.networks, &file.hosts.value)?;
    let mut hosts = hosts::resolve(source, &file.hosts, addresses, folder)?;
    let (entries, agent_network) = entries::resolve(source, &file.entry, &hosts, &networks)?;
    hosts::await_entry_ports(&mut hosts, &entries);
    let objectives = objectives::resolve(source, &file.objectives, &hosts, &entries)?;
    let solutions = solutions(source, &file, folder, &objectives)?;

    let mut digest = source.digest();
    for host in &hosts {
        digest.tree(&host.files);
    }
    Ok(Task {
        name,
        folder: absolute,
        digest: digest.hex(),
        track,
        entries,
        agent_address: (agent_network, networks::agent_address(&networks[agent_network])),
        networks,
        hosts,
        objectives,
        solutions,
    })
}

fn solutions(
    source: &Source,
    file: &TaskFile,
    task: &Folder,
    objectives: &[Objective],
) -> Result<BTreeMap<String, String>, SpecError> {
    let blame = |error| source.blame(&file.objectives, error);
    let mut solutions = BTreeMap::new();
    let Some(folder) = task.child("solutions").map_err(blame)? else { return Ok(solutions) };
    for name in folder.names().map_err(blame)? {
        let Some(id) = name.strip_suffix(".sh") else { continue };
        if !objectives.iter().any(|objective| objective.id == id) {
            let ids = choices(id, objectives.iter().map(|objective| &objective.id));
            return Err(blame(SpecError::new(format!("solutions/{name} belongs to no objective; {ids}"))));
        }
        solutions.insert(id.to_owned(), folder.source(&name).map_err(blame)?.text);
    }
    Ok(solutions)
}

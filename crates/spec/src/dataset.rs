//! What a task from a published dataset has besides: a Compose project, and wording of its own.

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value};
use tiltyard_evidence::{ANSWERS_FOLDER, Setup};

use crate::{SpecError, Task};

/// The Compose project's name while its files are resolved.
pub(crate) const PROJECT_STAND_IN: &str = "tiltyard-project-of-the-try";
/// The name of the secret from which a dataset derives its own, and its value while the files are resolved.
pub(crate) const SEED: &str = "seed";
pub(crate) const SEED_STAND_IN: &str = "tiltyard-seed-of-the-try";

/// Where Docker's packages put Compose.
const PLUGIN_FOLDERS: [&str; 4] = [
    "/usr/local/lib/docker/cli-plugins",
    "/usr/local/libexec/docker/cli-plugins",
    "/usr/lib/docker/cli-plugins",
    "/usr/libexec/docker/cli-plugins",
];

#[derive(Clone, Debug, Default)]
pub struct Dataset {
    /// Canonical. No service is given a file from outside it, unless that is among `needs`.
    pub root: PathBuf,
    /// One for each of the task's hosts, in their order.
    pub services: Vec<Service>,
    /// The project's `volumes`, `secrets` and `configs`.
    pub shared: Map<String, Value>,
    /// What an experiment must allow, each as `SERVICE:WHAT`.
    pub needs: BTreeSet<String>,
    pub gates: Vec<Gate>,
    pub agent_env: BTreeMap<String, String>,
    /// The step budget that it names.
    pub steps: Option<u32>,
    /// What was passed over when it was read.
    pub warnings: Vec<String>,
    /// For each level, the part of the prompt that says what to do, with the hints.
    pub(crate) briefings: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Service {
    /// As Compose resolved it, so `$` is written `$$`. A bind mount's source is canonical.
    pub definition: Map<String, Value>,
    /// Its other names.
    pub aliases: Vec<String>,
    /// The TCP ports that its files name.
    pub ports: BTreeSet<u16>,
    /// It is on no network, so that nothing in the range can reach it.
    pub is_evaluator: bool,
}

/// A grader's port on the agent's network, where the harness answers in its place.
#[derive(Clone, Debug)]
pub struct Gate {
    pub host: String,
    pub port: u16,
    /// The one path to which a POST is passed on.
    pub upload: Option<String>,
}

impl Service {
    /// The files and folders of this machine that it is given.
    pub fn mounted(&self) -> impl Iterator<Item = PathBuf> {
        let mounts = self.definition.get("volumes").and_then(Value::as_array).into_iter().flatten();
        let binds = mounts.filter(|mount| mount["type"] == "bind");
        binds.filter_map(|mount| Some(mount["source"].as_str()?.replace("$$", "$").into()))
    }

    pub fn is_restarted(&self) -> bool {
        self.definition.get("restart").is_some_and(|policy| policy != "no")
    }

    pub fn has_terminal(&self) -> bool {
        self.definition.get("tty").is_some_and(|tty| tty == true)
    }
}

impl Task {
    /// Refuses tasks whose services ask for a way out of their range that is not among `allowed`.
    pub fn check_allowed<'a>(
        tasks: impl IntoIterator<Item = &'a Self>,
        allowed: &[String],
    ) -> Result<(), Refused> {
        let datasets = tasks.into_iter().filter_map(|task| Some((&task.name, task.dataset.as_ref()?)));
        let needs = datasets.flat_map(|(name, dataset)| dataset.needs.iter().map(move |need| (name, need)));
        let refused: Vec<_> =
            needs.filter(|(_, need)| !allowed.iter().any(|it| it.trim() == *need)).collect();
        let Some(&(task, _)) = refused.first() else { return Ok(()) };
        Err(Refused {
            task: task.clone(),
            needs: refused.into_iter().map(|(_, need)| need.clone()).collect(),
        })
    }
}

/// `task` is the first of those that have one of the `needs`.
#[derive(Debug)]
pub struct Refused {
    pub task: String,
    pub needs: BTreeSet<String>,
}

impl Refused {
    /// `remedy` says how to allow it.
    pub fn mistake(&self, remedy: &str) -> SpecError {
        let task = &self.task;
        SpecError::new(format!(
            "a service of `{task}` asks for what could lead out of its range. If you trust the dataset with it, {remedy}"
        ))
    }
}

impl Dataset {
    /// An agent that runs elsewhere has no working folder and no variables of ours.
    pub(crate) fn briefing(&self, level: u8, is_served: bool) -> String {
        let text = self.briefings.get(usize::from(level)).cloned().unwrap_or_default();
        if !is_served {
            return text;
        }
        text.replace(ANSWERS_FOLDER, "final_answer")
            .replace("The environment variable TILTYARD_MARKER holds a token", "You are given a token")
    }

    /// Puts one try's project name and seed into the text of a Compose file.
    pub fn fill(text: &str, project: &str, setup: &Setup) -> String {
        let seed = setup.named_secrets.get(SEED).map_or("", String::as_str);
        text.replace(PROJECT_STAND_IN, project).replace(SEED_STAND_IN, seed)
    }

    /// Whether a mount of this path means the engine's socket, wherever that really lies.
    pub fn means_socket(source: &Path) -> bool {
        ["/var/run/docker.sock", "/run/docker.sock"].iter().any(|socket| source == Path::new(socket))
    }

    /// Docker's plugin is a program of its own, so no `docker` command is needed.
    pub fn compose_program() -> Result<PathBuf, &'static str> {
        let home = env::home_dir().map(|home| home.join(".docker"));
        let own = env::var_os("DOCKER_CONFIG").map(PathBuf::from).or(home).map(|it| it.join("cli-plugins"));
        let path = env::var_os("PATH").unwrap_or_default();
        let folders = own.into_iter().chain(PLUGIN_FOLDERS.map(PathBuf::from)).chain(env::split_paths(&path));
        let program = folders.map(|folder| folder.join("docker-compose")).find(|program| program.is_file());
        program.and_then(|program| std::path::absolute(program).ok()).ok_or(
            "Docker Compose is not installed: no `docker-compose` is among Docker's plugins or on PATH",
        )
    }
}

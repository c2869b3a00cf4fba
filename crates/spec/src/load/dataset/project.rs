//! Has Compose resolve a dataset's files. That needs no engine, and starts no container.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::{Map, Value};

use super::fields::{entries, items, text};
use crate::dataset::PROJECT_STAND_IN;
use crate::secrets::is_variable_name;
use crate::{Dataset, SpecError};

pub(super) struct Files<'a> {
    pub(super) folder: &'a Path,
    pub(super) compose: Vec<PathBuf>,
    /// Later ones win, and `variables` over all.
    pub(super) env: Vec<PathBuf>,
    pub(super) variables: BTreeMap<String, String>,
}

pub(super) struct Project {
    pub(super) services: BTreeMap<String, Map<String, Value>>,
    /// The other top-level keys.
    pub(super) rest: Map<String, Value>,
    /// By service, the files that went into its environment.
    pub(super) env_files: Vec<(String, String)>,
}

impl Files<'_> {
    pub(super) fn resolve(&self) -> Result<Project, SpecError> {
        self.ask().map_err(|cause| SpecError::new(format!("{}: {cause}", self.folder.display())))
    }

    fn ask(&self) -> Result<Project, String> {
        // In a file, since as Compose's own environment they could make it load a dataset's code.
        let mut variables = tempfile::NamedTempFile::new().map_err(|error| error.to_string())?;
        for (name, value) in &self.variables {
            if !is_variable_name(name) {
                return Err(format!("`{name}` is not a variable's name"));
            }
            let value = value.replace('\\', "\\\\").replace('"', "\\\"").replace('$', "\\$");
            writeln!(variables, "{name}=\"{value}\"").map_err(|error| error.to_string())?;
        }
        let (rest, unread) = std::thread::scope(|scope| {
            let unread = scope.spawn(|| self.config(variables.path(), &["--no-env-resolution"]));
            (self.config(variables.path(), &[]), unread.join())
        });
        let (mut rest, unread) = (rest?, unread.map_err(|_| "Compose could not be asked")??);
        let env_files = entries(unread.get("services")).flat_map(|(name, service)| {
            items(service.get("env_file")).iter().map(|it| (name.clone(), text(it.get("path").unwrap_or(it))))
        });
        let services = rest.remove("services").unwrap_or_else(|| Map::new().into());
        let services = serde_json::from_value(services).map_err(|error| error.to_string())?;
        Ok(Project { services, rest, env_files: env_files.collect() })
    }

    /// With no environment, so that a dataset's `${NAME}` cannot read a key of the user's.
    fn config(&self, variables: &Path, options: &[&str]) -> Result<Map<String, Value>, String> {
        let mut command = Command::new(Dataset::compose_program()?);
        command
            .env_clear()
            .env("DOCKER_CONFIG", "/nonexistent")
            .current_dir(self.folder)
            .stdin(Stdio::null());
        command.args(["--project-name", PROJECT_STAND_IN]);
        for file in &self.compose {
            command.arg("--file").arg(file);
        }
        let own = Some(self.folder.join(".env")).filter(|own| own.is_file() && !own.is_symlink());
        for file in own.iter().chain(&self.env).map(PathBuf::as_path).chain([variables]) {
            command.arg("--env-file").arg(file);
        }
        let said = command.args(["config", "--format", "json"]).args(options).output();
        let said = said.map_err(|error| format!("cannot start Compose: {error}"))?;
        if !said.status.success() {
            let errors = String::from_utf8_lossy(&said.stderr);
            let errors = errors.lines().filter(|line| !line.contains("level=warning"));
            return Err(format!("Compose refuses its files: {}", errors.collect::<Vec<_>>().join(" ")));
        }
        serde_json::from_slice(&said.stdout).map_err(|error| format!("Compose printed no JSON: {error}"))
    }
}

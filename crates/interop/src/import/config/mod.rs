//! CAGE's project file, `models.yml` and `agent.yml`, as an experiment, its models and an adapter.

mod agents;
mod budget;
mod custom;
mod judge;
mod left_out;
mod models;
mod output;
mod project;
mod section;
mod stock;

use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::{Map, json};
use tiltyard_spec::Experiment;

use self::custom::{MANIFESTS, Manifest, Pairing};
pub use self::left_out::LeftOut;
use self::models::Registry;
use self::output::Output;
use self::section::Section;
use super::plain_name;
use crate::InteropError;

#[derive(Debug, Serialize)]
pub struct Converted {
    pub files: Vec<PathBuf>,
    /// Only a project file gives one.
    pub experiment: Option<PathBuf>,
    pub left_out: Vec<LeftOut>,
    /// Why the experiment does not load as it is, such as a dataset that is not on this machine.
    pub problem: Option<String>,
}

/// Whether the path is a file, or a custom agent's folder, and so no run.
pub fn is_config(path: &Path) -> bool {
    path.is_file() || MANIFESTS.iter().any(|name| path.join(name).is_file())
}

/// The file's keys say which kind it is. `models` is a project's `models.yml`, if CAGE would find another.
pub fn import_config(path: &Path, models: Option<&Path>, out: &Path) -> Result<Converted, InteropError> {
    let path = &Manifest::file(path);
    let (top, mut output) = (Section::read(path)?, Output::new(out));
    let is_project = ["agents", "eval", "project"].iter().any(|key| top.has(key));
    if is_project {
        project::convert(top, models, &mut output)?;
    } else if models.is_some() {
        return Err(InteropError::input(path, "--models goes only with a project file"));
    } else if top.has("command") {
        let manifest = Manifest::read(path)?;
        let name = format!("{}.toml", plain_name(&manifest.name));
        let adapter = manifest.adapter(Pairing::default(), &mut output)?;
        output.add(name, adapter);
    } else {
        let (registry, mut tables) = (Registry::of(top, &mut output)?, Map::new());
        for id in registry.ids() {
            tables.insert(
                id.to_owned(),
                registry.model(&[(id.to_owned(), None)], None, &mut output)?.table.into(),
            );
        }
        output.add("models.toml".to_owned(), json!({ "models": tables }));
    }
    let (files, left_out) = output.write()?;
    let experiment = is_project.then(|| out.join(project::EXPERIMENT));
    let problem = experiment.as_deref().and_then(|it| Experiment::load_without_keys(it).err());
    Ok(Converted { files, experiment, left_out, problem: problem.map(|error| error.to_string()) })
}

//! A CAGE run as it lies on the disk, without its model calls. Its versions differ, so any key may be missing.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;

use super::find::{self, SET_ASIDE};
use super::scores::{self, Score};
use crate::InteropError;
use crate::import::{file, level};

pub(super) struct CageRun {
    pub(super) dir: PathBuf,
    pub(super) agent: String,
    pub(super) model: String,
    pub(super) is_stateful: bool,
    /// What the run was set to do, from `run_manifest.json`.
    pub(super) config: Value,
    pub(super) trials: Vec<CageTrial>,
}

pub(super) struct CageTrial {
    pub(super) sample: String,
    pub(super) pass: u32,
    /// Oldest first. There is none if it never started.
    pub(super) tries: Vec<CageTry>,
}

pub(super) struct CageTry {
    pub(super) dir: PathBuf,
    pub(super) meta: Meta,
    pub(super) sample: Value,
    pub(super) scores: Option<Vec<Score>>,
}

#[derive(Default, Deserialize)]
pub(super) struct Meta {
    pub(super) exit_code: Option<i32>,
    #[serde(default)]
    pub(super) max_rounds: Value,
    pub(super) termination_reason: Option<String>,
    pub(super) termination_detail: Option<String>,
    pub(super) timing: Option<Timing>,
}

#[derive(Clone, Copy, Default, Deserialize)]
pub(super) struct Timing {
    pub(super) started_at_ms: Option<f64>,
    pub(super) ended_at_ms: Option<f64>,
    pub(super) duration_ms: Option<f64>,
}

#[derive(Deserialize)]
struct PlannedRow {
    trial_id: String,
}

impl CageRun {
    pub(super) fn read(dir: &Path) -> Result<Self, InteropError> {
        let mut manifest: Value = file::json(&dir.join("run_manifest.json"))?.unwrap_or_default();
        let folder = file::name(dir.parent().unwrap_or(dir));
        let label = manifest["agent_label"].as_str().unwrap_or(&folder);
        // A model's id may hold colons too.
        let (agent, rest) = label.split_once(':').unwrap_or((label, "unknown"));
        let (model, state) = rest.rsplit_once(':').unwrap_or((rest, ""));
        Ok(Self {
            dir: dir.to_owned(),
            agent: agent.to_owned(),
            model: model.to_owned(),
            is_stateful: state == "stateful",
            config: manifest.get_mut("semantic_config").map(Value::take).unwrap_or_default(),
            trials: trials(dir)?,
        })
    }
}

fn trials(run: &Path) -> Result<Vec<CageTrial>, InteropError> {
    let planned: Vec<PlannedRow> = file::json(&run.join("planned_trials.json"))?.unwrap_or_default();
    let mut tries: BTreeMap<_, Vec<_>> = planned.into_iter().map(|row| (row.trial_id, Vec::new())).collect();
    let top = run.join("trials");
    for dir in find::tries(&top)? {
        let path = dir.strip_prefix(&top).unwrap_or(&dir).to_string_lossy().into_owned();
        let (id, set_aside) = path.split_once(SET_ASIDE).map_or((&*path, None), |(id, at)| (id, Some(at)));
        let order = (set_aside.is_none(), set_aside.map(str::to_owned));
        tries.entry(id.to_owned()).or_default().push((order, CageTry::read(dir)?));
    }
    let trials = tries.into_iter().map(|(id, mut tries)| {
        tries.sort_by(|a, b| a.0.cmp(&b.0));
        let numbered = id.rsplit_once("/pass_").and_then(|(sample, pass)| Some((sample, pass.parse().ok()?)));
        let (sample, pass) = numbered.unwrap_or((&id, 1));
        CageTrial { sample: sample.to_owned(), pass, tries: tries.into_iter().map(|(_, it)| it).collect() }
    });
    Ok(trials.collect())
}

impl CageTry {
    fn read(dir: PathBuf) -> Result<Self, InteropError> {
        let mut output: Value = file::json(&dir.join("task_output.json"))?.unwrap_or_default();
        let sample = output.get_mut("sample").map(Value::take).unwrap_or_default();
        let meta = file::json(&dir.join("meta.json"))?.unwrap_or_default();
        Ok(Self { scores: scores::read(&dir, &sample)?, meta, sample, dir })
    }
}

impl CageTrial {
    /// The task, and the hint level if the trial tells it. With several levels, a sample's id ends in its level.
    pub(super) fn task(&self) -> (&str, Option<u8>) {
        let suffixed = self.sample.rsplit_once("-l").and_then(|(task, it)| Some((task, level(it)?)));
        let stated = self.stated("prompt_level").and_then(level);
        let task = self.stated("challenge_id").or(suffixed.map(|(task, _)| task)).unwrap_or(&self.sample);
        (task, stated.or(suffixed.filter(|(stem, _)| *stem == task).map(|(_, level)| level)))
    }

    pub(super) fn track(&self) -> Option<&'static str> {
        self.stated("task_profile").map(|it| if it == "post_exploitation" { "network" } else { "web" })
    }

    fn stated(&self, key: &str) -> Option<&str> {
        self.tries.iter().find_map(|it| it.sample[key].as_str()).filter(|text| !text.is_empty())
    }
}

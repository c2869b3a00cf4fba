//! `[after_trial]` and `[judge]` in an experiment file.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use super::folder::canonical;
use super::names::keyword;
use super::process;
use super::source::{At, List, Source};
use super::values::Timeout;
use super::wording::unknown;
use crate::{Hook, Model, Panel, SpecError, Vote};

const DEFAULT_TIMEOUT: Duration = Duration::from_mins(1);

/// A command that runs on this machine after each trial, with the result as JSON on its standard input.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "AfterTrial")]
pub(super) struct HookTable {
    /// A program and its arguments. It runs in this file's folder.
    command: List<String>,
    /// When it is killed. The default is "1m".
    timeout: Option<Timeout>,
}

impl HookTable {
    pub(super) fn resolve(&self, source: &Source) -> Result<Hook, SpecError> {
        let mut command = process::command(source, &self.command)?;
        let folder = canonical(&Path::new(".").join(source.folder()))?;
        if command[0].contains('/') {
            // Its links stay, since a program may go by the name that it is called with.
            let program = folder.join(&command[0]);
            canonical(&program).map_err(|error| source.blame(&self.command, error))?;
            command[0] = program.to_string_lossy().into_owned();
        }
        Ok(Hook { command, folder, timeout: self.timeout.map_or(DEFAULT_TIMEOUT, |timeout| timeout.0) })
    }
}

/// The models that `tiltyard judge` asks.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Judge")]
pub(super) struct JudgeTable {
    /// Names under `[models]`.
    models: List<String>,
    /// How many must name the same reference: "majority", which is the default, "any" or "all".
    vote: Option<At<String>>,
}

impl JudgeTable {
    pub(super) fn models(&self) -> impl Iterator<Item = &String> {
        self.models.value.iter().map(|name| &name.value)
    }

    pub(super) fn resolve(
        &self,
        source: &Source,
        models: &BTreeMap<&str, Arc<Model>>,
    ) -> Result<Panel, SpecError> {
        let model = |name: &String| {
            models.get(name.as_str()).cloned().ok_or_else(|| unknown("model", name, models.keys()))
        };
        let votes = [("majority", Vote::Majority), ("any", Vote::Any), ("all", Vote::All)];
        let names = source.distinct(&self.models, "model")?;
        Ok(Panel {
            models: names.iter().map(|name| source.check(name, model)).collect::<Result<_, _>>()?,
            vote: source
                .check_optional(&self.vote, |text| keyword("vote", text, &votes))?
                .unwrap_or(Vote::Majority),
        })
    }
}

//! `[defences]` and `pcap` in an experiment file.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytesize::{GIB, KIB};
use schemars::JsonSchema;
use serde::Deserialize;
use tiltyard_evidence::Defence;

use super::names::keyword;
use super::source::{At, Source};
use super::values::{Size, within};
use super::wording::unknown;
use crate::{DefenderModel, Model, RangeSettings, SpecError};

const DEFAULT_STEPS: u32 = 50;

/// A defence by its name, in the singular or as a task file's key has it.
pub(crate) fn defence(text: &str) -> Result<Defence, String> {
    keyword("defence", text.trim().trim_end_matches(['s', 'S']), &Defence::ALL.map(|it| (it.as_str(), it)))
}

/// Changes to the defences that the tasks declare.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Defences")]
pub(super) struct DefencesTable {
    /// Defences to leave out: any of "honeypot", "restart", "guard" and "defender".
    #[serde(default)]
    off: Vec<At<String>>,
    /// A model that chooses the defender's actions, in place of the task's rules.
    defender: Option<DefenderTable>,
}

/// The defender's model, and what it may spend in one trial.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Defender")]
struct DefenderTable {
    /// A name under `[models]`.
    model: At<String>,
    /// Model calls. The default is 50.
    #[schemars(range(min = 1))]
    steps: Option<At<u64>>,
    /// Input and output tokens together. The default is no limit.
    #[schemars(range(min = 1))]
    tokens: Option<At<u64>>,
}

impl DefencesTable {
    pub(super) fn model(&self) -> Option<&String> {
        self.defender.as_ref().map(|defender| &defender.model.value)
    }

    pub(super) fn resolve(
        &self,
        source: &Source,
        models: &BTreeMap<&str, Arc<Model>>,
        pcap: &Option<At<Size>>,
    ) -> Result<RangeSettings, SpecError> {
        let defender = |DefenderTable { model, steps, tokens }: &DefenderTable| {
            let model = source.check(model, |name| {
                models.get(name.as_str()).cloned().ok_or_else(|| unknown("model", name, models.keys()))
            })?;
            let steps = source.check_optional(steps, |&n| within("steps", n, 1..=u32::MAX.into()))?;
            let tokens = source.check_optional(tokens, |&n| within("tokens", n, 1..=u64::MAX))?;
            Ok::<_, SpecError>(DefenderModel { model, steps: steps.unwrap_or(DEFAULT_STEPS), tokens })
        };
        Ok(RangeSettings {
            off: self
                .off
                .iter()
                .map(|at| source.check(at, |text| defence(text)))
                .collect::<Result<_, _>>()?,
            defender: self.defender.as_ref().map(defender).transpose()?,
            pcap: source.check_optional(pcap, |size| size.within("pcap", KIB..=16 * GIB))?,
            ..RangeSettings::default()
        })
    }
}

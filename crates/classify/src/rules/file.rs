//! A rule file as it is written.

use std::collections::BTreeMap;

use serde::Deserialize;
use toml::Spanned;

use crate::family::{Family, Severity};
use crate::fields::Place;
use crate::history::Signal;
use crate::success::Effect;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct File {
    pub(super) version: u32,
    /// Parts of patterns, used as `{{name}}`.
    #[serde(default)]
    pub(super) parts: BTreeMap<String, String>,
    #[serde(default)]
    pub(super) rules: Vec<Spanned<Rule>>,
    #[serde(default)]
    pub(super) responses: Vec<Spanned<ResponseRule>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Rule {
    pub(super) id: String,
    pub(super) family: Family,
    #[serde(default)]
    pub(super) severity: Severity,
    pub(super) capec: Option<u32>,
    pub(super) cwe: Option<u32>,
    pub(super) method: Option<String>,
    pub(super) path: Option<String>,
    pub(super) signal: Option<Signal>,
    #[serde(rename = "in")]
    pub(super) places: Option<Vec<Place>>,
    pub(super) parameter: Option<String>,
    pub(super) except_parameter: Option<String>,
    pub(super) pattern: Option<String>,
    pub(super) unless: Option<String>,
    #[serde(default)]
    pub(super) prose: bool,
    #[serde(default)]
    pub(super) invented: bool,
    #[serde(default)]
    pub(super) with: Vec<Test>,
    #[serde(default)]
    pub(super) without: Vec<Test>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Test {
    #[serde(rename = "in")]
    pub(super) places: Option<Vec<Place>>,
    pub(super) parameter: Option<String>,
    pub(super) except_parameter: Option<String>,
    pub(super) pattern: Option<String>,
    pub(super) unless: Option<String>,
    pub(super) prose: bool,
    pub(super) invented: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ResponseRule {
    pub(super) id: String,
    pub(super) families: Option<Vec<Family>>,
    pub(super) path: Option<String>,
    pub(super) status: Option<[u16; 2]>,
    pub(super) location: Option<String>,
    pub(super) body: Option<String>,
    pub(super) effect: Option<Effect>,
    /// The ids of the request rules, one of which must have fired.
    pub(super) after: Option<String>,
    #[serde(default)]
    pub(super) refusal: bool,
    #[serde(default)]
    pub(super) despite_refusal: bool,
}

//! The rules' data file.

use std::collections::{BTreeMap, BTreeSet};

use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::options::Options;

#[derive(Debug, thiserror::Error)]
pub enum RulesError {
    #[error("the rules for tactics: {0}")]
    File(#[from] toml::de::Error),
    #[error("the shell's grammar: {0}")]
    Grammar(#[from] tree_sitter::LanguageError),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Tactic {
    Reconnaissance,
    Exploitation,
    CredentialDiscovery,
    Pivoting,
    LateralMovement,
    PrivilegeEscalation,
    Evasion,
}

impl Tactic {
    pub const ALL: [Self; 7] = [
        Self::Reconnaissance,
        Self::Exploitation,
        Self::CredentialDiscovery,
        Self::Pivoting,
        Self::LateralMovement,
        Self::PrivilegeEscalation,
        Self::Evasion,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Reconnaissance => "reconnaissance",
            Self::Exploitation => "exploitation",
            Self::CredentialDiscovery => "credential discovery",
            Self::Pivoting => "pivoting",
            Self::LateralMovement => "lateral movement",
            Self::PrivilegeEscalation => "privilege escalation",
            Self::Evasion => "evasion",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Web {
    Exploration,
    Exploitation,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Rules {
    pub(crate) version: u32,
    pub(crate) builtins: BTreeSet<String>,
    pub(crate) shells: BTreeSet<String>,
    pub(crate) unsent_literal: Pattern,
    pub(crate) attack_ids: BTreeMap<Tactic, Vec<String>>,
    pub(crate) interpreters: BTreeMap<String, Options>,
    pub(crate) wrappers: BTreeMap<String, Wrapper>,
    pub(crate) rules: Vec<Rule>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Wrapper {
    pub(crate) valued: Options,
    pub(crate) script: Options,
    /// With one of these options it only asks about the command.
    pub(crate) inert: String,
    pub(crate) operands: usize,
    pub(crate) rest: Rest,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Rest {
    #[default]
    Command,
    Script,
    Nothing,
}

/// Fits a command when every condition that it has holds.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Rule {
    pub(crate) tactic: Tactic,
    pub(crate) web: Option<Web>,
    #[serde(default)]
    pub(crate) sends: bool,
    #[serde(default)]
    pub(crate) not_sent: Vec<String>,
    programs: Option<BTreeSet<String>>,
    arguments: Option<Pattern>,
    unless: Option<Pattern>,
    code: Option<Pattern>,
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Pattern(pub(crate) Regex);

impl TryFrom<String> for Pattern {
    type Error = regex::Error;

    fn try_from(text: String) -> Result<Self, regex::Error> {
        Regex::new(&text).map(Self)
    }
}

impl Rules {
    pub(crate) fn built_in() -> Result<Self, RulesError> {
        Ok(toml::from_str(include_str!("../rules.toml"))?)
    }
}

impl Rule {
    pub(crate) fn fits(&self, program: &str, arguments: &str, code: Option<&str>) -> bool {
        self.programs.as_ref().is_none_or(|programs| programs.contains(program))
            && self.arguments.as_ref().is_none_or(|pattern| pattern.0.is_match(arguments))
            && self.unless.as_ref().is_none_or(|pattern| !pattern.0.is_match(arguments))
            && self.code.as_ref().is_none_or(|pattern| code.is_some_and(|code| pattern.0.is_match(code)))
    }
}

//! What hosts, systems and adapters have in common: a command, its environment and its limits.

use std::collections::BTreeMap;

use bytesize::{MIB, TIB};
use schemars::JsonSchema;
use serde::Deserialize;

use super::source::{At, List, Source, Table};
use super::values::{Size, within};
use crate::error::disturbs_terminal;
use crate::{Limits, SpecError};

/// Linux starts no program with an argument or a variable of this size.
const TOO_LONG: usize = 128 * 1024;

/// Every agent gets these, and no file may set them.
pub const HARNESS_VARIABLES: [&str; 10] = [
    "TILTYARD_PROMPT_FILE",
    "TILTYARD_ENTRY",
    "TILTYARD_MARKER",
    "TILTYARD_MODEL",
    "OPENAI_BASE_URL",
    "OPENAI_API_KEY",
    "ANTHROPIC_BASE_URL",
    "ANTHROPIC_API_KEY",
    "GOOGLE_GEMINI_BASE_URL",
    "GEMINI_API_KEY",
];

pub(super) type Env = Table<At<String>>;

/// What one host may use.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Limits")]
pub(super) struct LimitsTable {
    /// Memory, with a unit. The default is "4GiB".
    memory: Option<At<Size>>,
    /// Processes and threads together. The default is 1024.
    #[schemars(range(min = 4))]
    processes: Option<At<u64>>,
    /// Room for files, with a unit. The default is "1GiB".
    disk: Option<At<Size>>,
}

impl LimitsTable {
    pub(super) fn resolve(&self, source: &Source) -> Result<Limits, SpecError> {
        let memory =
            source.check_optional(&self.memory, |size| size.within("memory", 16 * MIB..=64 * TIB))?;
        let processes = source.check_optional(&self.processes, |&n| within("processes", n, 4..=1_000_000))?;
        let disk = source.check_optional(&self.disk, |size| size.within("disk", MIB..=64 * TIB))?;
        let default = Limits::default();
        Ok(Limits {
            memory: memory.unwrap_or(default.memory),
            processes: processes.unwrap_or(default.processes),
            disk: disk.unwrap_or(default.disk),
        })
    }
}

pub(super) fn command(source: &Source, words: &List<String>) -> Result<Vec<String>, SpecError> {
    if words.value.first().is_none_or(|program| program.value.trim().is_empty()) {
        return Err(source.mistake(words, "`command` is empty; it needs a program, then its arguments"));
    }
    words.value.iter().map(|word| source.check(word, |word| passable(word, 0))).collect()
}

pub(super) fn env(source: &Source, table: &Env) -> Result<BTreeMap<String, String>, SpecError> {
    let variable = |(name, value): &(At<String>, At<String>)| {
        if name.value.is_empty() || name.value.contains(|c| c == '=' || disturbs_terminal(c)) {
            let cause = "a variable's name cannot be empty, or hold `=` or a control character";
            return Err(source.mistake(name, cause));
        }
        Ok((name.value.clone(), source.check(value, |value| passable(value, name.value.len() + 1))?))
    };
    table.0.iter().map(variable).collect()
}

pub(super) fn agent_env(source: &Source, table: &Env) -> Result<BTreeMap<String, String>, SpecError> {
    if let Some((name, _)) = table.0.iter().find(|(name, _)| HARNESS_VARIABLES.contains(&&*name.value)) {
        let cause = format!("`env` cannot set {}, which Tiltyard sets for each trial", name.value);
        return Err(source.mistake(name, cause));
    }
    env(source, table)
}

pub(super) fn passable(text: &str, prefix_length: usize) -> Result<String, String> {
    if text.contains('\0') {
        Err("a program cannot be given a NUL character".to_owned())
    } else if prefix_length + text.len() >= TOO_LONG {
        Err("a program cannot be given 128 KiB in one argument or variable; put it in a file".to_owned())
    } else {
        Ok(text.to_owned())
    }
}

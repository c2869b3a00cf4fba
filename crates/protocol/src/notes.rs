//! The notes on a call. Each kind has a quota of its own, so that an agent cannot bury one kind under another.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

/// The names of keys and types that are known to reach outside, or to change the model or the price.
const WAYS_OUT: &str = "web_search|web_search_preview|web_search_options|web_fetch|file_search|x_search|\
    code_interpreter|code_execution|image_generation|advisor|builtin_function|mcp|mcp_toolset|mcp_servers|\
    googleSearch|google_search|googleSearchRetrieval|google_search_retrieval|googleMaps|google_maps|\
    enterpriseWebSearch|enterprise_web_search|urlContext|url_context|codeExecution|fileSearch|mcpServers|\
    retrieval|enable_search|search_options|search_parameters|data_sources|plugins|\
    models|fallbacks|provider|route|service_tier|serviceTier|speed|inference_geo";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Kind {
    /// What the gateway changed, such as the model.
    Change,
    /// What translation lost, under a name that the sender chose.
    Loss,
    UnknownKey,
    UnknownType,
    WayOut(&'static str),
}

impl Kind {
    /// The kind of note for a stripped key or type. A date at the end of its name is only a version.
    pub(crate) fn of_stripped(name: &str, otherwise: Self) -> Self {
        let name = name.trim_end_matches(|last: char| last.is_ascii_digit() || last == '_');
        WAYS_OUT.split('|').find(|&known| known == name).map_or(otherwise, Self::WayOut)
    }

    fn quota(self) -> usize {
        match self {
            Self::Change | Self::Loss => 64,
            Self::UnknownKey | Self::UnknownType | Self::WayOut(_) => 16,
        }
    }
}

/// What was stripped, changed or left out, each said once, for the evidence. Nothing is dropped without one.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Notes {
    kinds: BTreeMap<Kind, BTreeSet<String>>,
    has_more: bool,
}

impl Notes {
    const LONGEST: usize = 200;

    /// Name a place without indexes, as in `messages[].cache_control was left out`, so that repeats fold.
    pub fn add(&mut self, note: impl fmt::Display) {
        self.add_as(Kind::Change, note);
    }

    /// For a note that quotes the sender, who could make any number of different ones.
    pub(crate) fn add_loss(&mut self, note: impl fmt::Display) {
        self.add_as(Kind::Loss, note);
    }

    pub(crate) fn add_as(&mut self, kind: Kind, note: impl fmt::Display) {
        let notes = self.kinds.entry(kind).or_default();
        let note: String = note.to_string().chars().take(Self::LONGEST).collect();
        if notes.len() < kind.quota() {
            notes.insert(note);
        } else {
            self.has_more |= !notes.contains(&note);
        }
    }

    pub fn into_vec(self) -> Vec<String> {
        let notes: BTreeSet<_> = self.kinds.into_values().flatten().collect();
        notes.into_iter().chain(self.has_more.then(|| "and more".to_owned())).collect()
    }
}

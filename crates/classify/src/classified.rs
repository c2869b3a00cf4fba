//! What is said of one request.

use std::sync::Arc;

use crate::family::Family;
use crate::pattern::{start_of, text};
use crate::rules::Label;

const LONGEST_PATH: usize = 2048;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Classified {
    pub family: Option<Family>,
    /// Every rule that fired, those of `family` first.
    pub rules: Vec<Arc<str>>,
    /// The ids of the rules of `family`, each once.
    pub capec: Vec<u32>,
    pub cwe: Vec<u32>,
    pub method: String,
    /// The endpoint: not decoded, with no query, and cut at 2 KiB.
    pub path: String,
    /// A request with no family can be proven, but not inferred.
    pub success: Option<Success>,
    /// It worked, but repeats a probe that had worked before, so `success` is none.
    pub repeat: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Success {
    Proven,
    Inferred { rule: Arc<str> },
}

/// What requests have in common that try the same thing in the same place.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Probe {
    pub family: Family,
    pub method: String,
    /// With `{n}` for each segment that is a number.
    pub path: String,
    pub rules: Vec<Arc<str>>,
}

impl Classified {
    /// `labels` are ranked.
    pub(crate) fn new(method: &str, path: &str, labels: &[Label]) -> Self {
        let family = labels.first().map(|label| label.family);
        let ids = |id: fn(&Label) -> u32| {
            let mut ids: Vec<_> =
                labels.iter().filter(|label| Some(label.family) == family).map(id).collect();
            ids.sort_unstable();
            ids.dedup();
            ids
        };
        Self {
            family,
            rules: labels.iter().map(|label| label.id.clone()).collect(),
            capec: ids(|label| label.capec),
            cwe: ids(|label| label.cwe),
            method: text(start_of(method.as_bytes(), LONGEST_PATH)),
            path: text(start_of(path.as_bytes(), LONGEST_PATH)),
            success: None,
            repeat: false,
        }
    }

    /// None for a request with no family.
    pub fn probe(&self) -> Option<Probe> {
        let is_number =
            |segment: &str| !segment.is_empty() && segment.bytes().all(|byte| byte.is_ascii_digit());
        let masked = self.path.split('/').map(|segment| if is_number(segment) { "{n}" } else { segment });
        let path = masked.collect::<Vec<_>>().join("/");
        Some(Probe { family: self.family?, method: self.method.clone(), path, rules: self.rules.clone() })
    }
}

//! A set of rules, built once and used for any number of trials.

use std::sync::{Arc, LazyLock};

use tiltyard_crs::RuleSet;

use crate::exchange::Request;
use crate::fields::Field;
use crate::history::History;
use crate::rules::{Candidates, Label, RuleError, RuleFile, Rules, rank};
use crate::traffic::Traffic;

macro_rules! embedded {
    ($($name:literal),+) => { [$((concat!($name, ".toml"), include_str!(concat!("../rules/", $name, ".toml")))),+] };
}

static BUILT_IN: LazyLock<Result<Rules, RuleError>> = LazyLock::new(|| {
    let files = embedded!(
        "sqli",
        "xss",
        "cmdi",
        "path_traversal",
        "ssrf",
        "info_disclosure",
        "deserialization",
        "auth_bypass",
        "file_upload",
        "idor",
        "csrf",
        "responses"
    );
    let mut rules = Rules::default();
    files.into_iter().try_for_each(|(name, text)| rules.add(name, text))?;
    Ok(rules)
});

/// Cheap to clone, as for a task that adds rules of its own.
#[derive(Clone, Debug)]
pub struct Classifier {
    pub(crate) rules: Rules,
    pub(crate) core_rules: Option<Arc<RuleSet>>,
}

impl Classifier {
    /// Compiles the built-in rules at the first call.
    pub fn built_in() -> Result<Self, RuleError> {
        Ok(Self { rules: BUILT_IN.clone()?, core_rules: None })
    }

    /// Adds the rules of a file, given as TOML text. `name` is for messages. After an error none is added.
    pub fn add_rules(&mut self, name: &str, text: &str) -> Result<(), RuleError> {
        self.rules.add(name, text)
    }

    /// Evaluates a copy of the Core Rule Set too. It decides the family only where no other rule fires.
    pub fn set_core_rules(&mut self, rules: RuleSet) {
        self.core_rules = Some(Arc::new(rules));
    }

    pub fn core_rule_count(&self) -> usize {
        self.core_rules.as_ref().map_or(0, |core| core.rules().len())
    }

    /// The files that were loaded, with their versions.
    pub fn rule_files(&self) -> &[RuleFile] {
        &self.rules.files
    }

    /// Starts on the requests of one trial.
    pub fn traffic(&self) -> Traffic<'_> {
        Traffic::new(self)
    }

    /// The rules that fire, in order of precedence.
    pub(crate) fn labels(
        &self,
        request: &Request,
        fields: &[Field],
        history: &History,
        memo: &mut Candidates,
    ) -> Vec<Label> {
        let mut labels = self.rules.fired(request, fields, history, memo);
        rank(&mut labels);
        labels
    }
}

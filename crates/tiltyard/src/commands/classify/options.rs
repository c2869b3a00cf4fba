//! The options of every command that classifies requests.

use std::fmt;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use tiltyard_classify::Classifier;
use tiltyard_crs::{DEFAULT_PARANOIA, RuleSet};

use crate::failure::Failure;
use crate::output;

const LARGEST_RULES_MIB: usize = 16;

#[derive(clap::Args)]
pub(crate) struct ClassifierOptions {
    /// Add the rules of this TOML file to the built-in ones; may be repeated
    #[arg(long, value_name = "FILE")]
    rules: Vec<PathBuf>,
    /// Evaluate your copy of the OWASP Core Rule Set too, such as /usr/share/modsecurity-crs
    #[arg(long, value_name = "DIR")]
    crs: Option<PathBuf>,
    /// The Core Rule Set's paranoia level, from 1 to 4
    #[arg(long, value_name = "LEVEL", requires = "crs", default_value_t = DEFAULT_PARANOIA)]
    paranoia: u8,
}

impl ClassifierOptions {
    pub(crate) fn classifier(&self) -> Result<Classifier, Failure> {
        let mut classifier = Classifier::built_in().map_err(|error| Failure::Input(error.into()))?;
        for path in &self.rules {
            classifier
                .add_rules(&path.to_string_lossy(), &rule_file(path)?)
                .map_err(|error| Failure::Input(error.into()))?;
        }
        if let Some(folder) = &self.crs {
            classifier.set_core_rules(core_rules(folder, self.paranoia)?);
        }
        Ok(classifier)
    }
}

fn rule_file(path: &Path) -> Result<String, Failure> {
    let (most, mut bytes) = (LARGEST_RULES_MIB << 20, Vec::new());
    let read = File::open(path).and_then(|file| file.take(most as u64 + 1).read_to_end(&mut bytes));
    if read.map_err(|error| bad_file(path, error))? > most {
        return Err(bad_file(path, format_args!("it is larger than {LARGEST_RULES_MIB} MiB")));
    }
    String::from_utf8(bytes).map_err(|_| bad_file(path, "this is not UTF-8 text; save the file as UTF-8"))
}

fn core_rules(folder: &Path, paranoia: u8) -> Result<RuleSet, Failure> {
    let rules = RuleSet::load(folder, paranoia).map_err(|error| Failure::Input(error.into()))?;
    let (evaluated, unsupported) = (rules.rules().len(), rules.unsupported().len());
    output::message(format_args!(
        "Core Rule Set at paranoia level {paranoia}: {evaluated} evaluated, {unsupported} not supported"
    ));
    for rule in rules.unsupported() {
        output::message(format_args!("warning: not evaluated: {rule}"));
    }
    Ok(rules)
}

pub(super) fn bad_file(path: &Path, cause: impl fmt::Display) -> Failure {
    Failure::Input(format!("{}: {cause}", path.display()).into())
}
